import type { Edit, Finding } from '../../model/edit.js';
import type { ParsedDag } from '../../model/parse.js';
import { byId, withDownstreams } from '../../model/workload.js';
import { findShape } from '../find-shape.js';
import { waitingFindings } from './waiting.js';

/** The edits that turn one parse into the other. A new task's work is not known, so it has a place and no price. */
export function declaredFindings(
  base: ParsedDag,
  head: ParsedDag,
  usualSecondsOf: (taskId: string) => number | undefined,
): Finding[] {
  const [before, after] = [byId(base.tasks), byId(head.tasks)];
  const removed = base.tasks.filter(({ id }) => !after.has(id));
  const added = head.tasks.filter(({ id }) => !before.has(id));
  return [
    ...removed.map(({ id: taskId }): Finding => {
      return { edits: [{ kind: 'remove', taskId }], cause: { kind: 'removed', taskId, from: usualSecondsOf(taskId) } };
    }),
    ...findShape(base, head),
    ...added.map(({ id: taskId, waiting }): Finding => {
      const edits: Edit[] = waiting?.sensed ? [{ kind: 'set-work', taskId, workSeconds: [0] }] : [];
      return { edits, cause: { kind: 'new', taskId } };
    }),
    ...waitingFindings(base, head),
  ];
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
