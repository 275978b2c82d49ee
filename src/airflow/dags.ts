import { z } from 'zod';
import type { Dag, Limits } from '../model/run.js';
import { readWhole } from './paging.js';
import { tolerate } from './replies.js';
import { dagSchema, maybe } from './schemas.js';
import type { Session } from './session.js';

const dag = dagSchema.transform((row): Dag => ({
  dagId: row.dag_id,
  isPaused: row.is_paused === true,
  isStale: row.is_stale === true || row.is_active === false,
  hasImportErrors: row.has_import_errors === true,
  file: row.relative_fileloc ?? row.fileloc ?? '',
  fileToken: row.file_token ?? '',
  tags: row.tags?.map((tag) => tag.name) ?? [],
  bundleVersion: row.bundle_version,
  parsedMs: row.last_parsed_time,
  parseSeconds: row.last_parse_duration,
  maxActiveTasks: row.max_active_tasks,
  mayLimitTasks: row.has_task_concurrency_limits !== false,
}));

export function findDag(session: Session, dagId: string): Promise<Dag | undefined> {
  return session.get(dag, session.path('dags', dagId)).catch(tolerate(404));
}

/** The DAGs that exist today, and those that an import error has made stale. */
export async function listDags(session: Session): Promise<Dag[]> {
  const query = { order_by: 'dag_id', [session.major === 2 ? 'only_active' : 'exclude_stale']: false };
  const dags = await readWhole(session, session.path('dags'), query, {
    key: 'dags',
    row: dag,
    idOf: (row) => row.dagId,
  });
  // A removed DAG keeps the mark of an import error for good, so the error itself must still be listed.
  const errors = dags.some((row) => row.isStale && row.hasImportErrors) ? await listImportErrors(session) : [];
  return dags.filter((row) => !row.isStale || errors.some((error) => isErrorOf(row, error)));
}

export function setPaused(session: Session, dagId: string, paused: boolean): Promise<void> {
  return session.write('PATCH', session.path('dags', dagId), { is_paused: paused }, { update_mask: 'is_paused' });
}

/** Does nothing where Airflow is too old, the user may not ask, or a parse is already queued. */
export async function askToParse(session: Session, { fileToken }: Dag): Promise<void> {
  await session.write('PUT', session.path('parseDagFile', fileToken)).catch(tolerate(403, 404, 405, 409));
}

export async function readSource(session: Session, { dagId, fileToken }: Dag): Promise<string | undefined> {
  const path = session.path('dagSources', session.major === 2 ? fileToken : dagId);
  const reply = await session.get(z.object({ content: z.string().nullable() }), path).catch(tolerate(403, 404));
  // Airflow 3 answers so to a user who may not read every DAG in the file.
  return reply?.content?.startsWith('REDACTED') ? undefined : (reply?.content ?? undefined);
}

export interface ImportError {
  file: string;
  atMs: number;
  error: string;
}

export function isErrorOf(dag: Dag, { file }: ImportError): boolean {
  return `/${file}`.endsWith(`/${dag.file}`);
}

export async function listImportErrors(session: Session): Promise<ImportError[]> {
  const row = z.object({ filename: z.string(), stack_trace: z.string(), timestamp: z.string() });
  const listing = { key: 'import_errors', row, idOf: (error: z.infer<typeof row>) => JSON.stringify(error) };
  const rows = await readWhole(session, session.path('importErrors'), {}, listing).catch(tolerate(403));
  return (rows ?? []).map(({ filename, stack_trace, timestamp }) => ({
    file: filename,
    atMs: Date.parse(timestamp),
    error: session.secrets.redact(stack_trace).trim(),
  }));
}

export type Pools = Omit<Limits, 'maxActiveTasks'>;

/** Undefined if the user may not read pools. */
export async function readPools(session: Session): Promise<Pools | undefined> {
  const row = z.object({ name: z.string(), slots: z.number(), include_deferred: maybe(z.boolean()) });
  const listing = { key: 'pools', row, idOf: (pool: z.infer<typeof row>) => pool.name };
  const pools = await readWhole(session, session.path('pools'), {}, listing).catch(tolerate(403));
  if (!pools) return undefined;
  // A size of -1 means no limit.
  const limited = pools.filter((pool) => pool.slots >= 0);
  return {
    poolSlots: new Map(limited.map((pool) => [pool.name, pool.slots])),
    deferredPools: limited.filter((pool) => pool.include_deferred).map((pool) => pool.name),
  };
}
