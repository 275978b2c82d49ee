import { Duration } from 'luxon';
import * as z from 'zod';

// Only the fields that Longpole reads. A field that some version lacks is optional.

export const maybe = <T>(schema: z.ZodType<T>): z.ZodType<T | null> => schema.nullable().default(null);
export const date = maybe(z.string().transform(Date.parse).pipe(z.number()));
const text = maybe(z.string());

export function iso(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}

export const dagSchema = z.object({
  dag_id: z.string(),
  is_paused: maybe(z.boolean()),
  is_active: maybe(z.boolean()),
  is_stale: maybe(z.boolean()),
  has_import_errors: maybe(z.boolean()),
  fileloc: text,
  relative_fileloc: text,
  file_token: text,
  tags: maybe(z.array(z.object({ name: z.string() }))),
  owners: maybe(z.array(z.string())).catch(null),
  timetable_summary: text.catch(null),
  schedule_interval: maybe(
    z.object({ value: text, days: z.number().optional(), seconds: z.number().optional() }),
  ).catch(null),
  bundle_version: text,
  last_parsed_time: date,
  last_parse_duration: maybe(z.number()),
  next_dagrun: date,
  next_dagrun_logical_date: date,
  next_dagrun_create_after: date,
  next_dagrun_run_after: date,
  max_active_runs: maybe(z.number()),
  max_active_tasks: maybe(z.number()),
  has_task_concurrency_limits: maybe(z.boolean()),
});

/** Airflow 3 writes a duration as ISO 8601 does, and Airflow 2 as Python holds it. */
export const durationSeconds = z.union([
  z.string().transform((text) => Duration.fromISO(text).as('seconds')),
  z.object({ days: z.number(), seconds: z.number() }).transform((parts) => Duration.fromObject(parts).as('seconds')),
]);

export const taskSchema = z.object({
  task_id: z.string(),
  downstream_task_ids: maybe(z.array(z.string())),
  trigger_rule: text,
  is_mapped: maybe(z.boolean()),
  pool: text,
  pool_slots: maybe(z.number()),
  depends_on_past: maybe(z.boolean()),
  wait_for_downstream: maybe(z.boolean()),
  ui_color: text,
  template_fields: maybe(z.array(z.string())),
  class_ref: maybe(z.object({ module_path: text, class_name: text })),
  operator_name: text,
  queue: text,
  execution_timeout: maybe(durationSeconds).catch(null),
});

export const runSchema = z.object({
  dag_id: z.string(),
  dag_run_id: z.string(),
  state: z.string(),
  run_type: z.string(),
  logical_date: date,
  run_after: date,
  data_interval_end: date,
  queued_at: date,
  start_date: date,
  end_date: date,
  conf: maybe(z.unknown()),
  note: text,
  bundle_version: text,
  dag_versions: maybe(z.array(z.object({ version_number: z.number() }))),
});

export const trySchema = z.object({
  state: text,
  start_date: date,
  end_date: date,
  try_number: z.number(),
  max_tries: z.number(),
});

export const instanceSchema = trySchema.extend({
  id: text,
  dag_id: z.string(),
  dag_run_id: z.string(),
  task_id: z.string(),
  map_index: z.number(),
  loop_iteration: z.object({ loop_id: z.string(), iteration: z.number() }).nullish(),
  region_id: z.string().nullish(),
  region_index: z.number().nullish(),
  scheduled_when: date,
  queued_when: date,
  pool: z.string(),
  pool_slots: maybe(z.number()),
  priority_weight: maybe(z.number()),
  operator: text,
});
