import TinyQueue from 'tinyqueue';
import type { LimitKind } from '../model/booking.js';
import type { Limits } from '../model/run.js';
import type { WorkloadTask } from '../model/workload.js';
import type { Node, Played } from './nodes.js';

interface Limit {
  kind: LimitKind;
  size: number;
  used: number;
  lastGiver?: Node;
}

/** The claims that need the same things, the most urgent first. If the first does not fit, none does. */
interface Line {
  pool: Limit;
  slots: number;
  /** It takes one place under each of these. */
  places: Limit[];
  waiting: TinyQueue<Node>;
  /** What last kept its first claim out. */
  full?: Limit;
}

interface RunLines {
  activeTasks: Limit;
  byPool: Map<string, Line[]>;
  /** For the tasks that have a limit of their own. */
  byTask: Map<string, Line>;
}

/** A marker never reaches a worker, and nor does a wait that is rescheduled or deferred. */
export function isOnWorker({ mode, holdsSlot }: WorkloadTask): boolean {
  return mode === 'worker' || (mode === 'sensor' && holdsSlot === true);
}

export function needsSlots(task: WorkloadTask, { deferredPools }: Limits): boolean {
  return isOnWorker(task) || (task.mode === 'deferred' && deferredPools.includes(task.pool));
}

/** Airflow's order. It leaves the last ties to its database, so there a sensor goes first, which is the worse case. */
function byUrgency(a: Node, b: Node): number {
  return (
    a.turnSeconds - b.turnSeconds ||
    b.task.priority - a.task.priority ||
    byRecordedTurn(a, b) ||
    a.run.order - b.run.order ||
    mapIndexOf(a) - mapIndexOf(b) ||
    Number(b.task.mode === 'sensor') - Number(a.task.mode === 'sensor') ||
    a.order - b.order
  );
}

/** Between runs of one date, a fitted replay breaks ties as Airflow did. As own delays, those waits would outlive a larger pool. */
function byRecordedTurn(a: Node, b: Node): number {
  if (a.run.askedSeconds !== b.run.askedSeconds) return 0;
  const [first, second] = [recordedTurnOf(a), recordedTurnOf(b)];
  return first === undefined || second === undefined ? 0 : first - second;
}

function recordedTurnOf({ run: { play }, task, item }: Node): number | undefined {
  const seconds = play.delays && task.mode !== 'sensor' ? task.admittedSeconds?.[item] : undefined;
  return seconds == null ? undefined : play.originSeconds + seconds;
}

function mapIndexOf({ task, item }: Node): number {
  return task.workSeconds.length > 1 ? item : -1;
}

/** A limit of 0 would stop every task. That is a break, and no price. */
function sizeOf(limit: number | null | undefined): number {
  return Math.max(1, limit ?? Infinity);
}

function unlimited(kind: LimitKind): Limit {
  return { kind, size: Infinity, used: 0 };
}

function limitNamed(name: string, kind: LimitKind, limits: Map<string, Limit>): Limit {
  const limit = limits.get(name) ?? unlimited(kind);
  limits.set(name, limit);
  return limit;
}

/** Airflow's rules for who starts next: the highest priority among all that fit, so a small task passes a wide one. */
export class Slots {
  /** The most tasks that were on workers at once. */
  peak = 0;
  private readonly workers: Limit;
  private readonly pools = new Map<string, Limit>();
  private readonly dagLimits = new Map<string, Limit>();
  private readonly taskLimits = new Map<string, Limit>();
  private readonly runs = new Map<Played, RunLines>();
  /** The lines that have a claim. */
  private readonly busy: Line[] = [];

  constructor(parallelism: number | undefined) {
    this.workers = { kind: 'parallelism', size: sizeOf(parallelism), used: 0 };
  }

  claim(node: Node): void {
    const line = this.lineOf(node);
    if (line.waiting.length === 0) this.busy.push(line);
    line.waiting.push(node);
  }

  /** Takes the most urgent claim that fits out of its line. */
  next(): Node | undefined {
    let best: Line | undefined;
    let mostUrgent: Node | undefined;
    for (const line of this.busy) {
      const first = line.waiting.peek();
      const full = first && fullLimitOf(line);
      if (full) line.full = full;
      if (!first || full || (mostUrgent && byUrgency(first, mostUrgent) >= 0)) continue;
      best = line;
      mostUrgent = first;
    }
    if (!best) return undefined;
    if (best.waiting.length === 1) this.busy.splice(this.busy.indexOf(best), 1);
    return best.waiting.pop();
  }

  hasRivals(node: Node): boolean {
    const { pool } = this.lineOf(node);
    return this.busy.some((line) => line.pool === pool);
  }

  lastFullFor(node: Node): LimitKind | undefined {
    return this.lineOf(node).full?.kind;
  }

  /** Returns the instance that last made room under a limit which is now full, if there is one. */
  take(node: Node): Node | undefined {
    const { pool, slots, places } = this.lineOf(node);
    let giver = pool.lastGiver;
    pool.used += slots;
    const isPoolFull = pool.used + Math.max(slots, giver?.task.slots ?? 0) > pool.size;
    for (const place of places) {
      place.used++;
      const isLater = !isPoolFull || (place.lastGiver?.endSeconds ?? -Infinity) > (giver?.endSeconds ?? -Infinity);
      if (place.used >= place.size && isLater) giver = place.lastGiver;
    }
    this.peak = Math.max(this.peak, this.workers.used);
    return giver;
  }

  giveBack(node: Node): void {
    const { pool, slots, places } = this.lineOf(node);
    pool.used -= slots;
    pool.lastGiver = node;
    for (const place of places) {
      place.used--;
      place.lastGiver = node;
    }
  }

  forget(run: Played): void {
    this.runs.delete(run);
  }

  private lineOf({ run, task }: Node): Line {
    const lines = this.runs.get(run) ?? this.open(run);
    if (task.maxActive !== null) return lines.byTask.get(task.id) ?? this.newLine(run, task, lines);
    const slots = Math.max(1, task.slots);
    for (const line of lines.byPool.get(task.pool) ?? []) {
      if (line.slots === slots && line.places.length > 0 === isOnWorker(task)) return line;
    }
    return this.newLine(run, task, lines);
  }

  private open(run: Played): RunLines {
    const { dagId, workload, sharesMaxActiveTasks } = run.play;
    const activeTasks = sharesMaxActiveTasks
      ? limitNamed(dagId, 'max_active_tasks', this.dagLimits)
      : unlimited('max_active_tasks');
    activeTasks.size = sizeOf(workload.limits.maxActiveTasks);
    const lines: RunLines = { activeTasks, byPool: new Map(), byTask: new Map() };
    this.runs.set(run, lines);
    return lines;
  }

  /** A limit has the size that the latest run to come to it knows. A task whose slots are not known takes one. */
  private newLine({ play }: Played, task: WorkloadTask, lines: RunLines): Line {
    const pool = limitNamed(task.pool, 'pool', this.pools);
    pool.size = sizeOf(play.workload.limits.poolSlots.get(task.pool) ?? pool.size);
    const places = isOnWorker(task) ? [lines.activeTasks, this.workers] : [];
    const waiting = new TinyQueue<Node>([], byUrgency);
    const line: Line = { pool, slots: Math.max(1, task.slots), places, waiting, full: undefined };
    if (task.maxActive === null) {
      lines.byPool.set(task.pool, [...(lines.byPool.get(task.pool) ?? []), line]);
      return line;
    }
    const taskLimit = limitNamed(`${play.dagId} ${task.id}`, 'max_active_tis_per_dag', this.taskLimits);
    taskLimit.size = sizeOf(task.maxActive);
    places.push(taskLimit);
    lines.byTask.set(task.id, line);
    return line;
  }
}

/** A task wider than its pool is let in alone. */
function fullLimitOf({ pool, slots, places }: Line): Limit | undefined {
  if (pool.used > 0 && pool.used + slots > pool.size) return pool;
  for (const place of places) if (place.used >= place.size) return place;
  return undefined;
}
