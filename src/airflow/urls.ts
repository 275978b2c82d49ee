import type { InstanceId } from '../model/run.js';
import { GRID_OF_RUN, taskUrl } from '../model/urls.js';
import type { Session } from './session.js';

const encode = encodeURIComponent;

export function dagUrl({ baseUrl }: Session, dagId: string): string {
  return `${baseUrl}/dags/${encode(dagId)}`;
}

export function runUrl({ major, baseUrl, hasPages }: Session, dagId: string, runId: string): string {
  if (!hasPages) return '';
  return `${baseUrl}/dags/${encode(dagId)}/${major === 2 ? GRID_OF_RUN : 'runs/'}${encode(runId)}`;
}

/** The instance's page, opened at its log. */
export function instanceUrl(session: Session, instance: InstanceId): string {
  const { dagId, runId, taskId, mapIndex, loop } = instance;
  if (!session.hasPages) return '';
  const url = taskUrl(runUrl(session, dagId, runId), taskId, mapIndex);
  return loop ? `${url}?${new URLSearchParams(regionOf(instance)).toString()}` : url;
}

/** The query that picks an instance's iteration. Without it, Airflow answers 400 for a task in a loop. */
export function regionOf({ loop }: InstanceId): Record<string, string> {
  return loop ? { region_id: loop.regionId, region_index: `${loop.regionIndex}` } : {};
}
