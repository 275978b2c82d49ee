import { z } from 'zod';
import type { DagRun, InstanceId, TaskInstance, Try } from '../model/run.js';
import type { Request } from './http.js';
import { readAll, type Listing, type Rows } from './paging.js';
import { tolerate } from './replies.js';
import { instanceSchema, trySchema } from './schemas.js';
import type { Session } from './session.js';
import { instanceUrl } from './urls.js';

type Row = z.infer<typeof instanceSchema>;

/** The batch endpoint is not held to 100 rows. Most runs fit one page, which Airflow 2 then cannot shuffle. */
const BATCH_SIZE = 5000;
const MOST_NEIGHBOURS = 2000;
const IDS_IN_A_FILTER = 100;

const rows = {
  key: 'task_instances',
  row: instanceSchema,
  idOf: (row: Row) => row.id ?? JSON.stringify([row.dag_id, row.dag_run_id, row.task_id, row.map_index]),
};

function batch(session: Session, filter: Record<string, unknown>): Listing<Row> {
  const path = session.path('dags', '~', 'dagRuns', '~', 'taskInstances', 'list');
  // Airflow 2 refuses an order here.
  const order = session.major === 2 ? {} : { order_by: 'id' };
  return {
    ...rows,
    pageSize: BATCH_SIZE,
    request: (offset, limit) => ({
      method: 'POST',
      path,
      body: { ...filter, ...order, page_offset: offset, page_limit: limit },
    }),
  };
}

function toTry(row: z.infer<typeof trySchema>): Try {
  return {
    state: row.state,
    startMs: row.start_date,
    endMs: row.end_date,
    tryNumber: row.try_number,
    maxTries: row.max_tries,
  };
}

function toInstance(session: Session, row: Row): TaskInstance {
  const id = { dagId: row.dag_id, runId: row.dag_run_id, taskId: row.task_id, mapIndex: row.map_index };
  return Object.assign(id, toTry(row), {
    scheduledMs: row.scheduled_when,
    queuedMs: row.queued_when,
    pool: row.pool,
    poolSlots: row.pool_slots ?? 1,
    priorityWeight: row.priority_weight ?? 0,
    operator: row.operator ?? '',
    earlierTries: [],
    url: instanceUrl(session, id),
  });
}

/** `taskIds` is called only if the list loses rows, to ask for those tasks by name. */
export async function readInstances(
  session: Session,
  run: DagRun,
  taskIds: () => Promise<string[]>,
): Promise<Rows<TaskInstance>> {
  const filter = { dag_ids: [run.dagId], dag_run_ids: [run.runId] };
  const path = session.path('dags', run.dagId, 'dagRuns', run.runId, 'taskInstances');
  const order = session.major === 2 ? {} : { order_by: 'id' };
  const paged = (offset: number, limit: number): Request => ({
    method: 'GET',
    path,
    query: { ...order, offset, limit },
  });
  // A user who may read only some DAGs may be refused the batch endpoint.
  const batched = await readAll(session, batch(session, filter)).catch(tolerate(403, 404, 405));
  const first = batched ?? (await readAll(session, { ...rows, request: paged }));

  const found = new Map(first.rows.map((row) => [rows.idOf(row), row]));
  const total = found.size + first.missing;
  if (batched && first.missing > 0) {
    const whole = new Set(first.rows.filter((row) => row.map_index < 0).map((row) => row.task_id));
    const doubtful = (await taskIds()).filter((id) => !whole.has(id));
    for (let start = 0; start < doubtful.length && found.size < total; start += IDS_IN_A_FILTER) {
      const more = await readAll(
        session,
        batch(session, { ...filter, task_ids: doubtful.slice(start, start + IDS_IN_A_FILTER) }),
      );
      for (const row of more.rows) found.set(rows.idOf(row), row);
    }
  }
  const instances = [...found.values()].map((row) => toInstance(session, row));
  instances.sort((a, b) => (a.taskId === b.taskId ? a.mapIndex - b.mapIndex : a.taskId < b.taskId ? -1 : 1));
  return { rows: instances, missing: Math.max(0, total - found.size) };
}

export function instancePath(
  session: Session,
  { dagId, runId, taskId }: InstanceId,
  ...rest: (string | number)[]
): string {
  return session.path('dags', dagId, 'dagRuns', runId, 'taskInstances', taskId, ...rest);
}

export function mapSegment({ mapIndex }: InstanceId): number[] {
  return mapIndex < 0 ? [] : [mapIndex];
}

/** Undefined before Airflow 2.10, which kept no earlier tries. */
export async function readEarlierTries(session: Session, instance: TaskInstance): Promise<Try[] | undefined> {
  const path = instancePath(session, instance, ...mapSegment(instance), 'tries');
  const reply = await session.get(z.object({ task_instances: z.array(trySchema) }), path).catch(tolerate(403, 404));
  const earlier = reply?.task_instances.map(toTry).filter((attempt) => attempt.tryNumber < instance.tryNumber);
  // The list can hold a try twice, once without its dates.
  earlier?.sort((a, b) => Number(a.startMs !== null) - Number(b.startMs !== null));
  return earlier && [...new Map(earlier.map((attempt) => [attempt.tryNumber, attempt])).values()];
}

export interface Search {
  pool?: string;
  dagId?: string;
  startedFromMs?: number;
  startedByMs: number;
  endedFromMs?: number;
  state?: string;
}

/** Instances of any run that the user may see. Stops at a few thousand. */
export async function searchInstances(session: Session, search: Search): Promise<TaskInstance[]> {
  const iso = (ms?: number): string | undefined => (ms === undefined ? undefined : new Date(ms).toISOString());
  const listing = batch(session, {
    pool: search.pool === undefined ? undefined : [search.pool],
    dag_ids: search.dagId === undefined ? undefined : [search.dagId],
    state: search.state === undefined ? undefined : [search.state],
    start_date_gte: iso(search.startedFromMs),
    start_date_lte: iso(search.startedByMs),
    end_date_gte: iso(search.endedFromMs),
  });
  const result = await readAll(session, { ...listing, firstRows: MOST_NEIGHBOURS }).catch(tolerate(403, 404, 405));
  return result?.rows.map((row) => toInstance(session, row)) ?? [];
}

/** The ids on the first page of running instances, which is enough to show progress. */
export async function readRunningTasks(session: Session, { dagId, runId }: DagRun): Promise<string[]> {
  const path = session.path('dags', dagId, 'dagRuns', runId, 'taskInstances');
  const reply = await session.get(z.object({ task_instances: z.array(instanceSchema) }), path, { state: 'running' });
  return [...new Set(reply.task_instances.map((row) => row.task_id))];
}
