import { group } from 'd3-array';
import { readInstances } from '../../airflow/instances.js';
import type { Session } from '../../airflow/session.js';
import { readResult } from '../../airflow/task-states.js';
import { renamesBetween, withNamesOf } from '../../history/renames.js';
import type { LeftOpen } from '../../model/control.js';
import type { DagRun } from '../../model/run.js';
import { byId, doesWork, upstreamsOf, withDownstreams } from '../../model/workload.js';
import type { Touched } from '../plan.js';

// Which of a DAG's tasks the local Airflow runs, and what that leaves open.

/** These return the last line that they printed, which seldom is meant for another task. */
const SHELLS = /Bash|SSH|Docker/;

/** The tasks whose code changed, or whose dbt models did. */
export function timedIdsOf({ target, change: { head, touched, changes } }: Touched): string[] {
  const rewired = new Set(changes.flatMap(({ taskId, isOfDbtGraph }) => (isOfDbtGraph && taskId) || []));
  const changed = head.tasks.filter(({ id, mode }) => (touched.has(id) || rewired.has(id)) && mode !== 'marker');
  return changed.map(({ id }) => id).filter((id) => !target.rules.ignores?.(id));
}

/** Both sides run the same tasks, under either name, so that one which a side only skipped is not taken for a change. */
export function runIdsOf(touched: Touched): Set<string> {
  const { head, base = head } = touched.change;
  const tasks = group([...head.tasks, ...base.tasks], ({ id }) => id);
  const oldIds = oldIdsOf(touched);
  const needed = new Set(timedIdsOf(touched));
  // The loop also visits what it adds.
  for (const id of needed) {
    needed.add(oldIds.get(id) ?? id);
    for (const task of tasks.get(id) ?? []) for (const other of upstreamsOf(task)) needed.add(other);
  }
  return needed;
}

/** The base's id for each task that the change renames. */
function oldIdsOf({ change: { head, base = head } }: Touched): Map<string, string> {
  return new Map([...renamesBetween(base, withNamesOf(head, base))].map(([oldId, id]) => [id, oldId]));
}

/** A task's result may choose a branch, or how many items a later task has. */
export async function leftOpenBy(
  session: Session,
  touched: Touched,
  inBase: DagRun,
  inChange: DagRun,
): Promise<LeftOpen> {
  const { head, base = head } = touched.change;
  const [ran, oldIds, present] = [runIdsOf(touched), oldIdsOf(touched), byId(head.tasks)];
  const { rows } = await readInstances(session, inChange, () => Promise.resolve([...present.keys()]));
  const shellIds = new Set(rows.filter(({ operator }) => SHELLS.test(operator)).map(({ taskId }) => taskId));
  const isUnrun = (id: string): boolean => !ran.has(id) && present.get(id)?.mode !== 'marker';
  const changedResultIds: string[] = [];
  for (const id of timedIdsOf(touched)) {
    if (shellIds.has(id) || ![...withDownstreams([id], head.tasks)].some(isUnrun)) continue;
    const before = await readResult(session, inBase, oldIds.get(id) ?? id);
    if (before !== (await readResult(session, inChange, id))) changedResultIds.push(id);
  }
  const renamedIds = new Set(oldIds.values());
  const removed = base.tasks.filter((task) => doesWork(task) && !present.has(task.id) && !renamedIds.has(task.id));
  return { changedResultIds, removedIds: removed.map(({ id }) => id).filter((id) => !ran.has(id)) };
}
