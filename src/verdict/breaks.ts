import { group, max } from 'd3-array';
import { limitBreaks, linkBreaks } from '../edits/declared/breaks.js';
import { withNamesOf } from '../history/renames.js';
import { runningSecondsOf } from '../history/timings.js';
import type { Break } from '../model/breaks.js';
import type { Gap } from '../model/comparison.js';
import type { History } from '../model/history.js';
import type { DagChange, Declared } from '../model/parse.js';
import type { PoolLimits } from '../model/run.js';
import { byId, hasRun, type Workload, type WorkloadTask } from '../model/workload.js';
import { median } from '../statistics/summary.js';

/** What the code alone shows a change to stop, under the DAG that answers for it. `isReported` tells which DAGs can. */
export function declaredBreaks(
  declared: Declared,
  known: { dagIds: readonly string[]; pools?: PoolLimits },
  isReported: (dagId: string) => boolean,
  nowMs: number,
): Map<string, Break[]> {
  const byDag = new Map<string, Break[]>();
  const add = (dagId: string | undefined, breaks: readonly Break[]): void => {
    if (dagId !== undefined && breaks.length > 0) byDag.set(dagId, [...(byDag.get(dagId) ?? []), ...breaks]);
  };
  const isReshaped = (id: string): boolean =>
    declared.removedDagIds.includes(id) ||
    (declared.dags.get(id)?.changes ?? []).some(({ bearing, name }) => bearing === 'shape' || name.endsWith('_date'));
  for (const { broken, suspectIds } of linkBreaks(declared, known.dagIds, nowMs)) {
    add([...suspectIds.filter(isReshaped), broken.dagId].find(isReported), [broken]);
  }
  for (const [dagId, { base, head, files, isBaseUnread }] of declared.dags) {
    if (files.length === 0 || isBaseUnread || !isReported(dagId)) continue;
    const limits = { poolSlots: new Map(), deferredPools: [], ...known.pools, maxActiveTasks: null };
    const before = { tasks: base ? withNamesOf(head, base).tasks : [], limits };
    add(dagId, [...limitBreaks(base, head), ...poolBreaks(dagId, before, { tasks: head.tasks, limits })]);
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
    if (seconds < usualSeconds)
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
    if (runs > needed.length / 2)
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
  return runs.flatMap(({ recorded, whole }) => {
    const task = recorded.tasks.find(({ id }) => id === taskId);
    if (!task || !hasRun(task)) return [];
    const today = task.mode === 'sensor' ? undefined : whole.tasks.find(({ id }) => id === taskId);
    return max(today?.workSeconds ?? [], (seconds) => seconds) ?? runningSecondsOf(task);
  });
}
