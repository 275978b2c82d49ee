import type { DagFacts } from '../model/facts.js';
import type { Profile, ProfileTask, Setup } from '../model/profile.js';
import type { PoolLimits, TaskSettings } from '../model/run.js';
import type { Work, WorkloadTask } from '../model/workload.js';
import type { StoredTask } from './older-schemas.js';
import { runsOfRows } from './run-rows.js';
import type { Cells, DetailsRow, StoredDag } from './schema.js';

type Shape = Omit<WorkloadTask, 'workSeconds'>;

export function decode(stored: Omit<StoredDag, 'outline'>): DagFacts {
  const runs = runsOfRows(stored.runs, stored.task_lists);
  const setups = stored.setups.map(setupOf);
  const shapes = stored.graphs.map(shapesOf);
  const limits = stored.circumstances.map((shared) => ({
    maxActiveTasks: shared.max_active_tasks,
    ...poolsOf(shared.pools),
  }));
  const profiles = stored.details.map((row): Profile => {
    const [run, index, start, end, times, launch, , , , more] = row;
    const [wallSeconds, hopSeconds, markerSeconds, crowdedSeconds, sensor, retry, slot, scheduler] = times;
    const { runId, runType, dueMs } = runs[run]!;
    const shared = stored.circumstances[index]!;
    return {
      runId,
      runType,
      isUnfit: more.is_unfit,
      hasFailed: more.has_failed,
      lacksDetail: more.lacks_detail,
      setup: setups[shared.setup ?? -1],
      commit: shared.commit,
      dueMs: dueMs + Math.round(1000 * (more.due ?? 0)),
      startMs: dueMs + Math.round(1000 * start),
      endMs: dueMs + Math.round(1000 * end),
      confHash: shared.conf_hash,
      wallSeconds,
      endTaskId: shared.end_task_id,
      hopSeconds,
      markerSeconds,
      launch: launch && { count: launch[0], leastSeconds: launch[1], medianSeconds: launch[2] },
      parseSeconds: shared.parse_seconds,
      delaySeconds: { sensor, retry, slot, scheduler },
      crowdedSeconds,
      limits: limits[index]!,
      tasks: tasksOf(
        row,
        shapes[shared.graph]!,
        stored.fingerprints[shared.fingerprints ?? -1] ?? [],
        stored.step_names,
      ),
      links: (more.links ?? []).map((link) => ({
        kind: link.kind,
        taskId: link.task_id,
        dagId: link.dag_id,
        runId: link.run_id,
        otherTaskId: link.other_task_id,
        pokeSeconds: link.poke_seconds,
      })),
    };
  });
  return {
    dagId: stored.dag_id,
    runs,
    profiles,
    coverage: stored.coverage.map(([startMs, endMs]) => ({ startMs, endMs })),
    listedMs: stored.listed_ms,
    setups: stored.seen.map((dated) => ({
      setup: setups[dated.setup]!,
      startMs: dated.first_ms,
      endMs: dated.last_ms,
      isPaused: dated.is_paused,
      hasImportError: dated.has_import_error,
      nextDueMs: dated.next_due_ms,
    })),
    graph: stored.version && graphIn(stored.version),
    taskSettings: stored.task_settings && settingsIn(stored.task_settings),
  };
}

function setupOf({ timetable, ...setup }: StoredDag['setups'][number]): Setup {
  return {
    file: setup.file,
    timetable: timetable?.kind === 'cron' ? { ...timetable, intervalSeconds: 0 } : timetable,
    timeoutSeconds: setup.timeout_seconds,
    owners: setup.owners,
    maxActiveRuns: setup.max_active_runs,
    parallelism: setup.parallelism,
    sharesMaxActiveTasks: setup.shares_max_active_tasks,
  };
}

function settingsIn(groups: NonNullable<StoredDag['task_settings']>): DagFacts['taskSettings'] {
  const settings = new Map<string, TaskSettings>();
  for (const { task_ids, operator, queue, timeout_seconds } of groups)
    for (const taskId of task_ids) settings.set(taskId, { operator, queue, timeoutSeconds: timeout_seconds });
  return settings;
}

function graphIn({ number, tasks }: NonNullable<StoredDag['version']>): DagFacts['graph'] {
  return {
    version: number,
    tasks: tasks.map(([taskId, downstream, triggerRule, kind, isMapped]) => {
      return {
        taskId,
        downstream: downstream.flatMap((index) => tasks[index]?.[0] ?? []),
        triggerRule,
        kind,
        isMapped,
      };
    }),
  };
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

function listOf(cell: Cells[number]): Work {
  return Array.isArray(cell) ? cell : [cell];
}

function tasksOf(
  [, , , , , , work, admitted, ended, run]: DetailsRow,
  shapes: readonly Shape[],
  fingerprints: readonly (string | null)[],
  stepNames: StoredDag['step_names'],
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
    workSeconds: listOf(work[index]!),
    admittedSeconds: admitted ? listOf(admitted[index]!) : undefined,
    endedSeconds: ended ? listOf(ended[index]!) : undefined,
    sensorSeconds: 0,
    retrySeconds: 0,
    fingerprint: fingerprints[index] ?? undefined,
  }));
  for (const { task: index, sensor_seconds, retry_seconds, end_seconds, follows, holds_slot, tries } of run.waits ??
    []) {
    const task = tasks[index];
    if (!task) continue;
    task.sensorSeconds = sensor_seconds;
    task.retrySeconds = retry_seconds;
    task.sensorEndSeconds = end_seconds;
    task.follows = follows && { taskId: follows.task_id, lagSeconds: follows.lag_seconds };
    task.holdsSlot = holds_slot;
    task.tries = tries?.map((attempt) => ({
      item: attempt.item,
      workSeconds: attempt.work_seconds,
      pauseSeconds: attempt.pause_seconds,
    }));
  }
  for (const { task: index, items } of run.failures ?? []) {
    const task = tasks[index];
    if (task) task.failedItems = items;
  }
  for (const { task: index, loop_id, iterations } of run.loops ?? [])
    tasks[index]!.iterations = { loopId: loop_id, numbers: iterations };
  for (const { task: index, by } of run.skips ?? []) {
    const task = tasks[index];
    if (task) task.skippedBy = by;
  }
  for (const { task: index, steps } of run.steps ?? []) {
    const task = tasks[index];
    if (!task) continue;
    task.steps = steps.map(([index, startSeconds, seconds]) => {
      const { kind, name, threads } = stepNames[index]!;
      return { kind, name, startSeconds, seconds, threads };
    });
  }
  return tasks;
}
