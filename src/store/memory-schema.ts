import * as z from 'zod';
import { SHAPE_STEP_KINDS } from '../model/cause.js';
import { COMMIT_ID } from '../model/git.js';
import { MISS_CAUSE_KINDS } from '../model/review.js';
import { FINDING_STATES } from '../model/watch.js';

// What `watch` keeps in a history. docs/formats.md describes it, and every later version must go on reading it.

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
const shape = z.object({
  kind: z.enum(SHAPE_STEP_KINDS),
  from: z.number().optional(),
  to: z.number().optional(),
  others: names.readonly().optional(),
});
const misses = z.object({
  first_date: date,
  last_date: date,
  kind: z.enum(MISS_CAUSE_KINDS),
  dag_id: z.string(),
  task_id: z.string().nullable(),
  step: z.string().nullable(),
  extra_seconds: z.number().optional(),
  pool: z.string().optional(),
  shape: shape.optional(),
  merges: z.array(merge),
});
const step = noted.extend({
  kind: z.enum(['slower', 'faster']),
  task_id: z.string().nullable(),
  step: z.string().nullable(),
  since_run_id: z.string(),
  runs: z.int(),
  from_seconds: z.number(),
  to_seconds: z.number(),
  shape: shape.optional(),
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
export type Row = [due: number, chainDue: number, end: number, ...seconds: (number | null)[]];
const isCell = (cell: unknown, index: number): boolean => (cell === null ? index > 2 : Number.isFinite(cell));
const rows = z.custom<Row[]>(
  (all) => Array.isArray(all) && all.every((row) => Array.isArray(row) && row.length > 2 && row.every(isCell)),
  'must hold three dates and then seconds for each day',
);
const dag = z.object({
  key: z.string(),
  names,
  days: rows,
  /** For each day: the index of a name and its seconds, over and over. Null for a day of an older history. */
  totals: z.array(z.array(z.number()).nullable()).optional(),
  misses: z.array(misses).optional(),
  steps: z.array(step),
  noted: z.array(noted.extend({ kind: z.enum(['late', 'stopped', 'growing']) })),
});
export const memorySchema = z.object({ date, dags: z.array(dag) });

export type StoredDag = z.infer<typeof dag>;
export type StoredStep = z.infer<typeof step>;
export type StoredNoted = z.infer<typeof noted>;

export type StoredMerge = z.infer<typeof merge>;
export type StoredMisses = z.infer<typeof misses>;
