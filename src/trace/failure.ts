import { didRun, isFinished, type RunRecord, type TaskInstance } from '../model/run.js';
import { maxBy } from '../model/statistics.js';

export type Failure =
  | { kind: 'task'; first: TaskInstance; others: number; blocked: string[]; runWasGreen: boolean; log?: string }
  | { kind: 'timeout'; stuck: TaskInstance[]; neverStarted: boolean }
  | { kind: 'no-tasks'; beforeStartDate: boolean }
  | { kind: 'marked-failed' }
  | { kind: 'import-error'; error: string };

const SETTLED = new Set(['success', 'failed', 'skipped', 'upstream_failed', 'removed', null]);

/** Why a run does not count as a success, whatever Airflow calls it. */
export function failureOf({ run, instances }: RunRecord): Failure | undefined {
  if (!isFinished(run)) {
    const stuck = instances.filter((instance) => !SETTLED.has(instance.state));
    return { kind: 'timeout', stuck, neverStarted: run.startMs === null };
  }
  const failed = instances.filter((instance) => instance.state === 'failed');
  const first = maxBy(failed, (instance) => -(instance.endMs ?? Number.MAX_VALUE));
  const blocked = instances.filter((instance) => instance.state === 'upstream_failed');
  if (first) {
    const ids = [...new Set(blocked.map((instance) => instance.taskId))].sort();
    return { kind: 'task', first, others: failed.length - 1, blocked: ids, runWasGreen: run.state === 'success' };
  }
  if (run.state === 'failed' || blocked.length > 0) return { kind: 'marked-failed' };
  if (!instances.some(didRun)) return { kind: 'no-tasks', beforeStartDate: instances.length === 0 };
  return undefined;
}
