import * as z from 'zod';
import { SHAPE_STEP_KINDS } from '../model/cause.js';
import { LongpoleError } from '../model/errors.js';
import { COMMIT_ID } from '../model/git.js';
import {
  type AddedWait,
  type DagMemory,
  type Day,
  FINDING_STATES,
  type Memory,
  type Merge,
  type Noted,
  type StepFinding,
} from '../model/watch.js';
import type { StoredMemory } from './baseline.js';
import { firstIssueOf } from './schema.js';

// What `watch` keeps in a baseline. docs/formats.md describes it, and every later version must go on reading it.

const date = z.iso.datetime({ offset: true });
const merge = z.object({ commit: z.string().regex(COMMIT_ID), subject: z.string(), pull_request: z.int().optional() });
const attribution = z.object({
  between: z.string(),
  merges: z.array(merge),
  nearby: z.array(merge),
  released: z.array(merge).optional(),
  arrived: z.int(),
  is_by_bundle: z.boolean(),
  is_coarse: z.boolean(),
  reach: z.enum(['task', 'dag']).optional(),
  is_direct: z.boolean().optional(),
  unknown: z.string().optional(),
});
const noted = z.object({
  id: z.string(),
  state: z.enum(FINDING_STATES),
  since_date: date,
  last_date: date,
  cause_id: z.string().optional(),
  attribution: attribution.optional(),
});
const names = z.array(z.string());
const step = noted.extend({
  kind: z.enum(['slower', 'faster']),
  task_id: z.string().nullable(),
  step: z.string().nullable(),
  since_run_id: z.string(),
  runs: z.int(),
  from_seconds: z.number(),
  to_seconds: z.number(),
  shape: z
    .object({
      kind: z.enum(SHAPE_STEP_KINDS),
      from: z.number().optional(),
      to: z.number().optional(),
      others: z.array(z.string()).readonly().optional(),
    })
    .optional(),
  change_seconds: z.number(),
  tolerance_seconds: z.number(),
  matters: z.boolean(),
  delays: z.array(z.object({ dag_id: z.string(), seconds: z.number() })),
  slots: z.object({ by: z.enum(['weekday', 'hour']), dates: z.array(date) }).optional(),
  wait: z
    .object({
      kind: z.enum(['slot', 'scheduler', 'sensor', 'retry']),
      seconds: z.number(),
      dag_id: z.string().optional(),
      task_id: z.string().optional(),
      pool: z.string().nullish(),
      holders: names.optional(),
    })
    .optional(),
  shared: z
    .object({
      by: z.enum(['all', 'pool', 'queue', 'operator']),
      name: z.string().optional(),
      dag_ids: names.readonly(),
      factor: z.number(),
    })
    .optional(),
});

/** Three dates in seconds since 1970, and then the seconds of each name. */
type Row = [due: number, headDue: number, end: number, ...seconds: (number | null)[]];
const isCell = (cell: unknown, index: number): boolean => (cell === null ? index > 2 : Number.isFinite(cell));
const rows = z.custom<Row[]>(
  (all) => Array.isArray(all) && all.every((row) => Array.isArray(row) && row.length > 2 && row.every(isCell)),
  'must hold three dates and then seconds for each day',
);
const dag = z.object({
  key: z.string(),
  names,
  days: rows,
  steps: z.array(step),
  noted: z.array(noted.extend({ kind: z.enum(['late', 'stopped', 'growing']) })),
});
export const memorySchema = z.object({ date, dags: z.array(dag) });

type StoredDag = z.infer<typeof dag>;
type StoredStep = z.infer<typeof step>;
type StoredNoted = z.infer<typeof noted>;

const dateOf = (ms: number): string => new Date(ms).toISOString();
/** A day's time is known to no more than this, and the days are most of what is kept. */
const DIGITS = 3;

/** It is checked as a reader will check it. */
export function storedMemoryOf(memory: Memory): StoredMemory {
  const stored = encodeMemory(memory);
  const { error } = memorySchema.safeParse(stored);
  if (error) throw new LongpoleError(`The findings cannot be stored (${firstIssueOf(error, [])}).`);
  return { atMs: memory.atMs, text: JSON.stringify(stored), memory: () => memory };
}

function encodeMemory({ atMs, dags }: Memory): z.infer<typeof memorySchema> {
  return { date: dateOf(atMs), dags: [...dags].map(([key, memory]) => encodeDag(key, memory)) };
}

function encodeDag(key: string, { days, steps, noted }: DagMemory): StoredDag {
  const names = [...new Set(days.flatMap(({ seconds }) => [...seconds.keys()]))];
  const rowOf = ({ dueMs, headDueMs, endMs, seconds }: Day): Row => [
    Math.round(dueMs / 1000),
    Math.round(headDueMs / 1000),
    Math.round(endMs / 1000),
    ...names.map((name) => (seconds.has(name) ? Number(seconds.get(name)?.toPrecision(DIGITS)) : null)),
  ];
  return {
    key,
    names,
    days: days.map(rowOf),
    steps: steps.map(encodeStep),
    noted: noted.map((finding) => ({ ...encodeNoted(finding), kind: finding.kind })),
  };
}

function encodeNoted({ id, state, sinceMs, lastMs, causeId, attribution: found }: Omit<Noted, 'kind'>): StoredNoted {
  const mergeOf = ({ commit, subject, pullNumber }: Merge): z.infer<typeof merge> => ({
    commit,
    subject,
    pull_request: pullNumber,
  });
  return {
    id,
    state,
    since_date: dateOf(sinceMs),
    last_date: dateOf(lastMs),
    cause_id: causeId,
    attribution: found && {
      between: found.between,
      merges: found.merges.map(mergeOf),
      nearby: found.nearby.map(mergeOf),
      released: found.released?.map(mergeOf),
      arrived: found.arrived,
      is_by_bundle: found.isByBundle,
      is_coarse: found.isCoarse,
      reach: found.reach,
      is_direct: found.isDirect,
      unknown: found.unknown,
    },
  };
}

function encodeStep(finding: StepFinding): StoredStep {
  const { price, slots, wait, shared } = finding;
  return {
    ...encodeNoted(finding),
    kind: finding.kind,
    task_id: finding.taskId,
    step: finding.step,
    since_run_id: finding.sinceRunId,
    runs: finding.runs,
    from_seconds: finding.fromSeconds,
    to_seconds: finding.toSeconds,
    shape: finding.shape,
    change_seconds: price.changeSeconds,
    tolerance_seconds: price.toleranceSeconds,
    matters: price.matters,
    delays: price.delays.map(({ dagId, seconds }) => ({ dag_id: dagId, seconds })),
    slots: slots && { by: slots.by, dates: slots.timesMs.map(dateOf) },
    wait: wait && {
      kind: wait.kind,
      seconds: wait.seconds,
      dag_id: wait.otherId,
      ...('taskId' in wait && { task_id: wait.taskId }),
      ...('holders' in wait && { pool: wait.pool, holders: wait.holders }),
    },
    shared: shared && { by: shared.by, name: shared.name, dag_ids: shared.dagIds, factor: shared.factor },
  };
}

export function decodeMemory(stored: z.infer<typeof memorySchema>): Memory {
  return { atMs: Date.parse(stored.date), dags: new Map(stored.dags.map((row) => [row.key, decodeDag(row)])) };
}

function decodeDag({ key, names, days, steps, noted }: StoredDag): DagMemory {
  const dayOf = ([due, headDue, end, ...cells]: Row): Day => {
    const seconds = new Map<string, number>();
    for (const [index, name] of names.entries()) {
      const cell = cells[index];
      if (typeof cell === 'number') seconds.set(name, cell);
    }
    return { dueMs: 1000 * due, headDueMs: 1000 * headDue, endMs: 1000 * end, seconds };
  };
  return {
    days: days.map(dayOf),
    steps: steps.map((row) => decodeStep(key, row)),
    noted: noted.map((row) => ({ ...decodeNoted(row), kind: row.kind })),
  };
}

function decodeNoted({
  id,
  state,
  since_date,
  last_date,
  cause_id,
  attribution: found,
}: StoredNoted): Omit<Noted, 'kind'> {
  const mergeOf = ({ commit, subject, pull_request }: z.infer<typeof merge>): Merge => ({
    commit,
    subject,
    pullNumber: pull_request,
  });
  return {
    id,
    state,
    sinceMs: Date.parse(since_date),
    lastMs: Date.parse(last_date),
    causeId: cause_id,
    attribution: found && {
      between: found.between,
      merges: found.merges.map(mergeOf),
      nearby: found.nearby.map(mergeOf),
      released: found.released?.map(mergeOf),
      arrived: found.arrived,
      isByBundle: found.is_by_bundle,
      isCoarse: found.is_coarse,
      reach: found.reach,
      isDirect: found.is_direct,
      unknown: found.unknown,
    },
  };
}

function decodeStep(dagId: string, row: StoredStep): StepFinding {
  const { slots, wait, shared } = row;
  return {
    ...decodeNoted(row),
    kind: row.kind,
    dagId,
    taskId: row.task_id,
    step: row.step,
    sinceRunId: row.since_run_id,
    runs: row.runs,
    fromSeconds: row.from_seconds,
    toSeconds: row.to_seconds,
    shape: row.shape,
    price: {
      changeSeconds: row.change_seconds,
      toleranceSeconds: row.tolerance_seconds,
      matters: row.matters,
      delays: row.delays.map(({ dag_id, seconds }) => ({ dagId: dag_id, seconds })),
    },
    slots: slots && { by: slots.by, timesMs: slots.dates.map(Date.parse) },
    wait: wait && decodeWait(wait),
    shared: shared && { by: shared.by, name: shared.name, dagIds: shared.dag_ids, factor: shared.factor },
  };
}

function decodeWait({
  kind,
  seconds,
  dag_id,
  task_id = '',
  pool,
  holders = [],
}: NonNullable<StoredStep['wait']>): AddedWait {
  const common = { seconds, otherId: dag_id };
  if (kind === 'scheduler') return { ...common, kind };
  return kind === 'slot' ? { ...common, kind, pool, holders } : { ...common, kind, taskId: task_id };
}
