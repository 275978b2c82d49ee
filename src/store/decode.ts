import type { Profile, ProfileTask, Setup } from '../model/profile.js';
import type { PoolLimits } from '../model/run.js';
import type { WorkloadTask } from '../model/workload.js';
import type { StoredHistory, StoredRun, StoredTask } from './schema.js';

type Shape = Omit<WorkloadTask, 'workSeconds'>;

/** Oldest first. */
export function decode({ graphs, fingerprints, setups: stored, step_names, runs }: StoredHistory): Profile[] {
  const setups = stored.map((setup): Setup => ({
    file: setup.file,
    cron: setup.cron,
    maxActiveRuns: setup.max_active_runs,
    parallelism: setup.parallelism,
    sharesMaxActiveTasks: setup.shares_max_active_tasks,
  }));
  const shapes = graphs.map(shapesOf);
  const profiles = runs.map((run): Profile => ({
    runId: run.run_id,
    runType: run.run_type,
    isUnfit: run.is_unfit,
    hasFailed: run.has_failed,
    setup: setups[run.setup ?? -1],
    commit: run.commit,
    ...datesOf(run),
    confHash: run.conf_hash,
    wallSeconds: run.wall_seconds,
    endTaskId: run.end_task_id,
    hopSeconds: run.hop_seconds,
    markerSeconds: run.marker_seconds,
    launch: run.launch && {
      count: run.launch.count,
      leastSeconds: run.launch.least_seconds,
      medianSeconds: run.launch.median_seconds,
    },
    parseSeconds: run.parse_seconds,
    delaySeconds: run.delay_seconds,
    crowdedSeconds: run.crowded_seconds,
    limits: {
      maxActiveTasks: run.max_active_tasks,
      ...poolsOf(run.pools),
    },
    tasks: tasksOf(run, shapes[run.graph]!, fingerprints[run.fingerprints ?? -1] ?? [], step_names),
    links: run.links.map((link) => ({
      kind: link.kind,
      taskId: link.task_id,
      dagId: link.dag_id,
      runId: link.run_id,
      otherTaskId: link.other_task_id,
      pokeSeconds: link.poke_seconds,
    })),
  }));
  return profiles.sort((a, b) => a.endMs - b.endMs);
}

/** Format 1 kept only the end, and no limits of single tasks. */
function datesOf(run: StoredRun): Pick<Profile, 'dueMs' | 'startMs' | 'endMs' | 'lacksDetail'> {
  const endMs = Date.parse(run.end_date);
  if (run.start_date === null) {
    const startMs = endMs - Math.round(1000 * run.wall_seconds);
    return { dueMs: startMs, startMs, endMs, lacksDetail: true };
  }
  return { dueMs: Date.parse(run.due_date ?? run.start_date), startMs: Date.parse(run.start_date), endMs };
}

export function poolsOf(pools: readonly { name: string; slots: number; include_deferred?: boolean }[]): PoolLimits {
  return {
    poolSlots: new Map(pools.map((pool) => [pool.name, pool.slots])),
    deferredPools: pools.filter((pool) => pool.include_deferred).map((pool) => pool.name),
  };
}

function shapesOf(graph: readonly StoredTask[]): Shape[] {
  const idsOf = (indexes: readonly number[]): string[] => indexes.map((index) => graph[index]!.task_id);
  return graph.map(({ task_id, after, after_item, max_active, ...rest }) => ({
    id: task_id,
    after: idsOf(after),
    afterItem: idsOf(after_item),
    maxActive: max_active,
    ...rest,
  }));
}

function tasksOf(
  run: StoredRun,
  shapes: readonly Shape[],
  fingerprints: readonly (string | null)[],
  stepNames: StoredHistory['step_names'],
): ProfileTask[] {
  // The fields are spelt out, because a large history has a hundred thousand of these and spreading is far slower.
  const tasks = shapes.map((shape, index): ProfileTask => ({
    id: shape.id,
    after: shape.after,
    afterItem: shape.afterItem,
    release: shape.release,
    mode: shape.mode,
    pool: shape.pool,
    slots: shape.slots,
    priority: shape.priority,
    maxActive: shape.maxActive,
    workSeconds: run.work_seconds[index]!,
    admittedSeconds: run.admitted_seconds?.[index],
    endedSeconds: run.ended_seconds?.[index],
    sensorSeconds: 0,
    retrySeconds: 0,
    fingerprint: fingerprints[index] ?? undefined,
  }));
  for (const { task: index, sensor_seconds, retry_seconds, end_seconds, follows, holds_slot, tries } of run.waits) {
    const task = tasks[index];
    if (!task) continue;
    task.sensorSeconds = sensor_seconds;
    task.retrySeconds = retry_seconds;
    task.sensorEndSeconds = end_seconds;
    task.follows = follows && { taskId: follows.task_id, lagSeconds: follows.lag_seconds };
    task.holdsSlot = holds_slot;
    task.tries = tries?.map((own) => ({
      item: own.item,
      workSeconds: own.work_seconds,
      pauseSeconds: own.pause_seconds,
    }));
  }
  for (const { task: index, items } of run.failures ?? []) {
    const task = tasks[index];
    if (task) task.failedItems = items;
  }
  for (const { task: index, loop_id, iterations } of run.loops ?? [])
    tasks[index]!.iterations = { loopId: loop_id, numbers: iterations };
  for (const { task: index, by } of run.skips) {
    const task = tasks[index];
    if (task) task.skippedBy = by;
  }
  for (const { task: index, steps } of run.steps) {
    const task = tasks[index];
    if (!task) continue;
    task.steps = steps.map(([index, startSeconds, seconds]) => {
      const { kind, name, threads } = stepNames[index]!;
      return { kind, name, startSeconds, seconds, threads };
    });
  }
  return tasks;
}
