import { definedOnly, grown } from './lists.js';

export interface Dependent<Self> {
  /** How many upstreams it has. Sorting counts this down. */
  waitingFor: number;
  downstreams: Self[];
}

/** Puts every entry after its upstreams. Entries caught in a cycle come last, in their given order. */
export function sortDependents<Entry extends Dependent<Entry>>(entries: readonly Entry[]): Entry[] {
  const order = entries.filter(({ waitingFor }) => waitingFor === 0);
  // The loop also visits what it appends.
  for (const entry of order) {
    for (const next of entry.downstreams) {
      next.waitingFor--;
      if (next.waitingFor === 0) order.push(next);
    }
  }
  for (const entry of entries) if (entry.waitingFor > 0) order.push(entry);
  return order;
}

/** The same order, for items that know only their upstreams. */
export function dependencyOrder<Item>(items: readonly Item[], upstreamsOf: (item: Item) => readonly Item[]): Item[] {
  interface Entry extends Dependent<Entry> {
    item: Item;
  }
  const entries = new Map<Item, Entry>();
  for (const item of items) entries.set(item, { item, waitingFor: 0, downstreams: [] });
  for (const entry of entries.values()) {
    for (const upstream of definedOnly(upstreamsOf(entry.item).map((item) => entries.get(item)))) {
      upstream.downstreams = grown(upstream.downstreams, entry);
      entry.waitingFor++;
    }
  }
  return sortDependents([...entries.values()]).map(({ item }) => item);
}
