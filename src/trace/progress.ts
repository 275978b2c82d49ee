import { group } from 'd3-array';
import type { ItemProgress, Progress } from '../model/profile.js';
import { didRun, isSettled, type TaskInstance } from '../model/run.js';

export function progressOf(instances: readonly TaskInstance[], nowMs: number): Progress {
  const progress = new Map<string, ItemProgress[]>();
  for (const [taskId, taskInstances] of group(instances, (instance) => instance.taskId)) {
    progress.set(
      taskId,
      taskInstances.map((instance) => itemProgressOf(instance, nowMs)),
    );
  }
  return progress;
}

function itemProgressOf(instance: TaskInstance, nowMs: number): ItemProgress {
  const { state, startMs } = instance;
  if (state !== null && isSettled(instance)) return didRun(instance) ? 'done' : 'skipped';
  const isAtWork = state === 'running' || state === 'deferred';
  return isAtWork && startMs !== null ? { runningSeconds: Math.max(0, nowMs - startMs) / 1000 } : 'waiting';
}
