import type { TaskInstance } from '../../src/model/run.js';
import { analyse } from '../../src/pipeline/analysis.js';
import { seeded } from './random.js';
import { at, instance, record, task } from './records.js';

export interface Part {
  seconds: number;
  after?: string[];
  /** Time lost before the task got a slot, to something outside the run. */
  queue?: number;
  /** Time lost to a failed first try. */
  retry?: number;
  sensor?: boolean;
  pool?: string;
}

export const ORDERS = {
  extract: { seconds: 60 },
  load: { seconds: 300, after: ['extract'] },
  enrich: { seconds: 200, after: ['extract'] },
  join: { seconds: 100, after: ['load', 'enrich'] },
} satisfies Record<string, Part>;

export interface Setting {
  maxActiveTasks?: number;
  poolSlots?: number;
  jitter?: number;
}

/** A run of tasks given in dependency order. Under a limit of 1 they go one after another. */
export function runOf(
  parts: Record<string, Part>,
  seed = 0,
  { maxActiveTasks = 16, poolSlots = 16, jitter = 0.02 }: Setting = {},
) {
  const random = seeded(seed);
  const ends = new Map<string, number>();
  const instances = Object.entries(parts).map(
    ([id, { seconds, after = [], queue = 0, retry = 0, pool = 'warehouse' }]): TaskInstance => {
      const before = Math.min(maxActiveTasks, poolSlots) === 1 ? [...ends.keys()] : after;
      const queued = Math.max(0, ...before.map((other) => ends.get(other)!)) + queue + 0.5;
      const start = queued + 0.5 + retry;
      ends.set(id, start + seconds * (1 + jitter * random.normal()));
      const failed = { state: 'failed', startMs: at(queued + 0.5), endMs: at(start - 1), tryNumber: 1, maxTries: 0 };
      return instance(id, start, ends.get(id)!, {
        pool,
        queuedMs: at(queued + retry),
        ...(retry > 0 && { tryNumber: 2, earlierTries: [failed] }),
      });
    },
  );
  const entries = Object.entries(parts);
  const tasks = entries.map(([id, { sensor }]) =>
    task(
      id,
      entries.filter(([, other]) => other.after?.includes(id)).map(([name]) => name),
      { kind: sensor ? 'sensor' : 'task' },
    ),
  );
  const analysis = analyse(
    record(tasks, instances, { maxActiveTasks, poolSlots: new Map([['warehouse', poolSlots]]) }),
  );
  return { ...analysis, profile: { ...analysis.profile, runId: `run_${seed}`, endMs: at(seed * 3600) } };
}

export function historyOf(parts: Record<string, Part>, count = 10, firstSeed = 100) {
  return Array.from({ length: count }, (_, index) => runOf(parts, firstSeed + index).profile);
}

/** ORDERS, or other parts, with some tasks changed or added. */
export function changed(
  changes: Record<string, Partial<Part>>,
  parts: Record<string, Part> = ORDERS,
): Record<string, Part> {
  return {
    ...parts,
    ...Object.fromEntries(Object.entries(changes).map(([id, change]) => [id, { ...parts[id]!, ...change }])),
  };
}
