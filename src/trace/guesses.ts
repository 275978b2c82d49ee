import { bisector, min } from 'd3-array';
import type { Task, TaskInstance } from '../model/run.js';
import { CLOCK_TOLERANCE_MS, extentOf } from './timing.js';

// Where a run's own graph is lost, its dates stand in for what differs from today's.

/** A task that ran but has left the graph goes between the tasks that ran just before and after it. */
export function withRemovedTasks(
  tasks: readonly Task[],
  removed: string[],
  instances: Map<string, TaskInstance[]>,
): Task[] {
  const known = new Set(tasks.map((task) => task.taskId));
  const all = new Map(tasks.map((task) => [task.taskId, { ...task, downstream: [...task.downstream] }]));
  for (const taskId of removed) {
    all.set(taskId, { taskId, downstream: [], triggerRule: 'all_success', kind: 'task', isMapped: true });
  }
  const events: { task: Task; ms: number; isEnd: boolean }[] = [];
  for (const [id, list] of instances) {
    const task = all.get(id);
    const extent = extentOf(list);
    if (task && extent)
      events.push({ task, ms: extent.startMs, isEnd: false }, { task, ms: extent.endMs, isEnd: true });
  }
  let lastEnded: Task | undefined;
  for (const { task, isEnd } of events.sort((a, b) => a.ms - b.ms)) {
    if (isEnd) lastEnded = task;
    else if (lastEnded && !(known.has(task.taskId) && known.has(lastEnded.taskId)))
      lastEnded.downstream.push(task.taskId);
  }
  return [...all.values()];
}

/** A task that was not even scheduled until long after its upstreams had ended waited for the last task to end before. */
export function withDatedDependencies(tasks: readonly Task[], instances: Map<string, TaskInstance[]>): Task[] {
  const guessed = tasks.map((task) => ({ ...task, downstream: [...task.downstream] }));
  const dated = guessed.flatMap((task) => {
    const ofTask = instances.get(task.taskId) ?? [];
    const extent = extentOf(ofTask);
    if (!extent) return [];
    const isFirstTry = ofTask.every(({ tryNumber }) => tryNumber <= 1) && task.kind === 'task';
    const scheduledMs = Math.min(extent.startMs, min(ofTask, (instance) => instance.scheduledMs) ?? Infinity);
    return [{ task, endMs: extent.endMs, scheduledMs: isFirstTry ? scheduledMs : -Infinity }];
  });
  dated.sort((a, b) => a.endMs - b.endMs);
  const readyMs = new Map<string, number>();
  for (const { task, endMs } of dated) for (const id of task.downstream) readyMs.set(id, endMs);

  const byEnd = bisector((entry: (typeof dated)[number]) => entry.endMs);
  for (const { task, scheduledMs } of dated) {
    const before = dated[byEnd.left(dated, scheduledMs) - 1];
    const knownMs = readyMs.get(task.taskId) ?? -Infinity;
    if (before && before.endMs > knownMs + CLOCK_TOLERANCE_MS) before.task.downstream.push(task.taskId);
  }
  return guessed;
}
