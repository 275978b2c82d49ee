import { group } from 'd3-array';
import { grown } from '../model/lists.js';
import { areInOneLoop, type MayLoop } from '../model/loops.js';
import { type Dependent, sortDependents } from '../model/order.js';
import { byItem, didRun, FIRING_STATES, type RunRecord, type Task, type TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';
import type { Warning } from '../model/warning.js';
import { withDatedDependencies, withRemovedTasks } from './guesses.js';
import { extentOf, MOST_SKEW_MS, skewWithin } from './timing.js';

export interface WiredTask extends MayLoop {
  task: Task;
  instances: TaskInstance[];
  after: string[];
  afterItem: string[];
}

/** A task while its dependencies are weighed. */
interface Draft extends Dependent<Draft> {
  wired: WiredTask;
  extent: Span | undefined;
  upstreams: Draft[];
}

/** Joins a run's instances to its graph, in dependency order, without the dependencies that its dates contradict. */
export function wire(record: RunRecord): { tasks: WiredTask[]; warnings: Warning[] } {
  const given = draftsOf(record.tasks, record.instances);
  const removed = removedIn(given.strays);
  const isGuessed = removed.length > 0 || record.hasOtherGraph;
  const { drafts } = isGuessed ? draftsOf(guessedGraph(record, removed), record.instances) : given;
  const contradictions = connect(drafts);

  const warnings: Warning[] = [];
  if (removed.length > 0) {
    warnings.push({ kind: 'tasks-removed', taskIds: removed });
  }
  if (contradictions.length > 0) {
    warnings.push({ kind: 'newer-dependencies', pairs: contradictions });
  }
  return { tasks: inOrder([...drafts.values()]), warnings };
}

/** `strays` are the instances whose task is not in the graph. */
function draftsOf(
  graph: readonly Task[],
  instances: readonly TaskInstance[],
): { drafts: Map<string, Draft>; strays: TaskInstance[] } {
  const drafts = new Map<string, Draft>();
  // All start with one empty list, which `grown` never changes.
  const none: never[] = [];
  for (const task of graph) {
    const release = FIRING_STATES.has(task.triggerRule) ? 'first' : 'all';
    const wired: WiredTask = { id: task.taskId, task, instances: none, after: none, afterItem: none, release };
    drafts.set(wired.id, { wired, extent: undefined, upstreams: none, waitingFor: 0, downstreams: none });
  }
  const strays = dealOut(instances, drafts);
  drafts.forEach((draft) => {
    const ofTask = draft.wired.instances;
    if (ofTask.length > 1) ofTask.sort(byItem);
    const loopId = ofTask[0]?.loop?.id;
    if (loopId !== undefined)
      draft.wired.iterations = { loopId, numbers: ofTask.map(({ loop }) => loop?.iteration ?? 1) };
    draft.extent = extentOf(ofTask);
  });
  return { drafts, strays };
}

/** Gives each task its instances, and returns the rest. */
function dealOut(instances: readonly TaskInstance[], drafts: ReadonlyMap<string, Draft>): TaskInstance[] {
  const strays: TaskInstance[] = [];
  for (const instance of instances) {
    const wired = drafts.get(instance.taskId)?.wired;
    if (wired) wired.instances = grown(wired.instances, instance);
    else strays.push(instance);
  }
  return strays;
}

function removedIn(strays: readonly TaskInstance[]): string[] {
  const byTask = [...group(strays, ({ taskId }) => taskId)];
  return byTask.filter(([, instances]) => instances.some(didRun)).map(([id]) => id);
}

function guessedGraph(record: RunRecord, removed: string[]): readonly Task[] {
  const instances = group(record.instances, ({ taskId }) => taskId);
  const complete = removed.length > 0 ? withRemovedTasks(record.tasks, removed, instances) : record.tasks;
  return record.hasOtherGraph ? withDatedDependencies(complete, instances) : complete;
}

/** The order that `inDependencyOrder` gives, without looking up every id again. */
function inOrder(drafts: readonly Draft[]): WiredTask[] {
  for (const draft of drafts) {
    draft.waitingFor = draft.upstreams.length;
    for (const upstream of draft.upstreams) upstream.downstreams = grown(upstream.downstreams, draft);
  }
  return sortDependents(drafts).map(({ wired }) => wired);
}

/** Fills in each task's upstreams, and returns the dependencies that were left out. */
function connect(drafts: ReadonlyMap<string, Draft>): string[] {
  const contradictions: string[] = [];
  for (const upstream of drafts.values()) {
    for (const id of upstream.wired.task.downstream) {
      const downstream = drafts.get(id);
      if (!downstream || downstream.wired.task.triggerRule === 'always') continue;
      if (runItemByItem(upstream, downstream)) link(upstream, downstream, 'afterItem');
      else if (beganTooEarly(upstream, downstream)) contradictions.push(`${id} before ${upstream.wired.id}`);
      else link(upstream, downstream, 'after');
    }
  }
  return contradictions;
}

function link(upstream: Draft, downstream: Draft, kind: 'after' | 'afterItem'): void {
  downstream.wired[kind] = grown(downstream.wired[kind], upstream.wired.id);
  downstream.upstreams = grown(downstream.upstreams, upstream);
}

/** The graph is believed over a few seconds, as two workers' clocks may differ by that. */
function beganTooEarly({ extent: before, wired: upstream }: Draft, { extent: after, wired }: Draft): boolean {
  if (areInOneLoop(upstream, wired)) return false;
  if (wired.release === 'first' || !before || !after || after.startMs >= before.endMs) return false;
  // The scheduler's stamp is the better one, unless it is that of a deferred task coming back.
  const queuedMs = wired.instances.find(({ startMs }) => startMs === after.startMs)?.queuedMs ?? after.startMs;
  const beganMs = Math.max(after.startMs, Math.min(queuedMs, after.startMs + MOST_SKEW_MS));
  return beganMs < before.endMs - skewWithin(before);
}

/** The API does not name a task's mapped group, so ids and, failing those, dates tell it. */
function runItemByItem(upstream: Draft, downstream: Draft): boolean {
  const before = upstream.wired;
  const after = downstream.wired;
  if (!inMappedGroup(after) || !inMappedGroup(before)) return false;
  if (before.instances.length !== after.instances.length) return false;
  if (before.id.startsWith(groupPrefixOf(after.id)) || after.id.startsWith(groupPrefixOf(before.id))) return true;
  if (areInOneLoop(before, after)) return false;
  return (downstream.extent?.startMs ?? Infinity) < (upstream.extent?.endMs ?? -Infinity);
}

function inMappedGroup({ task, instances }: WiredTask): boolean {
  return !task.isMapped && instances.some(({ mapIndex }) => mapIndex > 0);
}

function groupPrefixOf(id: string): string {
  return id.slice(0, id.lastIndexOf('.') + 1);
}
