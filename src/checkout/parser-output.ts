import { open } from 'node:fs/promises';
import * as z from 'zod';
import type { ParsedDag, ParsedFile, ParsedTask } from '../model/parse.js';
import { byId, inDependencyOrder } from '../model/workload.js';
import { FIRING_STATES } from '../model/run.js';

const taskSchema = z.object({
  task_id: z.string(),
  downstream: z.array(z.string()),
  trigger_rule: z.string(),
  pool: z.string(),
  pool_slots: z.number(),
  priority: z.number(),
  max_active: z.number().nullable(),
  mode: z.enum(['worker', 'marker', 'sensor']),
  mapped_group: z.string().nullable(),
  fingerprint: z.string(),
  files: z.array(z.string()),
});
const dagSchema = z.object({
  dag_id: z.string(),
  schedule: z.string(),
  max_active_tasks: z.number().nullable(),
  tasks: z.array(taskSchema),
});
const lineSchema = z.union([
  z.object({
    side: z.enum(['head', 'base']),
    file: z.string(),
    status: z.enum(['ok', 'import-error', 'unread']),
    error: z.string().nullable(),
    seconds: z.number(),
    files: z.array(z.string()),
    dags: z.array(dagSchema),
  }),
  z.object({ fatal: z.literal('no-airflow'), error: z.string() }),
  z.object({ done: z.literal(true) }),
]);

export interface Output {
  head: ParsedFile[];
  base: ParsedFile[];
  /** Why Airflow could not be imported. */
  fatal?: string;
  isWhole: boolean;
}

/** Reads the lines that python/parse.py wrote. */
export async function readOutput(path: string): Promise<Output> {
  const output: Output = { head: [], base: [], isWhole: false };
  const handle = await open(path, 'a+');
  for await (const text of handle.readLines({ start: 0 })) {
    const line = lineSchema.parse(JSON.parse(text));
    if ('done' in line) output.isWhole = true;
    else if ('fatal' in line) output.fatal = line.error;
    else output[line.side].push({ ...line, dags: line.dags.map(dagOf) });
  }
  for (const files of [output.head, output.base]) files.sort((a, b) => (a.file < b.file ? -1 : 1));
  return output;
}

function dagOf({ dag_id, schedule, max_active_tasks, tasks: rows }: z.infer<typeof dagSchema>): ParsedDag {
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
    fingerprint: row.fingerprint,
    files: row.files,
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
  return { dagId: dag_id, schedule, limits, tasks: inDependencyOrder<ParsedTask>(tasks) };
}
