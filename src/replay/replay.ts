import TinyQueue from 'tinyqueue';
import { expand, grown, HUB, type Network, type Place } from '../model/network.js';
import type { Workload, WorkloadTask } from '../model/workload.js';
import type { Booking, Schedule } from './schedule.js';
import { Slots } from './slots.js';

interface Node extends Booking {
  /** The index of its task in the workload. */
  position: number;
  release: WorkloadTask['release'];
  wiredTo: readonly Node[];
  downstream: Node[];
  /** Upstreams yet to end. Zero once the node is released. */
  waitingFor: number;
  /** It ran, or is a hub behind something that did. Only that releases a task under a rule such as one_success. */
  hasFired: boolean;
  holdsSlots: boolean;
}

/** Plays a workload on an Airflow that has nothing else to do. */
export function replay(workload: Workload, endTaskId?: string): Schedule {
  return playOn(networkOf(workload), workload, endTaskId);
}

/**
 * Gives the lengths of many replays. Pricing a large DAG takes dozens of one graph, and building the network is half
 * the cost of each, so it keeps the last network. Workloads never change, so it also keeps each length.
 */
export class Replayer {
  private last?: { tasks: Workload['tasks']; network: Network<Node> };
  private readonly lengths = new WeakMap<Workload, number>();

  constructor(readonly endTaskId: string | undefined) {}

  secondsOf(workload: Workload): number {
    const known = this.lengths.get(workload);
    if (known !== undefined) return known;
    if (!this.last || !isWiredAlike(this.last.tasks, workload.tasks)) {
      this.last = { tasks: workload.tasks, network: networkOf(workload) };
    }
    const { seconds } = playOn(this.last.network, workload, this.endTaskId);
    this.lengths.set(workload, seconds);
    return seconds;
  }
}

export function secondsOf(workload: Workload, endTaskId?: string): number {
  return replay(workload, endTaskId).seconds;
}

function isWiredAlike(tasks: Workload['tasks'], others: Workload['tasks']): boolean {
  if (tasks.length !== others.length) return false;
  return tasks.every(({ id, after, afterItem, release, workSeconds }, position) => {
    const other = others[position];
    if (!other) return false;
    const hasSameUpstreams = after === other.after && afterItem === other.afterItem && release === other.release;
    return id === other.id && hasSameUpstreams && workSeconds.length === other.workSeconds.length;
  });
}

function networkOf({ tasks }: Workload): Network<Node> {
  let position = 0;
  const none: Node[] = [];
  const nodeAt = ({ order, task, item, upstream, release }: Place<WorkloadTask, Node>): Node => {
    while (tasks[position] !== task) position++;
    const node: Node = {
      task,
      item,
      order,
      position,
      release,
      wiredTo: upstream,
      upstream,
      downstream: none,
      workSeconds: null,
      readySeconds: NaN,
      startSeconds: NaN,
      endSeconds: NaN,
      ownSeconds: NaN,
      admittedBy: undefined,
      waitingFor: 0,
      hasFired: false,
      holdsSlots: false,
    };
    for (const other of upstream) other.downstream = grown(other.downstream, node);
    return node;
  };
  return expand(tasks, (task) => task.workSeconds.length, nodeAt);
}

function playOn({ nodes, tasks }: Network<Node>, workload: Workload, endTaskId: string | undefined): Schedule {
  for (const node of nodes) {
    node.task = workload.tasks[node.position]!;
    node.workSeconds = node.item === HUB ? null : (node.task.workSeconds[node.item] ?? null);
    node.hasFired = node.workSeconds !== null;
    node.waitingFor = node.wiredTo.length;
  }
  const lastSeconds = new Player(workload).play(nodes);
  const end = endTaskId === undefined ? undefined : tasks.get(endTaskId)?.exit;
  return { bookings: nodes, end, seconds: end?.endSeconds ?? lastSeconds };
}

/** Moves a clock from one end to the next. */
class Player {
  private nowSeconds = 0;
  private lastToFreeSlots?: Node;
  private readonly running = new TinyQueue<Node>([], (a, b) => a.endSeconds - b.endSeconds || a.order - b.order);
  private readonly slots: Slots<Node>;

  constructor(private readonly workload: Workload) {
    this.slots = new Slots(workload.limits);
  }

  /** Returns when the last node ends. */
  play(nodes: readonly Node[]): number {
    for (const node of nodes) if (node.waitingFor === 0) this.release(node);
    for (;;) {
      // All that ends at this instant is released before any slot is given away.
      for (let node = this.takeEnded(); node; node = this.takeEnded()) this.finish(node);
      this.admitAllThatFit();
      const next = this.running.peek();
      if (!next) return this.nowSeconds;
      this.nowSeconds = next.endSeconds;
    }
  }

  private takeEnded(): Node | undefined {
    const next = this.running.peek();
    return next && next.endSeconds <= this.nowSeconds ? this.running.pop() : undefined;
  }

  private release(node: Node): void {
    node.readySeconds = this.nowSeconds;
    node.holdsSlots = node.workSeconds !== null && this.slots.isNeededBy(node.task);
    if (node.holdsSlots) this.slots.claim(node);
    else this.start(node);
  }

  private admitAllThatFit(): void {
    for (let node = this.slots.admit(); node; node = this.slots.admit()) {
      if (node.readySeconds < this.nowSeconds) node.admittedBy = this.lastToFreeSlots;
      this.start(node);
    }
  }

  private start(node: Node): void {
    const { task, workSeconds } = node;
    node.startSeconds = this.nowSeconds;
    node.endSeconds = this.nowSeconds;
    node.ownSeconds = 0;
    if (workSeconds !== null) {
      const hopSeconds = task.mode === 'marker' ? this.workload.markerSeconds : this.workload.hopSeconds;
      node.ownSeconds = hopSeconds + workSeconds;
      node.endSeconds = Math.max(this.nowSeconds + node.ownSeconds, task.notBeforeSeconds ?? 0);
    }
    this.running.push(node);
  }

  private finish(node: Node): void {
    if (node.holdsSlots) {
      this.slots.giveBack(node);
      this.lastToFreeSlots = node;
    }
    for (const next of node.downstream) {
      if (next.waitingFor === 0) continue;
      next.waitingFor--;
      if (next.item === HUB && node.hasFired) next.hasFired = true;
      if (next.release === 'first' && node.hasFired) {
        next.waitingFor = 0;
        next.upstream = [node];
      }
      if (next.waitingFor === 0) this.release(next);
    }
  }
}
