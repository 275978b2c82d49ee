import type { Edit, Modification } from '../model/edit.js';
import { byId, idle, isPlacedAlike, upstreamsOf, type Workload, type WorkloadTask } from '../model/workload.js';
import type { Limits } from '../model/run.js';

/**
 * How the graph and the limits differ, without the tasks' work. Made in this order, the edits never
 * close a cycle. A new task comes in taking no time, so that its cost is its own and not its dependencies'.
 */
export function findShape(
  before: Pick<Workload, 'tasks' | 'limits'>,
  after: Pick<Workload, 'tasks' | 'limits'>,
): Modification[] {
  const known = byId(before.tasks);
  const modifications: Modification[] = [];
  const priorities: Edit[] = [];
  for (const task of after.tasks) {
    const old = known.get(task.id);
    if (!old) {
      modifications.push({ edits: [{ kind: 'add', task: idle(task) }] });
      continue;
    }
    if (task.mode === old.mode && isPlacedAlike(task, old)) continue;
    modifications.push(...findWiring(old, task), ...findQueueing(old, task));
    const { id: taskId, priority } = task;
    if (priority !== old.priority) priorities.push({ kind: 'configure', taskId, settings: { priority } });
  }
  modifications.push(...findLimits(before.limits, after.limits));
  if (priorities.length > 0) modifications.push({ edits: priorities, cause: { kind: 'priority', taskId: null } });
  return modifications;
}

function findWiring(old: WorkloadTask, task: WorkloadTask): Modification[] {
  const { id: taskId, release } = task;
  const gained = missingFrom(old, task);
  const lost = missingFrom(task, old);
  const edits: Edit[] = [
    ...lost.map((upstreamId): Edit => ({ kind: 'drop-dependency', taskId, upstreamId })),
    ...gained.map((upstreamId): Edit => {
      return { kind: 'add-dependency', taskId, upstreamId, byItem: task.afterItem.includes(upstreamId) };
    }),
  ];
  if (release !== old.release) {
    edits.push({ kind: 'configure', taskId, settings: { release } });
    return [{ edits, cause: { kind: 'trigger_rule', taskId } }];
  }
  if (gained.length > 0) return [{ edits, cause: { kind: 'new_dependency', taskId, others: gained } }];
  return lost.length > 0 ? [{ edits, cause: { kind: 'dropped_dependency', taskId, others: lost } }] : [];
}

/** The upstreams of `task` that `other` lacks. With one item, a mapped group looks like plain tasks, which is no change. */
function missingFrom(other: WorkloadTask, task: WorkloadTask): string[] {
  const tellsItems = other.workSeconds.length > 1 && task.workSeconds.length > 1;
  const all = new Set(upstreamsOf(other));
  const isPairedAlike = (id: string): boolean => other.afterItem.includes(id) === task.afterItem.includes(id);
  return upstreamsOf(task).filter((id) => !all.has(id) || (tellsItems && !isPairedAlike(id)));
}

function findQueueing(old: WorkloadTask, task: WorkloadTask): Modification[] {
  const { id: taskId, pool, slots, maxActive, mode } = task;
  const modifications: Modification[] = [];
  // Slots that were not known have not changed.
  const hasNewSlots = slots !== old.slots && old.slots > 0;
  if (pool !== old.pool || hasNewSlots) {
    const edits: Edit[] = [{ kind: 'configure', taskId, settings: { pool, slots } }];
    modifications.push({ edits, cause: { kind: 'pool', taskId, others: [pool], to: slots } });
  }
  if (maxActive !== old.maxActive) {
    const cause = {
      kind: 'task_concurrency',
      taskId,
      from: old.maxActive ?? undefined,
      to: maxActive ?? undefined,
    } as const;
    modifications.push({ edits: [{ kind: 'configure', taskId, settings: { maxActive } }], cause });
  }
  if (mode !== old.mode) modifications.push({ edits: [{ kind: 'configure', taskId, settings: { mode } }] });
  return modifications;
}

/** A limit that one side could not read is unknown, not changed. */
function findLimits(before: Limits, after: Limits): Modification[] {
  const modifications: Modification[] = [];
  const [from, to] = [before.maxActiveTasks, after.maxActiveTasks];
  if (from !== null && to !== null && from !== to) {
    modifications.push({
      edits: [{ kind: 'max-active-tasks', count: to }],
      cause: { kind: 'concurrency', taskId: null, from, to },
    });
  }
  for (const [pool, slots] of after.poolSlots) {
    const oldSlots = before.poolSlots.get(pool);
    if (oldSlots === undefined || oldSlots === slots) continue;
    const cause = { kind: 'pool_size', taskId: null, others: [pool], from: oldSlots, to: slots } as const;
    modifications.push({ edits: [{ kind: 'pool-size', pool, slots }], cause });
  }
  return modifications;
}
