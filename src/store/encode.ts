import { group } from 'd3-array';
import type { DagFacts } from '../model/facts.js';
import { cronOf, type Profile, type ProfileTask, type Setup } from '../model/profile.js';
import type { PoolLimits } from '../model/run.js';
import { isPlacedAlike } from '../model/workload.js';
import type { RunInFormat3, StoredTask } from './older-schemas.js';
import { outlineOf } from './outline.js';
import { rowsOfRuns } from './run-rows.js';
import type { Cells, DetailsRow, MoreOfDetails, StoredDag } from './schema.js';
import { Table } from './table.js';

type Stored<Key extends keyof StoredDag> = StoredDag[Key] extends readonly (infer Item)[] ? Item : never;

export function encode(key: string, facts: DagFacts): StoredDag {
  const graphs = new Table<StoredTask[]>();
  const fingerprints = new Table<(string | null)[]>();
  const setups = new Table<Stored<'setups'>>();
  const stepNames = new Table<Stored<'step_names'>>();
  const circumstances = new Table<Stored<'circumstances'>>();
  const taskLists = new Table<string[]>();
  const setupIndexes = new Map<Setup, number>();
  const setupIndexOf = (setup: Setup): number => {
    if (!setupIndexes.has(setup)) setupIndexes.set(setup, setups.indexOf(storedSetupOf(setup)));
    return setupIndexes.get(setup)!;
  };
  const runIndexes = new Map(facts.runs.map(({ runId }, index) => [runId, index]));

  let graph = -1;
  const details = facts.profiles.map((run, position): DetailsRow => {
    const { tasks, limits, launch, setup, delaySeconds: delays } = run;
    const previous = facts.profiles[position - 1]?.tasks;
    if (!previous || !isSameGraph(previous, tasks)) graph = graphs.indexOf(graphOf(tasks));
    const hasFingerprints = tasks.some(({ fingerprint }) => fingerprint !== undefined);
    const hasDates = tasks.some(({ endedSeconds }) => endedSeconds !== undefined);
    const shared = circumstances.indexOf({
      graph,
      fingerprints: hasFingerprints ? fingerprints.indexOf(tasks.map(({ fingerprint }) => fingerprint ?? null)) : null,
      setup: setup && setupIndexOf(setup),
      commit: run.commit,
      conf_hash: run.confHash,
      end_task_id: run.endTaskId,
      parse_seconds: run.parseSeconds,
      max_active_tasks: limits.maxActiveTasks,
      pools: storedPoolsOf(limits),
    });
    const index = runIndexes.get(run.runId) ?? -1;
    const after = (ms: number): number => (ms - (facts.runs[index]?.dueMs ?? NaN)) / 1000;
    return [
      index,
      shared,
      after(run.startMs),
      after(run.endMs),
      [
        run.wallSeconds,
        run.hopSeconds,
        run.markerSeconds,
        run.crowdedSeconds,
        delays.sensor,
        delays.retry,
        delays.slot,
        delays.scheduler,
      ],
      launch && [launch.count, launch.leastSeconds, launch.medianSeconds],
      cellsOf(tasks, 'workSeconds'),
      hasDates ? cellsOf(tasks, 'admittedSeconds') : null,
      hasDates ? cellsOf(tasks, 'endedSeconds') : null,
      moreOf(run, after(run.dueMs), stepNames),
    ];
  });

  const { newestMs, readMs, pools, awaitedIds, sizes } = outlineOf(facts);
  return {
    key,
    dag_id: facts.dagId,
    outline: { newest_ms: newestMs, read_ms: readMs, pools: storedPoolsOf(pools), awaited: awaitedIds, sizes },
    coverage: facts.coverage.map(({ startMs, endMs }) => [startMs, endMs]),
    listed_ms: facts.listedMs,
    seen: facts.setups.map((dated) => ({
      setup: setupIndexOf(dated.setup),
      first_ms: dated.startMs,
      last_ms: dated.endMs,
      is_paused: dated.isPaused,
      has_import_error: dated.hasImportError,
      next_due_ms: dated.nextDueMs,
    })),
    setups: setups.values,
    version: facts.graph && storedVersionOf(facts.graph),
    task_settings: facts.taskSettings && storedSettingsOf(facts.taskSettings),
    graphs: graphs.values,
    fingerprints: fingerprints.values,
    step_names: stepNames.values,
    circumstances: circumstances.values,
    runs: rowsOfRuns(facts.runs, taskLists),
    task_lists: taskLists.values,
    details,
  };
}

export function storedPoolsOf({ poolSlots, deferredPools }: PoolLimits): Stored<'circumstances'>['pools'] {
  return [...poolSlots].map(([name, slots]) => ({ name, slots, include_deferred: deferredPools.includes(name) }));
}

function storedSetupOf(setup: Setup): Stored<'setups'> {
  const cron = cronOf(setup);
  return {
    file: setup.file,
    timetable: cron ? { kind: 'cron', expression: cron.expression, zone: cron.zone } : setup.timetable,
    timeout_seconds: setup.timeoutSeconds,
    owners: setup.owners,
    max_active_runs: setup.maxActiveRuns,
    parallelism: setup.parallelism,
    shares_max_active_tasks: setup.sharesMaxActiveTasks,
  };
}

/** Most of a DAG's tasks are alike. */
function storedSettingsOf(settings: NonNullable<DagFacts['taskSettings']>): StoredDag['task_settings'] {
  return [...group(settings, ([, each]) => JSON.stringify(each)).values()].map((alike) => {
    const { operator, queue, timeoutSeconds } = alike[0]![1];
    return { task_ids: alike.map(([taskId]) => taskId), operator, queue, timeout_seconds: timeoutSeconds };
  });
}

function storedVersionOf({ version, tasks }: NonNullable<DagFacts['graph']>): StoredDag['version'] {
  const positions = new Map(tasks.map(({ taskId }, index) => [taskId, index]));
  return {
    number: version,
    tasks: tasks.map(({ taskId, downstream, triggerRule, kind, isMapped }) => {
      return [taskId, downstream.flatMap((id) => positions.get(id) ?? []), triggerRule, kind, isMapped];
    }),
  };
}

function cellsOf(tasks: readonly ProfileTask[], key: 'workSeconds' | 'admittedSeconds' | 'endedSeconds'): Cells {
  return tasks.map((task) =>
    task.workSeconds.length === 1
      ? (task[key]?.[0] ?? null)
      : task.workSeconds.map((_, item) => task[key]?.[item] ?? null),
  );
}

/** Only what the run has. */
function moreOf(run: Profile, dueSeconds: number, stepNames: Table<Stored<'step_names'>>): MoreOfDetails {
  const more: MoreOfDetails = {};
  if (run.isUnfit) more.is_unfit = true;
  if (run.hasFailed) more.has_failed = true;
  if (run.lacksDetail) more.lacks_detail = true;
  if (dueSeconds !== 0) more.due = dueSeconds;
  for (const [task, profiled] of run.tasks.entries()) {
    const { failedItems, iterations, skippedBy, steps } = profiled;
    const wait = waitOf(profiled, task);
    if (wait) (more.waits ??= []).push(wait);
    if (failedItems) (more.failures ??= []).push({ task, items: [...failedItems] });
    if (iterations) (more.loops ??= []).push({ task, loop_id: iterations.loopId, iterations: [...iterations.numbers] });
    if (skippedBy !== undefined) (more.skips ??= []).push({ task, by: skippedBy });
    const timed = steps?.map(({ kind, name, threads, startSeconds, seconds }): [number, number, number] => {
      return [stepNames.indexOf({ kind, name, threads }), startSeconds, seconds];
    });
    if (timed) (more.steps ??= []).push({ task, steps: timed });
  }
  for (const { kind, taskId, dagId, runId, otherTaskId, pokeSeconds } of run.links) {
    const link = { kind, task_id: taskId, dag_id: dagId, run_id: runId, other_task_id: otherTaskId };
    (more.links ??= []).push({ ...link, poke_seconds: pokeSeconds });
  }
  return more;
}

function isSameGraph(first: readonly ProfileTask[], second: readonly ProfileTask[]): boolean {
  return (
    first.length === second.length &&
    first.every((task, index) => task.mode === second[index]!.mode && isPlacedAlike(task, second[index]!))
  );
}

function graphOf(tasks: readonly ProfileTask[]): StoredTask[] {
  const positions = new Map(tasks.map((task, index) => [task.id, index]));
  return tasks.map(({ id, after, afterItem, release, mode, pool, slots, priority, maxActive }, index) => {
    const indexesOf = (ids: readonly string[]): number[] =>
      ids.map((other) => positions.get(other) ?? index).filter((other) => other < index);
    return {
      task_id: id,
      after: indexesOf(after),
      after_item: indexesOf(afterItem),
      release,
      mode,
      pool,
      slots,
      priority,
      max_active: maxActive,
    };
  });
}

function waitOf(
  { sensorSeconds, retrySeconds, sensorEndSeconds, follows, holdsSlot, tries }: ProfileTask,
  task: number,
): RunInFormat3['waits'][number] | undefined {
  if (sensorSeconds + retrySeconds === 0 && sensorEndSeconds === undefined && !tries) return undefined;
  return {
    task,
    sensor_seconds: sensorSeconds,
    retry_seconds: retrySeconds,
    end_seconds: sensorEndSeconds,
    follows: follows && { task_id: follows.taskId, lag_seconds: follows.lagSeconds },
    holds_slot: holdsSlot,
    tries: tries?.map(({ item, workSeconds, pauseSeconds }) => ({
      item,
      work_seconds: workSeconds,
      pause_seconds: pauseSeconds,
    })),
  };
}
