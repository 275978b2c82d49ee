import * as z from 'zod';
import { SHAPE_STEP_KINDS } from '../model/cause.js';
import { LongpoleError } from '../model/errors.js';
import { COMMIT_ID } from '../model/git.js';
import { type DagMemory, type Day, FINDING_STATES, type Memory, type Merge, type StepFinding } from '../model/watch.js';
import type { StoredMemory } from './baseline.js';
import { firstIssueOf } from './schema.js';

// What `watch` keeps in a baseline. docs/formats.md describes it, and every later version must go on reading it.

const date = z.iso.datetime({ offset: true });
const merge = z.object({ commit: z.string().regex(COMMIT_ID), subject: z.string(), pull_request: z.int().optional() });
const noted = z.object({ id: z.string(), state: z.enum(FINDING_STATES), since_date: date, last_date: date });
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
  attribution: z
    .object({
      between: z.string(),
      merges: z.array(merge),
      nearby: z.array(merge),
      arrived: z.int(),
      is_by_bundle: z.boolean(),
      is_coarse: z.boolean(),
      reach: z.enum(['task', 'dag']).optional(),
      unknown: z.string().optional(),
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
  names: z.array(z.string()),
  days: rows,
  steps: z.array(step),
  noted: z.array(noted.extend({ kind: z.enum(['late', 'stopped', 'growing']) })),
});
export const memorySchema = z.object({ date, dags: z.array(dag) });

type StoredDag = z.infer<typeof dag>;
type StoredStep = z.infer<typeof step>;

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
    noted: noted.map(({ id, kind, state, sinceMs, lastMs }) => ({
      id,
      kind,
      state,
      since_date: dateOf(sinceMs),
      last_date: dateOf(lastMs),
    })),
  };
}

function encodeStep({ price, attribution, ...own }: StepFinding): StoredStep {
  const mergeOf = ({ commit, subject, pullNumber }: Merge): z.infer<typeof merge> => ({
    commit,
    subject,
    pull_request: pullNumber,
  });
  return {
    id: own.id,
    kind: own.kind,
    state: own.state,
    task_id: own.taskId,
    step: own.step,
    since_run_id: own.sinceRunId,
    since_date: dateOf(own.sinceMs),
    last_date: dateOf(own.lastMs),
    runs: own.runs,
    from_seconds: own.fromSeconds,
    to_seconds: own.toSeconds,
    shape: own.shape,
    change_seconds: price.changeSeconds,
    tolerance_seconds: price.toleranceSeconds,
    matters: price.matters,
    delays: price.delays.map(({ dagId, seconds }) => ({ dag_id: dagId, seconds })),
    attribution: attribution && {
      between: attribution.between,
      merges: attribution.merges.map(mergeOf),
      nearby: attribution.nearby.map(mergeOf),
      arrived: attribution.arrived,
      is_by_bundle: attribution.isByBundle,
      is_coarse: attribution.isCoarse,
      reach: attribution.reach,
      unknown: attribution.unknown,
    },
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
    noted: noted.map(({ id, kind, state, since_date, last_date }) => ({
      id,
      kind,
      state,
      sinceMs: Date.parse(since_date),
      lastMs: Date.parse(last_date),
    })),
  };
}

function decodeStep(dagId: string, { attribution, ...own }: StoredStep): StepFinding {
  const mergeOf = ({ commit, subject, pull_request }: z.infer<typeof merge>): Merge => ({
    commit,
    subject,
    pullNumber: pull_request,
  });
  return {
    id: own.id,
    kind: own.kind,
    state: own.state,
    dagId,
    taskId: own.task_id,
    step: own.step,
    sinceRunId: own.since_run_id,
    sinceMs: Date.parse(own.since_date),
    lastMs: Date.parse(own.last_date),
    runs: own.runs,
    fromSeconds: own.from_seconds,
    toSeconds: own.to_seconds,
    shape: own.shape,
    price: {
      changeSeconds: own.change_seconds,
      toleranceSeconds: own.tolerance_seconds,
      matters: own.matters,
      delays: own.delays.map(({ dag_id, seconds }) => ({ dagId: dag_id, seconds })),
    },
    attribution: attribution && {
      between: attribution.between,
      merges: attribution.merges.map(mergeOf),
      nearby: attribution.nearby.map(mergeOf),
      arrived: attribution.arrived,
      isByBundle: attribution.is_by_bundle,
      isCoarse: attribution.is_coarse,
      reach: attribution.reach,
      unknown: attribution.unknown,
    },
  };
}
