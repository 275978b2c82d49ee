import { dependencyOrder } from '../model/network.js';

/** A schedule with its order fixed: each item ends some seconds after the last of the items before it. */
export interface Timeline<Item> {
  before(item: Item): readonly Item[];
  secondsOf(item: Item): number;
  /** It ends no earlier than this, whatever came before it. */
  notBefore?(item: Item): number;
  /** Whether the run counts as going on until this item ends. */
  isEnd(item: Item): boolean;
}

/** An item, with the longest chains that lead to it and from it. */
export interface Link<Item> {
  item: Item;
  position: number;
  before: Link<Item>[];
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
  links: Map<Item, Link<Item>>;
  totalSeconds: number;
}

export function chainsOf<Item>(items: readonly Item[], timeline: Timeline<Item>): Chains<Item> {
  const links = new Map<Item, Link<Item>>();
  let totalSeconds = 0;
  for (const item of dependencyOrder(items, (other) => timeline.before(other))) {
    const before = timeline
      .before(item)
      .map((other) => links.get(other))
      .filter((link) => link !== undefined);
    const seconds = timeline.secondsOf(item);
    const isEnd = timeline.isEnd(item);
    const readySeconds = before.reduce((longest, other) => Math.max(longest, other.headSeconds), 0);
    const headSeconds = Math.max(readySeconds + seconds, timeline.notBefore?.(item) ?? 0);
    const tailSeconds = isEnd ? 0 : -Infinity;
    links.set(item, { item, position: links.size, before, seconds, isEnd, headSeconds, tailSeconds, slackSeconds: 0 });
    if (isEnd) totalSeconds = Math.max(totalSeconds, headSeconds);
  }
  for (const link of [...links.values()].reverse()) {
    link.slackSeconds = Math.max(0, totalSeconds - link.headSeconds - link.tailSeconds);
    for (const other of link.before) other.tailSeconds = Math.max(other.tailSeconds, link.seconds + link.tailSeconds);
  }
  return { links, totalSeconds };
}
