import type { Wiring } from './workload.js';

/** A place in the network: one instance of a task, or a hub that joins several. */
export interface Place<Task, Node> {
  /** Its index among the network's nodes. */
  order: number;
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
  const add = (task: Task, item: number, upstream: readonly Node[], release: Wiring['release']): Node => {
    const node = makeNode({ order: network.nodes.length, task, item, upstream, release });
    network.nodes.push(node);
    return node;
  };

  for (const task of tasks) {
    const { release } = task;
    const size = sizeOf(task);
    let shared = sharedUpstream(task, network);
    if (size > 1 && shared.length > 1) shared = [add(task, HUB, shared, release)];

    const items = new Array<Node>(size);
    for (let item = 0; item < size; item++) {
      const upstream = task.afterItem.length === 0 ? shared : [...shared, ...pairedUpstream(task, item, network)];
      items[item] = add(task, item, upstream, release);
    }
    const only = size === 1 ? items[0] : undefined;
    const exit = only ?? add(task, HUB, size > 0 ? items : shared, 'all');
    network.tasks.set(task.id, { items, exit });
  }
  return network;
}

/** What every instance of a task waits for. */
function sharedUpstream<Node>({ after, release }: Wiring, network: Network<Node>): Node[] {
  if (release === 'all') return definedOnly(after.map((id) => network.tasks.get(id)?.exit));
  return after.flatMap((id) => {
    const upstream = network.tasks.get(id);
    if (!upstream) return [];
    return upstream.items.length > 0 ? upstream.items : [upstream.exit];
  });
}

/** The list itself if it is whole, as `filter` reserves room for 17 items and most lists in a network have one or two. */
export function definedOnly<Item>(list: (Item | undefined)[]): Item[] {
  return list.every(isDefined) ? list : list.filter(isDefined);
}

function isDefined<Item>(item: Item | undefined): item is Item {
  return item !== undefined;
}

/** The list with one more item. A short list is copied and left as it is, as `push` too reserves room for 17. */
export function grown<Item>(list: Item[], item: Item): Item[] {
  const first = list[0];
  if (first === undefined) return [item];
  if (list.length === 1) return [first, item];
  list.push(item);
  return list;
}

function pairedUpstream<Node>({ afterItem }: Wiring, item: number, network: Network<Node>): Node[] {
  return afterItem.flatMap((id) => {
    const upstream = network.tasks.get(id);
    return upstream ? [upstream.items[item] ?? upstream.exit] : [];
  });
}

export interface Dependent<Self> {
  /** How many upstreams it has. Sorting counts this down. */
  waitingFor: number;
  downstreams: Self[];
}

/** Puts every entry after its upstreams. Entries caught in a cycle come last, in their given order. */
export function sortDependents<Entry extends Dependent<Entry>>(entries: readonly Entry[]): Entry[] {
  const order = entries.filter(({ waitingFor }) => waitingFor === 0);
  // The loop also visits what it appends.
  for (const entry of order) {
    for (const next of entry.downstreams) {
      next.waitingFor--;
      if (next.waitingFor === 0) order.push(next);
    }
  }
  for (const entry of entries) if (entry.waitingFor > 0) order.push(entry);
  return order;
}

/** The same order, for items that know only their upstreams. */
export function dependencyOrder<Item>(items: readonly Item[], upstreamsOf: (item: Item) => readonly Item[]): Item[] {
  interface Entry extends Dependent<Entry> {
    item: Item;
  }
  const entries = new Map<Item, Entry>();
  for (const item of items) entries.set(item, { item, waitingFor: 0, downstreams: [] });
  for (const entry of entries.values()) {
    for (const upstream of definedOnly(upstreamsOf(entry.item).map((item) => entries.get(item)))) {
      upstream.downstreams = grown(upstream.downstreams, entry);
      entry.waitingFor++;
    }
  }
  return sortDependents([...entries.values()]).map(({ item }) => item);
}
