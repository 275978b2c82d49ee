import * as z from 'zod';
import type { Setup } from '../model/profile.js';
import type { Dag } from '../model/run.js';
import type { AssetCondition } from '../model/schedule.js';
import { isErrorOf, listImportErrors, LISTING_FRESH_MS } from './import-errors.js';
import { readWhole } from './paging.js';
import { tolerate } from './replies.js';
import { withoutDetail } from './retries.js';
import { dagSchema, date, durationSeconds, maybe } from './schemas.js';
import type { Session } from './session.js';
import { timetableOf } from './timetables.js';

const dag = dagSchema.transform((row): Dag => ({
  dagId: row.dag_id,
  isPaused: row.is_paused === true,
  isStale: row.is_stale === true || row.is_active === false,
  hasImportErrors: row.has_import_errors === true,
  file: row.relative_fileloc ?? row.fileloc ?? '',
  fileToken: row.file_token ?? '',
  tags: row.tags?.map((tag) => tag.name) ?? [],
  owners: row.owners ?? [],
  timetable: timetableOf(row),
  bundleVersion: row.bundle_version,
  parsedMs: row.last_parsed_time,
  parseSeconds: row.last_parse_duration,
  nextLogicalMs: row.next_dagrun_logical_date ?? row.next_dagrun,
  nextDueMs: row.next_dagrun_run_after ?? row.next_dagrun_create_after,
  maxActiveRuns: row.max_active_runs,
  maxActiveTasks: row.max_active_tasks,
  mayLimitTasks: row.has_task_concurrency_limits !== false,
}));

export function findDag(session: Session, dagId: string): Promise<Dag | undefined> {
  return session.get(dag, session.path('dags', dagId)).catch(tolerate(404));
}

/** The same as `findDag`, for a DAG that may be large: Airflow 3 loads the whole graph to answer that, and not to list it. */
export async function lookUpDag(session: Session, dagId: string): Promise<Dag | undefined> {
  if (session.major === 2) return findDag(session, dagId);
  const query = { dag_id_pattern: dagId, order_by: 'dag_id' };
  const page = await session
    .get(z.object({ dags: z.array(dag) }), session.path('dags'), query, 'once')
    .catch(() => undefined);
  return page?.dags.find((row) => row.dagId === dagId) ?? findDag(session, dagId);
}

/** The DAGs that exist today, and those that an import error has made stale. */
export function listDags(session: Session): Promise<Dag[]> {
  return session.shared('dags', () => readDags(session), LISTING_FRESH_MS);
}

async function readDags(session: Session): Promise<Dag[]> {
  const query = { order_by: 'dag_id', [session.major === 2 ? 'only_active' : 'exclude_stale']: false };
  const dags = await readWhole(session, session.path('dags'), query, {
    key: 'dags',
    row: dag,
    idOf: (row) => row.dagId,
  });
  // A removed DAG keeps the mark of an import error for good, so the error itself must still be listed.
  if (!dags.some((row) => row.isStale && row.hasImportErrors)) return dags.filter((row) => !row.isStale);
  const { errors, unread } = await listImportErrors(session);
  const isBroken = (row: Dag): boolean =>
    unread === undefined ? errors.some((error) => isErrorOf(row, error)) : row.hasImportErrors;
  return dags.filter((row) => !row.isStale || isBroken(row));
}

export function setPaused(session: Session, dagId: string, paused: boolean): Promise<void> {
  return session.write('PATCH', session.path('dags', dagId), { is_paused: paused }, { update_mask: 'is_paused' });
}

/** Does nothing where Airflow is too old, the user may not ask, or a parse is already queued. */
export async function askToParse(session: Session, { fileToken }: Dag): Promise<void> {
  if (session.isBefore(2, 10)) return;
  const path = session.path('parseDagFile', fileToken);
  await session.call(z.unknown(), () => ({ method: 'PUT', path }), 'once').catch(withoutDetail());
}

export async function readSource(session: Session, { dagId, fileToken }: Dag): Promise<string | undefined> {
  const path = session.path('dagSources', session.major === 2 ? fileToken : dagId);
  const reply = await session.get(z.object({ content: z.string().nullable() }), path).catch(tolerate(403, 404));
  // Airflow 3 answers so to a user who may not read every DAG in the file.
  return reply?.content?.startsWith('REDACTED') ? undefined : (reply?.content ?? undefined);
}

/** Long enough for the runs of one DAG to share them, and shorter than a deploy. */
const DETAILS_FRESH_MS = 10_000;

export interface DagDetails {
  runTimeoutSeconds: number | null;
  catchesUp: boolean;
  timetable: Setup['timetable'];
  /** That of its start date, or else Airflow's own. A cron line may have another. */
  zone: string;
  endMs: number | null;
  /** By the assets' URIs. */
  assets?: AssetCondition;
}

const conditionSchema: z.ZodType<AssetCondition> = z.lazy(() =>
  z.union([
    z.string(),
    z.object({ asset: z.object({ uri: z.string() }) }).transform(({ asset }) => asset.uri),
    z.object({ all: z.array(conditionSchema) }),
    z.object({ any: z.array(conditionSchema) }),
  ]),
);
const anyCondition = conditionSchema.optional().catch(undefined);
const detailsSchema = dagSchema
  .partial({ dag_id: true })
  .extend({
    dag_run_timeout: maybe(durationSeconds),
    catchup: maybe(z.boolean()),
    timezone: maybe(z.string()).catch(null),
    end_date: date.catch(null),
    asset_expression: anyCondition,
    dataset_expression: anyCondition,
  })
  .transform((row): DagDetails => {
    // Older versions print the zone as Python does.
    const zone = /'(.*)'/.exec(row.timezone ?? '')?.[1] ?? row.timezone ?? 'UTC';
    return {
      runTimeoutSeconds: row.dag_run_timeout,
      catchesUp: row.catchup === true,
      timetable: timetableOf(row),
      zone,
      endMs: row.end_date,
      assets: row.asset_expression ?? row.dataset_expression,
    };
  });

/** Undefined if they cannot be read. */
export function readDetails(session: Session, dagId: string): Promise<DagDetails | undefined> {
  const read = (): Promise<DagDetails | undefined> =>
    session.get(detailsSchema, session.path('dags', dagId, 'details'), {}, 'detail').catch(withoutDetail());
  return session.shared(`details ${dagId}`, read, DETAILS_FRESH_MS);
}
