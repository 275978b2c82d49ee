import { max } from 'd3-array';
import type { Edit, EditsByDag } from '../model/edit.js';
import type { Ledger } from '../model/ledger.js';
import { DEFAULT_POOL } from '../model/run.js';
import type { Deployment } from './deployment.js';

/** The pools that an edit names. */
export function poolsOf(edit: Edit): string[] {
  if (edit.kind === 'add') return [edit.task.pool];
  if (edit.kind === 'pool-size') return [edit.pool];
  return edit.kind === 'configure' && edit.settings.pool !== undefined ? [edit.settings.pool] : [];
}

/** A run keeps the waits that it had, so it takes its neighbours' tasks only to tell what it would wait in another place in the queue. */
function changesQueue(edit: Edit): boolean {
  if (edit.kind === 'configure') return ['pool', 'slots', 'priority'].some((name) => name in edit.settings);
  return edit.kind === 'schedule' || edit.kind === 'pool-size';
}

/**
 * From when on the history has all the tasks of the edited DAGs, and of those with which they would compete anew.
 * A night without them would show nothing in the way. If that leaves an edited DAG no night, all count, and the others are named.
 */
export function knownNightsFor(
  edits: EditsByDag,
  { dags }: Deployment,
  ledger: Ledger,
): { sinceMs: number; unknownKeys?: string[] } {
  const edited = [...edits].filter(([, ofDag]) => ofDag.length > 0);
  const keys = new Set(edited.map(([key]) => key));
  for (const [key, ofDag] of edited) {
    const tasks = dags.get(key)?.history?.runs.at(-1)?.withIgnored.tasks ?? [];
    for (const edit of ofDag.filter(changesQueue)) {
      const moved = tasks.filter(({ id }) => edit.kind === 'schedule' || ('taskId' in edit && edit.taskId === id));
      const pools = [...poolsOf(edit), ...moved.map(({ pool }) => pool)].filter((pool) => pool !== DEFAULT_POOL);
      for (const pool of new Set(pools)) for (const other of ledger.usersOf(pool)) keys.add(other);
    }
  }
  const sinceMs = max(keys, (key) => ledger.detailedSinceMsOf(key)) ?? -Infinity;
  const newestMs = Math.min(...edited.map(([key]) => dags.get(key)?.history?.runs.at(-1)?.recorded.dueMs ?? Infinity));
  if (newestMs >= sinceMs) return { sinceMs };
  return { sinceMs: -Infinity, unknownKeys: [...keys].filter((key) => ledger.detailedSinceMsOf(key) > newestMs) };
}
