import type { Wiring } from '../model/profile.js';

export interface Node {
  /** Index of the task that this node belongs to. */
  task: number;
  /** Index of the instance within its task, or -1 for a hub. */
  item: number;
  upstream: number[];
  release: Wiring['release'];
}

export interface Network {
  /** In dependency order. */
  nodes: Node[];
  /** For each task, the node that is done when all its instances are. */
  exits: number[];
}

/**
 * Expands tasks, given in dependency order, into one node for each instance. A mapped task gets a
 * hub before it and another after it, so that n instances feeding m cost n + m edges, not n × m.
 */
export function expand(tasks: readonly Wiring[], sizeOf: (task: number) => number): Network {
  const nodes: Node[] = [];
  const exits: number[] = [];
  const firsts: number[] = [];
  const placed = new Map<string, number>();
  const add = (node: Node): number => nodes.push(node) - 1;
  const itemsOf = (task: number): number[] => Array.from({ length: sizeOf(task) }, (_, item) => firsts[task]! + item);
  const tasksOf = (ids: readonly string[]): number[] => {
    const found = ids.map((id) => placed.get(id) ?? -1);
    return found.includes(-1) ? found.filter((task) => task >= 0) : found;
  };

  // Few arrays are made here, and at their final size: a comparison expands each graph dozens of times.
  tasks.forEach(({ id, after, afterItem, release }, task) => {
    const size = sizeOf(task);
    let shared =
      release === 'first'
        ? tasksOf(after).flatMap((other) => (sizeOf(other) > 0 ? itemsOf(other) : exits[other]!))
        : tasksOf(after).map((other) => exits[other]!);
    if (size > 1 && shared.length > 1) shared = [add({ task, item: -1, upstream: shared, release })];

    const paired = tasksOf(afterItem);
    firsts.push(nodes.length);
    for (let item = 0; item < size; item++) {
      const pair = (other: number): number => (item < sizeOf(other) ? firsts[other]! + item : exits[other]!);
      add({ task, item, upstream: paired.length > 0 ? shared.concat(paired.map(pair)) : shared, release });
    }
    exits.push(
      size === 1 ? firsts[task]! : add({ task, item: -1, upstream: size ? itemsOf(task) : shared, release: 'all' }),
    );
    placed.set(id, task);
  });
  return { nodes, exits };
}

/** Puts every item after its upstreams. Items caught in a cycle come last, in their given order. */
export function dependencyOrder(upstreams: readonly (readonly number[])[]): number[] {
  const waiting = upstreams.map((list) => list.length);
  const downstreams = invert(upstreams);
  const order = [...waiting.keys()].filter((index) => waiting[index] === 0);
  for (const index of order) {
    for (const next of downstreams[index]!) if (--waiting[next]! === 0) order.push(next);
  }
  waiting.forEach((count, index) => count > 0 && order.push(index));
  return order;
}

export function invert(upstreams: readonly (readonly number[])[]): number[][] {
  // Counted first, because an array that grows by pushing reserves room for 17.
  const counts = new Uint32Array(upstreams.length);
  for (const list of upstreams) for (const upstream of list) counts[upstream]!++;
  const downstreams = upstreams.map((_, index) => new Array<number>(counts[index]!));
  counts.fill(0);
  upstreams.forEach((list, index) => {
    for (const upstream of list) downstreams[upstream]![counts[upstream]!++] = index;
  });
  return downstreams;
}
