import TinyQueue from 'tinyqueue';
import { HUB } from '../model/network.js';
import type { Fitter } from './fitter.js';
import { networkOf, type Node, type Played, reset } from './nodes.js';
import { type Moment, NO_DELAY, type OwnDelay, type Play, pokeAfter } from './play.js';
import { Signal } from './signal.js';
import { needsSlots, Slots } from './slots.js';

export interface Circumstances {
  parallelism?: number;
  /** Works out each run's own delays as the replay comes to them. */
  fitter?: Fitter;
  /** With it, a run's bookings can be read only during this call, which lets a long replay drop them as it goes. */
  onEnd?: (run: Played) => void;
}

interface Timer {
  atSeconds: number;
  order: number;
  ring: () => void;
}

/** A DAG's runs under its max_active_runs. */
interface Gate {
  active: number;
  queued: Played[];
}

function byEnd(a: Node, b: Node): number {
  return a.endSeconds - b.endSeconds || a.run.order - b.run.order || a.order - b.order;
}

/** Airflow's scheduler: it moves one clock from one event to the next, for any number of runs. */
export class Player {
  readonly slots: Slots;
  private nowSeconds = -Infinity;
  private timersSet = 0;
  private readonly running = new TinyQueue<Node>([], byEnd);
  private readonly timers = new TinyQueue<Timer>([], (a, b) => a.atSeconds - b.atSeconds || a.order - b.order);
  private readonly gates = new Map<string, Gate>();
  private readonly signals = new Map<Moment, Signal<Node>>();
  private readonly byPlay: Map<Play, Played>;
  private readonly fitter?: Fitter;
  private readonly onEnd: Circumstances['onEnd'];

  constructor(
    private readonly runs: readonly Played[],
    { parallelism, fitter, onEnd }: Circumstances = {},
  ) {
    this.slots = new Slots(parallelism);
    this.fitter = fitter;
    this.onEnd = onEnd;
    this.byPlay = new Map(runs.map((run) => [run.play, run]));
  }

  /** It stops when nothing more can happen, so runs that wait for one another in a ring are left unfinished. */
  play(): void {
    for (const run of this.runs) {
      for (const moment of run.play.awaited?.values() ?? []) this.signals.set(moment, this.signalOf(moment));
      this.signalOf(run.play.asked).listen((_, cause) => this.ask(run, cause));
    }
    for (;;) {
      this.nowSeconds = Math.min(
        this.running.peek()?.endSeconds ?? Infinity,
        this.timers.peek()?.atSeconds ?? Infinity,
      );
      if (this.nowSeconds === Infinity) return;
      // All that ends at this instant is released before any slot is given away.
      while (this.takeEvent());
      for (let node = this.slots.next(); node; node = this.slots.next()) this.admit(node);
    }
  }

  private takeEvent(): boolean {
    const node = this.running.peek();
    if (node && node.endSeconds <= this.nowSeconds) {
      this.running.pop();
      this.finish(node);
      return true;
    }
    if ((this.timers.peek()?.atSeconds ?? Infinity) > this.nowSeconds) return false;
    this.timers.pop()?.ring();
    return true;
  }

  private at(atSeconds: number, ring: () => void): void {
    this.timers.push({ atSeconds, order: this.timersSet++, ring });
  }

  private signalOf(moment: Moment): Signal<Node> {
    if ('all' in moment || 'any' in moment) {
      const members = ('all' in moment ? moment.all : moment.any).map((member) => this.signalOf(member));
      return Signal.joining(members, 'all' in moment ? 'all' : 'any');
    }
    const signal = new Signal<Node>();
    if ('atSeconds' in moment) {
      this.at(moment.atSeconds, () => signal.fire(moment.atSeconds, undefined));
      return signal;
    }
    const run = this.byPlay.get(moment.play);
    if (!run) return signal;
    const known = moment.isStart ? (run.starts ??= new Map()) : (run.ends ??= new Map());
    if (!known.has(moment.taskId)) known.set(moment.taskId, signal);
    return (known as Map<string | null, Signal<Node>>).get(moment.taskId) ?? signal;
  }

  private ask(run: Played, cause: Node | undefined): void {
    const { dagId, maxActiveRuns, byHandSeconds } = run.play;
    run.askedSeconds = this.nowSeconds;
    run.putOffSeconds = byHandSeconds === undefined ? (cause?.run.putOffSeconds ?? 0) : this.nowSeconds - byHandSeconds;
    const gate = this.gates.get(dagId) ?? { active: 0, queued: [] };
    this.gates.set(dagId, gate);
    if (gate.active < Math.max(1, maxActiveRuns ?? Infinity)) this.letIn(run, gate, cause);
    else gate.queued.push(run);
  }

  private letIn(run: Played, gate: Gate, cause: Node | undefined): void {
    gate.active++;
    run.startedBy = cause;
    this.fitter?.fitStart(run.play, this.nowSeconds);
    this.at(this.nowSeconds + (run.play.delays?.startSeconds ?? 0), () => this.startRun(run));
  }

  private startRun(run: Played): void {
    run.startSeconds = this.nowSeconds;
    run.network ??= networkOf(run);
    reset(run.network, run);
    run.nodesLeft = run.network.nodes.length;
    for (const node of run.network.nodes) if (node.waitingFor === 0) this.release(node, run.startedBy);
    if (run.nodesLeft === 0) this.windUp(run, undefined);
  }

  private windUp(run: Played, last: Node | undefined): void {
    this.slots.forget(run);
    this.fitter?.fitEnd(run.play, this.nowSeconds);
    this.at(this.nowSeconds + (run.play.delays?.endSeconds ?? 0), () => this.endRun(run, last));
  }

  private endRun(run: Played, last: Node | undefined): void {
    run.endSeconds = this.nowSeconds;
    // Whoever waits for a task that this run lacks has waited long enough.
    for (const signal of [...(run.ends?.values() ?? []), ...(run.starts?.values() ?? [])]) {
      signal.fire(this.nowSeconds, last);
    }
    if (this.onEnd) {
      this.onEnd(run);
      run.network = run.ends = run.starts = run.startedBy = undefined;
    }
    const gate = this.gates.get(run.play.dagId)!;
    gate.active--;
    const next = gate.queued.shift();
    if (next) this.letIn(next, gate, last);
  }

  private release(node: Node, cause: Node | undefined): void {
    node.readySeconds = this.nowSeconds;
    node.turnSeconds = node.run.play.workload.isFirstCome ? this.nowSeconds : 0;
    node.heldBy = cause;
    node.holdsSlots = node.workSeconds !== null && needsSlots(node.task, node.run.play.workload.limits);
    this.queue(node);
  }

  private queue(node: Node): void {
    node.claimSeconds = this.nowSeconds;
    if (node.holdsSlots) this.slots.claim(node);
    else this.start(node);
  }

  private admit(node: Node): void {
    if (this.nowSeconds > node.claimSeconds) node.hasQueued = true;
    if (!node.hasStoodAside) {
      node.hasStoodAside = true;
      this.fitter?.fitTurn(node, this.nowSeconds, this.slots);
      const { asideSeconds } = ownDelayOf(node);
      if (asideSeconds > 0) return this.at(this.nowSeconds + asideSeconds, () => this.queue(node));
    }
    const giver = this.slots.take(node);
    if (giver && node.hasQueued && giver.endSeconds > node.readySeconds) {
      node.admittedBy = giver;
      node.fullLimit = this.slots.lastFullFor(node);
      node.heldBy = giver;
    }
    this.start(node);
  }

  private start(node: Node): void {
    const { task, item, workSeconds, run } = node;
    node.startSeconds = Math.min(node.startSeconds, this.nowSeconds);
    if (workSeconds === null) return this.endAt(node, this.nowSeconds);

    const { workload, awaited } = run.play;
    const hopSeconds = task.mode === 'marker' ? workload.markerSeconds : workload.hopSeconds;
    const failing = task.failedTries?.filter((attempt) => attempt.item === item)[node.triesFailed];
    if (failing) return this.fail(node, hopSeconds + failing.workSeconds, failing.pauseSeconds);

    node.ownSeconds += hopSeconds + workSeconds;
    const lookSeconds = this.nowSeconds + hopSeconds + workSeconds;
    const begins = run.starts?.get(task.id);
    if (begins) this.at(lookSeconds, () => begins.fire(lookSeconds, node));
    const moment = awaited?.get(task.id);
    const signal = moment && this.signals.get(moment);
    if (signal) signal.listen((seconds, cause) => this.settle(node, lookSeconds, seconds, cause));
    else this.settle(node, lookSeconds);
  }

  private fail(node: Node, heldSeconds: number, pauseSeconds: number): void {
    node.triesFailed++;
    node.ownSeconds += heldSeconds + pauseSeconds;
    this.at(this.nowSeconds + heldSeconds, () => {
      if (node.holdsSlots) this.slots.giveBack(node);
      this.at(this.nowSeconds + pauseSeconds, () => this.queue(node));
    });
  }

  /** Sets a node's end, once it is known when what it waits for comes. It first looks for that at `lookSeconds`. */
  private settle(node: Node, lookSeconds: number, linkedSeconds?: number, cause?: Node): void {
    const { task, run } = node;
    this.fitter?.fitWait(node, lookSeconds, linkedSeconds);
    const { lagSeconds, noticeSeconds, driftSeconds, isLinked } = ownDelayOf(node);
    const hasOwnData = task.notBeforeSeconds !== undefined && !(isLinked && linkedSeconds !== undefined);
    const dataSeconds = hasOwnData
      ? run.play.originSeconds + run.putOffSeconds + (task.notBeforeSeconds ?? 0)
      : -Infinity;
    const cameSeconds = Math.max(dataSeconds, linkedSeconds ?? -Infinity);

    node.hasWaited = cameSeconds > lookSeconds;
    if (node.hasWaited && cameSeconds === linkedSeconds) node.heldBy = cause;
    const periodSeconds = task.pokeSeconds && Math.max(0, task.pokeSeconds + driftSeconds);
    const seenSeconds = node.hasWaited
      ? pokeAfter(cameSeconds, lookSeconds, periodSeconds) + noticeSeconds
      : lookSeconds;
    this.endAt(node, Math.max(this.nowSeconds, seenSeconds + lagSeconds));
  }

  private endAt(node: Node, seconds: number): void {
    node.endSeconds = seconds;
    this.running.push(node);
  }

  private finish(node: Node): void {
    const { run, task } = node;
    if (node.holdsSlots) this.slots.giveBack(node);
    for (const next of node.downstream) {
      if (next.waitingFor === 0) continue;
      next.waitingFor--;
      if (next.item === HUB && node.hasFired) next.hasFired = true;
      if ((next.release === 'first' && node.hasFired) || isSkippedBy(next, node)) {
        next.waitingFor = 0;
        next.upstream = [node];
      }
      if (next.waitingFor === 0) this.release(next, node);
    }
    if (run.ends && run.network?.tasks.get(task.id)?.exit === node) run.ends.get(task.id)?.fire(this.nowSeconds, node);
    run.nodesLeft--;
    if (run.nodesLeft === 0) this.windUp(run, node);
  }
}

function ownDelayOf({ run, task, item }: Node): Readonly<OwnDelay> {
  return run.play.delays?.byTask.get(task.id)?.[item] ?? NO_DELAY;
}

function isSkippedBy({ task }: Node, upstream: Node): boolean {
  return task.skippedBy === upstream.task.id && task.workSeconds.every((seconds) => seconds === null);
}
