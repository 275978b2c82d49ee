// A small Airflow that lives through weeks in a moment. test/months/recordings.test.ts holds it to the real ones.
import TinyQueue from 'tinyqueue';
import { type Clock, HOUR, tickAfter, tickUpTo } from './clock.js';

export interface Task {
  id: string;
  seconds: number;
  after: string[];
  pool?: string;
  rule?: 'all_done';
  retries?: number;
  /** Its success starts the DAGs that have this one as their `upstreamId`. */
  isOutlet?: boolean;
  /** The DAG for whose run of the same date it waits. */
  senses?: string;
  /** It waits for only this task of that run. */
  sensesTaskId?: string;
  /** Its log is that of dbt, with these models one after another. */
  models?: string[];
  /** All but the last of them take this long. Without it, they take equal shares. */
  modelSeconds?: number;
  queue?: string;
  /** Airflow only shows it. No task is cut off by it. */
  timeoutSeconds?: number;
}

export interface Dag {
  id: string;
  tasks: Task[];
  clock?: Clock;
  upstreamId?: string;
  timeoutSeconds?: number;
  maxActiveRuns?: number;
  isPaused?: boolean;
}

export interface Try {
  state: string | null;
  number: number;
  maxTries: number;
  queuedMs: number | null;
  startMs: number | null;
  endMs: number | null;
}

export interface Instance extends Try {
  task: Task;
  earlier: Try[];
  /** It changes whenever what is planned for it no longer holds. */
  epoch: number;
}

export interface Run {
  dag: Dag;
  id: string;
  type: 'scheduled' | 'manual' | 'asset' | 'backfill';
  version: number;
  dueMs: number;
  madeMs: number;
  queuedMs: number;
  /** Of its first pass. */
  firstStartMs?: number;
  startMs: number | null;
  endMs: number | null;
  state: string;
  instances: Instance[];
  /** The run whose outlet started it. */
  source?: { run: Run; taskId: string };
  /** It stands for no time on its DAG's clock. */
  isExtra: boolean;
}

export type Trouble = 'fail' | 'once' | 'hang' | 'skip';

const SENSOR_TIMEOUT_MS = 8 * HOUR;
const ENDED = ['success', 'failed', 'skipped', 'upstream_failed'];
const isBad = ({ state }: Try) => state === 'failed' || state === 'upstream_failed';
export const isoOf = (ms: number) => new Date(ms).toISOString().replace(/(\.000)?Z/, '+00:00');

export class Scheduler {
  readonly runs = new Map<string, Run[]>();
  readonly pools = new Map([['default_pool', 128]]);
  /** By `dag.task`. */
  readonly troubles = new Map<string, Trouble>();
  /** Each time at which a DAG's clock came round, whether or not that made a run. */
  readonly ticks = new Map<string, number[]>();
  /** The graphs of each DAG's versions. */
  readonly versions = new Map<string, Task[][]>();
  /** From the queue to a task's start. */
  launchMs = 1500;
  secondsOf: (task: Task, run: Run) => number = (task) => task.seconds;
  onSuccess: (run: Run, instance: Instance) => void = () => {};
  onDeploy: (dag: Dag, change: Partial<Dag>) => void = () => {};
  private isDown = false;
  private readonly going = new Set<Run>();
  private readonly used = new Map<string, number>();
  private readonly waiting = new Map<string, Set<Run>>();
  private readonly agenda = new TinyQueue<[number, number, () => void]>([], (a, b) => a[0] - b[0] || a[1] - b[1]);
  private planned = 0;

  constructor(
    readonly major: number,
    readonly dags: Dag[],
    public nowMs: number,
  ) {
    for (const dag of dags) {
      this.runs.set(dag.id, []);
      this.ticks.set(dag.id, []);
      this.versions.set(dag.id, [dag.tasks]);
      this.wind(dag);
    }
  }

  at(ms: number, work: () => void) {
    this.agenda.push([Math.round(ms), this.planned++, work]);
  }

  advanceTo(ms: number) {
    while ((this.agenda.peek()?.[0] ?? Infinity) <= ms) {
      const [atMs, , work] = this.agenda.pop()!;
      this.nowMs = Math.max(this.nowMs, atMs);
      work();
    }
    this.nowMs = ms;
  }

  newest(dag: Dag) {
    return this.runs.get(dag.id)!.findLast(({ type }) => type !== 'backfill');
  }

  start(dag: Dag, type: Run['type'], dueMs = this.nowMs, more: Partial<Run> = {}) {
    const prefix = type === 'asset' ? (this.major === 2 ? 'dataset_triggered' : 'asset_triggered') : type;
    const blank = { state: null, number: 0, queuedMs: null, startMs: null, endMs: null, epoch: 0 };
    const run: Run = {
      dag,
      id: `${prefix}__${isoOf(dueMs)}`,
      type,
      version: this.versions.get(dag.id)!.length,
      dueMs,
      madeMs: this.nowMs,
      queuedMs: this.nowMs,
      startMs: null,
      endMs: null,
      state: 'queued',
      instances: dag.tasks.map((task) => ({ ...blank, task, maxTries: task.retries ?? 0, earlier: [] })),
      isExtra: type === 'manual',
      ...more,
    };
    this.runs.get(dag.id)!.push(run);
    this.going.add(run);
    this.soon(run);
    return run;
  }

  /** A merge. A new clock makes its latest run at once, if that is later than any so far. */
  deploy(dag: Dag, change: Partial<Dag>) {
    this.onDeploy(dag, change);
    Object.assign(dag, change);
    this.versions.get(dag.id)!.push(dag.tasks);
    if (!('clock' in change)) return;
    this.wind(dag);
    this.catchUp(dag);
  }

  setPaused(dag: Dag, isPaused: boolean) {
    dag.isPaused = isPaused;
    this.resume([dag]);
  }

  setDown(isDown: boolean) {
    this.isDown = isDown;
    this.resume(this.dags);
  }

  /** With all that comes after it. */
  clear(run: Run, taskId: string) {
    const ids = new Set([taskId]);
    for (const instance of run.instances) {
      if (instance.task.after.some((id) => ids.has(id))) ids.add(instance.task.id);
      if (ids.has(instance.task.id)) this.reset(instance);
    }
    this.requeue(run);
  }

  /** Airflow leaves its dates as they are, and lets what it had blocked go on. */
  markTask(run: Run, taskId: string) {
    run.instances.find(({ task }) => task.id === taskId)!.state = 'success';
    const blocked = run.instances.filter(({ state }) => state === 'upstream_failed');
    for (const instance of blocked) this.reset(instance);
    if (blocked.length > 0) this.requeue(run);
  }

  markRun(run: Run, state: 'success' | 'failed') {
    for (const instance of run.instances) {
      if (!ENDED.includes(instance.state!)) this.settle(instance, instance.state === 'running' ? state : 'skipped');
      else if (state === 'success' && this.major === 2) instance.state = state;
    }
    this.end(run, state);
  }

  private wind(dag: Dag) {
    const { clock } = dag;
    if (!clock) return;
    this.at(tickAfter(clock, this.nowMs), () => {
      if (dag.clock !== clock) return;
      this.ticks.get(dag.id)!.push(this.nowMs);
      if (clock.kind !== 'outside') this.catchUp(dag);
      else if (!this.isDown) this.start(dag, 'manual', this.nowMs + 700, { isExtra: false });
      this.wind(dag);
    });
  }

  /** Without `catchup`, only the latest of the times that were missed gets a run. */
  private catchUp(dag: Dag) {
    if (!dag.clock || dag.clock.kind === 'outside' || dag.isPaused || this.isDown) return;
    const dueMs = tickUpTo(dag.clock, this.nowMs);
    const runs = this.runs.get(dag.id)!;
    const last = runs.findLast(({ type }) => type === 'scheduled');
    const ticks = this.ticks.get(dag.id)!;
    if (dueMs > (last?.dueMs ?? (ticks[0] ?? Infinity) - 1) && this.activeIn(dag) < (dag.maxActiveRuns ?? 16))
      this.start(dag, 'scheduled', dueMs, { isExtra: ticks.at(-1) !== dueMs });
  }

  private activeIn(dag: Dag, states = ['queued', 'running']) {
    let count = 0;
    for (const run of this.going) if (run.dag === dag && run.type !== 'backfill' && states.includes(run.state)) count++;
    return count;
  }

  private resume(dags: Dag[]) {
    for (const dag of dags) this.catchUp(dag);
    for (const run of this.going) this.soon(run);
  }

  private soon(run: Run) {
    this.at(this.nowMs + 300, () => this.schedule(run));
  }

  private requeue(run: Run) {
    Object.assign(run, { state: 'queued', queuedMs: this.nowMs, startMs: null, endMs: null });
    this.going.add(run);
    this.soon(run);
  }

  private reset(instance: Instance) {
    this.archive(instance);
    instance.maxTries = instance.number + (instance.task.retries ?? 0);
    instance.state = null;
    if (this.major === 3)
      Object.assign(instance, { number: instance.number + 1, queuedMs: null, startMs: null, endMs: null });
  }

  private archive(instance: Instance) {
    const { state, number, maxTries, queuedMs, startMs, endMs } = instance;
    instance.earlier.push({ state, number, maxTries, queuedMs, startMs, endMs });
  }

  private schedule(run: Run) {
    const { dag, instances } = run;
    if (this.isDown || dag.isPaused || !this.going.has(run)) return;
    if (run.state === 'queued') {
      if (run.type !== 'backfill' && this.activeIn(dag, ['running']) >= (dag.maxActiveRuns ?? 16)) return;
      const startMs = this.nowMs;
      Object.assign(run, { state: 'running', startMs, firstStartMs: run.firstStartMs ?? startMs });
      if (dag.timeoutSeconds) this.at(startMs + 1000 * dag.timeoutSeconds + 900, () => this.timeOut(run, startMs));
    }
    for (const instance of instances) {
      if (instance.state === null) this.release(instance, instances);
      if (instance.state === 'scheduled') this.admit(instance, run);
    }
    if (!instances.every(({ state }) => ENDED.includes(state!))) return;
    const leaves = instances.filter(({ task }) => !instances.some((other) => other.task.after.includes(task.id)));
    this.end(run, leaves.some(isBad) ? 'failed' : 'success');
  }

  private release(instance: Instance, all: Instance[]) {
    const { after, rule } = instance.task;
    const upstream = after.map((id) => all.find(({ task }) => task.id === id)!);
    if (!rule && upstream.some(isBad)) return this.settle(instance, 'upstream_failed');
    if (!rule && upstream.some(({ state }) => state === 'skipped')) return this.settle(instance, 'skipped');
    if (!upstream.every(({ state }) => ENDED.includes(state!))) return;
    instance.state = 'scheduled';
    instance.number = (instance.earlier.at(-1)?.number ?? 0) + 1;
  }

  private admit(instance: Instance, run: Run) {
    const { task } = instance;
    const { pool = 'default_pool' } = task;
    if ((this.used.get(pool) ?? 0) >= (this.pools.get(pool) ?? 0))
      return void this.waiting.set(pool, (this.waiting.get(pool) ?? new Set()).add(run));
    this.used.set(pool, (this.used.get(pool) ?? 0) + 1);
    const startMs = this.nowMs + this.launchMs;
    Object.assign(instance, { state: 'running', queuedMs: this.nowMs, startMs, endMs: null });
    const epoch = ++instance.epoch;
    const name = `${run.dag.id}.${task.id}`;
    const trouble = run.type === 'backfill' ? undefined : this.troubles.get(name);
    if (trouble === 'once') this.troubles.delete(name);

    const look = () => {
      if (instance.epoch !== epoch) return;
      const other = this.runs.get(task.senses ?? '')?.find(({ dueMs }) => dueMs === run.dueMs);
      const awaited = task.sensesTaskId ? other?.instances.find((each) => each.task.id === task.sensesTaskId) : other;
      const isAwaiting = task.senses !== undefined && awaited?.state !== 'success';
      if (isAwaiting && this.nowMs - startMs > SENSOR_TIMEOUT_MS) return this.finish(instance, run, 'fail');
      if (isAwaiting || (trouble === 'hang' && this.troubles.has(name))) return this.at(this.nowMs + 60_000, look);
      this.finish(instance, run, trouble);
    };
    this.at(startMs + 1000 * this.secondsOf(task, run), look);
  }

  private finish(instance: Instance, run: Run, trouble: Trouble | undefined) {
    const state = trouble === 'fail' || trouble === 'once' ? 'failed' : trouble === 'skip' ? 'skipped' : 'success';
    this.settle(instance, state);
    if (state === 'failed' && instance.number <= instance.maxTries) {
      this.archive(instance);
      instance.state = 'up_for_retry';
      const { epoch } = instance;
      this.at(this.nowMs + 120_000, () => {
        if (instance.epoch === epoch) instance.state = null;
        this.schedule(run);
      });
    }
    if (state === 'success') this.onSuccess(run, instance);
    for (const dag of state === 'success' && instance.task.isOutlet ? this.dags : []) {
      if (dag.upstreamId === run.dag.id && !dag.isPaused && run.type !== 'backfill')
        this.start(dag, 'asset', this.nowMs, { source: { run, taskId: instance.task.id } });
    }
    this.soon(run);
  }

  private settle(instance: Instance, state: string) {
    const { pool = 'default_pool' } = instance.task;
    if (instance.state === 'running') {
      this.used.set(pool, this.used.get(pool)! - 1);
      for (const run of this.waiting.get(pool) ?? []) this.soon(run);
      this.waiting.delete(pool);
    } else instance.startMs = this.nowMs;
    Object.assign(instance, { state, endMs: this.nowMs, epoch: instance.epoch + 1 });
  }

  /** Airflow 2 gives what it cuts off no end, and leaves the rest as it is. */
  private timeOut(run: Run, startMs: number) {
    if (run.startMs !== startMs || run.state !== 'running') return;
    for (const instance of run.instances.filter(({ state }) => !ENDED.includes(state!))) {
      if (this.major === 2 && instance.state === null) continue;
      this.settle(instance, 'skipped');
      if (this.major === 2) instance.endMs = null;
    }
    this.end(run, 'failed');
  }

  private end(run: Run, state: string) {
    Object.assign(run, { state, endMs: run.endMs ?? this.nowMs });
    this.going.delete(run);
    for (const other of this.going) if (other.dag === run.dag && other.state === 'queued') this.soon(other);
    this.catchUp(run.dag);
  }
}
