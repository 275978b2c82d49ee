import type { Span } from './timing.js';

export interface Hold extends Span {
  slots: number;
}

export interface Handovers<Item> {
  /** The limit's size, raised if the holds show that it was larger at the time. */
  size: number;
  /** For each hold that found no slot unused: the hold whose end freed the last slot that it took. */
  after: Map<Item, Item>;
}

/** Follows a limit's slots from one hold to the next. `holds` come in order of their starts. */
export function handoversOf<Item extends Hold>(
  holds: readonly Item[],
  size: number,
  slotsOf: (hold: Item) => number,
): Handovers<Item> {
  const handovers: Handovers<Item> = { size, after: new Map() };
  const ending = holds.toSorted((a, b) => b.endMs - a.endMs);
  // One entry for each freed slot, oldest first: if even the oldest was freed after a task was ready, the task waited.
  const freed: Item[] = [];
  let reused = 0;
  let unused = size;

  for (const hold of holds) {
    while ((ending.at(-1)?.endMs ?? Infinity) <= hold.startMs) {
      const ended = ending.pop()!;
      for (let slot = 0; slot < slotsOf(ended); slot++) freed.push(ended);
    }
    const fromUnused = Math.min(slotsOf(hold), unused);
    const fromFreed = Math.min(slotsOf(hold) - fromUnused, freed.length - reused);
    unused -= fromUnused;
    reused += fromFreed;
    handovers.size += slotsOf(hold) - fromUnused - fromFreed;
    if (fromFreed > 0) handovers.after.set(hold, freed[reused - 1]!);
  }
  return handovers;
}
