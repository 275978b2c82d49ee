import { createHash } from 'node:crypto';
import { z } from 'zod';
import { COMMIT_ID } from '../model/change.js';
import { commitInRunId } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import { readWhole } from './paging.js';
import { tolerate } from './replies.js';
import { runSchema } from './schemas.js';
import type { Session } from './session.js';
import { runUrl } from './urls.js';

/** Enough to tell one conf from another, and too little to confirm a guess at a secret in it. */
const CONF_HASH_LENGTH = 4;
const NOTE_LENGTH = 1000;

function hashOf(conf: unknown): string | null {
  const sorted = (_: string, value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const text = JSON.stringify(conf ?? {}, sorted);
  return text === '{}' ? null : createHash('sha256').update(text).digest('hex').slice(0, CONF_HASH_LENGTH);
}

type Row = z.infer<typeof runSchema>;

/** Airflow 2 dates only a scheduled run's due time, and a backfill's lies in the past. */
function dueMsOf({ run_type, run_after, data_interval_end, queued_at, start_date }: Row): number | null {
  const dueMs = run_type === 'scheduled' ? (run_after ?? data_interval_end) : null;
  return dueMs ?? queued_at ?? start_date;
}

function commitOf({ bundle_version, dag_run_id }: Row): string | null {
  if (bundle_version !== null && COMMIT_ID.test(bundle_version)) return bundle_version;
  return commitInRunId(dag_run_id) ?? null;
}

function run(session: Session): z.ZodType<DagRun> {
  return runSchema.transform((row) => {
    session.secrets.add(row.conf);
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
  });
}

export function findRun(session: Session, dagId: string, runId: string): Promise<DagRun | undefined> {
  return session.get(run(session), session.path('dags', dagId, 'dagRuns', runId)).catch(tolerate(404));
}

export interface RunFilter {
  states?: string[];
  endedByMs?: number;
  logicalMs?: [from: number, to: number];
}

/** Up to `most` runs, the last to end first. */
export async function listRuns(session: Session, dagId: string, filter: RunFilter, most = 100): Promise<DagRun[]> {
  const iso = (ms?: number): string | undefined => (ms === undefined ? undefined : new Date(ms).toISOString());
  const logical = session.major === 2 ? 'execution_date' : 'logical_date';
  const query = {
    order_by: '-end_date',
    state: filter.states,
    end_date_lte: iso(filter.endedByMs),
    [`${logical}_gte`]: iso(filter.logicalMs?.[0]),
    [`${logical}_lte`]: iso(filter.logicalMs?.[1]),
  };
  const listing = { key: 'dag_runs', row: run(session), idOf: (row: DagRun) => row.runId, firstRows: most };
  const runs = await readWhole(session, session.path('dags', dagId, 'dagRuns'), query, listing);
  return runs.sort((a, b) => (b.endMs ?? 0) - (a.endMs ?? 0));
}

export interface NewRun {
  dagId: string;
  runId: string;
  logicalMs: number;
  conf?: Record<string, unknown>;
}

/**
 * Undefined if another run has the logical date. The id is the caller's own, so a request that is
 * sent again because its reply was lost meets a conflict, and finds the run that it started.
 */
export async function createRun(
  session: Session,
  { dagId, runId, logicalMs, conf }: NewRun,
): Promise<DagRun | undefined> {
  session.secrets.add(conf);
  const body = { dag_run_id: runId, logical_date: new Date(logicalMs).toISOString(), conf: conf ?? {} };
  const created = await session
    .call(run(session), () => ({ method: 'POST', path: session.path('dags', dagId, 'dagRuns'), body }))
    .catch(tolerate(409));
  return created ?? findRun(session, dagId, runId);
}

export function markFailed(session: Session, dagId: string, runId: string): Promise<void> {
  return session.write('PATCH', session.path('dags', dagId, 'dagRuns', runId), { state: 'failed' });
}

export function setNote(session: Session, { dagId, runId }: DagRun, text: string): Promise<void> {
  const path = session.path('dags', dagId, 'dagRuns', runId);
  const characters = [...text];
  const note = characters.length > NOTE_LENGTH ? `${characters.slice(0, NOTE_LENGTH - 1).join('')}…` : text;
  if (session.major === 2) return session.write('PATCH', `${path}/setNote`, { note });
  return session.write('PATCH', path, { note }, { update_mask: 'note' });
}
