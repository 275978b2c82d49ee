import type { Wiring } from '../model/profile.js';
import { didRun, type RunRecord, type Task, type TaskInstance } from '../model/run.js';
import { groupBy } from '../model/statistics.js';
import { someOf } from '../model/wording.js';
import { dependencyOrder } from './network.js';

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

/** Joins a run's instances to its graph, in dependency order. */
export function wire(record: RunRecord, warnings: string[]): WiredTask[] {
  const instances = groupBy(record.instances, (instance) => instance.taskId);
  for (const list of instances.values()) list.sort((a, b) => a.mapIndex - b.mapIndex);
  const tasks = withRemovedTasks(record.tasks, instances, warnings);
  const position = new Map(tasks.map((task, index) => [task.taskId, index]));
  const upstreams = tasks.map((): number[] => []);
  tasks.forEach((task, index) => task.downstream.forEach((id) => upstreams[position.get(id) ?? -1]?.push(index)));

  const wired = tasks.map((task): WiredTask & { after: string[]; afterItem: string[] } => ({
    id: task.taskId,
    task,
    instances: instances.get(task.taskId) ?? [],
    after: [],
    afterItem: [],
    release: FIRING_STATES.has(task.triggerRule) ? 'first' : 'all',
  }));
  return dependencyOrder(upstreams).map((index) => {
    const current = wired[index]!;
    for (const upstream of current.task.triggerRule === 'always' ? [] : upstreams[index]!) {
      (runItemByItem(wired[upstream]!, current) ? current.afterItem : current.after).push(wired[upstream]!.id);
    }
    return current;
  });
}

/** The API does not name a task's mapped group, so ids and, failing those, dates tell it. */
function runItemByItem(upstream: WiredTask, downstream: WiredTask): boolean {
  const inMappedGroup = ({ task, instances }: WiredTask): boolean => !task.isMapped && instances.length > 1;
  if (!inMappedGroup(upstream) || !inMappedGroup(downstream)) return false;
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
function withRemovedTasks(tasks: Task[], instances: Map<string, TaskInstance[]>, warnings: string[]): Task[] {
  const known = new Set(tasks.map((task) => task.taskId));
  const removed = [...instances.keys()].filter((id) => !known.has(id) && instances.get(id)!.some(didRun));
  if (removed.length === 0) return tasks;
  warnings.push(`${someOf(removed)} ran but left the DAG since, so the dependencies there are guessed from dates.`);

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
