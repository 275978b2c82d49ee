import { group } from 'd3-array';
import { byId, inDependencyOrder, type Wiring } from '../model/workload.js';
import { didRun, FIRING_STATES, type RunRecord, type Task, type TaskInstance } from '../model/run.js';
import { someOf } from '../model/wording.js';
import { withDatedDependencies, withRemovedTasks } from './guesses.js';
import { extentOf, MOST_SKEW_MS, skewWithin } from './timing.js';

export interface WiredTask extends Wiring {
  task: Task;
  instances: TaskInstance[];
  after: string[];
  afterItem: string[];
}

/** Joins a run's instances to its graph, in dependency order, without the dependencies that its dates contradict. */
export function wire(record: RunRecord): { tasks: WiredTask[]; warnings: string[] } {
  const instances = group(record.instances, (instance) => instance.taskId);
  for (const list of instances.values()) list.sort((a, b) => a.mapIndex - b.mapIndex);
  const known = new Set(record.tasks.map((task) => task.taskId));
  const removed = [...instances.keys()].filter((id) => !known.has(id) && instances.get(id)!.some(didRun));
  const complete = removed.length > 0 ? withRemovedTasks(record.tasks, removed, instances) : record.tasks;
  const graph = record.hasOtherGraph ? withDatedDependencies(complete, instances) : complete;

  const tasks = graph.map((task): WiredTask => ({
    id: task.taskId,
    task,
    instances: instances.get(task.taskId) ?? [],
    after: [],
    afterItem: [],
    release: FIRING_STATES.has(task.triggerRule) ? 'first' : 'all',
  }));
  const contradictions = connect(tasks);

  const warnings: string[] = [];
  if (removed.length > 0) {
    warnings.push(`${someOf(removed)} ran but left the DAG since, so the dependencies there are guessed from dates.`);
  }
  if (contradictions.length > 0) {
    const pairs = someOf(contradictions);
    warnings.push(
      `Tasks began before an upstream ended (${pairs}). Those dependencies are ignored as newer than the run.`,
    );
  }
  return { tasks: inDependencyOrder(tasks), warnings };
}

/** Fills in each task's upstreams, and returns the dependencies that were left out. */
function connect(tasks: readonly WiredTask[]): string[] {
  const wired = byId(tasks);
  const contradictions: string[] = [];
  for (const upstream of tasks) {
    for (const id of upstream.task.downstream) {
      const downstream = wired.get(id);
      if (!downstream || downstream.task.triggerRule === 'always') continue;
      if (runItemByItem(upstream, downstream)) downstream.afterItem.push(upstream.id);
      else if (beganTooEarly(upstream, downstream)) contradictions.push(`${id} before ${upstream.id}`);
      else downstream.after.push(upstream.id);
    }
  }
  return contradictions;
}

/** The graph is believed over a few seconds, as two workers' clocks may differ by that. */
function beganTooEarly(upstream: WiredTask, downstream: WiredTask): boolean {
  if (downstream.release === 'first') return false;
  const before = extentOf(upstream.instances);
  const after = extentOf(downstream.instances);
  if (!before || !after) return false;
  // The scheduler's stamp is the better one, unless it is that of a deferred task coming back.
  const queuedMs = downstream.instances.find(({ startMs }) => startMs === after.startMs)?.queuedMs ?? after.startMs;
  const beganMs = Math.max(after.startMs, Math.min(queuedMs, after.startMs + MOST_SKEW_MS));
  return beganMs < before.endMs - skewWithin(before);
}

/** The API does not name a task's mapped group, so ids and, failing those, dates tell it. */
function runItemByItem(upstream: WiredTask, downstream: WiredTask): boolean {
  const inMappedGroup = ({ task, instances }: WiredTask): boolean => !task.isMapped && instances.length > 1;
  if (!inMappedGroup(downstream) || !inMappedGroup(upstream)) return false;
  if (upstream.instances.length !== downstream.instances.length) return false;
  const prefixOf = (id: string): string => id.slice(0, id.lastIndexOf('.') + 1);
  if (upstream.id.startsWith(prefixOf(downstream.id)) || downstream.id.startsWith(prefixOf(upstream.id))) return true;
  return (extentOf(downstream.instances)?.startMs ?? Infinity) < (extentOf(upstream.instances)?.endMs ?? -Infinity);
}
