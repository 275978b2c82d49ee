import { group, max } from 'd3-array';
import { newBreaks } from '../edits/declared/breaks.js';
import { outsideBreaks } from '../edits/declared/outside.js';
import { type Side, sideOf } from '../edits/declared/side.js';
import { stoppedAmong } from '../edits/declared/stopped.js';
import { poolsUsedBy } from '../edits/declared/waiting.js';
import { withNamesOf } from '../history/renames.js';
import { runningSecondsOf } from '../history/timings.js';
import type { Booking } from '../model/booking.js';
import type { Break } from '../model/breaks.js';
import type { Gap } from '../model/comparison.js';
import type { History } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import type { DagChange, Declared } from '../model/parse.js';
import { DEFAULT_POOL, type PoolLimits } from '../model/run.js';
import { byId, hasRun, type Workload, type WorkloadTask } from '../model/workload.js';
import { replay } from '../replay/replay.js';
import { median } from '../statistics/summary.js';
import { sureSkipsIn } from './new-skips.js';
import { LEAST_RUNS } from './slowdowns.js';

/** What a history knows of the Airflow that a change is for. */
export interface Known {
  dagIds: readonly string[];
  pools?: PoolLimits;
  /** Present if the history is production's. */
  ledger?: Ledger;
}

export type Sides = Record<'base' | 'head', Side>;

/** Both sides, each with its own pools-file, in what is known of production. */
export function sidesOf({ dags, removedDags, pools }: Declared, known: Known, nowMs: number): Sides {
  const changes = [...dags.values()];
  const bases = [...changes.flatMap(({ base }) => base ?? []), ...removedDags];
  const usedPools = new Set(bases.flatMap(poolsUsedBy));
  const oldSizeOf = (pool: string): number | null | undefined => {
    if (known.ledger?.lacksPool(pool)) return pools?.file === undefined ? null : (pools.base.get(pool) ?? null);
    const size = known.pools?.poolSlots.get(pool) ?? pools?.base.get(pool);
    // A file need not have the pools that were made by hand.
    const isUnlisted =
      pools !== undefined && pool !== DEFAULT_POOL && !usedPools.has(pool) && !known.ledger?.hasPool(pool);
    return size ?? (isUnlisted ? null : undefined);
  };
  const sizeOf = (pool: string): number | null | undefined =>
    pools?.head.has(pool) && pools.head.get(pool) !== pools.base.get(pool) ? pools.head.get(pool) : oldSizeOf(pool);
  const bookings = new Map<string, readonly Booking[]>();
  const startSecondsOf = (dagId: string, taskId: string): number | undefined => {
    const history = known.ledger?.historyOf(dagId);
    if (history && !bookings.has(dagId)) bookings.set(dagId, replay(lastOf(history.runs).workload).bookings);
    return bookings.get(dagId)?.find(({ task, workSeconds }) => task.id === taskId && workSeconds !== null)
      ?.startSeconds;
  };
  return {
    base: sideOf(bases, { nowMs, sizeOf: oldSizeOf, startSecondsOf }),
    head: sideOf(
      changes.map(({ head }) => head),
      { nowMs, sizeOf, startSecondsOf },
      stoppedAmong(changes, nowMs),
    ),
  };
}

/** What a change surely stops, with no run, under the DAG that answers for it. `isReported` tells which DAGs can. */
export function declaredBreaks(
  declared: Declared,
  known: Known,
  { base, head }: Sides,
  { isReported, hasDeadline }: Record<'isReported' | 'hasDeadline', (dagId: string) => boolean>,
): Map<string, Break[]> {
  const blamed = newBreaks(declared, base, head, known.dagIds);
  if (known.ledger) blamed.push(...outsideBreaks(declared, base, head, known.ledger));
  for (const [dagId, change] of declared.dags) {
    const skips = change.files.length > 0 ? sureSkipsIn(change, [...head.dags.values()], known.ledger) : [];
    blamed.push(...skips.map((broken) => ({ broken, suspectIds: [dagId] })));
  }
  for (const dagId of [...head.stoppedIds, ...declared.removedDagIds]) {
    const broken = { kind: 'deadline', dagId, taskId: null, isRemoved: !head.dags.has(dagId) } as const;
    if (hasDeadline(dagId)) blamed.push({ broken, suspectIds: [dagId] });
  }

  const isReshaped = (id: string): boolean =>
    declared.removedDagIds.includes(id) ||
    (declared.dags.get(id)?.changes ?? []).some(({ bearing, name }) => bearing === 'shape' || name.endsWith('_date'));
  const byDag = new Map<string, Break[]>();
  for (const { broken, suspectIds } of blamed) {
    const dagId = [...suspectIds.filter(isReshaped), ...suspectIds.slice(-1), broken.dagId].find(isReported);
    if (dagId !== undefined) byDag.set(dagId, [...(byDag.get(dagId) ?? []), broken]);
  }
  return byDag;
}

type Graph = Pick<Workload, 'tasks' | 'limits'>;

/** The tasks that have become wider than their pools. A replay would let each in alone, and Airflow never does. */
export function poolBreaks(dagId: string, before: Graph, after: Graph): Break[] {
  const sizeIn = ({ limits }: Graph, { pool }: WorkloadTask): number => limits.poolSlots.get(pool) ?? Infinity;
  const tooWideIn = (graph: Graph): WorkloadTask[] =>
    graph.tasks.filter((task) => task.mode !== 'marker' && task.slots > sizeIn(graph, task));
  const known = byId(tooWideIn(before));
  return tooWideIn(after)
    .filter(({ id }) => !known.has(id))
    .map((task) => ({
      dagId,
      taskId: task.id,
      kind: 'pool',
      pool: task.pool,
      slots: task.slots,
      size: sizeIn(after, task),
    }));
}

/** A timeout or a number of retries breaks a DAG if it is now below what the usual run needs, and is a gap if it is below any. */
export function timeoutsIn(change: DagChange | undefined, history: History): { breaks: Break[]; gaps: Gap[] } {
  const found: ReturnType<typeof timeoutsIn> = { breaks: [], gaps: [] };
  if (!change?.base) return found;
  const { head } = change;
  const base = withNamesOf(head, change.base);
  const weigh = (taskId: string | null, setting: string, was = Infinity, seconds = Infinity): void => {
    if (seconds >= was) return;
    const times = timesOf(taskId, history);
    const usualSeconds = median(times);
    const runs = times.filter((time) => time > seconds).length;
    if (seconds < usualSeconds && runs >= LEAST_RUNS)
      found.breaks.push({ dagId: head.dagId, taskId, kind: 'timeout', setting, seconds, usualSeconds });
    else if (runs > 0) found.gaps.push({ kind: 'timeout', dagId: head.dagId, taskId, setting, runs });
    else if (history.environment === 'staging' || times.length === 0)
      found.gaps.push({ kind: 'settings', names: [setting] });
  };

  weigh(null, 'dagrun_timeout', base.timeoutSeconds, head.timeoutSeconds);
  const old = byId(base.tasks);
  for (const { id, waiting, holdsSlot } of head.tasks) {
    const before = old.get(id);
    if (!before) continue;
    const { retries = Infinity } = waiting ?? {};
    const needed = retries < (before.waiting?.retries ?? 0) ? retriesOf(id, history) : [];
    const runs = needed.filter((count) => count > retries).length;
    const ids = { dagId: head.dagId, taskId: id };
    if (runs > needed.length / 2 && runs >= LEAST_RUNS)
      found.breaks.push({ ...ids, kind: 'retries', tries: retries + 1, usualTries: Math.ceil(median(needed)) + 1 });
    else if (runs > 0) found.gaps.push({ ...ids, kind: 'timeout', setting: 'retries', runs });
    weigh(id, 'timeout', before.waiting?.sensorTimeoutSeconds, waiting?.sensorTimeoutSeconds);
    // Each poke of a rescheduled sensor has the whole of its execution_timeout.
    if (holdsSlot !== false)
      weigh(id, 'execution_timeout', before.waiting?.executionTimeoutSeconds, waiting?.executionTimeoutSeconds);
  }
  return found;
}

/** The most retries of any of a task's instances, in each run. */
function retriesOf(taskId: string, { runs }: History): number[] {
  return runs.flatMap(({ recorded }) => {
    const task = recorded.tasks.find(({ id }) => id === taskId);
    if (!task || !hasRun(task)) return [];
    return (
      max(group(task.tries ?? [], ({ item }) => item).values(), ({ length }) => length) ?? Math.sign(task.retrySeconds)
    );
  });
}

/** A task's time in each run, at today's level, or with no task the run's. */
function timesOf(taskId: string | null, { runs }: History): number[] {
  if (taskId === null)
    return runs.map(({ recorded: { startMs, endMs, wallSeconds } }) => Math.max(wallSeconds, (endMs - startMs) / 1000));
  return runs.flatMap(({ recorded, withIgnored }) => {
    const task = recorded.tasks.find(({ id }) => id === taskId);
    if (!task || !hasRun(task)) return [];
    const today = task.mode === 'sensor' ? undefined : withIgnored.tasks.find(({ id }) => id === taskId);
    return max(today?.workSeconds ?? [], (seconds) => seconds) ?? runningSecondsOf(task);
  });
}
