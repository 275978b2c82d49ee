import type { Wiring } from './workload.js';

/** A place in the network: one instance of a task, or a hub that joins several. */
export interface Place<Task, Node> {
  task: Task;
  /** The index of the instance within its task, or HUB. */
  item: number;
  upstream: readonly Node[];
  release: Wiring['release'];
}

export const HUB = -1;

interface Expanded<Node> {
  items: readonly Node[];
  /** Done when all of the task's instances are. */
  exit: Node;
}

export interface Network<Node> {
  /** In dependency order. */
  nodes: Node[];
  tasks: Map<string, Expanded<Node>>;
}

/**
 * Expands tasks, given in dependency order, into one node for each instance. A mapped task gets a
 * hub before it and another after it, so that n instances feeding m cost n + m edges, not n × m.
 */
export function expand<Task extends Wiring, Node>(
  tasks: readonly Task[],
  sizeOf: (task: Task) => number,
  makeNode: (place: Place<Task, Node>) => Node,
): Network<Node> {
  const network: Network<Node> = { nodes: [], tasks: new Map() };
  const add = (place: Place<Task, Node>): Node => {
    const node = makeNode(place);
    network.nodes.push(node);
    return node;
  };

  for (const task of tasks) {
    const { release } = task;
    const size = sizeOf(task);
    let shared = sharedUpstream(task, network);
    if (size > 1 && shared.length > 1) shared = [add({ task, item: HUB, upstream: shared, release })];

    const items = new Array<Node>(size);
    for (let item = 0; item < size; item++) {
      const upstream = task.afterItem.length === 0 ? shared : [...shared, ...pairedUpstream(task, item, network)];
      items[item] = add({ task, item, upstream, release });
    }
    const exit = size === 1 ? items[0]! : add({ task, item: HUB, upstream: size > 0 ? items : shared, release: 'all' });
    network.tasks.set(task.id, { items, exit });
  }
  return network;
}

/** What every instance of a task waits for. */
function sharedUpstream<Node>({ after, release }: Wiring, network: Network<Node>): Node[] {
  const nodes: Node[] = [];
  for (const id of after) {
    const upstream = network.tasks.get(id);
    if (!upstream) continue;
    if (release === 'all' || upstream.items.length === 0) nodes.push(upstream.exit);
    else for (const item of upstream.items) nodes.push(item);
  }
  return nodes;
}

function pairedUpstream<Node>({ afterItem }: Wiring, item: number, network: Network<Node>): Node[] {
  return afterItem.flatMap((id) => {
    const upstream = network.tasks.get(id);
    return upstream ? [upstream.items[item] ?? upstream.exit] : [];
  });
}

/** Puts every item after its upstreams. Items caught in a cycle come last, in their given order. */
export function dependencyOrder<Item>(items: readonly Item[], upstreamsOf: (item: Item) => readonly Item[]): Item[] {
  interface Entry {
    item: Item;
    waitingFor: number;
    downstreams: Entry[];
  }
  const entries = new Map<Item, Entry>();
  for (const item of items) entries.set(item, { item, waitingFor: 0, downstreams: [] });
  const order: Entry[] = [];
  for (const entry of entries.values()) {
    const upstreams = upstreamsOf(entry.item);
    for (const upstream of upstreams) entries.get(upstream)!.downstreams.push(entry);
    entry.waitingFor = upstreams.length;
    if (upstreams.length === 0) order.push(entry);
  }
  // The loop also visits what it appends.
  for (const entry of order) {
    for (const next of entry.downstreams) {
      next.waitingFor--;
      if (next.waitingFor === 0) order.push(next);
    }
  }
  for (const entry of entries.values()) if (entry.waitingFor > 0) order.push(entry);
  return order.map(({ item }) => item);
}
