import { z } from 'zod';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import { MOST_RUNS, type Baseline } from './history.js';

// docs/formats.md describes this format. Every later version must go on reading it.
const FORMAT = 1;

const seconds = z.number().min(0).max(1e9);
const count = z.int().min(0);
const graphSchema = z
  .array(
    z.object({
      task_id: z.string(),
      after: z.array(count),
      after_item: z.array(count),
      release: z.enum(['all', 'first']),
      pool: z.string(),
      slots: count,
      priority: z.number(),
    }),
  )
  .refine(
    (tasks) => tasks.every((task, index) => [...task.after, ...task.after_item].every((other) => other < index)),
    'a task must come after its upstreams',
  )
  .refine((tasks) => new Set(tasks.map((task) => task.task_id)).size === tasks.length, 'a task id is repeated');
const runSchema = z.object({
  run_id: z.string(),
  end_date: z.iso.datetime({ offset: true }),
  graph: count,
  conf_hash: z.string().nullable(),
  wall_seconds: seconds,
  hop_seconds: seconds,
  parse_seconds: seconds.nullable(),
  delay_seconds: z.object({ sensor: seconds, retry: seconds, slot: seconds, scheduler: seconds }),
  max_active_tasks: count.nullable(),
  pools: z.array(z.object({ name: z.string(), slots: count })),
  work_seconds: z.array(z.array(seconds.nullable())).min(1),
  waits: z.array(z.object({ task: count, sensor_seconds: seconds, retry_seconds: seconds })),
});
const historySchema = z
  .object({ key: z.string(), graphs: z.array(graphSchema), runs: z.array(runSchema) })
  .refine(
    ({ graphs, runs }) => runs.every((run) => graphs[run.graph]?.length === run.work_seconds.length),
    'a run does not match its graph',
  );
const fileSchema = z.object({
  format: z.literal(FORMAT),
  dags: z
    .array(historySchema)
    .refine((dags) => new Set(dags.map((dag) => dag.key)).size === dags.length, 'a key is repeated'),
});
type StoredHistory = z.infer<typeof historySchema>;

/** `name` says where the text came from, for errors. */
export function parseBaseline(text: string, name: string): Baseline {
  const corrupt = (why: string): LongpoleError =>
    new LongpoleError(
      `The baseline ${name} is corrupt (${why}) and was left as it is. Restore it, or delete it to start anew.`,
    );
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw corrupt(text.trim() === '' ? 'it is empty' : 'it is not valid JSON');
  }
  const format = z.object({ format: z.number() }).safeParse(json).data?.format;
  if (format !== undefined && format > FORMAT) {
    throw new LongpoleError(
      `The baseline ${name} is in the newer format ${format}, and was left as it is. Upgrade Longpole.`,
    );
  }
  const { data, error } = fileSchema.safeParse(json);
  if (error) throw corrupt(`${error.issues[0]!.path.join('.') || 'top level'}: ${error.issues[0]!.message}`);
  return new Map(data.dags.map((history) => [history.key, decode(history)]));
}

/** Drops the oldest runs of every DAG, if it must, so that the text can be read back. */
export function serializeBaseline(baseline: Baseline): string {
  const keys = [...baseline.keys()].sort();
  for (let kept = MOST_RUNS; kept > 0; kept = Math.floor(kept * 0.7)) {
    const dags = keys.map((key) => JSON.stringify(encode(key, baseline.get(key)!.slice(-kept))));
    const text = `{"format":${FORMAT},"dags":[\n${dags.join(',\n')}\n]}\n`;
    if (new TextEncoder().encode(text).length <= CAPS.baselineBytes) return text;
  }
  throw new LongpoleError(
    `The baseline is over ${CAPS.baselineBytes / MEBIBYTE} MiB with one run a DAG. Split the DAGs over several jobs.`,
  );
}

function decode({ graphs, runs }: StoredHistory): Profile[] {
  const wirings = graphs.map((graph) =>
    graph.map(({ task_id, after, after_item, ...rest }) => ({
      id: task_id,
      after: after.map((index) => graph[index]!.task_id),
      afterItem: after_item.map((index) => graph[index]!.task_id),
      ...rest,
    })),
  );
  return runs
    .map((run): Profile => {
      const waits = new Map(run.waits.map((wait) => [wait.task, wait]));
      return {
        runId: run.run_id,
        endMs: Date.parse(run.end_date),
        confHash: run.conf_hash,
        wallSeconds: run.wall_seconds,
        hopSeconds: run.hop_seconds,
        parseSeconds: run.parse_seconds,
        delaySeconds: run.delay_seconds,
        limits: {
          maxActiveTasks: run.max_active_tasks,
          poolSlots: new Map(run.pools.map((pool) => [pool.name, pool.slots])),
        },
        tasks: wirings[run.graph]!.map((wiring, index) => ({
          ...wiring,
          workSeconds: run.work_seconds[index]!,
          sensorSeconds: waits.get(index)?.sensor_seconds ?? 0,
          retrySeconds: waits.get(index)?.retry_seconds ?? 0,
        })),
      };
    })
    .sort((a, b) => a.endMs - b.endMs);
}

function encode(key: string, profiles: readonly Profile[]): StoredHistory {
  const graphs: StoredHistory['graphs'] = [];
  const graphIndex = new Map<string, number>();
  const runs = profiles.map((run): StoredHistory['runs'][number] => {
    const position = new Map(run.tasks.map((task, index) => [task.id, index]));
    const graph = run.tasks.map(({ id, after, afterItem, release, pool, slots, priority }, index) => {
      const indexes = (ids: readonly string[]): number[] =>
        ids.map((other) => position.get(other) ?? index).filter((other) => other < index);
      return { task_id: id, after: indexes(after), after_item: indexes(afterItem), release, pool, slots, priority };
    });
    const text = JSON.stringify(graph);
    if (!graphIndex.has(text)) graphIndex.set(text, graphs.push(graph) - 1);
    return {
      run_id: run.runId,
      end_date: new Date(run.endMs).toISOString(),
      graph: graphIndex.get(text)!,
      conf_hash: run.confHash,
      wall_seconds: run.wallSeconds,
      hop_seconds: run.hopSeconds,
      parse_seconds: run.parseSeconds,
      delay_seconds: run.delaySeconds,
      max_active_tasks: run.limits.maxActiveTasks,
      pools: [...run.limits.poolSlots].map(([name, slots]) => ({ name, slots })),
      work_seconds: run.tasks.map((task) => [...task.workSeconds]),
      waits: run.tasks.flatMap(({ sensorSeconds, retrySeconds }, task) =>
        sensorSeconds + retrySeconds > 0 ? { task, sensor_seconds: sensorSeconds, retry_seconds: retrySeconds } : [],
      ),
    };
  });
  return { key, graphs, runs };
}
