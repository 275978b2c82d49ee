import { descending, extent, greatest, median, pairs } from 'd3-array';
import * as z from 'zod';
import { starterOf } from '../model/run-ids.js';
import type { DagRun, InstanceId, TaskInstance } from '../model/run.js';
import { readStartingEvents } from './assets.js';
import { instancePath, instanceQuery, mapSegment, searchInstances } from './instances.js';
import { readLog } from './logs.js';
import { tolerate } from './replies.js';
import { findRun, listRuns } from './runs.js';
import { maybe } from './schemas.js';
import type { Session } from './session.js';
import { regionOf } from './urls.js';

const text = maybe(z.string()).catch(null);
const fieldsSchema = z.object({
  external_dag_id: text,
  external_task_id: text,
  external_task_ids: maybe(z.array(z.string())).catch(null),
  external_task_group_id: text,
  trigger_dag_id: text,
});

/** How long before a run was made its parent's task may have started. */
const PARENT_WINDOW_MS = 10 * 60_000;
const MOST_PARENTS_ASKED = 20;

const POKE = /^Poking for (?:tasks \[([^\]]*)\] in dag|task_group '([^']*)' in dag|DAG) '?([\p{L}\p{N}_.-]+)'? on /u;

const detailsSchema = z.object({
  rendered_fields: maybe(fieldsSchema),
  trigger: maybe(z.object({ kwargs: text })).catch(null),
});

/** Lists leave the fields empty, and Airflow keeps them only for a task's newest instances. */
async function detailsOf(
  session: Session,
  instance: InstanceId,
): Promise<{ fields: Partial<z.infer<typeof fieldsSchema>>; triggerArguments: string }> {
  const reply = await session.get(
    detailsSchema,
    instancePath(session, instance, ...mapSegment(instance)),
    regionOf(instance),
    'detail',
  );
  return { fields: reply.rendered_fields ?? {}, triggerArguments: reply.trigger?.kwargs ?? '' };
}

export interface Sensed {
  runs: DagRun[];
  /** Empty, with no group, when the sensor waited for the whole DAG. */
  taskIds: string[];
  groupId: string | null;
  /** The log did not name a date, so the run is the last that began before the sensor ended. */
  guessed: boolean;
  /** The time between its pokes, if its log has several. */
  pokeSeconds?: number;
}

type Target = Pick<Sensed, 'taskIds' | 'groupId'> & { dagId: string };

/** The DAG that an ExternalTaskSensor watches, and the logical dates that it pokes for. Only its log names those. */
export async function readPoked(
  session: Session,
  sensor: TaskInstance,
): Promise<(Target & Pick<Sensed, 'pokeSeconds'> & { logicalMs: number[] }) | undefined> {
  const { fields, triggerArguments } = await detailsOf(session, sensor);
  const pokes = (await readLog(session, sensor)).filter(({ text }) => isPoke(text));
  const poke = pokes.at(-1)?.text;
  const target = targetAmong(fields) ?? targetIn(poke ?? '');
  if (!target) return undefined;
  const gapMs = median(pairs(pokes, (a, b) => (b.atMs ?? NaN) - (a.atMs ?? NaN)));
  const dates = poke?.slice(poke.lastIndexOf(' on ')).match(/\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)/g) ?? [];
  return {
    ...target,
    logicalMs: (poke ? dates.map(Date.parse) : datesAmong(triggerArguments)).filter(Number.isFinite),
    pokeSeconds: gapMs !== undefined && gapMs > 0 ? Math.round(gapMs) / 1000 : undefined,
  };
}

function targetAmong(fields: Partial<z.infer<typeof fieldsSchema>>): Target | undefined {
  const { external_dag_id: dagId, external_task_id: taskId, external_task_ids: taskIds } = fields;
  if (!dagId) return undefined;
  return { dagId, taskIds: taskIds ?? (taskId ? [taskId] : []), groupId: fields.external_task_group_id ?? null };
}

/** A YAML DAG renders no field that is plain text, so only its pokes say what it waits for. */
function targetIn(poke: string): Target | undefined {
  const [, tasks = '', groupId = null, dagId] = POKE.exec(poke.slice(poke.indexOf('Poking for '))) ?? [];
  return dagId === undefined ? undefined : { dagId, taskIds: tasks.match(/[\p{L}\p{N}_.-]+/gu) ?? [], groupId };
}

function isPoke(text: string): boolean {
  const start = text.indexOf('Poking for ');
  return start >= 0 && / on \d/.test(text.slice(start));
}

/** A deferred sensor never pokes. While it waits, its trigger's arguments hold the dates, as Python prints them. Airflow 3.3 hides those. */
function datesAmong(triggerArguments: string): number[] {
  const list = /'(?:execution|logical)_dates': \[([^\]]*)/.exec(triggerArguments)?.[1] ?? '';
  return [...list.matchAll(/datetime\(([\d, ]+), tzinfo=[\w.]*\(?'?UTC/gi)].map(([, parts = '']) => {
    const [year = NaN, month = NaN, day, hour = 0, minute = 0, second = 0, microsecond = 0] = parts
      .split(',')
      .map(Number);
    return Date.UTC(year, month - 1, day, hour, minute, second, microsecond / 1000);
  });
}

export async function runsDated(session: Session, dagId: string, logicalMs: readonly number[]): Promise<DagRun[]> {
  const [firstMs, lastMs] = extent(logicalMs);
  if (firstMs === undefined) return [];
  // Airflow's dates have microseconds and ours do not, so the range reaches one millisecond further.
  const listed = await listRuns(session, dagId, { logicalMs: [firstMs, lastMs + 1] });
  const wanted = new Set<number | null>(logicalMs);
  return listed.filter((run) => wanted.has(run.logicalMs));
}

/** What an ExternalTaskSensor waited for. */
export async function findSensed(session: Session, sensor: TaskInstance): Promise<Sensed | undefined> {
  const poked = await readPoked(session, sensor);
  if (!poked) return undefined;
  const { dagId, logicalMs, ...awaited } = poked;
  if (logicalMs.length > 0) return { runs: await runsDated(session, dagId, logicalMs), ...awaited, guessed: false };
  const began = (await listRuns(session, dagId, {})).filter((run) => (run.startMs ?? Infinity) <= (sensor.endMs ?? 0));
  return { runs: [greatest(began, (run) => run.startMs) ?? []].flat(), ...awaited, guessed: true };
}

async function childOf(
  session: Session,
  operator: TaskInstance,
): Promise<{ dagId: string; runId: string } | undefined> {
  const xcom = await session
    .get(
      z.object({ value: text }),
      instancePath(session, operator, 'xcomEntries', 'trigger_run_id'),
      instanceQuery(operator),
      'detail',
    )
    .catch(tolerate(403, 404));
  if (!xcom?.value) return undefined;
  const dagId = (await detailsOf(session, operator)).fields.trigger_dag_id ?? (await linkedDagId(session, operator));
  // Airflow 3.0 sends the value as JSON text.
  return dagId ? { dagId, runId: xcom.value.replace(/^"(.*)"$/, '$1') } : undefined;
}

/** The DAG behind the button that Airflow shows on a TriggerDagRunOperator. */
async function linkedDagId(session: Session, operator: TaskInstance): Promise<string | undefined> {
  const schema = z.object({ extra_links: z.object({ 'Triggered DAG': text }).optional() });
  const reply = await session
    .get(schema, instancePath(session, operator, 'links'), instanceQuery(operator), 'detail')
    .catch(tolerate(403, 404));
  const dagId = /\/dags\/([^/]+)\/runs\//.exec(reply?.extra_links?.['Triggered DAG'] ?? '')?.[1];
  return dagId && decodeURIComponent(dagId);
}

/** The run that a TriggerDagRunOperator started. */
export async function findChild(session: Session, operator: TaskInstance): Promise<DagRun | undefined> {
  const child = await childOf(session, operator);
  return child && findRun(session, child.dagId, child.runId);
}

/** The task that started a run: null if none did, undefined if one did and cannot be found. */
export async function findOrigin(session: Session, run: DagRun): Promise<InstanceId | null | undefined> {
  if (starterOf(run) === 'asset') return (await readStartingEvents(session, run))[0]?.source;
  // Airflow 2 calls an operator's run manual too.
  if (run.runType !== (session.major === 2 ? 'manual' : 'operator_triggered')) return null;
  const madeMs = run.queuedMs ?? run.startMs ?? 0;
  const nearby = await searchInstances(session, {
    startedFromMs: madeMs - PARENT_WINDOW_MS,
    startedByMs: madeMs + 2000,
  });
  const operators = nearby.filter(
    ({ operator, dagId, runId }) => /trigger/i.test(operator) && (dagId !== run.dagId || runId !== run.runId),
  );
  for (const operator of operators
    .sort((a, b) => descending(a.startMs ?? undefined, b.startMs ?? undefined))
    .slice(0, MOST_PARENTS_ASKED)) {
    const child = await childOf(session, operator);
    if (child?.dagId === run.dagId && child.runId === run.runId) return operator;
  }
  return session.major === 2 ? null : undefined;
}
