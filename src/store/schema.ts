import * as z from 'zod';
import { COMMIT_ID } from '../model/git.js';
import { count, date, graphOf, isWork, run3, seconds, stepName3, task2 } from './older-schemas.js';

// docs/formats.md describes this format. Every later version must go on reading it.

export const FORMAT = 4;

/** Since 1970. */
const ms = z.number();
const pool = z.object({ name: z.string(), slots: count, include_deferred: z.boolean() });

const setup = z.object({
  file: z.string().optional(),
  timetable: z
    .discriminatedUnion('kind', [
      z.object({ kind: z.literal('cron'), expression: z.string(), zone: z.string() }),
      z.object({ kind: z.literal('every'), seconds }),
      z.object({ kind: z.literal('unread') }),
    ])
    .nullable(),
  timeout_seconds: seconds.optional(),
  owners: z.array(z.string()).readonly().optional(),
  max_active_runs: count.nullable(),
  parallelism: count.nullable(),
  shares_max_active_tasks: z.boolean(),
});

/** Its times are seconds after the run was due. A finish of `false` is a task that was skipped. */
const moreOfRun = z.object({
  run_type: z.string().optional(),
  outcome: z.enum(['task-failed', 'timed-out', 'going', 'marked-by-hand']).optional(),
  tasks: count.optional(),
  finishes: z.array(z.union([z.number(), z.literal(false), z.null()])).optional(),
  may_have_finished_earlier: z.literal(true).optional(),
  failures: z.array(z.object({ task_id: z.string(), seconds: z.number(), is_sensor: z.boolean() })).optional(),
  active: z
    .array(
      z.object({
        task_id: z.string(),
        state: z.string(),
        pool: z.string(),
        seconds: z.number().nullable(),
        is_sensor: z.boolean(),
      }),
    )
    .optional(),
  origin: z.tuple([z.string(), z.string()]).optional(),
  is_joint: z.literal(true).optional(),
  seen: z.number().optional(),
  unread: z.enum(['tasks', 'details']).optional(),
});

const moreOfDetails = run3
  .pick({
    is_unfit: true,
    has_failed: true,
    waits: true,
    failures: true,
    loops: true,
    skips: true,
    steps: true,
    links: true,
  })
  .extend({ due: z.number(), lacks_detail: z.literal(true) })
  .partial();

/** What many of a DAG's runs have in common. */
const circumstances = z.object({
  graph: count,
  fingerprints: count.nullable(),
  setup: count.optional(),
  commit: z.string().regex(COMMIT_ID).nullable(),
  conf_hash: z.string().nullable(),
  end_task_id: z.string().optional(),
  parse_seconds: seconds.nullable(),
  max_active_tasks: count.nullable(),
  pools: z.array(pool),
});

export type MoreOfRun = z.infer<typeof moreOfRun>;
export type MoreOfDetails = z.infer<typeof moreOfDetails>;
/** One figure for a task that has one instance, and otherwise a list. */
export type Cells = (number | null | (number | null)[])[];

/** `due` counts from the row before, and the next three from `due`. A number for an id is that of a scheduled run dated so long before. */
export type RunRow = [
  due: number,
  start: number | null,
  finish: number | null,
  end: number | null,
  id: string | number,
  more?: MoreOfRun,
];

/** `start` and `end` count from when the run was due. `crowded` is the wait for slots that the run did not hold, and `launch` the time from queued to start. */
export type DetailsRow = [
  run: number,
  circumstances: number,
  start: number,
  end: number,
  times: [
    wall: number,
    hop: number,
    marker: number,
    crowded: number,
    sensor: number,
    retry: number,
    slot: number,
    scheduler: number,
  ],
  launch: [count: number, least: number, median: number] | null,
  work: Cells,
  admitted: Cells | null,
  ended: Cells | null,
  more: MoreOfDetails,
];

// These rows are nearly all of a history, and a plain loop checks them ten times as fast as a schema for each number.
const LATEST_SECONDS = 1e12;
const isTime = (value: unknown): boolean => typeof value === 'number' && Math.abs(value) < LATEST_SECONDS;
const isList = (value: unknown, length: number): boolean =>
  Array.isArray(value) && value.length === length && value.every((item) => item !== null && isWork(item));
const areCells = (value: unknown): boolean =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every((cell) => (Array.isArray(cell) ? cell.every(isWork) : isWork(cell)));
const fits = (schema: z.ZodType, value: unknown): boolean =>
  typeof value === 'object' && value !== null && (Object.keys(value).length === 0 || schema.safeParse(value).success);

function isRunRow(row: unknown): boolean {
  if (!Array.isArray(row)) return false;
  const [due, start, finish, end, id, more] = row as unknown[];
  const hasTimes = isTime(due) && isTime(start ?? 0) && isTime(finish ?? 0) && isTime(end ?? 0);
  return hasTimes && (typeof id === 'string' || isTime(id)) && (more === undefined || fits(moreOfRun, more));
}

function isDetailsRow(row: unknown): boolean {
  if (!Array.isArray(row)) return false;
  const [run, shared, start, end, times, launch, work, admitted, ended, more] = row as unknown[];
  const hasTimes =
    Number.isInteger(run) && Number.isInteger(shared) && isTime(start) && isTime(end) && isList(times, 8);
  const hasCells = areCells(work) && (admitted === null || areCells(admitted)) && (ended === null || areCells(ended));
  return hasTimes && hasCells && (launch === null || isList(launch, 3)) && fits(moreOfDetails, more);
}

function rows<Row>(isRow: (row: unknown) => boolean, message: string): z.ZodType<Row[]> {
  return z.custom<Row[]>((all) => Array.isArray(all) && all.every(isRow), message);
}

export const outlineSchema = z.object({
  key: z.string(),
  dag_id: z.string().optional(),
  outline: z.object({
    newest_ms: ms,
    read_ms: ms,
    pools: z.array(pool),
    awaited: z.array(z.string()).readonly(),
    sizes: z.array(z.tuple([ms, count]).readonly()).readonly(),
  }),
});

const dag = outlineSchema.extend({
  coverage: z.array(z.tuple([ms, ms])),
  listed_ms: ms.optional(),
  setups: z.array(setup),
  seen: z.array(
    z.object({
      setup: count,
      first_ms: ms,
      last_ms: ms,
      is_paused: z.boolean(),
      has_import_error: z.boolean(),
      next_due_ms: ms.optional(),
    }),
  ),
  version: z
    .object({
      number: z.number(),
      tasks: z.array(
        z.tuple([
          z.string(),
          z.array(count),
          z.string(),
          z.enum(['task', 'sensor', 'external-sensor', 'trigger', 'subdag']),
          z.boolean(),
        ]),
      ),
    })
    .optional(),
  task_settings: z
    .array(
      z.object({
        task_ids: z.array(z.string()),
        operator: z.string().optional(),
        queue: z.string().optional(),
        timeout_seconds: seconds.optional(),
      }),
    )
    .optional(),
  graphs: z.array(graphOf(task2)),
  fingerprints: z.array(z.array(z.string().nullable())),
  step_names: z.array(stepName3),
  task_lists: z.array(z.array(z.string())),
  circumstances: z.array(circumstances),
  runs: rows<RunRow>(isRunRow, 'must hold four times and an id for each run'),
  details: rows<DetailsRow>(isDetailsRow, "must hold the seconds of each run's tasks"),
});

export type StoredDag = z.infer<typeof dag>;

function fitsItsTables(
  { graphs, fingerprints, setups, step_names, runs, circumstances: all }: StoredDag,
  row: DetailsRow,
): boolean {
  const [run, shared, , , , , work, admitted, ended, { loops = [], steps = [] }] = row;
  const { graph = -1, fingerprints: prints = null, setup = -1 } = all[shared] ?? {};
  const sizeOf = (cell: Cells[number] | undefined): number =>
    Array.isArray(cell) ? cell.length : Number(cell !== undefined);
  const isLikeWork = (cells: Cells | null): boolean =>
    !cells || work.every((cell, task) => sizeOf(cells[task]) === sizeOf(cell));
  return (
    run in runs &&
    graphs[graph]?.length === work.length &&
    (prints === null || fingerprints[prints]?.length === work.length) &&
    setup < setups.length &&
    isLikeWork(admitted) &&
    isLikeWork(ended) &&
    loops.every(({ task, iterations }) => sizeOf(work[task]) === iterations.length) &&
    steps.every((ofTask) => ofTask.steps.every(([name]) => name in step_names))
  );
}

export const dagSchema = dag
  .refine((stored) => stored.details.every((row) => fitsItsTables(stored, row)), 'a run does not match its graph')
  .refine(({ seen, setups }) => seen.every(({ setup }) => setup in setups), 'there is no such setup')
  .refine(
    ({ runs, task_lists }) => runs.every((row) => row[5]?.finishes?.length === task_lists[row[5]?.tasks ?? -1]?.length),
    "a run's finishes do not match its tasks",
  );

export const fileSchema = z.object({
  format: z.literal([1, 2, 3, FORMAT]),
  dags: z.array(z.unknown()),
  pools: z.object({ date, pools: z.array(pool), unlimited: z.array(z.string()).default([]) }).optional(),
  watch: z.looseObject({ date }).optional(),
});

export function firstIssueOf({ issues: [issue] }: z.ZodError, path: readonly PropertyKey[]): string {
  return `${[...path, ...(issue?.path ?? [])].join('.') || 'top level'}: ${issue?.message}`;
}
