import type { Span } from '../model/time.js';

export interface Hold extends Span {
  slots: number;
}

/** A hold that found no slot unused, and the hold whose end freed the last slot that it took. */
export interface Handover<Item> {
  taker: Item;
  giver: Item;
}

export interface Handovers<Item> {
  /** The limit's size, raised if the holds show that it was larger at the time. */
  size: number;
  list: Handover<Item>[];
}

/** The most holds at one time. `holds` come in order of their starts. */
export function mostAtOnce(holds: readonly Span[]): number {
  const endsMs = new Float64Array(holds.map(({ endMs }) => endMs)).sort();
  let begun = 0;
  let ended = 0;
  let most = 0;
  for (const { startMs } of holds) {
    begun++;
    while ((endsMs[ended] ?? Infinity) <= startMs) ended++;
    most = Math.max(most, begun - ended);
  }
  return most;
}

/** Follows a limit's slots from one hold to the next. `holds` come in order of their starts. */
export function handoversOf<Item extends Hold>(
  holds: readonly Item[],
  size: number,
  slotsOf: (hold: Item) => number,
): Handovers<Item> {
  const handovers: Handovers<Item> = { size, list: [] };
  const ending = holds.toSorted((a, b) => b.endMs - a.endMs);
  let nextToEnd = ending.pop();
  // One entry for each freed slot, oldest first: if even the oldest was freed after a task was ready, the task waited.
  const freed: Item[] = [];
  let reused = 0;
  let unused = size;

  for (const hold of holds) {
    while (nextToEnd && nextToEnd.endMs <= hold.startMs) {
      for (let slot = 0; slot < slotsOf(nextToEnd); slot++) freed.push(nextToEnd);
      nextToEnd = ending.pop();
    }
    const fromUnused = Math.min(slotsOf(hold), unused);
    const fromFreed = Math.min(slotsOf(hold) - fromUnused, freed.length - reused);
    unused -= fromUnused;
    reused += fromFreed;
    handovers.size += slotsOf(hold) - fromUnused - fromFreed;
    const giver = fromFreed > 0 ? freed[reused - 1] : undefined;
    if (giver) handovers.list.push({ taker: hold, giver });
  }
  return handovers;
}
