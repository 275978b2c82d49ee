import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import { COMMIT_ID } from '../model/git.js';
import { INNER_KINDS } from '../model/inner.js';
import { MODES } from '../model/workload.js';

// Formats 1 to 3. Every later version must go on reading each of them.

const MOST_SECONDS = 1e9;
export const seconds = z.number().min(0).max(MOST_SECONDS);
export const count = z.int().min(0);
export const date = z.iso.datetime({ offset: true });

// These lists hold nearly all of a baseline, and a plain loop checks them ten times as fast as a schema for each number.
export const isWork = (value: unknown): boolean =>
  value === null || (typeof value === 'number' && value >= 0 && value <= MOST_SECONDS);
const work = z.custom<(number | null)[][]>(
  (tasks) =>
    Array.isArray(tasks) && tasks.length > 0 && tasks.every((items) => Array.isArray(items) && items.every(isWork)),
  'must hold a list of seconds for each task',
);

const task1 = z.object({
  task_id: z.string(),
  after: z.array(count),
  after_item: z.array(count),
  release: z.enum(['all', 'first']),
  pool: z.string(),
  slots: count,
  priority: z.number(),
});
const wait1 = z.object({ task: count, sensor_seconds: seconds, retry_seconds: seconds });
const pool1 = z.object({ name: z.string(), slots: count });
const run1 = z.object({
  run_id: z.string(),
  end_date: date,
  graph: count,
  conf_hash: z.string().nullable(),
  wall_seconds: seconds,
  hop_seconds: seconds,
  parse_seconds: seconds.nullable(),
  delay_seconds: z.object({ sensor: seconds, retry: seconds, slot: seconds, scheduler: seconds }),
  max_active_tasks: count.nullable(),
  pools: z.array(pool1),
  work_seconds: work,
  waits: z.array(wait1),
});

export const task2 = task1.extend({ mode: z.enum(MODES), max_active: count.nullable() });
const step2 = z.object({
  kind: z.enum(INNER_KINDS).default('group'),
  name: z.string(),
  start_seconds: seconds.default(0),
  seconds,
});
const run2 = run1.extend({
  run_type: z.string().optional(),
  commit: z.string().regex(COMMIT_ID).nullable(),
  due_date: date.nullable(),
  start_date: date.nullable(),
  end_task_id: z.string().optional(),
  marker_seconds: seconds,
  launch: z.object({ count, least_seconds: seconds, median_seconds: seconds }).nullable(),
  crowded_seconds: seconds,
  pools: z.array(pool1.extend({ include_deferred: z.boolean() })),
  waits: z.array(
    wait1.extend({
      end_seconds: seconds.optional(),
      follows: z.object({ task_id: z.string(), lag_seconds: seconds }).optional(),
    }),
  ),
  fingerprints: count.nullable(),
  steps: z.array(z.object({ task: count, steps: z.array(step2) })),
  links: z.array(
    z.object({
      kind: z.enum(['sensor', 'child', 'origin']),
      task_id: z.string().nullable(),
      dag_id: z.string(),
      run_id: z.string(),
      other_task_id: z.string().nullable(),
    }),
  ),
});

/** Each is the index of its name, its start and its length. */
const timedSteps = z.custom<[number, number, number][]>(
  (steps) =>
    Array.isArray(steps) &&
    steps.every((step) => Array.isArray(step) && step.length === 3 && step.every(isWork) && !step.includes(null)),
  'must hold three numbers for each step',
);
export const stepName3 = z.object({ kind: z.enum(INNER_KINDS), name: z.string(), threads: count.optional() });
export const run3 = run2.extend({
  is_unfit: z.literal(true).optional(),
  has_failed: z.literal(true).optional(),
  setup: count.optional(),
  admitted_seconds: work.optional(),
  ended_seconds: work.optional(),
  waits: z.array(
    run2.shape.waits.element.extend({
      holds_slot: z.boolean().optional(),
      tries: z.array(z.object({ item: count, work_seconds: seconds, pause_seconds: seconds })).optional(),
    }),
  ),
  steps: z.array(z.object({ task: count, steps: timedSteps })),
  failures: z.array(z.object({ task: count, items: z.array(count) })).optional(),
  loops: z
    .array(z.object({ task: count, loop_id: z.string(), iterations: z.array(z.int().min(1).max(CAPS.instancesInRun)) }))
    .optional(),
  skips: z.array(z.object({ task: count, by: z.string() })),
  links: z.array(run2.shape.links.element.extend({ poke_seconds: seconds.optional() })),
});
const setup3 = z.object({
  file: z.string().optional(),
  cron: z.object({ expression: z.string(), zone: z.string() }).nullable(),
  max_active_runs: count.nullable(),
  parallelism: count.nullable(),
  shares_max_active_tasks: z.boolean(),
});

export function graphOf<Task extends z.infer<typeof task1>>(task: z.ZodType<Task>): z.ZodType<Task[]> {
  return z
    .array(task)
    .refine(
      (tasks) => tasks.every((row, index) => [...row.after, ...row.after_item].every((other) => other < index)),
      'a task must come after its upstreams',
    )
    .refine((tasks) => new Set(tasks.map((row) => row.task_id)).size === tasks.length, 'a task id is repeated');
}

function runsFitGraphs({ graphs, runs }: { graphs: unknown[][]; runs: z.infer<typeof run1>[] }): boolean {
  return runs.every((run) => graphs[run.graph]?.length === run.work_seconds.length);
}

export const history1 = z
  .object({ key: z.string(), graphs: z.array(graphOf(task1)), runs: z.array(run1) })
  .refine(runsFitGraphs, 'a run does not match its graph');

const dag2 = z.object({
  key: z.string(),
  graphs: z.array(graphOf(task2)),
  fingerprints: z.array(z.array(z.string().nullable())),
  runs: z.array(run2),
});

function runsFitFingerprints({
  fingerprints,
  runs,
}: {
  fingerprints: unknown[][];
  runs: Omit<z.infer<typeof run2>, 'steps'>[];
}): boolean {
  return runs.every(
    (run) => run.fingerprints === null || fingerprints[run.fingerprints]?.length === run.work_seconds.length,
  );
}

function datesFitWork({ work_seconds, admitted_seconds, ended_seconds }: z.infer<typeof run3>): boolean {
  return [admitted_seconds, ended_seconds].every(
    (dates) => !dates || work_seconds.every((items, task) => dates[task]?.length === items.length),
  );
}

function loopsFitWork({ work_seconds, loops = [] }: z.infer<typeof run3>): boolean {
  return loops.every(({ task, iterations }) => work_seconds[task]?.length === iterations.length);
}

export const history2 = dag2
  .refine(runsFitGraphs, 'a run does not match its graph')
  .refine(runsFitFingerprints, 'a run does not match its fingerprints');
export const history3 = dag2
  .extend({ setups: z.array(setup3), step_names: z.array(stepName3), runs: z.array(run3) })
  .refine(runsFitGraphs, 'a run does not match its graph')
  .refine(runsFitFingerprints, 'a run does not match its fingerprints')
  .refine(({ runs }) => runs.every(datesFitWork), "a run's dates do not match its work")
  .refine(({ runs }) => runs.every(loopsFitWork), "a run's iterations do not match its work")
  .refine(
    ({ runs, step_names }) =>
      runs.every((run) => run.steps.every(({ steps }) => steps.every(([name]) => name in step_names))),
    'a run has no such step',
  )
  .refine(({ runs, setups }) => runs.every(({ setup = -1 }) => setup < setups.length), 'a run has no such setup');

/** What is read of every DAG without unpacking its runs. */
export const olderOutline = z.object({
  key: z.string(),
  runs: z.array(
    z.object({
      end_date: z.string(),
      work_seconds: z.unknown().transform((tasks) => (Array.isArray(tasks) ? tasks.flat().length : 0)),
      pools: z.array(pool1.extend({ include_deferred: z.boolean().optional() })),
      links: z.array(z.object({ dag_id: z.string() })).optional(),
    }),
  ),
});

export type HistoryInFormat1 = z.infer<typeof history1>;
export type HistoryInFormat2 = z.infer<typeof history2>;
export type HistoryInFormat3 = z.infer<typeof history3>;
export type RunInFormat3 = z.infer<typeof run3>;
export type StoredTask = z.infer<typeof task2>;
