import TinyQueue from 'tinyqueue';
import type { Interval } from './timeline.js';

/** Gives each item the lane that has been free longest, or else a new one. */
export function lanesOf<Item>(
  items: readonly Item[],
  spanOf: (item: Item) => Interval,
): Map<Item, { lane: number; isNew: boolean }> {
  const lanes = new TinyQueue<{ lane: number; endSeconds: number }>([], (a, b) => a.endSeconds - b.endSeconds);
  const given = new Map<Item, { lane: number; isNew: boolean }>();
  for (const item of items.toSorted((a, b) => spanOf(a)[0] - spanOf(b)[0] || spanOf(a)[1] - spanOf(b)[1])) {
    const [startSeconds, endSeconds] = spanOf(item);
    const isNew = (lanes.peek()?.endSeconds ?? Infinity) > startSeconds;
    const lane = isNew ? lanes.length : lanes.pop()!.lane;
    lanes.push({ lane, endSeconds });
    given.set(item, { lane, isNew });
  }
  return given;
}
