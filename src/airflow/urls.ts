import type { InstanceId } from '../model/run.js';
import { GRID_OF_RUN, taskUrl } from '../model/urls.js';
import type { Session } from './session.js';

const encode = encodeURIComponent;

export function dagUrl({ baseUrl }: Session, dagId: string): string {
  return `${baseUrl}/dags/${encode(dagId)}`;
}

export function runUrl({ major, baseUrl }: Session, dagId: string, runId: string): string {
  return `${baseUrl}/dags/${encode(dagId)}/${major === 2 ? GRID_OF_RUN : 'runs/'}${encode(runId)}`;
}

/** The instance's page, opened at its log. */
export function instanceUrl(session: Session, { dagId, runId, taskId, mapIndex }: InstanceId): string {
  return taskUrl(runUrl(session, dagId, runId), taskId, mapIndex);
}
