import { definedOnly, grown } from '../model/lists.js';
import { sortDependents, type Dependent } from '../model/order.js';
import { ByOrder, type Ordered } from './by-order.js';

/** A schedule with its order fixed: each item ends some seconds after the last of the items before it. */
export interface Precedence<Item> {
  upstreamOf(item: Item): readonly Item[];
  /** What else it came after, such as the holder of its slot. */
  blockerOf(item: Item): Item | undefined;
  /** Those that ended before it, and whose slots it needed. */
  earlierHoldersOf(item: Item): readonly Item[] | undefined;
  secondsOf(item: Item): number;
  /** It ends no earlier than this, whatever came before it. */
  notBefore?(item: Item): number;
  /** Whether the run counts as going on until this item ends. */
  isEnd(item: Item): boolean;
}

/** An item, with the longest chains that lead to it and from it. */
export interface ChainNode<Item> extends Dependent<ChainNode<Item>> {
  item: Item;
  /** Its index in dependency order. */
  position: number;
  before: ChainNode<Item>[];
  seconds: number;
  isEnd: boolean;
  /** From the run's start to this item's end. */
  earliestEndSeconds: number;
  /** From this item's end to the run's. -Infinity if no chain leads there. */
  tailSeconds: number;
  /** How much longer it could take before the run does. */
  slackSeconds: number;
}

export interface Chains<Item extends Ordered> {
  nodes: ByOrder<Item, ChainNode<Item>>;
  /** In dependency order. */
  sorted: readonly ChainNode<Item>[];
  totalSeconds: number;
}

// One loop to a function: V8 compiles a long loop while it runs, and throws that away on reaching code that is new to it.
export function chainsOf<Item extends Ordered>(items: readonly Item[], timeline: Precedence<Item>): Chains<Item> {
  const nodes = new ByOrder<Item, ChainNode<Item>>(items.length);
  const none: ChainNode<Item>[] = [];
  const given = items.map((item) => unlinkedNode(item, timeline, none));
  given.forEach((node) => nodes.set(node.item, node));
  link(given, nodes, timeline);
  // Items mostly come in order, and sorting them costs as much as all the rest.
  const sorted = given.every(followsAllBefore) ? given : reordered(given);
  const totalSeconds = sweepForward(sorted, timeline);
  sweepBack(sorted, totalSeconds);
  return { nodes, sorted, totalSeconds };
}

function link<Item extends Ordered>(
  given: readonly ChainNode<Item>[],
  nodes: Chains<Item>['nodes'],
  timeline: Precedence<Item>,
): void {
  const nodeOf = (item: Item): ChainNode<Item> | undefined => nodes.get(item);
  for (const node of given) {
    const upstream = timeline.upstreamOf(node.item).map(nodeOf);
    const blocker = timeline.blockerOf(node.item);
    for (const holder of timeline.earlierHoldersOf(node.item) ?? [])
      if (holder !== blocker) upstream.push(nodeOf(holder));
    node.before = definedOnly(blocker ? grown(upstream, nodeOf(blocker)) : upstream);
  }
}

/** Sets each earliest end, and returns the longest that counts as an end. */
function sweepForward<Item>(sorted: readonly ChainNode<Item>[], timeline: Precedence<Item>): number {
  let totalSeconds = 0;
  for (const node of sorted) {
    let readySeconds = 0;
    for (const other of node.before) readySeconds = Math.max(readySeconds, other.earliestEndSeconds);
    node.earliestEndSeconds = Math.max(readySeconds + node.seconds, timeline.notBefore?.(node.item) ?? 0);
    if (node.isEnd) totalSeconds = Math.max(totalSeconds, node.earliestEndSeconds);
  }
  return totalSeconds;
}

/** Sets each tail and slack. */
function sweepBack<Item>(sorted: readonly ChainNode<Item>[], totalSeconds: number): void {
  for (const node of sorted.toReversed()) {
    if (node.isEnd) node.tailSeconds = Math.max(node.tailSeconds, 0);
    node.slackSeconds = Math.max(0, totalSeconds - node.earliestEndSeconds - node.tailSeconds);
    for (const other of node.before) other.tailSeconds = Math.max(other.tailSeconds, node.seconds + node.tailSeconds);
  }
}

/** All nodes share `none`, which saves two lists for each. */
function unlinkedNode<Item extends Ordered>(
  item: Item,
  timeline: Precedence<Item>,
  none: ChainNode<Item>[],
): ChainNode<Item> {
  return {
    item,
    position: item.order,
    before: none,
    downstreams: none,
    waitingFor: 0,
    seconds: timeline.secondsOf(item),
    isEnd: timeline.isEnd(item),
    // V8 would rebuild every node when a field that began as a whole number got its first fraction.
    earliestEndSeconds: NaN,
    tailSeconds: -Infinity,
    slackSeconds: NaN,
  };
}

function followsAllBefore<Item>({ before, position }: ChainNode<Item>): boolean {
  for (const other of before) if (other.position >= position) return false;
  return true;
}

/** Sorts nodes and numbers them anew. In a cycle, the links that still point forward are cut. */
function reordered<Item>(nodes: readonly ChainNode<Item>[]): ChainNode<Item>[] {
  for (const node of nodes) {
    node.waitingFor = node.before.length;
    for (const other of node.before) other.downstreams = grown(other.downstreams, node);
  }
  const sorted = sortDependents(nodes);
  sorted.forEach((node, position) => {
    node.position = position;
  });
  for (const node of sorted) {
    if (!followsAllBefore(node)) node.before = node.before.filter((other) => other.position < node.position);
  }
  return sorted;
}
