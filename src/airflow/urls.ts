import type { InstanceId } from '../model/run.js';
import type { Session } from './session.js';

const encode = encodeURIComponent;

export function dagUrl({ baseUrl }: Session, dagId: string): string {
  return `${baseUrl}/dags/${encode(dagId)}`;
}

export function runUrl({ major, baseUrl }: Session, dagId: string, runId: string): string {
  return `${baseUrl}/dags/${encode(dagId)}/${major === 2 ? 'grid?dag_run_id=' : 'runs/'}${encode(runId)}`;
}

/** The instance's page, opened at its log. */
export function instanceUrl(session: Session, { dagId, runId, taskId, mapIndex }: InstanceId): string {
  const run = runUrl(session, dagId, runId);
  if (session.major === 2)
    return `${run}&task_id=${encode(taskId)}${mapIndex < 0 ? '' : `&map_index=${mapIndex}`}&tab=logs`;
  return `${run}/tasks/${encode(taskId)}${mapIndex < 0 ? '' : `/mapped/${mapIndex}`}`;
}
