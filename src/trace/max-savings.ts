import TinyQueue from 'tinyqueue';
import { ByOrder, type Ordered } from './by-order.js';
import type { ChainNode, Chains } from './chains.js';

/** The longest chain through an edge, which avoids every node between that edge's two ends. */
interface Bypass {
  seconds: number;
  /** The position of the first node without slack that it avoids. */
  firstAvoided: number;
}

/** Sums of many times are not exact, so a node on a longest chain may show this much slack. */
const ROUNDING_SECONDS = 0.001;

/**
 * The most that shortening each item could bring the end forward: its lead over the longest chain
 * that avoids it. In dependency order, such a chain lies wholly before the item, lies wholly after
 * it, or has an edge that jumps over it. One sweep backwards keeps the longest of each kind at hand.
 */
export function maxSavingsOf<Item extends Ordered>({ sorted, totalSeconds }: Chains<Item>): ByOrder<Item, number> {
  const longestBefore = longestEndingBefore(sorted);
  const bypasses = new Bypasses(sorted);
  const maxSavings = new ByOrder<Item, number>(sorted.length);
  let longestAfter = 0;

  for (const node of sorted.toReversed()) {
    if (node.slackSeconds < ROUNDING_SECONDS) {
      const avoiding = Math.max(longestBefore[node.position]!, longestAfter, bypasses.longestOver(node));
      if (avoiding < totalSeconds) maxSavings.set(node.item, totalSeconds - avoiding);
    }
    longestAfter = Math.max(longestAfter, node.seconds + node.tailSeconds);
    bypasses.addEdgesInto(node);
  }
  return maxSavings;
}

/** The edges that a sweep backwards has passed the end of. Only a node without slack has a lead, so only those ask. */
class Bypasses {
  private readonly queue = new TinyQueue<Bypass>([], (a, b) => b.seconds - a.seconds);
  // By position. They keep most edges out of the queue, which the benchmark's wide run shows the need of.
  /** The first node without slack that comes later. */
  private readonly nextTight: Int32Array;
  /** The longest bypass so far whose `firstAvoided` this is. */
  private readonly longestFrom: Float64Array;

  constructor(sorted: readonly ChainNode<unknown>[]) {
    this.nextTight = new Int32Array(sorted.length).fill(sorted.length);
    this.longestFrom = new Float64Array(sorted.length);
    let filled = 0;
    for (const { position, slackSeconds } of sorted) {
      if (slackSeconds >= ROUNDING_SECONDS) continue;
      this.nextTight.fill(position, filled, position);
      filled = position;
    }
  }

  addEdgesInto({ position, before, seconds, tailSeconds }: ChainNode<unknown>): void {
    for (const other of before) {
      const firstAvoided = this.nextTight[other.position]!;
      if (firstAvoided >= position) continue;
      const chainSeconds = other.earliestEndSeconds + (seconds + tailSeconds);
      if (chainSeconds <= this.longestFrom[firstAvoided]!) continue;
      this.longestFrom[firstAvoided] = chainSeconds;
      const longest = this.queue.peek();
      const isOutdone = longest && longest.seconds >= chainSeconds && longest.firstAvoided <= firstAvoided;
      if (!isOutdone) this.queue.push({ seconds: chainSeconds, firstAvoided });
    }
  }

  longestOver({ position }: ChainNode<unknown>): number {
    while ((this.queue.peek()?.firstAvoided ?? 0) > position) this.queue.pop();
    return this.queue.peek()?.seconds ?? 0;
  }
}

/** For each position, the longest whole chain among the nodes before it. */
function longestEndingBefore(sorted: readonly ChainNode<unknown>[]): Float64Array {
  const lengths = new Float64Array(sorted.length);
  let longest = 0;
  for (const { position, isEnd, earliestEndSeconds } of sorted) {
    lengths[position] = longest;
    if (isEnd) longest = Math.max(longest, earliestEndSeconds);
  }
  return lengths;
}
