import { lastOf, type NonEmpty } from '../model/lists.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import type { Limits, PoolLimits } from '../model/run.js';
import { byId, hasInstances, hasRun, isPlacedAlike, type WorkloadTask } from '../model/workload.js';
import { RUNS_THAT_LIFT_A_LIMIT } from '../statistics/tuning.js';

/** A DAG as it stands today. Each task has the work of the newest run that had it, for the runs that did not. */
export interface Graph {
  tasks: readonly ProfileTask[];
  limits: Limits;
}

/** What the base's code declares, which its runs may predate. */
export interface DeclaredGraph {
  tasks: readonly WorkloadTask[];
  /** Absent to keep the runs' own, as the code leaves a default to each server's configuration. */
  maxActiveTasks?: number | null;
}

/** The declared graph or else the newest run's, with the newest that is known of each limit. */
export function todaysGraph(
  runs: NonEmpty<Profile>,
  pools: PoolLimits,
  declared?: DeclaredGraph,
  expectedSecondsOf?: (taskId: string) => number | undefined,
): Graph {
  const newest = lastOf(runs);
  const latest = new Map<string, ProfileTask>();
  for (const { tasks } of runs) for (const task of tasks) if (hasRun(task)) latest.set(task.id, task);
  const skipped = byId(newest.tasks);
  const ownLimits = ownLimitsOf(runs);
  const unrun = (task: WorkloadTask): ProfileTask => {
    const seconds = task.mode === 'marker' ? undefined : expectedSecondsOf?.(task.id);
    const workSeconds = seconds === undefined ? task.workSeconds : [seconds];
    return { ...task, workSeconds, sensorSeconds: 0, retrySeconds: 0 };
  };

  const tasks = (declared ?? newest).tasks.map((task): ProfileTask => {
    const timed = latest.get(task.id) ?? skipped.get(task.id) ?? unrun(task);
    const maxActive = declared ? task.maxActive : (ownLimits.get(task.id) ?? null);
    // A sensor of a team's own may defer whatever its mode says, so what a run has shown goes first.
    const holdsSlot = timed.holdsSlot ?? task.holdsSlot;
    const isPlain = timed === task && timed.retrySeconds === 0 && !timed.tries && timed.maxActive === maxActive;
    return isPlain ? timed : { ...placed(timed, task), retrySeconds: 0, tries: undefined, maxActive, holdsSlot };
  });
  const { maxActiveTasks = newest.limits.maxActiveTasks } = declared ?? {};
  return { tasks, limits: { ...pools, maxActiveTasks } };
}

/** The run's own timings on today's graph. If it had that graph, it keeps its very list of tasks. */
export function onGraph(run: Profile, graph: Graph): Profile {
  const isSame =
    run.tasks.length === graph.tasks.length &&
    run.limits.maxActiveTasks === graph.limits.maxActiveTasks &&
    graph.tasks.every((task, index) => isSameTask(run.tasks[index], task));
  if (isSame) return { ...run, limits: graph.limits };
  const inRun = byId(run.tasks.filter(hasInstances));
  const tasks = graph.tasks.map((task) => placed(inRun.get(task.id) ?? task, task));
  return { ...run, tasks, limits: graph.limits };
}

/** Whether a run on today's graph is scheduled just as it was. */
export function isAsRecorded(today: Profile, recorded: Profile): boolean {
  const isSamePool = (pool: string): boolean =>
    today.limits.poolSlots.get(pool) === recorded.limits.poolSlots.get(pool) &&
    today.limits.deferredPools.includes(pool) === recorded.limits.deferredPools.includes(pool);
  return today.tasks === recorded.tasks && [...new Set(today.tasks.map(({ pool }) => pool))].every(isSamePool);
}

function placed(timed: ProfileTask, place: WorkloadTask): ProfileTask {
  const { after, afterItem, release, pool, slots, priority, maxActive, holdsSlot = timed.holdsSlot } = place;
  return { ...timed, after, afterItem, release, pool, slots, priority, maxActive, holdsSlot };
}

function isSameTask(task: WorkloadTask | undefined, other: WorkloadTask): boolean {
  return task !== undefined && hasInstances(task) && task.holdsSlot === other.holdsSlot && isPlacedAlike(task, other);
}

/** A task's own limit is read from its items' dates. It stands until several runs with more items have not shown it. */
export function ownLimitsOf(runs: readonly Profile[]): Map<string, number> {
  const seen = new Map<string, { limit: number; runsWithout: number }>();
  for (const { tasks } of runs) {
    for (const { id, maxActive, workSeconds } of tasks) {
      const known = seen.size > 0 ? seen.get(id) : undefined;
      if (maxActive !== null) seen.set(id, { limit: maxActive, runsWithout: 0 });
      else if (known && workSeconds.length > known.limit) known.runsWithout++;
    }
  }
  const standing = [...seen].filter(([, { runsWithout }]) => runsWithout < RUNS_THAT_LIFT_A_LIMIT);
  return new Map(standing.map(([id, { limit }]) => [id, limit]));
}
