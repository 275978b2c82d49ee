import type { InnerStep } from '../model/inner.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import type { Work } from '../model/workload.js';
import type { StoredHistory, StoredRun, StoredTask } from './schema.js';
import { Table } from './table.js';

export function encode(key: string, profiles: readonly Profile[]): StoredHistory {
  const graphs = new Table<StoredTask[]>();
  const fingerprints = new Table<(string | null)[]>();
  const setups = new Table<StoredHistory['setups'][number]>();
  const stepNames = new Table<StoredHistory['step_names'][number]>();
  const stepOf = ({ kind, name, threads, startSeconds, seconds }: InnerStep): [number, number, number] => [
    stepNames.indexOf({ kind, name, threads }),
    startSeconds,
    seconds,
  ];
  const dateOf = (ms: number): string => new Date(ms).toISOString();
  const runs = profiles.map((run): StoredRun => {
    const { tasks, limits, launch, setup } = run;
    const hasDates = tasks.some(({ endedSeconds }) => endedSeconds !== undefined);
    const hasFingerprints = tasks.some(({ fingerprint }) => fingerprint !== undefined);
    const failures = tasks.flatMap(({ failedItems }, task) => (failedItems ? [{ task, items: [...failedItems] }] : []));
    const loops = tasks.flatMap(({ iterations }, task) =>
      iterations ? [{ task, loop_id: iterations.loopId, iterations: [...iterations.numbers] }] : [],
    );
    return {
      run_id: run.runId,
      run_type: run.runType,
      is_unfit: run.isUnfit,
      has_failed: run.hasFailed,
      setup:
        setup &&
        setups.indexOf({
          file: setup.file,
          cron: setup.cron,
          max_active_runs: setup.maxActiveRuns,
          parallelism: setup.parallelism,
          shares_max_active_tasks: setup.sharesMaxActiveTasks,
        }),
      commit: run.commit,
      due_date: run.lacksDetail ? null : dateOf(run.dueMs),
      start_date: run.lacksDetail ? null : dateOf(run.startMs),
      end_date: dateOf(run.endMs),
      graph: graphs.indexOf(graphOf(tasks)),
      fingerprints: hasFingerprints ? fingerprints.indexOf(tasks.map(({ fingerprint }) => fingerprint ?? null)) : null,
      conf_hash: run.confHash,
      wall_seconds: run.wallSeconds,
      end_task_id: run.endTaskId,
      hop_seconds: run.hopSeconds,
      marker_seconds: run.markerSeconds,
      launch: launch && {
        count: launch.count,
        least_seconds: launch.leastSeconds,
        median_seconds: launch.medianSeconds,
      },
      parse_seconds: run.parseSeconds,
      delay_seconds: run.delaySeconds,
      crowded_seconds: run.crowdedSeconds,
      max_active_tasks: limits.maxActiveTasks,
      pools: [...limits.poolSlots].map(([name, slots]) => ({
        name,
        slots,
        include_deferred: limits.deferredPools.includes(name),
      })),
      work_seconds: tasks.map((task) => [...task.workSeconds]),
      admitted_seconds: hasDates ? tasks.map((task) => datesOf(task, task.admittedSeconds)) : undefined,
      ended_seconds: hasDates ? tasks.map((task) => datesOf(task, task.endedSeconds)) : undefined,
      waits: tasks.flatMap(waitOf),
      failures: failures.length > 0 ? failures : undefined,
      loops: loops.length > 0 ? loops : undefined,
      skips: tasks.flatMap(({ skippedBy }, task) => (skippedBy === undefined ? [] : [{ task, by: skippedBy }])),
      steps: tasks.flatMap(({ steps }, task) => (steps ? [{ task, steps: steps.map(stepOf) }] : [])),
      links: run.links.map((link) => ({
        kind: link.kind,
        task_id: link.taskId,
        dag_id: link.dagId,
        run_id: link.runId,
        other_task_id: link.otherTaskId,
        poke_seconds: link.pokeSeconds,
      })),
    };
  });
  return {
    key,
    graphs: graphs.values,
    fingerprints: fingerprints.values,
    setups: setups.values,
    step_names: stepNames.values,
    runs,
  };
}

function datesOf({ workSeconds }: ProfileTask, dates: Work | undefined): (number | null)[] {
  return workSeconds.map((_, item) => dates?.[item] ?? null);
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
): StoredRun['waits'] {
  if (sensorSeconds + retrySeconds === 0 && sensorEndSeconds === undefined && !tries) return [];
  return [
    {
      task,
      sensor_seconds: sensorSeconds,
      retry_seconds: retrySeconds,
      end_seconds: sensorEndSeconds,
      follows: follows && { task_id: follows.taskId, lag_seconds: follows.lagSeconds },
      holds_slot: holdsSlot,
      tries: tries?.map((own) => ({ item: own.item, work_seconds: own.workSeconds, pause_seconds: own.pauseSeconds })),
    },
  ];
}
