import * as z from 'zod';
import type { ParsedDag, Waiting } from '../model/parse.js';
import { type AssetCondition, ticksOf, type Timetable } from '../model/schedule.js';

// The part of the parser's output that says when a DAG starts and what its tasks wait for.

const seconds = z.number().optional();

export const waitingSchema = z
  .object({
    sensed: z
      .object({
        dag_id: z.string(),
        task_ids: z.array(z.string()),
        group_id: z.string().nullable(),
        offsets: z.array(z.number()).nullable(),
      })
      .optional(),
    triggers: z.object({ dag_id: z.string(), waits: z.boolean() }).optional(),
    outlets: z.array(z.string()),
    poke: seconds,
    follows_run: z.boolean().optional(),
    retries: z.number().optional(),
    retry_delay: seconds,
    execution_timeout: seconds,
    sensor_timeout: seconds,
  })
  .transform(({ sensed, triggers, ...row }): Waiting => ({
    sensed: sensed && {
      dagId: sensed.dag_id,
      taskIds: sensed.task_ids,
      groupId: sensed.group_id,
      offsetsSeconds: sensed.offsets,
    },
    triggers: triggers && { dagId: triggers.dag_id, waits: triggers.waits },
    outlets: row.outlets,
    pokeSeconds: row.poke,
    followsRun: row.follows_run,
    retries: row.retries,
    retryDelaySeconds: row.retry_delay,
    executionTimeoutSeconds: row.execution_timeout,
    sensorTimeoutSeconds: row.sensor_timeout,
  }));

const ms = z.number().transform((since) => Math.round(1000 * since));

export const datesSchema = z
  .tuple([ms.nullable(), ms.nullable()])
  .transform(([startMs, endMs]) => ({ startMs: startMs ?? -Infinity, endMs: endMs ?? Infinity }));

export const timetableSchema = z
  .discriminatedUnion('kind', [
    z.object({ kind: z.literal('cron'), expression: z.string(), zone: z.string(), interval: z.number().nullable() }),
    z.object({ kind: z.literal('every'), seconds: z.number() }),
    z.object({ kind: z.literal('dates'), ticks: z.array(z.tuple([ms, ms])), from: ms, to: ms }),
    z.object({ kind: z.literal('unread') }),
  ])
  .nullable()
  .transform((row): Timetable | undefined => {
    if (row?.kind === 'cron') {
      return { kind: 'cron', expression: row.expression, zone: row.zone, intervalSeconds: row.interval };
    }
    if (row?.kind !== 'dates') return row ?? undefined;
    const ticks = row.ticks.map(([dueMs, logicalMs]) => ({ dueMs, logicalMs }));
    return { kind: 'dates', ticks, fromMs: row.from, toMs: row.to };
  });

export const assetsSchema: z.ZodType<AssetCondition> = z.lazy(() =>
  z.union([z.string(), z.object({ all: z.array(assetsSchema) }), z.object({ any: z.array(assetsSchema) })]),
);

export const deadlineSchema = z
  .object({ seconds: z.number(), after: z.enum(['queued', 'logical', 'other']) })
  .nullable();

/** Longpole's deadlines count from when a run is due, which may be an interval after its logical date. */
export function deadlineOf(
  alert: z.infer<typeof deadlineSchema>,
  timetable: Timetable | undefined,
): ParsedDag['deadline'] {
  if (!alert) return undefined;
  if (alert.after === 'other') return 'unread';
  if (alert.after === 'queued' || !timetable) return { kind: 'after', seconds: alert.seconds };
  const nowMs = Date.now();
  const tick = ticksOf(timetable, nowMs, nowMs, nowMs)?.at(-1);
  const afterSeconds = tick ? alert.seconds - (tick.dueMs - tick.logicalMs) / 1000 : 0;
  return afterSeconds > 0 ? { kind: 'after', seconds: afterSeconds } : 'unread';
}
