import type { Profile } from '../../src/model/profile.js';
import type { RunRecord, TaskInstance } from '../../src/model/run.js';
import { analyse } from '../../src/trace/analysis.js';
import { seeded } from './random.js';
import { at, instance, record, task } from './records.js';

export interface Part {
  /** A list makes it a mapped task. */
  seconds: number | number[];
  after?: string[];
  /** Time lost before the task got a slot, to something outside the run. */
  queue?: number;
  /** Time lost to a failed first try, of the longest item. */
  retry?: number;
  sensor?: boolean;
  /** A sensor that ends its `seconds` after this task does. */
  watches?: string;
  marker?: boolean;
  skipped?: boolean;
  deferred?: boolean;
  /** Its items run one after another. */
  oneByOne?: boolean;
  pool?: string;
  slots?: number;
  jitter?: number;
  /** How far its worker's clock is off. */
  skew?: number;
}
export type Parts = Record<string, Part>;

export const ORDERS = {
  extract: { seconds: 60 },
  load: { seconds: 300, after: ['extract'] },
  enrich: { seconds: 200, after: ['extract'] },
  join: { seconds: 100, after: ['load', 'enrich'] },
} satisfies Parts;

export const LINE = {
  extract: { seconds: 50 },
  transform: { seconds: 100, after: ['extract'] },
  load: { seconds: 50, after: ['transform'] },
} satisfies Parts;

export interface Setting {
  maxActiveTasks?: number;
  poolSlots?: number;
  includeDeferred?: boolean;
  jitter?: number;
  /** From queued to start. */
  launch?: number;
}

/** A run of tasks given in dependency order. Under a limit of 1 they go one after another. */
export function recordOf(parts: Parts, seed = 0, setting: Setting = {}) {
  const { maxActiveTasks = 16, poolSlots = 16, includeDeferred = false, jitter = 0.02, launch = 0.5 } = setting;
  const random = seeded(seed);
  const ends = new Map<string, number>();
  const instances: TaskInstance[] = [];
  const tasks = new Map(
    Object.entries(parts).map(([id, { sensor, seconds }]) => [
      id,
      task(id, [], { kind: sensor ? 'sensor' : 'task', isMapped: Array.isArray(seconds) }),
    ]),
  );
  for (const [id, part] of Object.entries(parts)) {
    const { after = [], queue = 0, pool = 'warehouse', skew = 0 } = part;
    for (const other of after) tasks.get(other)!.downstream.push(id);
    const before = Math.min(maxActiveTasks, poolSlots) === 1 ? [...ends.keys()] : after;
    const ready = Math.max(0, ...before.map((other) => ends.get(other)!));
    ends.set(id, ready);
    if (part.marker || part.skipped) {
      if (part.marker) ends.set(id, ready + 0.5);
      instances.push(instance(id, ends.get(id)!, ends.get(id)!, { pool, state: part.skipped ? 'skipped' : 'success' }));
      continue;
    }
    const items = [part.seconds].flat();
    for (const [item, seconds] of items.entries()) {
      const retry = seconds === Math.max(...items) ? (part.retry ?? 0) : 0;
      const queued = (part.oneByOne ? ends.get(id)! : ready) + queue + 0.5;
      const start = queued + launch + retry;
      const end =
        (part.watches ? ends.get(part.watches)! : start) + seconds * (1 + (part.jitter ?? jitter) * random.normal());
      ends.set(id, Math.max(ends.get(id)!, end));
      const failed = { state: 'failed', startMs: at(queued + launch), endMs: at(start - 1), tryNumber: 1, maxTries: 0 };
      instances.push(
        instance(id, start + skew, end + skew, {
          pool,
          poolSlots: part.slots ?? 1,
          mapIndex: Array.isArray(part.seconds) ? item : -1,
          queuedMs: at(part.deferred ? end - 1 : queued + retry),
          ...(retry > 0 && { tryNumber: 2, earlierTries: [failed] }),
        }),
      );
    }
  }
  const limits = {
    maxActiveTasks,
    poolSlots: new Map([['warehouse', poolSlots]]),
    deferredPools: includeDeferred ? ['warehouse'] : [],
  };
  return record([...tasks.values()], instances, limits);
}

export function runOf(parts: Parts, seed = 0, setting: Setting = {}) {
  const analysis = analyse(recordOf(parts, seed, setting));
  return { ...analysis, profile: { ...analysis.profile, runId: `run_${seed}`, endMs: at(seed * 3600) } };
}

export function historyOf(parts: Parts, count = 10, firstSeed = 100, setting: Setting = {}): Profile[] {
  return Array.from({ length: count }, (_, index) => runOf(parts, firstSeed + index, setting).profile);
}

/** ORDERS, or other parts, with some tasks changed or added. */
export function changed(changes: Record<string, Partial<Part>>, parts: Parts = ORDERS): Parts {
  return {
    ...parts,
    ...Object.fromEntries(Object.entries(changes).map(([id, change]) => [id, { ...parts[id]!, ...change }])),
  };
}

/** A finished run as Airflow showed it at an earlier moment. */
export function stoppedAt(whole: RunRecord, nowMs: number): RunRecord {
  const instances = whole.instances.map((own) => {
    if (own.endMs! <= nowMs) return own;
    return own.startMs! <= nowMs
      ? { ...own, state: 'running', endMs: null }
      : { ...own, state: null, queuedMs: null, startMs: null, endMs: null };
  });
  return { ...whole, instances, run: { ...whole.run, state: 'running', endMs: null } };
}
