import { dependencyOrder } from '../model/network.js';

/** A schedule with its order fixed: each item ends some seconds after the last of the items before it. */
export interface Precedence<Item> {
  before(item: Item): readonly Item[];
  secondsOf(item: Item): number;
  /** It ends no earlier than this, whatever came before it. */
  notBefore?(item: Item): number;
  /** Whether the run counts as going on until this item ends. */
  isEnd(item: Item): boolean;
}

/** An item, with the longest chains that lead to it and from it. */
export interface ChainNode<Item> {
  item: Item;
  position: number;
  before: ChainNode<Item>[];
  seconds: number;
  isEnd: boolean;
  /** From the run's start to this item's end. */
  headSeconds: number;
  /** From this item's end to the run's. -Infinity if no chain leads there. */
  tailSeconds: number;
  /** How much longer it could take before the run does. */
  slackSeconds: number;
}

export interface Chains<Item> {
  /** In dependency order. */
  nodes: Map<Item, ChainNode<Item>>;
  totalSeconds: number;
}

export function chainsOf<Item>(items: readonly Item[], timeline: Precedence<Item>): Chains<Item> {
  // Items mostly come in order, and sorting them costs as much as all the rest.
  const asGiven = linked(items, timeline);
  const sorted = (): Item[] => dependencyOrder(items, (item) => timeline.before(item));
  const { nodes } = asGiven.isWhole ? asGiven : linked(sorted(), timeline);

  let totalSeconds = 0;
  for (const { isEnd, headSeconds } of nodes.values()) if (isEnd) totalSeconds = Math.max(totalSeconds, headSeconds);
  for (const node of [...nodes.values()].reverse()) {
    node.slackSeconds = Math.max(0, totalSeconds - node.headSeconds - node.tailSeconds);
    for (const other of node.before) other.tailSeconds = Math.max(other.tailSeconds, node.seconds + node.tailSeconds);
  }
  return { nodes, totalSeconds };
}

/** Links each item to those before it. It is not whole if some of those come later in the list. */
function linked<Item>(
  items: readonly Item[],
  timeline: Precedence<Item>,
): { nodes: Map<Item, ChainNode<Item>>; isWhole: boolean } {
  const nodes = new Map<Item, ChainNode<Item>>();
  let isWhole = true;
  for (const item of items) {
    let before = timeline.before(item).map((other) => nodes.get(other)!);
    if (!before.every(Boolean)) {
      isWhole = false;
      before = before.filter(Boolean);
    }
    const seconds = timeline.secondsOf(item);
    const isEnd = timeline.isEnd(item);
    const readySeconds = before.reduce((longest, other) => Math.max(longest, other.headSeconds), 0);
    const headSeconds = Math.max(readySeconds + seconds, timeline.notBefore?.(item) ?? 0);
    const tailSeconds = isEnd ? 0 : -Infinity;
    nodes.set(item, { item, position: nodes.size, before, seconds, isEnd, headSeconds, tailSeconds, slackSeconds: 0 });
  }
  return { nodes, isWhole };
}
