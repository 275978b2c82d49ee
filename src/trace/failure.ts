import { greatest } from 'd3-array';
import type { Failure } from '../model/result.js';
import { didRun, isFinished, isSettled, type DagRun, type RunRecord, type TaskInstance } from '../model/run.js';
import { CLOCK_TOLERANCE_MS } from './timing.js';

/** Why a run does not count as a success, whatever Airflow calls it. */
export function failureOf(record: RunRecord): Failure | undefined {
  const { run, instances } = record;
  if (!isFinished(run)) {
    const stuck = instances.filter((instance) => !isSettled(instance));
    return { kind: 'timeout', stuck, neverStarted: run.startMs === null };
  }
  const failed = instances.filter((instance) => instance.state === 'failed');
  const first = greatest(failed, (instance) => -(instance.endMs ?? Number.MAX_VALUE));
  const blocked = instances.filter((instance) => instance.state === 'upstream_failed');
  const ownTimeout = ownTimeoutOf(record);
  if (ownTimeout && (!first || wasCutOff(first, run))) return ownTimeout;
  if (first) {
    const ids = [...new Set(blocked.map((instance) => instance.taskId))].sort();
    return { kind: 'task', first, others: failed.length - 1, blocked: ids, runWasGreen: run.state === 'success' };
  }
  if (run.state === 'failed' || blocked.length > 0) return { kind: 'marked-failed' };
  if (!instances.some(didRun)) return { kind: 'no-tasks', beforeStartDate: instances.length === 0 };
  return undefined;
}

/** When `dagrun_timeout` fires, Airflow fails the run and marks what was still at work as skipped. */
function ownTimeoutOf({ run, instances, runTimeoutSeconds }: RunRecord): Failure | undefined {
  if (run.state !== 'failed' || run.startMs === null || run.endMs === null) return undefined;
  const seconds = (run.endMs - run.startMs) / 1000;
  const stuck = instances.filter((instance) => wasCutOff(instance, run));
  const showsIt = stuck.some(({ state, endMs }) => state === 'skipped' && endMs === null);
  const isOverLimit = runTimeoutSeconds === undefined ? showsIt : seconds >= runTimeoutSeconds;
  if (!isOverLimit) return undefined;
  return {
    kind: 'timeout',
    stuck: stuck.map((instance) => ({ ...instance, state: 'running' })),
    neverStarted: false,
    dagLimitSeconds: runTimeoutSeconds ?? seconds,
  };
}

/** It had started, and the end of the run ended it. */
function wasCutOff({ state, startMs, endMs }: TaskInstance, run: DagRun): boolean {
  if (startMs === null || startMs === endMs || state === 'success') return false;
  if (endMs === null || run.endMs === null) return true;
  return endMs >= run.endMs - (state === 'skipped' ? CLOCK_TOLERANCE_MS : 0);
}
