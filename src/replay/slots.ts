import TinyQueue from 'tinyqueue';
import type { WorkloadTask } from '../model/workload.js';
import type { Limits } from '../model/run.js';

interface Claim {
  task: WorkloadTask;
  /** Decides between equal priorities. */
  order: number;
}

/** The claims that need the same things, the most urgent first. If the first does not fit, none does. */
interface Line<Item> {
  pool: { free: number };
  slots: number;
  /** 1 if it counts toward max_active_tasks, and otherwise 0. */
  places: number;
  waiting: TinyQueue<Item>;
}

function byOrder(a: Claim, b: Claim): number {
  return a.order - b.order;
}

function byUrgency(a: Claim, b: Claim): number {
  return b.task.priority - a.task.priority || byOrder(a, b);
}

/** Airflow's rules for who starts next: the highest priority among all that fit, so a small task passes a wide one. */
export class Slots<Item extends Claim> {
  private freePlaces: number;
  private readonly pools = new Map<string, { size: number; free: number; lines: Line<Item>[] }>();
  private readonly lines: Line<Item>[] = [];
  /** For tasks with a limit of their own: how many more may join a line, and those that may not yet. */
  private readonly limited = new Map<WorkloadTask, { free: number; held: TinyQueue<Item> }>();

  constructor(private readonly limits: Limits) {
    this.freePlaces = Math.max(1, limits.maxActiveTasks ?? Infinity);
  }

  /** A sensor's wait is left out of a replay, and a marker never reaches a worker. */
  isNeededBy({ mode, pool }: WorkloadTask): boolean {
    return mode === 'worker' || (mode === 'deferred' && this.limits.deferredPools.includes(pool));
  }

  claim(item: Item): void {
    const { task } = item;
    if (task.maxActive !== null) {
      const own = this.limited.get(task) ?? {
        free: Math.max(1, task.maxActive),
        held: new TinyQueue<Item>([], byOrder),
      };
      this.limited.set(task, own);
      if (own.free === 0) {
        own.held.push(item);
        return;
      }
      own.free--;
    }
    this.lineOf(task).waiting.push(item);
  }

  /** Gives slots to the next claim, or returns undefined if none fits. */
  admit(): Item | undefined {
    let best: Line<Item> | undefined;
    let mostUrgent: Item | undefined;
    for (const line of this.lines) {
      const first = line.waiting.peek();
      if (!first || line.slots > line.pool.free || line.places > this.freePlaces) continue;
      if (mostUrgent && byUrgency(first, mostUrgent) >= 0) continue;
      best = line;
      mostUrgent = first;
    }
    if (!best) return undefined;
    best.pool.free -= best.slots;
    this.freePlaces -= best.places;
    return best.waiting.pop();
  }

  giveBack({ task }: Item): void {
    const line = this.lineOf(task);
    line.pool.free += line.slots;
    this.freePlaces += line.places;
    const own = this.limited.get(task);
    if (!own) return;
    const next = own.held.pop();
    if (next) line.waiting.push(next);
    else own.free++;
  }

  private lineOf(task: WorkloadTask): Line<Item> {
    let pool = this.pools.get(task.pool);
    if (!pool) {
      const size = Math.max(1, this.limits.poolSlots.get(task.pool) ?? Infinity);
      pool = { size, free: size, lines: [] };
      this.pools.set(task.pool, pool);
    }
    // A task whose slots are not known takes one. A task wider than its pool is let in alone.
    const slots = Math.min(Math.max(1, task.slots), pool.size);
    const places = task.mode === 'worker' ? 1 : 0;
    for (const line of pool.lines) if (line.slots === slots && line.places === places) return line;
    const line = { pool, slots, places, waiting: new TinyQueue<Item>([], byUrgency) };
    pool.lines.push(line);
    this.lines.push(line);
    return line;
  }
}
