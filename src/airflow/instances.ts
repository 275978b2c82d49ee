import { group } from 'd3-array';
import * as z from 'zod';
import { StatusError } from '../model/errors.js';
import { byItem, type DagRun, type InstanceId, type TaskInstance, type Try } from '../model/run.js';
import type { Request } from './http.js';
import { readAll, type Listing, type Rows } from './paging.js';
import { tolerate } from './replies.js';
import { withoutDetail, type Need } from './retries.js';
import { instanceSchema, iso, trySchema } from './schemas.js';
import type { Session } from './session.js';
import { instanceUrl, regionOf } from './urls.js';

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

function batch(session: Session, filter: Record<string, unknown>, need?: Need): Listing<Row> {
  const path = session.path('dags', '~', 'dagRuns', '~', 'taskInstances', 'list');
  if (hasPlainBatch(session)) return { ...rows, need, request: () => ({ method: 'POST', path, body: filter }) };
  return {
    ...rows,
    need,
    pageSize: BATCH_SIZE,
    request: (offset, limit) => ({
      method: 'POST',
      path,
      body: { ...filter, ...orderOf(session), page_offset: offset, page_limit: limit },
    }),
  };
}

/** Airflow 2 refuses an order for instances. */
function orderOf(session: Session): Record<string, string> {
  return session.major === 2 ? {} : { order_by: 'id' };
}

/** It then has no pages, and takes no ids of runs or of tasks. */
function hasPlainBatch(session: Session): boolean {
  return session.isBefore(2, 7);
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
  const id: InstanceId = { dagId: row.dag_id, runId: row.dag_run_id, taskId: row.task_id, mapIndex: row.map_index };
  if (row.loop_iteration && row.region_id) {
    const { loop_id, iteration } = row.loop_iteration;
    id.loop = { id: loop_id, iteration, regionId: row.region_id, regionIndex: row.region_index ?? -1 };
  }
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

function inOrder(session: Session, found: readonly Row[]): TaskInstance[] {
  const instances = found.map((row) => toInstance(session, row));
  return instances.sort((a, b) => (a.taskId === b.taskId ? byItem(a, b) : a.taskId < b.taskId ? -1 : 1));
}

/** `taskIds` is called only if the list loses rows, to ask for those tasks by name. */
export async function readInstances(
  session: Session,
  run: Pick<DagRun, 'dagId' | 'runId' | 'logicalMs'>,
  taskIds: () => Promise<string[]>,
): Promise<Rows<TaskInstance>> {
  const path = session.path('dags', run.dagId, 'dagRuns', run.runId, 'taskInstances');
  const paged = (offset: number, limit: number): Request => ({
    method: 'GET',
    path,
    query: { ...orderOf(session), offset, limit },
  });
  // A user who may read only some DAGs may be refused the batch endpoint, and a proxy may let no POST through.
  const batched = await readBatched(session, run, taskIds).catch(withoutDetail());
  const { rows: found, missing } = batched ?? (await readAll(session, { ...rows, request: paged }));
  const ofRun = found.filter((row) => row.dag_run_id === run.runId);
  return { rows: inOrder(session, ofRun), missing };
}

async function readBatched(
  session: Session,
  { dagId, runId, logicalMs }: Pick<DagRun, 'dagId' | 'runId' | 'logicalMs'>,
  taskIds: () => Promise<string[]>,
): Promise<Rows<Row>> {
  // Every run has a logical date before Airflow 3.
  if (hasPlainBatch(session) && logicalMs !== null) {
    // Airflow's dates have microseconds and ours do not, so the range reaches one millisecond further.
    const dates = { execution_date_gte: iso(logicalMs), execution_date_lte: iso(logicalMs + 1) };
    return readAll(session, batch(session, { dag_ids: [dagId], ...dates }));
  }
  const filter = { dag_ids: [dagId], dag_run_ids: [runId] };
  const first = await readAll(session, batch(session, filter));
  if (first.missing === 0) return first;

  const found = new Map(first.rows.map((row) => [rows.idOf(row), row]));
  const total = found.size + first.missing;
  const whole = new Set(first.rows.filter((row) => row.map_index < 0).map((row) => row.task_id));
  const doubtful = (await taskIds()).filter((id) => !whole.has(id));
  for (let start = 0; start < doubtful.length && found.size < total; start += IDS_IN_A_FILTER) {
    const more = await readAll(
      session,
      batch(session, { ...filter, task_ids: doubtful.slice(start, start + IDS_IN_A_FILTER) }),
    );
    for (const row of more.rows) found.set(rows.idOf(row), row);
  }
  return { rows: [...found.values()], missing: Math.max(0, total - found.size) };
}

/** The most instances that `readInstancesTogether` should be asked for. */
export function mostInABatch(session: Session): number {
  return hasPlainBatch(session) ? 0 : BATCH_SIZE;
}

/** The instances of several runs, of any DAGs. Undefined unless they all came, and the runs must then be read singly. */
export async function readInstancesTogether(
  session: Session,
  runs: readonly DagRun[],
): Promise<Map<string, Map<string, TaskInstance[]>> | undefined> {
  const distinct = (key: 'dagId' | 'runId'): string[] => [...new Set(runs.map((run) => run[key]))];
  const filter = { dag_ids: distinct('dagId'), dag_run_ids: distinct('runId') };
  const result = await readAll(session, batch(session, filter, 'detail')).catch(withoutDetail());
  if (result?.missing !== 0) return undefined;
  return group(
    inOrder(session, result.rows),
    ({ dagId }) => dagId,
    ({ runId }) => runId,
  );
}

export function instancePath(
  session: Session,
  { dagId, runId, taskId }: InstanceId,
  ...rest: (string | number)[]
): string {
  return session.path('dags', dagId, 'dagRuns', runId, 'taskInstances', taskId, ...rest);
}

/** For the endpoints whose path has no place for a map index. */
export function instanceQuery(instance: InstanceId): Request['query'] {
  return { map_index: instance.mapIndex < 0 ? undefined : instance.mapIndex, ...regionOf(instance) };
}

export function mapSegment({ mapIndex }: InstanceId): number[] {
  return mapIndex < 0 ? [] : [mapIndex];
}

/** Oldest first. Empty before Airflow 2.10, which kept none. */
export async function readEarlierTries(session: Session, instance: TaskInstance): Promise<Try[]> {
  if (session.isBefore(2, 10)) return [];
  const path = instancePath(session, instance, ...mapSegment(instance), 'tries');
  const schema = z.object({ task_instances: z.array(trySchema) });
  const reply = await session.get(schema, path, regionOf(instance), 'detail');
  // On Airflow 2, a task that was cleared keeps its number until it goes again.
  const isEarlier = ({ state, tryNumber, maxTries }: Try): boolean =>
    tryNumber < instance.tryNumber || maxTries < instance.maxTries || (instance.state === null && state !== null);
  const earlier = reply.task_instances.map(toTry).filter(isEarlier);
  // The list can hold a try twice, once without its dates.
  earlier.sort((a, b) => Number(a.startMs !== null) - Number(b.startMs !== null));
  const distinct = new Map(earlier.map((attempt) => [attempt.tryNumber, attempt]));
  return [...distinct.values()].sort((a, b) => a.tryNumber - b.tryNumber);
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
  const filter = {
    pool: search.pool === undefined ? undefined : [search.pool],
    dag_ids: search.dagId === undefined ? undefined : [search.dagId],
    state: search.state === undefined ? undefined : [search.state],
    start_date_gte: iso(search.startedFromMs),
    start_date_lte: iso(search.startedByMs),
    end_date_gte: iso(search.endedFromMs),
  };
  const listing = { ...batch(session, filter, 'detail'), firstRows: MOST_NEIGHBOURS };
  const result = await readAll(session, listing).catch(tolerate(403, 404, 405));
  return result?.rows.map((row) => toInstance(session, row)) ?? [];
}

/** At work, or waiting between two pokes. */
export const ACTIVE_STATES = ['running', 'up_for_reschedule', 'deferred'];

/** The first page of a run's instances that are in one of these states. */
export async function readInstancesIn(
  session: Session,
  { dagId, runId }: DagRun,
  states: readonly string[],
): Promise<TaskInstance[]> {
  const path = session.path('dags', dagId, 'dagRuns', runId, 'taskInstances');
  const schema = z.object({ task_instances: z.array(instanceSchema) });
  return inOrder(session, (await session.get(schema, path, { state: states }, 'once')).task_instances);
}

/** Fails if the user may not read a DAG's runs and their tasks. Any other answer will do. */
export async function requireRightToRead(session: Session, dagId: string): Promise<void> {
  const path = session.path('dags', dagId, 'dagRuns', '~', 'taskInstances');
  // No instance is this old, which spares Airflow counting them.
  await session.get(z.unknown(), path, { limit: 1, start_date_lte: iso(0) }, 'once').catch((error: unknown) => {
    if (error instanceof StatusError && error.status === 403) throw error;
  });
}
