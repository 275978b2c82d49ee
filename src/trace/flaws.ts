import { wasStartedByLongpole } from '../model/run-ids.js';
import { instanceName, isSettled, type RunRecord, type TaskInstance } from '../model/run.js';

/** The scheduler finishes these itself, and before Airflow 2.10 counts no try for them. */
const MARKER_OPERATORS = /Empty|Dummy|Marker/;

/** Why the dates of a run that Airflow calls a success say nothing of how long its DAG takes, if they do not. */
export function flawOf({ run, tasks, instances }: RunRecord): string | undefined {
  if (run.state !== 'success') return undefined;
  // Longpole lets these pass in its own runs.
  const passedIds = new Set(
    wasStartedByLongpole(run) ? tasks.filter(({ kind }) => kind === 'external-sensor').map(({ taskId }) => taskId) : [],
  );
  for (const instance of instances) {
    if (passedIds.has(instance.taskId) && instance.state === 'success') continue;
    const flaw = flawOfInstance(instance);
    if (flaw) return `${instanceName(instance)} ${flaw}`;
  }
  const removedIds = new Set(instances.filter(({ state }) => state === 'removed').map(({ taskId }) => taskId));
  for (const { taskId, state } of instances) if (state !== 'removed') removedIds.delete(taskId);
  const removed = tasks.find(({ taskId }) => removedIds.has(taskId));
  return removed && `Airflow ran an old graph, in which ${removed.taskId} counts as removed`;
}

function flawOfInstance(instance: TaskInstance): string | undefined {
  const { state, startMs, endMs } = instance;
  if (!isSettled(instance)) return `is still ${state}, though the run is marked as a success`;
  if (state !== 'success') return undefined;
  if (startMs === null || endMs === null) return `is a success with no ${startMs === null ? 'start' : 'end'} date`;
  return wasOnlyMarked(instance) ? 'was marked as a success without running' : undefined;
}

export function wasOnlyMarked({ state, tryNumber, startMs, endMs, operator }: TaskInstance): boolean {
  return state === 'success' && tryNumber === 0 && startMs === endMs && !MARKER_OPERATORS.test(operator);
}
