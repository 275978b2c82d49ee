import type { RunRecord, Task, TaskInstance } from '../../src/model/run.js';

export const START_MS = Date.UTC(2026, 0, 1);

/** Dates are in seconds from the run's start. */
export function instance(taskId: string, start: number, end: number, rest: Partial<TaskInstance> = {}): TaskInstance {
  return {
    dagId: 'dag',
    runId: 'run',
    taskId,
    mapIndex: -1,
    state: 'success',
    scheduledMs: null,
    queuedMs: null,
    startMs: at(start),
    endMs: at(end),
    tryNumber: 1,
    maxTries: 0,
    earlierTries: [],
    pool: 'default_pool',
    poolSlots: 1,
    priorityWeight: 1,
    operator: 'BashOperator',
    url: 'http://localhost/task',
    ...rest,
  };
}

export const at = (seconds: number) => START_MS + Math.round(seconds * 1000);

export function task(taskId: string, downstream: string[] = [], rest: Partial<Task> = {}): Task {
  return { taskId, downstream, triggerRule: 'all_success', kind: 'task', isMapped: false, ...rest };
}

export function record(tasks: Task[], instances: TaskInstance[], limits: Partial<RunRecord['limits']> = {}): RunRecord {
  const endMs = instances.reduce((last, { endMs: ms }) => Math.max(last, ms ?? 0), START_MS);
  const run = {
    dagId: 'dag',
    runId: 'run',
    state: 'success',
    runType: 'manual',
    startMs: START_MS,
    endMs,
    url: 'http://localhost/run',
  };
  const unset = {
    logicalMs: null,
    queuedMs: null,
    confHash: null,
    note: null,
    bundleVersion: null,
    dagVersion: null,
    commit: null,
    dueMs: START_MS,
  };
  return {
    run: { ...run, ...unset },
    tasks,
    instances,
    limits: { maxActiveTasks: null, poolSlots: new Map(), deferredPools: [], ...limits },
    mayLimitTasks: true,
    hasOtherGraph: false,
    missingRows: 0,
    warnings: [],
  };
}
