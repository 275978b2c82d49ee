import type { Edit, Modification } from '../../model/edit.js';
import type { ParsedDag } from '../../model/parse.js';
import { byId, withDownstreams } from '../../model/workload.js';
import { findShape } from '../find-shape.js';
import { waitingModifications } from './waiting.js';

/** What is known of the times of a DAG's tasks. */
export interface KnownTimes {
  usualSecondsOf: (taskId: string) => number | undefined;
  expectedSecondsOf?: (taskId: string) => number | undefined;
  /** Every task is new, though the base has its place. */
  isSupposed?: boolean;
}

/** The edits that turn one parse into the other. A new task with no expected time has a place and no price. */
export function declaredModifications(base: ParsedDag, head: ParsedDag, times: KnownTimes): Modification[] {
  const [before, after] = [byId(base.tasks), byId(head.tasks)];
  const modifications: Modification[] = [];
  for (const { id: taskId } of base.tasks.filter(({ id }) => !after.has(id))) {
    const cause = { kind: 'removed', taskId, from: times.usualSecondsOf(taskId) } as const;
    modifications.push({ edits: [{ kind: 'remove', taskId }], cause });
  }
  modifications.push(...findShape(base, head));
  for (const { id: taskId, waiting, items = 1, mode } of head.tasks) {
    const from = before.get(taskId)?.items;
    if (from !== undefined && items > from) {
      const cause = { kind: 'new_items', taskId, instances: [from, items] } as const;
      modifications.push({ edits: [{ kind: 'add-items', taskId, count: items - from }], cause });
    }
    if (before.has(taskId) && !times.isSupposed) continue;
    const to = mode === 'marker' ? undefined : times.expectedSecondsOf?.(taskId);
    const workSeconds = to === undefined ? [0] : new Array<number>(items).fill(to);
    const edits: Edit[] = to !== undefined || waiting?.sensed ? [{ kind: 'set-work', taskId, workSeconds }] : [];
    modifications.push({
      edits,
      cause: { kind: 'new', taskId, to, timedBy: to === undefined ? undefined : 'expected-times' },
    });
  }
  return [...modifications, ...waitingModifications(base, head)];
}

/** The tasks that a change could slow directly: those whose code it touches, and those that now run beside others. */
export function reachedTasks(base: ParsedDag, head: ParsedDag, touched: Iterable<string>): Set<string> {
  const reached = new Set(touched);
  for (const { cause } of findShape(base, head)) if (cause?.taskId) reached.add(cause.taskId);
  // What followed a task that is gone may now get other data.
  const present = byId(head.tasks);
  const gone = base.tasks.filter(({ id }) => !present.has(id)).map(({ id }) => id);
  for (const id of withDownstreams(gone, base.tasks)) reached.add(id);
  return reached;
}
