import { waitersOf } from '../model/chains.js';
import type { Forecast } from '../model/forecast.js';
import { MOST_DAYS } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import type { ParsedDag } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import { DEFAULT_POOL } from '../model/run.js';
import { ticksOf } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import type { Warning } from '../model/warning.js';

/** What a reader must know of a deadline: that nothing held the change to it, or which zone was taken for it. */
export function deadlineWarnings({ deadline }: Rules, isChecked: boolean): Warning[] {
  if (!deadline) return [];
  if (!isChecked) {
    return [{ kind: 'deadline-unchecked' }];
  }
  if (deadline.kind === 'after' || deadline.abbreviation === undefined) return [];
  return [{ kind: 'zone-assumed', abbreviation: deadline.abbreviation, zone: deadline.zone }];
}

/** `what-if` has no code to tell which dates a sensor pokes for. */
export function movedSensorWarnings(
  moved: readonly (readonly [string, { expression: string }])[],
  ledger: Ledger,
): Warning[] {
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
    .map(([key]) => ({ kind: 'sensor-moved', dagId: key }));
}

export function alertWarnings({ deadline }: ParsedDag, rules: Rules): Warning[] {
  if (deadline !== 'unread' || rules.deadline) return [];
  return [{ kind: 'alert-unread' }];
}

/** A new DAG has no times, so all that can be said is whose slots it will compete for, and who will wait for it. */
export function newDagWarnings({ dagId, tasks }: ParsedDag, ledger: Ledger): Warning[] {
  const pools = new Set(
    tasks.filter(({ mode, pool }) => mode !== 'marker' && pool !== DEFAULT_POOL).map(({ pool }) => pool),
  );
  const warnings = [...pools].flatMap((pool): Warning | [] => {
    const others = ledger.usersOf(pool).filter((key) => key !== dagId);
    return others.length > 0
      ? { kind: 'shares-pool', pool, slots: ledger.pools.poolSlots.get(pool) ?? 0, dagIds: others }
      : [];
  });
  const waiters = [...waitersOf(dagId, ledger)].filter((key) => ledger.keys.includes(key));
  if (waiters.length > 0) warnings.push({ kind: 'new-dag-awaited', dagIds: waiters });
  return warnings;
}

/** A move that is this much earlier may have been meant as a later one. */
const FAR_MOVE_SECONDS = 6 * 3600;

export function moveWarnings(forecast: Forecast | undefined): Warning[] {
  const earlierSeconds = -(forecast?.shiftSeconds ?? 0);
  if (earlierSeconds <= FAR_MOVE_SECONDS) return [];
  return [{ kind: 'moved-earlier', seconds: earlierSeconds }];
}

/** A DAG's newest graph lacks the task that its deadline is for, under that name and under any newer one. */
export function endTaskWarnings(key: string, ledger: Ledger): Warning[] {
  const { deadline, endTaskId } = ledger.rulesOf(key);
  const taskIds = ledger
    .factsOf(key)
    .profiles.at(-1)
    ?.tasks.map(({ id }) => id);
  if (!deadline || endTaskId === undefined || !taskIds || taskIds.includes(endTaskId)) return [];
  const isRenamed = ledger.historyOf(key)?.runs.some(({ renames }) => renames.has(endTaskId));
  return isRenamed ? [] : [{ kind: 'end-task-lacking', dagId: key, endTaskId, taskIds }];
}

/** Airflow knows a DAG by its id, so a new id with `catchup` makes every run since its start_date. */
export function catchUpWarnings({ schedule, dates, catchesUpFromMs: sinceMs }: ParsedDag, nowMs: number): Warning[] {
  const timetable = schedule?.timetable;
  if (sinceMs === undefined || !timetable) return [];
  const toMs = Math.min(nowMs, dates?.endMs ?? Infinity);
  const countFrom = (fromMs: number): number | undefined =>
    ticksOf(timetable, fromMs, toMs, sinceMs)?.filter(({ dueMs, logicalMs }) => logicalMs >= fromMs && dueMs <= toMs)
      .length;
  const all = countFrom(sinceMs);
  const runs = all ?? countFrom(Math.max(sinceMs, toMs - MOST_DAYS * DAY_MS)) ?? 0;
  return runs > 1 ? [{ kind: 'catch-up', runs, isMore: all === undefined, sinceMs }] : [];
}
