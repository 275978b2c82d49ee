import TinyQueue from 'tinyqueue';
import type { Chains, ChainNode } from './chains.js';

/** The longest chain through an edge, which avoids every node between that edge's two ends. */
interface Bypass {
  seconds: number;
  fromPosition: number;
}

/**
 * The most that shortening each item could bring the end forward: its lead over the longest chain
 * that avoids it. In dependency order, such a chain lies wholly before the item, lies wholly after
 * it, or has an edge that jumps over it. One sweep backwards keeps the longest of each kind at hand.
 */
export function maxSavingsOf<Item>({ nodes, totalSeconds }: Chains<Item>): Map<Item, number> {
  const ordered = [...nodes.values()];
  const longestBefore = longestEndingBefore(ordered);
  const bypasses = new TinyQueue<Bypass>([], (a, b) => b.seconds - a.seconds);
  const leads = new Map<Item, number>();
  let longestAfter = 0;

  for (const { item, position, before, seconds, tailSeconds } of ordered.toReversed()) {
    while ((bypasses.peek()?.fromPosition ?? -1) >= position) bypasses.pop();
    const avoiding = Math.max(longestBefore[position]!, longestAfter, bypasses.peek()?.seconds ?? 0);
    if (avoiding < totalSeconds) leads.set(item, totalSeconds - avoiding);

    const restSeconds = seconds + tailSeconds;
    if (restSeconds === -Infinity) continue;
    longestAfter = Math.max(longestAfter, restSeconds);
    for (const other of before) {
      const bypass = { seconds: other.headSeconds + restSeconds, fromPosition: other.position };
      if (other.position < position - 1 && !isOutdone(bypass, bypasses.peek())) bypasses.push(bypass);
    }
  }
  return leads;
}

function isOutdone(bypass: Bypass, other: Bypass | undefined): boolean {
  return other !== undefined && other.seconds >= bypass.seconds && other.fromPosition <= bypass.fromPosition;
}

/** For each position, the longest whole chain among the nodes before it. */
function longestEndingBefore(ordered: readonly ChainNode<unknown>[]): number[] {
  const lengths: number[] = [];
  let longest = 0;
  for (const { isEnd, headSeconds } of ordered) {
    lengths.push(longest);
    if (isEnd) longest = Math.max(longest, headSeconds);
  }
  return lengths;
}
