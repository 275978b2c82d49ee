import { greatest } from 'd3-array';
import type { Failure } from '../model/result.js';
import { didRun, isFinished, isSettled, type RunRecord } from '../model/run.js';

/** Why a run does not count as a success, whatever Airflow calls it. */
export function failureOf({ run, instances }: RunRecord): Failure | undefined {
  if (!isFinished(run)) {
    const stuck = instances.filter((instance) => !isSettled(instance));
    return { kind: 'timeout', stuck, neverStarted: run.startMs === null };
  }
  const failed = instances.filter((instance) => instance.state === 'failed');
  const first = greatest(failed, (instance) => -(instance.endMs ?? Number.MAX_VALUE));
  const blocked = instances.filter((instance) => instance.state === 'upstream_failed');
  if (first) {
    const ids = [...new Set(blocked.map((instance) => instance.taskId))].sort();
    return { kind: 'task', first, others: failed.length - 1, blocked: ids, runWasGreen: run.state === 'success' };
  }
  if (run.state === 'failed' || blocked.length > 0) return { kind: 'marked-failed' };
  if (!instances.some(didRun)) return { kind: 'no-tasks', beforeStartDate: instances.length === 0 };
  return undefined;
}
