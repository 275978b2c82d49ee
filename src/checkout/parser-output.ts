import { open } from 'node:fs/promises';
import * as z from 'zod';
import { HARMLESS_REASONS, PROBLEM_KINDS } from '../model/reading.js';
import type { Parse, ParsedDag, ParsedFile, ParsedTask } from '../model/parse.js';
import { byId, inDependencyOrder } from '../model/workload.js';
import { messageIn, type Quoter } from '../model/quoting.js';
import { FIRING_STATES } from '../model/run.js';
import {
  assetsSchema,
  datesSchema,
  deadlineOf,
  deadlineSchema,
  timetableSchema,
  waitingSchema,
} from './parser-waiting.js';

const settingsSchema = z
  .record(z.string(), z.tuple([z.enum(['work', 'shape', 'timing', 'label']), z.string(), z.string().nullable()]))
  .transform(
    (rows) => new Map(Object.entries(rows).map(([name, [bearing, hash, text]]) => [name, { bearing, hash, text }])),
  );
const names = z.array(z.string());
const codeSchema = z.array(
  z.tuple([z.string(), z.string(), z.string()]).transform(([file, name, hash]) => ({ file, name, hash })),
);
const taskSchema = z.object({
  task_id: z.string(),
  downstream: names,
  trigger_rule: z.string(),
  pool: z.string(),
  pool_slots: z.number(),
  priority: z.number(),
  max_active: z.number().nullable(),
  mode: z.enum(['worker', 'marker', 'sensor']),
  holds_slot: z.boolean().nullable(),
  mapped_group: z.string().nullable(),
  fingerprint: z.string(),
  work_hash: z.string(),
  sure_hash: z.string(),
  scripts: z.record(z.string(), z.tuple([z.string().nullable(), z.boolean()])),
  missing_templates: names,
  bad_templates: z.array(z.tuple([z.string(), z.number()])),
  has_ended: z.boolean(),
  choices: z.array(names.nullable()).nullable(),
  items: z.number().nullable(),
  waiting: waitingSchema,
  dbt: z
    .object({
      scripts: z.array(z.union([z.string(), names])),
      folder: z.string(),
      env: z.record(z.string(), z.string()),
      rest_hash: z.string(),
      sure_hash: z.string(),
      threads: z.array(z.number()),
    })
    .transform(({ rest_hash, sure_hash, ...rest }) => ({ ...rest, restHash: rest_hash, sureHash: sure_hash }))
    .nullable(),
  files: names,
  settings: settingsSchema,
  code: codeSchema,
});
const dagSchema = z.object({
  dag_id: z.string(),
  max_active_tasks: z.number().nullable(),
  max_active_runs: z.number(),
  timeout: z.number().nullable(),
  group_ids: names,
  timetable: timetableSchema,
  dates: datesSchema,
  catches_up_from: z.number().nullable(),
  moving_start: z.object({ lag: z.number(), interval: z.number() }).nullable(),
  assets: assetsSchema.nullable(),
  asset_names: z.record(z.string(), z.string()),
  deadline: deadlineSchema,
  settings: settingsSchema,
  task_defaults: settingsSchema,
  code: codeSchema,
  tasks: z.array(taskSchema),
});
const problemSchema = z
  .object({ kind: z.enum(PROBLEM_KINDS), place: z.string(), names, found_at: z.string().nullable() })
  .transform(({ found_at, ...rest }) => ({ ...rest, foundAt: found_at }))
  .nullable();
const fileSchema = z.object({
  side: z.enum(['head', 'base']),
  file: z.string(),
  status: z.enum(['ok', 'import-error', 'unread']),
  error: z.string().nullable(),
  trace: z.string().nullable(),
  problem: problemSchema,
  next_problem: problemSchema,
  seconds: z.number(),
  files: names,
  shared: names,
  inputs: z.array(
    z.object({
      kind: z.enum(['Variable', 'Connection', 'environment variable', 'credential', 'server']),
      name: z.string(),
      answer: z.enum(['given', 'default', 'missing', 'stand-in', 'withheld']),
      place: z.string().nullable(),
    }),
  ),
  logged: z.string().nullable(),
  branches_met: names,
  branches_taken: names,
  dags: z.array(dagSchema),
});
const accountSchema = z.object({
  harmless: z.record(z.string(), z.enum(HARMLESS_REASONS)),
  packages: z.array(
    z.object({ file: z.string(), name: z.string(), from: z.string().nullable(), to: z.string().nullable() }),
  ),
  unproven: names,
  spare_functions: names,
  with_hidden_edits: names,
  generated: names,
  prepared_from: names,
  is_swapped: z.boolean(),
});
const fatalSchema = z.object({
  fatal: z.enum(['no-airflow', 'prepare', 'importer', 'longpole']),
  error: z.string(),
  trace: z.string(),
});
const lineSchema = z.union([
  fileSchema,
  accountSchema,
  fatalSchema,
  z.object({ airflow: z.string() }),
  z.object({ done: z.literal(true) }),
]);

export interface Output {
  head: ParsedFile[];
  base: ParsedFile[];
  /** Absent if there is no base. */
  account?: Omit<NonNullable<Parse['base']>, 'commit' | 'changed' | 'files'> & { isSwapped: boolean };
  /** Why no DAG file could be tried. */
  fatal?: z.infer<typeof fatalSchema>;
  airflowVersion?: string;
  isWhole: boolean;
}

/** Reads the lines that python/parse.py wrote. */
export async function readOutput(path: string, quoter: Quoter): Promise<Output> {
  const output: Output = { head: [], base: [], isWhole: false };
  const handle = await open(path, 'a+');
  for await (const text of handle.readLines({ start: 0 })) {
    const line = lineSchema.parse(JSON.parse(text));
    if ('done' in line) output.isWhole = true;
    else if ('fatal' in line) output.fatal = line;
    else if ('side' in line) output[line.side].push(fileOf(line, quoter));
    else if ('airflow' in line) output.airflowVersion = line.airflow;
    else output.account = accountOf(line);
  }
  for (const files of [output.head, output.base]) files.sort((a, b) => (a.file < b.file ? -1 : 1));
  return output;
}

function accountOf(line: z.infer<typeof accountSchema>): Output['account'] {
  return {
    harmless: new Map(Object.entries(line.harmless)),
    unproven: line.unproven,
    spareFunctions: line.spare_functions,
    withHiddenEdits: line.with_hidden_edits,
    packages: line.packages,
    generated: line.generated,
    preparedFrom: line.prepared_from,
    isSwapped: line.is_swapped,
  };
}

function fileOf(line: z.infer<typeof fileSchema>, quoter: Quoter): ParsedFile {
  const { error, trace, problem, next_problem, branches_met: met, branches_taken: taken, dags, ...rest } = line;
  const problems = [problem, next_problem].filter((each) => each !== null);
  const quoted = trace && quoter.stackTrace(trace);
  const said = error && quoted ? `${error} ${messageIn(quoted)}` : quoted || error;
  return { ...rest, error: said, problems, branches: { met, taken }, dags: dags.map(dagOf) };
}

function dagOf(dag: z.infer<typeof dagSchema>): ParsedDag {
  const { dag_id, max_active_tasks, settings, task_defaults, code, tasks: rows } = dag;
  const tasks = rows.map((row) => ({
    id: row.task_id,
    after: [] as string[],
    afterItem: [] as string[],
    release: FIRING_STATES.has(row.trigger_rule) ? ('first' as const) : ('all' as const),
    triggerRule: row.trigger_rule,
    mode: row.mode,
    pool: row.pool,
    slots: row.pool_slots,
    priority: row.priority,
    maxActive: row.max_active,
    workSeconds: [0],
    holdsSlot: row.holds_slot ?? undefined,
    fingerprint: row.fingerprint,
    workHash: row.work_hash,
    sureHash: row.sure_hash,
    scripts: new Map(Object.entries(row.scripts).map(([name, [file, isExact]]) => [name, { file, isExact }])),
    missingTemplates: row.missing_templates,
    badTemplates: row.bad_templates,
    hasEnded: row.has_ended,
    choices: row.choices ?? undefined,
    items: row.items ?? undefined,
    waiting: row.waiting,
    dbt: row.dbt ?? undefined,
    files: row.files,
    settings: row.settings,
    code: row.code,
    mappedGroup: row.mapped_group,
  }));
  const known = byId(tasks);
  for (const { task_id, downstream, mapped_group } of rows) {
    for (const next of downstream.flatMap((id) => known.get(id) ?? [])) {
      if (next.triggerRule === 'always') continue;
      const isByItem = mapped_group !== null && mapped_group === next.mappedGroup;
      (isByItem ? next.afterItem : next.after).push(task_id);
    }
  }
  const limits = { maxActiveTasks: max_active_tasks, poolSlots: new Map<string, number>(), deferredPools: [] };
  return {
    dagId: dag_id,
    schedule: { timetable: dag.timetable, assets: dag.assets ?? undefined },
    dates: dag.dates,
    catchesUpFromMs: dag.catches_up_from === null ? undefined : 1000 * dag.catches_up_from,
    movingStart: dag.moving_start
      ? { lagSeconds: dag.moving_start.lag, intervalSeconds: dag.moving_start.interval }
      : undefined,
    assetNames: new Map(Object.entries(dag.asset_names)),
    groupIds: dag.group_ids,
    maxActiveRuns: dag.max_active_runs,
    timeoutSeconds: dag.timeout ?? undefined,
    deadline: deadlineOf(dag.deadline, dag.timetable),
    settings,
    taskDefaults: task_defaults,
    code,
    limits,
    tasks: inDependencyOrder<ParsedTask>(tasks),
  };
}
