import { group } from 'd3-array';
import TinyQueue from 'tinyqueue';
import type { Limits } from '../model/run.js';

/** One instance's hold on some slots of a limit. The times may be in any unit. */
export interface SlotHold<Item> {
  item: Item;
  start: number;
  end: number;
  slots: number;
}

/**
 * Notes for each holder the earlier ones that would have kept it out, had they still been at work when it got its slots.
 * A wide task waits for the last of several slots, and the others cannot be given up much later either.
 */
function noteEarlierHolders<Item>(holds: readonly SlotHold<Item>[], size: number, noted: Map<Item, Item[]>): void {
  let [total, widest] = [0, 0];
  for (const { slots } of holds) [total, widest] = [total + slots, Math.max(widest, slots)];
  if (total <= size) return;

  const running = new TinyQueue<SlotHold<Item>>([], (a, b) => a.end - b.end);
  let ended: SlotHold<Item>[] = [];
  let used = 0;
  for (const hold of holds.toSorted((a, b) => a.start - b.start)) {
    while ((running.peek()?.end ?? Infinity) <= hold.start) {
      ended.push(running.pop()!);
      used -= ended.at(-1)!.slots;
    }
    running.push(hold);
    used += hold.slots;
    if (size - used >= widest || ended.length === 0) continue;
    const inTheWay = ended.filter(({ slots }) => slots > size - used).map(({ item }) => item);
    noted.set(hold.item, [...(noted.get(hold.item) ?? []), ...inTheWay]);
    ended = ended.filter(({ slots }) => slots <= size - used);
  }
}

/** The same for each pool and for a DAG's own limit. */
export function earlierHoldersOf<Item>(
  holds: readonly (SlotHold<Item> & { pool: string })[],
  { poolSlots, maxActiveTasks }: Limits,
): Map<Item, Item[]> {
  const noted = new Map<Item, Item[]>();
  for (const [pool, ofPool] of group(holds, (hold) => hold.pool))
    noteEarlierHolders(ofPool, poolSlots.get(pool) ?? Infinity, noted);
  if (holds.length > (maxActiveTasks ?? Infinity))
    noteEarlierHolders(
      holds.map((hold) => ({ ...hold, slots: 1 })),
      maxActiveTasks ?? Infinity,
      noted,
    );
  return noted;
}
