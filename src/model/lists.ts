import { least } from 'd3-array';

export type NonEmpty<Item> = readonly [Item, ...Item[]];

export function isNonEmpty<Item>(items: readonly Item[]): items is NonEmpty<Item> {
  return items.length > 0;
}

export function lastOf<Item>(items: NonEmpty<Item>): Item {
  return items.at(-1) ?? items[0];
}

/** `map`, for a list that stays non-empty. */
export function mapEach<Item, Result>(
  [first, ...rest]: NonEmpty<Item>,
  resultOf: (item: Item, index: number) => Result,
): NonEmpty<Result> {
  return [resultOf(first, 0), ...rest.map((item, index) => resultOf(item, index + 1))];
}

/** The first item with the lowest score. */
export function leastOf<Item>(items: NonEmpty<Item>, scoreOf: (item: Item) => number): Item {
  return least(items, scoreOf) ?? items[0];
}

/** The last `count` items, and at least one. */
export function newestOf<Item>(items: NonEmpty<Item>, count: number): NonEmpty<Item> {
  const newest = items.slice(-count);
  return isNonEmpty(newest) ? newest : items;
}

/** The `most` largest items, in their own order. */
export function largest<Item>(items: readonly Item[], most: number, sizeOf: (item: Item) => number): Item[] {
  if (items.length <= most) return [...items];
  const kept = new Set(items.toSorted((a, b) => sizeOf(b) - sizeOf(a)).slice(0, most));
  return items.filter((item) => kept.has(item));
}

/** The list itself if it is whole, as `filter` reserves room for 17 items and most lists in a network have one or two. */
export function definedOnly<Item>(list: (Item | undefined)[]): Item[] {
  return list.every(isDefined) ? list : list.filter(isDefined);
}

function isDefined<Item>(item: Item | undefined): item is Item {
  return item !== undefined;
}

/** The list with one more item. A short list is copied and left as it is, as `push` too reserves room for 17. */
export function grown<Item>(list: Item[], item: Item): Item[] {
  const first = list[0];
  if (first === undefined) return [item];
  if (list.length === 1) return [first, item];
  list.push(item);
  return list;
}
