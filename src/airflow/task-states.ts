import * as z from 'zod';
import type { DagRun } from '../model/run.js';
import { tolerate } from './replies.js';
import type { Session } from './session.js';

/** Has a run that has ended go again, with only some of its tasks. */
export function clearTasks(session: Session, { dagId, runId }: DagRun, taskIds: readonly string[]): Promise<void> {
  const alone = session.major === 2 ? { include_subdags: false, include_parentdag: false } : {};
  const body = { dag_run_id: runId, task_ids: taskIds, dry_run: false, only_failed: false, reset_dag_runs: true };
  return session.write('POST', session.path('dags', dagId, 'clearTaskInstances'), { ...body, ...alone });
}

export function markSuccess(session: Session, { dagId, runId }: DagRun, taskId: string): Promise<void> {
  const alone = { include_upstream: false, include_downstream: false, include_future: false, include_past: false };
  const body = { new_state: 'success', ...alone };
  if (session.major > 2)
    return session.write('PATCH', session.path('dags', dagId, 'dagRuns', runId, 'taskInstances', taskId), body);
  const path = session.path('dags', dagId, 'updateTaskInstancesState');
  return session.write('POST', path, { ...body, dag_run_id: runId, task_id: taskId, dry_run: false });
}

/** What a task that is not mapped returned, as text. Undefined if it returned nothing. */
export async function readResult(
  session: Session,
  { dagId, runId }: DagRun,
  taskId: string,
): Promise<string | undefined> {
  const path = session.path('dags', dagId, 'dagRuns', runId, 'taskInstances', taskId, 'xcomEntries', 'return_value');
  const reply = await session.get(z.object({ value: z.unknown() }), path).catch(tolerate(404));
  return reply && JSON.stringify(reply.value);
}
