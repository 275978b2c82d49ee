import { group, maxIndex } from 'd3-array';
import type { Edit, ModelsEdit } from '../model/edit.js';
import { byId, hasRun, idle, inDependencyOrder, type Workload, type WorkloadTask } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { editedInside, insideOf, secondsInside } from './inside.js';

type TaskEdit = Extract<Edit, { taskId: string }>;
type SettingEdit = Exclude<Edit, TaskEdit | { kind: 'add' }>;

/** The workload with the edits made, in order. An edit of a task that the workload lacks does nothing. */
export function applyEdits(workload: Workload, edits: readonly Edit[]): Workload {
  if (edits.length === 0) return workload;
  const tasks = byId(workload.tasks);
  let edited = workload;
  for (const edit of edits) {
    if (edit.kind === 'add') {
      tasks.set(edit.task.id, edit.task);
    } else if ('taskId' in edit) {
      const task = tasks.get(edit.taskId);
      if (task) tasks.set(task.id, editTask(task, edit));
    } else {
      edited = editSettings(edited, edit);
    }
  }
  const inModels = edits.filter((edit) => edit.kind === 'models');
  for (const [taskId, ofTask] of inModels.length > 0 ? group(inModels, (edit) => edit.taskId) : []) {
    const task = tasks.get(taskId);
    if (task) tasks.set(taskId, withModelEdits(task, ofTask));
  }
  const mayBeOutOfOrder = edits.some(({ kind }) => kind === 'add' || kind === 'add-dependency');
  const list = [...tasks.values()];
  return { ...edited, tasks: mayBeOutOfOrder ? inDependencyOrder(list) : list };
}

/** All of a task's come at once, as each length takes a replay of its models. */
function withModelEdits(task: WorkloadTask, edits: readonly ModelsEdit[]): WorkloadTask {
  const history = edits[0]?.history;
  if (!history || !hasRun(task)) return task;
  const before = task.inside ?? insideOf(history, task.steps && history.byLog.get(task.steps));
  const inside = edits.reduce(editedInside, before);
  const seconds = secondsInside(inside) - secondsInside(before);
  return { ...editTask(task, { kind: 'lengthen', taskId: task.id, seconds }), inside };
}

function editTask(task: WorkloadTask, edit: TaskEdit): WorkloadTask {
  switch (edit.kind) {
    case 'scale': {
      const failedTries = task.failedTries?.map((attempt) => ({
        ...attempt,
        workSeconds: attempt.workSeconds * edit.factor,
      }));
      return { ...task, failedTries, workSeconds: task.workSeconds.map((seconds) => seconds && seconds * edit.factor) };
    }
    case 'lengthen': {
      const longest = maxIndex(task.workSeconds);
      const seconds = task.workSeconds[longest];
      if (seconds == null) return task;
      return { ...task, workSeconds: task.workSeconds.with(longest, Math.max(0, seconds + edit.seconds)) };
    }
    case 'set-work':
      return { ...task, workSeconds: edit.workSeconds, iterations: edit.iterations ?? task.iterations };
    case 'split': {
      const partsOf = (seconds: number | null): (number | null)[] =>
        new Array<number | null>(edit.parts).fill(seconds && seconds / edit.parts);
      const iterations = task.iterations && {
        ...task.iterations,
        numbers: task.iterations.numbers.flatMap((number) => new Array<number>(edit.parts).fill(number)),
      };
      return { ...task, workSeconds: task.workSeconds.flatMap(partsOf), iterations };
    }
    case 'add-items': {
      const times = task.workSeconds.filter((seconds) => seconds !== null);
      if (times.length === 0 || task.iterations) return task;
      return { ...task, workSeconds: [...task.workSeconds, ...new Array<number>(edit.count).fill(median(times))] };
    }
    case 'not-before':
      return { ...task, notBeforeSeconds: edit.seconds };
    case 'remove':
      return { ...idle(task), skippedBy: undefined };
    case 'add-dependency': {
      const free = withoutUpstream(task, edit.upstreamId);
      if (edit.byItem) return { ...free, afterItem: [...free.afterItem, edit.upstreamId] };
      return { ...free, after: [...free.after, edit.upstreamId] };
    }
    case 'drop-dependency':
      return withoutUpstream(task, edit.upstreamId);
    case 'configure':
      return { ...task, ...edit.settings };
    case 'poke':
      return withPokes(task, edit.fromSeconds, edit.toSeconds);
    case 'retry-delay': {
      const pauseOf = (seconds: number): number => Math.max(0, seconds + edit.seconds);
      return {
        ...task,
        failedTries: task.failedTries?.map((attempt) => ({ ...attempt, pauseSeconds: pauseOf(attempt.pauseSeconds) })),
      };
    }
    case 'models':
    case 'sense':
    case 'outlets':
      return task;
  }
}

/** A run shows only the poke that found a sensor's data. The data came between that and the one before. */
function withPokes(task: WorkloadTask, fromSeconds: number | null, toSeconds: number | null): WorkloadTask {
  const { notBeforeSeconds, pokeSeconds } = task;
  const edited = { ...task, pokeSeconds: toSeconds ?? undefined };
  if (notBeforeSeconds === undefined || pokeSeconds !== undefined) return edited;
  return { ...edited, notBeforeSeconds: notBeforeSeconds - (fromSeconds ?? 0) / 2 };
}

function withoutUpstream(task: WorkloadTask, upstreamId: string): WorkloadTask {
  const isOther = (id: string): boolean => id !== upstreamId;
  return { ...task, after: task.after.filter(isOther), afterItem: task.afterItem.filter(isOther) };
}

function editSettings(workload: Workload, edit: SettingEdit): Workload {
  const { limits } = workload;
  switch (edit.kind) {
    case 'pool-size':
      return { ...workload, limits: { ...limits, poolSlots: new Map(limits.poolSlots).set(edit.pool, edit.slots) } };
    case 'max-active-tasks':
      return { ...workload, limits: { ...limits, maxActiveTasks: edit.count } };
    case 'launch':
      return { ...workload, hopSeconds: workload.hopSeconds + edit.seconds };
    case 'schedule':
    case 'max-active-runs':
      return workload;
  }
}
