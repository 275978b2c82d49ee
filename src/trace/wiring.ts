import type { Wiring } from '../model/profile.js';
import { didRun, type RunRecord, type Task, type TaskInstance } from '../model/run.js';
import { groupBy } from '../model/statistics.js';
import { someOf } from '../model/wording.js';
import { dependencyOrder, invert } from './network.js';

export interface WiredTask extends Wiring {
  task: Task;
  instances: TaskInstance[];
}

/** The rules that fire on the first upstream to reach one of these states. The rest wait for all. */
export const FIRING_STATES: ReadonlyMap<string, readonly (string | null)[]> = new Map([
  ['one_success', ['success']],
  ['one_failed', ['failed', 'upstream_failed']],
  ['one_done', ['success', 'failed']],
]);

const NONE: readonly string[] = [];

/** Joins a run's instances to its graph, in dependency order. */
export function wire(record: RunRecord, warnings: string[]): WiredTask[] {
  const instances = groupBy(record.instances, (instance) => instance.taskId);
  for (const list of instances.values()) list.sort((a, b) => a.mapIndex - b.mapIndex);
  const position = new Map<string, number>();
  record.tasks.forEach((task, index) => position.set(task.taskId, index));
  const removed = [...instances.keys()].filter((id) => !position.has(id) && instances.get(id)!.some(didRun));
  removed.forEach((id, index) => position.set(id, record.tasks.length + index));
  if (removed.length > 0)
    warnings.push(`${someOf(removed)} ran but left the DAG since, so the dependencies there are guessed from dates.`);
  const tasks = removed.length > 0 ? withRemovedTasks(record.tasks, removed, instances) : record.tasks;
  const upstreams = invert(
    tasks.map((task) => task.downstream.map((id) => position.get(id) ?? -1).filter((index) => index >= 0)),
  );

  const wired = tasks.map((task): WiredTask => ({
    id: task.taskId,
    task,
    instances: instances.get(task.taskId) ?? [],
    after: NONE,
    afterItem: NONE,
    release: FIRING_STATES.has(task.triggerRule) ? 'first' : 'all',
  }));
  return dependencyOrder(upstreams).map((index) => {
    const current = wired[index]!;
    if (current.task.triggerRule === 'always') return current;
    const idsOf = (itemByItem: boolean): string[] =>
      upstreams[index]!.filter((other) => runItemByItem(wired[other]!, current) === itemByItem).map(
        (other) => wired[other]!.id,
      );
    current.after = idsOf(false);
    if (current.after.length < upstreams[index]!.length) current.afterItem = idsOf(true);
    return current;
  });
}

/** The API does not name a task's mapped group, so ids and, failing those, dates tell it. */
function runItemByItem(upstream: WiredTask, downstream: WiredTask): boolean {
  const inMappedGroup = ({ task, instances }: WiredTask): boolean => !task.isMapped && instances.length > 1;
  if (!inMappedGroup(downstream) || !inMappedGroup(upstream)) return false;
  if (upstream.instances.length !== downstream.instances.length) return false;
  const group = (id: string): string => id.slice(0, id.lastIndexOf('.') + 1);
  if (upstream.id.startsWith(group(downstream.id)) || downstream.id.startsWith(group(upstream.id))) return true;
  return extent(downstream.instances).startMs < extent(upstream.instances).endMs;
}

function extent(instances: readonly TaskInstance[]): { startMs: number; endMs: number } {
  const ran = instances.filter(didRun);
  return {
    startMs: ran.reduce((first, { startMs }) => Math.min(first, startMs!), Infinity),
    endMs: ran.reduce((last, { endMs }) => Math.max(last, endMs!), -Infinity),
  };
}

/** A task that ran but has left the graph goes between the tasks that ran just before and after it. */
function withRemovedTasks(tasks: Task[], removed: string[], instances: Map<string, TaskInstance[]>): Task[] {
  const known = new Set(tasks.map((task) => task.taskId));
  const all = new Map(tasks.map((task) => [task.taskId, { ...task, downstream: [...task.downstream] }]));
  for (const taskId of removed) {
    all.set(taskId, { taskId, downstream: [], triggerRule: 'all_success', kind: 'task', isMapped: true });
  }
  const events = [...instances]
    .filter(([, list]) => list.some(didRun))
    .flatMap(([id, list]) => {
      const { startMs, endMs } = extent(list);
      return [
        { id, ms: startMs, isEnd: false },
        { id, ms: endMs, isEnd: true },
      ];
    })
    .sort((a, b) => a.ms - b.ms);
  let lastEnded: string | undefined;
  for (const { id, isEnd } of events) {
    if (isEnd) lastEnded = id;
    else if (lastEnded && !(known.has(id) && known.has(lastEnded))) all.get(lastEnded)!.downstream.push(id);
  }
  return [...all.values()];
}
