import { greatest, group } from 'd3-array';
import { waitersOf } from '../model/chains.js';
import type { Blame, Downstream } from '../model/forecast.js';
import { type History, usualSecondsOf } from '../model/history.js';
import { toleranceOf } from '../model/rules.js';
import type { Effect } from '../replay/all-dags.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { deadlineCountOf, type OnTheClock } from './deadline-count.js';

/** Any edit reorders a busy pool a little. A DAG is named from this share of its runs, or from one that is over its limits. */
const NOTABLE_SHARE = 0.1;
const NOTABLE_SECONDS = 1;
const LINKED_SHARE = 0.5;

/** `answersFor` tells the delays that are this DAG's to report, where a change edits several. */
export function downstreamOf(
  dagHistory: History,
  clock: OnTheClock,
  answersFor: (blame: Blame) => boolean,
): Downstream[] {
  const { ledger, changed } = clock;
  const waiters = waitersOf(dagHistory.key, ledger);
  const found: Downstream[] = [];
  for (const key of changed ? changed.keys : waiters) {
    // A new DAG has no time of its own to lose, and answers for its own deadline.
    if (ledger.changes.get(key)?.isSupposed) continue;
    const rules = ledger.rulesOf(key);
    const history = key !== dagHistory.key && (changed || rules.deadline) ? ledger.historyOf(key) : undefined;
    if (!history) continue;
    const count = deadlineCountOf(history, rules, clock);
    const other = { ...delayOf(history, dagHistory, clock), deadline: count };
    const isDelayed =
      other.costlyRuns > 0 ||
      (count?.newlyLate ?? 0) > 0 ||
      other.delayedRuns >= Math.max(1, NOTABLE_SHARE * other.runs);
    if (isDelayed ? answersFor(other) : count && waiters.has(key)) found.push(other);
  }
  const lateOf = ({ deadline }: Downstream): number => deadline?.newlyLate ?? 0;
  return found.sort(
    (a, b) =>
      lateOf(b) - lateOf(a) ||
      b.costlyRuns / (b.runs || 1) - a.costlyRuns / (a.runs || 1) ||
      b.changeSeconds - a.changeSeconds,
  );
}

/** A run that is moved earlier may end no later, and still be held up. */
function delayIn({ finishSeconds, costSeconds }: Effect): number {
  return Math.max(finishSeconds, costSeconds);
}

function delayOf(
  { key, runs: all }: History,
  dagHistory: History,
  { ledger, changed, sure }: OnTheClock,
): Omit<Downstream, 'deadline'> {
  const runs = all.filter(({ isRegular }) => isRegular);
  const effects = runs.flatMap((run) => changed?.effects.get(run) ?? []);
  const delayed = effects.filter((effect) => delayIn(effect) >= NOTABLE_SECONDS);
  const blame = usualBlameOf(delayed, () =>
    (changed?.editedKeys ?? []).filter((other) => waitersOf(other, ledger).has(key)),
  );

  // What the changed DAG may take longer within its own limits, those that follow it may end later.
  const toleranceSeconds = Math.max(
    toleranceOf(ledger.rulesOf(key), usualSecondsOf({ runs: all })),
    blame.by === 'slot' ? 0 : toleranceOf(ledger.rulesOf(dagHistory.key), usualSecondsOf(dagHistory)),
  );
  const isCostly = ({ run, costSeconds }: Effect): boolean =>
    Math.min(costSeconds, sure?.effects.get(run)?.costSeconds ?? 0) > toleranceSeconds;
  return {
    dagId: key,
    ...blame,
    runs: changed ? effects.length : runs.length,
    changeSeconds: toMillisecond(median(effects.map(({ finishSeconds }) => finishSeconds))),
    delayedRuns: delayed.length,
    delaySeconds: toMillisecond(median(delayed.map(delayIn))),
    costlyRuns: effects.filter(isCostly).length,
  };
}

/**
 * In a busy pool every path has slots on it, so a run that its links already held up is not put down to those.
 * `findAwaited` gives the edited DAGs that it waits for.
 */
function usualBlameOf(effects: readonly Effect[], findAwaited: () => string[]): Blame {
  const alike = group(effects, ({ blame }) => JSON.stringify(blame));
  const usual = greatest(alike.values(), (same) => same.length) ?? [];
  const { blame = { by: 'link' } } = usual[0] ?? {};
  const { by, culpritId } = blame;
  if (by === 'edit' || usual.length === 0) return blame;
  const isByLink =
    by === 'link' || median(usual.map((effect) => effect.linkedSeconds / delayIn(effect))) >= LINKED_SHARE;
  const awaited = isByLink ? findAwaited().find((key) => key === (culpritId ?? key)) : undefined;
  return awaited === undefined ? { ...blame, by: 'slot' } : { by: 'link', culpritId: awaited };
}
