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
  const placed = new Map<string, { items: number[]; exit: number }>();
  const add = (node: Node): number => nodes.push(node) - 1;

  tasks.forEach(({ id, after, afterItem, release }, task) => {
    const size = sizeOf(task);
    // Plain loops: a comparison expands each graph dozens of times.
    let shared: number[] = [];
    for (const name of after) {
      const upstream = placed.get(name);
      if (upstream && release === 'first' && upstream.items.length > 0)
        for (const node of upstream.items) shared.push(node);
      else if (upstream) shared.push(upstream.exit);
    }
    if (size > 1 && shared.length > 1) shared = [add({ task, item: -1, upstream: shared, release })];

    const items: number[] = [];
    for (let item = 0; item < size; item++) {
      const paired = (name: string): number | [] => placed.get(name)?.items[item] ?? placed.get(name)?.exit ?? [];
      items.push(
        add({
          task,
          item,
          upstream: afterItem.length > 0 ? [...shared, ...afterItem.flatMap(paired)] : shared,
          release,
        }),
      );
    }
    const exit = size === 1 ? items[0]! : add({ task, item: -1, upstream: size ? items : shared, release: 'all' });
    exits.push(exit);
    placed.set(id, { items, exit });
  });
  return { nodes, exits };
}

/** Puts every item after its upstreams. Items caught in a cycle come last, in their given order. */
export function dependencyOrder(upstreams: readonly (readonly number[])[]): number[] {
  const waiting = upstreams.map((list) => list.length);
  const downstreams = invert(upstreams);
  const order = waiting.flatMap((count, index) => (count === 0 ? index : []));
  for (const index of order) {
    for (const next of downstreams[index]!) if (--waiting[next]! === 0) order.push(next);
  }
  waiting.forEach((count, index) => count > 0 && order.push(index));
  return order;
}

export function invert(upstreams: readonly (readonly number[])[]): number[][] {
  const downstreams = upstreams.map((): number[] => []);
  upstreams.forEach((list, index) => list.forEach((upstream) => downstreams[upstream]!.push(index)));
  return downstreams;
}
