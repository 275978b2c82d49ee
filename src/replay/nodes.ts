import type { Booking } from '../model/booking.js';
import { grown } from '../model/lists.js';
import { expand, HUB, type Network, type Place } from '../model/network.js';
import type { Workload, WorkloadTask } from '../model/workload.js';
import type { Play } from './play.js';
import type { Signal } from './signal.js';

/** A booking while it is played. */
export interface Node extends Booking {
  run: Played;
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
  hasStoodAside: boolean;
  /** When it last asked for its slots, and whether it ever had to wait for them. */
  claimSeconds: number;
  hasQueued: boolean;
  /** Its place in a line that is served in order of arrival. In Airflow all have the same. */
  turnSeconds: number;
  triesFailed: number;
  heldBy?: Node;
  admittedBy?: Node;
}

/** A run in a replay. What never happens does so at Infinity. */
export interface Played {
  play: Play;
  /** Decides between equal priorities, as the logical date does in Airflow. */
  order: number;
  askedSeconds: number;
  /** How much later a person asked for it, or for the run that started it. That is no delay. */
  putOffSeconds: number;
  startSeconds: number;
  endSeconds: number;
  /** Absent until it starts. */
  network?: Network<Node>;
  nodesLeft: number;
  /** The end that let it start. */
  startedBy?: Node;
  /** For the tasks that other runs wait for. Null is the whole run. */
  ends?: Map<string | null, Signal<Node>>;
  starts?: Map<string | null, Signal<Node>>;
}

export function playedOf(play: Play, order: number): Played {
  return {
    play,
    order,
    askedSeconds: Infinity,
    putOffSeconds: 0,
    startSeconds: Infinity,
    endSeconds: Infinity,
    nodesLeft: 0,
  };
}

export function networkOf(run: Played): Network<Node> {
  const { tasks } = run.play.workload;
  let position = 0;
  const none: Node[] = [];
  const nodeAt = ({ order, task, item, upstream, release }: Place<WorkloadTask, Node>): Node => {
    // Only a loop comes back to an earlier task.
    while (tasks[position] !== task) position = (position + 1) % tasks.length;
    const node: Node = {
      run,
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
      fullLimit: undefined,
      heldBy: undefined,
      hasWaited: false,
      waitingFor: 0,
      hasFired: false,
      holdsSlots: false,
      hasStoodAside: false,
      claimSeconds: NaN,
      hasQueued: false,
      turnSeconds: 0,
      triesFailed: 0,
    };
    for (const other of upstream) other.downstream = grown(other.downstream, node);
    return node;
  };
  return expand(tasks, (task) => task.workSeconds.length, nodeAt);
}

/** Makes a network ready for a run. It may have served another that was wired alike. */
export function reset({ nodes }: Network<Node>, run: Played): void {
  const { tasks } = run.play.workload;
  for (const node of nodes) {
    node.run = run;
    node.task = tasks[node.position]!;
    node.workSeconds = node.item === HUB ? null : (node.task.workSeconds[node.item] ?? null);
    node.hasFired = node.workSeconds !== null;
    node.waitingFor = node.wiredTo.length;
    node.upstream = node.wiredTo;
    node.startSeconds = Infinity;
    node.endSeconds = Infinity;
    node.ownSeconds = 0;
    node.admittedBy = undefined;
    node.fullLimit = undefined;
    node.hasQueued = false;
    node.hasWaited = false;
    node.hasStoodAside = false;
    node.triesFailed = 0;
  }
}

export function isWiredAlike(tasks: Workload['tasks'], others: Workload['tasks']): boolean {
  if (tasks.length !== others.length) return false;
  return tasks.every(({ id, after, afterItem, release, workSeconds, iterations }, position) => {
    const other = others[position];
    if (!other) return false;
    const hasSameUpstreams = after === other.after && afterItem === other.afterItem && release === other.release;
    const hasSameInstances = workSeconds.length === other.workSeconds.length && iterations === other.iterations;
    return id === other.id && hasSameUpstreams && hasSameInstances;
  });
}
