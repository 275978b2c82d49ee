import { createHash } from 'node:crypto';
import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import { COMMIT_ID } from '../model/git.js';
import { commitInRunId } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import type { Request } from './http.js';
import { readAll, readWhole } from './paging.js';
import { tolerate } from './replies.js';
import type { Need } from './retries.js';
import { iso, runSchema } from './schemas.js';
import type { Session } from './session.js';
import { runUrl } from './urls.js';

/** Enough to tell one conf from another, and too little to confirm a guess at a secret in it. */
const CONF_HASH_LENGTH = 4;
const NOTE_LENGTH = 1000;
/** The batch endpoint is not held to 100 rows. */
const RUNS_IN_A_BATCH = 500;

function hashOf(conf: unknown): string | null {
  if (conf === null || (typeof conf === 'object' && Object.keys(conf ?? {}).length === 0)) return null;
  const sorted = (_: string, value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash('sha256').update(JSON.stringify(conf, sorted)).digest('hex').slice(0, CONF_HASH_LENGTH);
}

type Row = z.infer<typeof runSchema>;
const pageSchema = z.object({ dag_runs: z.array(runSchema) });

/** Airflow 2 dates only a scheduled run's due time, and a backfill's lies in the past. */
function dueMsOf({ run_type, run_after, data_interval_end, queued_at, start_date }: Row): number | null {
  const dueMs = run_type === 'scheduled' ? (run_after ?? data_interval_end) : null;
  return dueMs ?? queued_at ?? start_date;
}

function commitOf({ bundle_version, dag_run_id }: Row): string | null {
  if (bundle_version !== null && COMMIT_ID.test(bundle_version)) return bundle_version;
  return commitInRunId(dag_run_id) ?? null;
}

function runOf(session: Session, row: Row): DagRun {
  session.quoter.secrets.add(row.conf);
  const versions = row.dag_versions?.map((version) => version.version_number) ?? [];
  return {
    dagId: row.dag_id,
    runId: row.dag_run_id,
    state: row.state,
    runType: row.run_type,
    logicalMs: row.logical_date,
    dueMs: dueMsOf(row),
    queuedMs: row.queued_at,
    startMs: row.start_date,
    endMs: row.end_date,
    confHash: hashOf(row.conf),
    note: row.note,
    bundleVersion: row.bundle_version,
    commit: commitOf(row),
    dagVersion: versions.length > 0 ? Math.max(...versions) : null,
    url: runUrl(session, row.dag_id, row.dag_run_id),
  };
}

export async function findRun(session: Session, dagId: string, runId: string): Promise<DagRun | undefined> {
  const row = await session.get(runSchema, session.path('dags', dagId, 'dagRuns', runId)).catch(tolerate(404));
  return row && runOf(session, row);
}

export interface RunFilter {
  states?: readonly string[];
  endedByMs?: number;
  endedFromMs?: number;
  logicalMs?: [from: number | undefined, to: number];
  /** The date by which the newest come first. */
  order?: 'end' | 'start' | 'logical';
  need?: Need;
}

function queryOf(
  session: Session,
  { states, endedByMs, endedFromMs, logicalMs, order = 'end' }: RunFilter,
): Request['query'] {
  const logical = session.major === 2 ? 'execution_date' : 'logical_date';
  return {
    order_by: order === 'logical' ? `-${logical}` : `-${order}_date`,
    state: states,
    end_date_lte: iso(endedByMs),
    end_date_gte: iso(endedFromMs),
    [`${logical}_gte`]: iso(logicalMs?.[0]),
    [`${logical}_lte`]: iso(logicalMs?.[1]),
  };
}

/** Up to `most` runs, the last to end first. */
export async function listRuns(session: Session, dagId: string, filter: RunFilter, most = 100): Promise<DagRun[]> {
  const listing = {
    key: 'dag_runs',
    row: runSchema,
    idOf: (row: Row) => row.dag_run_id,
    firstRows: most,
    need: filter.need,
  };
  const rows = await readWhole(session, session.path('dags', dagId, 'dagRuns'), queryOf(session, filter), listing);
  return rows.map((row) => runOf(session, row)).sort((a, b) => (b.endMs ?? 0) - (a.endMs ?? 0));
}

/** The runs of many DAGs in a few requests, in no order. */
export async function listRunsOfAll(
  session: Session,
  dagIds: readonly string[],
  { states, endedFromMs, endedByMs }: RunFilter,
): Promise<DagRun[]> {
  const filter = {
    dag_ids: dagIds,
    states,
    end_date_gte: iso(endedFromMs),
    end_date_lte: iso(endedByMs),
    order_by: 'id',
  };
  const path = session.path('dags', '~', 'dagRuns', 'list');
  const { rows, missing } = await readAll(session, {
    key: 'dag_runs',
    row: runSchema,
    idOf: (row: Row) => JSON.stringify([row.dag_id, row.dag_run_id]),
    pageSize: RUNS_IN_A_BATCH,
    need: 'detail',
    request: (offset, limit) => ({ method: 'POST', path, body: { ...filter, page_offset: offset, page_limit: limit } }),
  });
  if (missing > 0)
    throw new LongpoleError(`${missing} rows are missing from Airflow's reply to POST ${path}. Try again.`);
  return rows.map((row) => runOf(session, row));
}

/** The run at one place in a list, or undefined past its end. */
export async function readRunAt(
  session: Session,
  dagId: string,
  filter: RunFilter,
  offset: number,
): Promise<DagRun | undefined> {
  const query = { ...queryOf(session, filter), offset, limit: 1 };
  const reply = await session.get(pageSchema, session.path('dags', dagId, 'dagRuns'), query, 'once');
  return reply.dag_runs[0] && runOf(session, reply.dag_runs[0]);
}

export interface NewRun {
  dagId: string;
  runId: string;
  logicalMs: number;
  conf?: Record<string, unknown>;
  /** From Airflow 3.4 on, the commit of its Git bundle that the run is to have. */
  bundleVersion?: string;
}

/**
 * Undefined if another run has the logical date. The id is the caller's own, so a request that is
 * sent again because its reply was lost meets a conflict, and finds the run that it started.
 */
export async function createRun(
  session: Session,
  { dagId, runId, logicalMs, conf, bundleVersion }: NewRun,
): Promise<DagRun | undefined> {
  session.quoter.secrets.add(conf);
  const body = {
    dag_run_id: runId,
    logical_date: new Date(logicalMs).toISOString(),
    conf: conf ?? {},
    bundle_version: bundleVersion,
  };
  const created = await session
    .call(runSchema, () => ({ method: 'POST', path: session.path('dags', dagId, 'dagRuns'), body }))
    .catch(tolerate(409));
  return created ? runOf(session, created) : findRun(session, dagId, runId);
}

export function markFailed(session: Session, dagId: string, runId: string): Promise<void> {
  return session.write('PATCH', session.path('dags', dagId, 'dagRuns', runId), { state: 'failed' });
}

export async function setNote(session: Session, { dagId, runId }: DagRun, text: string): Promise<void> {
  if (session.isBefore(2, 5)) throw new LongpoleError('Runs have notes only from Airflow 2.5 on.');
  const path = session.path('dags', dagId, 'dagRuns', runId);
  const characters = [...text];
  const note = characters.length > NOTE_LENGTH ? `${characters.slice(0, NOTE_LENGTH - 1).join('')}…` : text;
  if (session.major === 2) return session.write('PATCH', `${path}/setNote`, { note });
  return session.write('PATCH', path, { note }, { update_mask: 'note' });
}
