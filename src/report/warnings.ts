import { UNKNOWN_HEAD_MS } from '../model/deadline.js';
import type { Forecast } from '../model/forecast.js';
import { type Ledger, type Origin, waitersOf } from '../model/history.js';
import type { ParsedDag } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import { DEFAULT_POOL } from '../model/run.js';
import { duration, plural, someOf } from '../model/wording.js';
import { missingProductionSentence } from './gaps.js';
import { written } from './phrase.js';

const MOST_FILES = 10;

export function unclaimedWarning(files: readonly string[], wasParsed: boolean): string {
  const list = someOf(files, MOST_FILES);
  if (wasParsed)
    return `No DAG was seen to use the changed ${list}. If one does, name it under paths in the config file.`;
  return `Longpole cannot tell which DAGs use the changed ${list}, so none was chosen for that. Set python, or paths in the config file.`;
}

export function missingProductionWarning(origin: Origin): string {
  return written(missingProductionSentence(origin));
}

/** What a reader must know of a deadline: that nothing held the change to it, or which zone was taken for it. */
export function deadlineWarnings({ deadline }: Rules, isChecked: boolean): string[] {
  if (!deadline) return [];
  if (!isChecked) {
    return ["The deadline was not checked, as that takes production's history. Set production-key or production-file."];
  }
  if (deadline.kind === 'after' || deadline.abbreviation === undefined) return [];
  return [
    `The deadline's zone, ${deadline.abbreviation}, was taken to be ${deadline.zone}. Write the zone's full name to be sure.`,
  ];
}

/** `what-if` has no code to tell which dates a sensor pokes for. */
export function movedSensorWarnings(
  moved: readonly (readonly [string, { expression: string }])[],
  ledger: Ledger,
): string[] {
  const expressions = new Map(moved.map(([key, { expression }]) => [key, expression]));
  const sensedBy = (key: string): string[] =>
    (ledger.historyOf(key)?.runs.at(-1)?.profile.links ?? [])
      .filter(({ kind }) => kind === 'sensor')
      .map(({ dagId }) => dagId);
  const partnersOf = (key: string): string[] => [
    ...sensedBy(key),
    ...ledger.waitersOf(key).filter((other) => sensedBy(other).includes(key)),
  ];
  return moved
    .filter(([key, { expression }]) => partnersOf(key).some((other) => expressions.get(other) !== expression))
    .map(
      ([key]) =>
        `A sensor joins ${key} to another DAG. This takes it to wait for the same run as now, so its execution_delta must change too.`,
    );
}

export function alertWarnings({ deadline }: ParsedDag, rules: Rules): string[] {
  if (deadline !== 'unread' || rules.deadline) return [];
  return [
    'Its Deadline Alert is no fixed time after the run is due, so it was not checked. Set deadline in the config file.',
  ];
}

/** A new DAG has no times, so all that can be said is whose slots it will compete for, and who will wait for it. */
export function newDagWarnings({ dagId, tasks }: ParsedDag, ledger: Ledger): string[] {
  const pools = new Set(
    tasks.filter(({ mode, pool }) => mode !== 'marker' && pool !== DEFAULT_POOL).map(({ pool }) => pool),
  );
  const warnings = [...pools].flatMap((pool) => {
    const others = ledger.usersOf(pool).filter((key) => key !== dagId);
    const size = plural(ledger.pools.poolSlots.get(pool) ?? 0, 'slot');
    return others.length > 0
      ? `It will share the pool ${pool} (${size}) with ${someOf(others)}, and may delay them.`
      : [];
  });
  const waiters = [...waitersOf(dagId, ledger)].filter((key) => ledger.keys.includes(key));
  if (waiters.length > 0)
    warnings.push(
      `${someOf(waiters)} will wait for it, and the effect on that finish is not priced. If it was renamed, its history is under its old id.`,
    );
  return warnings;
}

/** A move that is this much earlier may have been meant as a later one. */
const FAR_MOVE_SECONDS = 6 * 3600;

export function moveWarnings(forecast: Forecast | undefined): string[] {
  const earlierSeconds = -(forecast?.shiftSeconds ?? 0);
  if (earlierSeconds <= FAR_MOVE_SECONDS) return [];
  return [
    `Its runs are taken to move ${duration(earlierSeconds)} earlier, as that is the nearer way round the clock. If they are meant to come later, check its deadlines yourself.`,
  ];
}

export function unknownHeadWarning(dagId: string): string {
  return `It is not known which schedule led to ${dagId}, so a run that starts up to ${UNKNOWN_HEAD_MS / 3_600_000} hours after its deadline counts as having missed it.`;
}
