import TinyQueue from 'tinyqueue';
import { dependencyOrder } from './network.js';

/** A schedule with its order fixed: each node ends `seconds` after the last of its upstreams. */
export interface Schedule {
  upstreams: readonly (readonly number[])[];
  seconds: readonly number[];
}

export interface Slack {
  /** How much longer each node could take before the end comes later. Infinity if it never would. */
  slackSeconds: number[];
  /** The most that shortening each node could bring the end forward. */
  leadSeconds: number[];
}

/** `ends` are the nodes that count as the end of the run: by default, all. */
export function slackOf({ upstreams, seconds }: Schedule, ends?: ReadonlySet<number>): Slack {
  const order = dependencyOrder(upstreams);
  const head = new Float64Array(seconds.length);
  const tail = seconds.map((_, node) => (!ends || ends.has(node) ? 0 : -Infinity));
  for (const node of order) {
    for (const upstream of upstreams[node]!) head[node] = Math.max(head[node]!, head[upstream]!);
    head[node]! += seconds[node]!;
  }
  for (const node of order.toReversed()) {
    for (const upstream of upstreams[node]!) tail[upstream] = Math.max(tail[upstream]!, tail[node]! + seconds[node]!);
  }
  const total = head.reduce((most, length, node) => Math.max(most, length + tail[node]!), 0);

  // Every chain that avoids a node has an edge that jumps over it in the order, or lies wholly on
  // one side of it. Sweeping backwards with those chains in a heap finds the longest for all nodes.
  const position = new Uint32Array(seconds.length);
  order.forEach((node, index) => (position[node] = index));
  const bypasses = new TinyQueue<{ length: number; from: number }>([], (a, b) => b.length - a.length);
  const longestBefore = [0];
  for (const node of order) {
    longestBefore.push(Math.max(longestBefore.at(-1)!, !ends || ends.has(node) ? head[node]! : 0));
  }
  const leadSeconds = seconds.map(() => 0);
  let longestAfter = 0;
  for (let index = order.length - 1; index >= 0; index--) {
    const node = order[index]!;
    while ((bypasses.peek()?.from ?? -1) >= index) bypasses.pop();
    const avoiding = Math.max(bypasses.peek()?.length ?? 0, longestBefore[index]!, longestAfter);
    leadSeconds[node] = Math.max(0, total - avoiding);
    if (tail[node] === -Infinity) continue;
    const rest = seconds[node]! + tail[node]!;
    longestAfter = Math.max(longestAfter, rest);
    for (const upstream of upstreams[node]!) {
      if (position[upstream]! < index - 1) bypasses.push({ length: head[upstream]! + rest, from: position[upstream]! });
    }
  }
  return { slackSeconds: tail.map((length, node) => Math.max(0, total - head[node]! - length)), leadSeconds };
}
