import { least } from 'd3-array';
import { chainUpTo } from '../model/chains.js';
import { deadlineMsOf } from '../model/deadline.js';
import { type DagFacts, hasFailed, type Run } from '../model/facts.js';
import type { Ledger, Occurrence, Status } from '../model/ledger.js';
import type { Rules } from '../model/rules.js';
import { starterOf } from '../model/run-ids.js';
import { DAY_MS } from '../model/time.js';
import type { Delivery } from './delivery.js';
import { firstDagOf, type Owed, owedBy } from './owed.js';

/** A DAG that has been paused for so long has been retired, and owes nothing more. */
const RETIRED_MS = 14 * DAY_MS;

/** A DAG's coverage begins with its first run, which may come so long after the start of its chain. */
const HEAD_START_MS = DAY_MS / 2;

/** Lists each time that a DAG's deadline fell, and then asks what was delivered for it. */
export function occurrencesOf(
  key: string,
  rules: Rules,
  ledger: Ledger,
  deliveryOf: (run: Run) => Delivery,
): Occurrence[] {
  const { deadline } = rules;
  if (!deadline) return [];
  const retiredMs = retiredMsOf(key, ledger);
  const occurrences: Occurrence[] = [];
  for (const due of owedBy(key, deadline, ledger)) {
    const { deadlineMs, chainDueMs, owed, others } = due;
    const runs = others.length > 0 ? [...owed, ...others] : owed;
    const deliveries = runs.map((run) => ({ run, ...deliveryOf(run) }));
    const best = least(deliveries, ({ finishMs }) => finishMs ?? Infinity);
    const isUpstream = (isSo: (run: Run) => boolean): boolean =>
      runs.length === 0 && upstreamRunsOf(key, chainDueMs, ledger).some(isSo);
    const hadNoWork =
      deadline.days === 'with-a-run' && deliveries.every(({ isSkipped }) => isSkipped) && !isUpstream(hasFailed);
    if (hadNoWork || (runs.length === 0 && chainDueMs >= retiredMs)) continue;

    // A span counts from the DAG's own trigger, which has yet to come while the DAGs before it are at work.
    const isWaiting = deadline.kind === 'after' && isUpstream(({ outcome }) => outcome === 'going');
    const status = isWaiting ? 'pending' : statusOf(due, runs, best ?? {}, key, ledger);
    const { run, finishMs } = best ?? {};
    const isByHand = run !== undefined && !owed.includes(run);
    occurrences.push({
      deadlineMs: isWaiting ? Math.max(deadlineMs, deadlineMsOf(deadline, ledger.nowMs, chainDueMs)) : deadlineMs,
      chainDueMs,
      status,
      runs,
      run,
      finishMs: status === 'unknown' ? undefined : finishMs,
      isByHand,
    });
  }
  return occurrences;
}

function statusOf(
  { deadlineMs, chainDueMs }: Owed,
  runs: readonly Run[],
  { finishMs, isLatest }: Delivery,
  key: string,
  ledger: Ledger,
): Status {
  const facts = ledger.factsOf(key);
  const isUnplaced = (run: Run): boolean => {
    const chainStart = ledger.chainStartOf(key, run);
    if (chainStart.isKnown) return false;
    const { origin, unread } = chainStart.run;
    return origin ? ledger.unreadKeys.includes(origin.dagId) : unread === 'details';
  };
  const hasUnread = runs.some((run) => run.unread === 'tasks' || isUnplaced(run));
  if (finishMs !== undefined && finishMs <= deadlineMs && !runs.some(isUnplaced)) return 'met';
  const hasEnded = runs.length > 0 && runs.every(({ outcome }) => outcome !== 'going');
  // An older history does not say when it was read, so its last word on a run stands.
  if (hasEnded && finishMs === undefined && !hasUnread && facts.listedMs === undefined) return 'failed';
  if (deadlineMs > ledger.nowMs) return 'pending';
  if (hasUnread || (finishMs !== undefined && isLatest)) return 'unknown';
  if (finishMs !== undefined) return 'late';
  const firstKey = firstDagOf(key, ledger);
  if (!covers(facts, chainDueMs + (firstKey === key ? 0 : HEAD_START_MS), deadlineMs)) return 'unknown';
  // A later run of which it is not known what started it may be this one's.
  const isStray = (run: Run): boolean =>
    run.unread !== undefined && run.dueMs > chainDueMs && !run.origin && starterOf(run) !== undefined;
  if (runs.length === 0 && (facts.runs.some(isStray) || mayNotHaveBeenDue(firstKey, chainDueMs, ledger)))
    return 'unknown';
  return hasEnded ? 'failed' : runs.length > 0 ? 'late' : 'absent';
}

/** A chain's first DAG may have got another schedule since it was last read. One with none may follow a DAG that could not be read. */
function mayNotHaveBeenDue(firstKey: string, chainDueMs: number, ledger: Ledger): boolean {
  const facts = ledger.factsOf(firstKey);
  if (!covers(facts, Infinity, chainDueMs)) return true;
  if (facts.setups.at(-1)?.setup.timetable) return false;
  const newest = facts.runs.at(-1);
  const lacksOrigin = newest?.unread !== undefined && !newest.origin && starterOf(newest) !== undefined;
  return lacksOrigin || ledger.awaitedBy(firstKey).some((other) => ledger.unreadKeys.includes(other));
}

function covers({ coverage }: DagFacts, fromMs: number, toMs: number): boolean {
  return coverage.some(({ startMs, endMs }) => startMs <= fromMs && endMs >= toMs);
}

/** Of the runs before a DAG that were set off at some time, those that have not simply succeeded. */
function upstreamRunsOf(key: string, chainDueMs: number, ledger: Ledger): Run[] {
  return chainUpTo(key, ledger)
    .slice(1)
    .flatMap((other) =>
      ledger
        .factsOf(other)
        .runs.filter((run) => run.outcome !== 'succeeded' && ledger.chainStartOf(other, run).run.dueMs === chainDueMs),
    );
}

/** From when on a DAG counts as retired, as it or the first DAG of its chain is paused. Infinity if it is not. */
export function retiredMsOf(key: string, ledger: Ledger): number {
  const sinceMsOf = (other: string): number => {
    const { runs, setups } = ledger.factsOf(other);
    if (!setups.at(-1)?.isPaused) return Infinity;
    const lastMs = runs.at(-1)?.dueMs ?? -Infinity;
    const lastUnpaused = setups.findLastIndex(({ isPaused }) => !isPaused);
    // Airflow does not date a pause. Unless a job saw it come, the first run that is missing does.
    const pausedMs =
      lastUnpaused >= 0
        ? setups[lastUnpaused + 1]?.startMs
        : ledger.calendarOf(other).dues.find(({ dueMs }) => dueMs > lastMs)?.dueMs;
    return Math.max(lastMs, pausedMs ?? lastMs) + RETIRED_MS;
  };
  return Math.min(sinceMsOf(key), sinceMsOf(firstDagOf(key, ledger)));
}
