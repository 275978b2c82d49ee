import { group } from 'd3-array';
import { DAY_MS, HOUR_MS } from '../model/time.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { LEAST_STEP_NOISE, SEASON_DEVIATIONS, SEEN_SHARE, SHOWN_SHARE } from './tuning.js';

export interface Dated {
  dueMs: number;
  value: number;
}

/** Fewer values do not show a period's level apart from its odd days or hours. */
const FEWEST_IN_PERIOD = 4;
const WEEK_DAYS = 7;
/** Runs that come this far apart are nightly, give or take a late start or a change of the clocks. */
const NIGHTLY_MS = 20 * HOUR_MS;

function isNightly(points: readonly Dated[]): boolean {
  return median(jumpsOf(points.map(({ dueMs }) => dueMs))) >= NIGHTLY_MS;
}

/** The points, given oldest first, with the pattern of the hours and that of the weekdays taken out. */
export function withoutSeasons<Item extends Dated>(points: readonly Item[]): readonly Item[] {
  const newestMs = points.at(-1)?.dueMs ?? 0;
  if (isNightly(points)) return withoutPattern(points, (ms) => Math.round((newestMs - ms) / DAY_MS), WEEK_DAYS);
  const unitsAgo = (unitMs: number) => (ms: number) => Math.floor(newestMs / unitMs) - Math.floor(ms / unitMs);
  return withoutPattern(withoutPattern(points, unitsAgo(HOUR_MS), 24), unitsAgo(DAY_MS), WEEK_DAYS);
}

/** A period has `slots` days or hours, and `ageOf` counts those back from the newest point. */
function withoutPattern<Item extends Dated>(
  points: readonly Item[],
  ageOf: (ms: number) => number,
  slots: number,
): readonly Item[] {
  const byAge: [age: number, value: number][] = [];
  for (const [age, ofAge] of stretchesOf(points, ({ dueMs }) => ageOf(dueMs)))
    byAge.push([age, median(ofAge.map(({ value }) => value))]);
  const residuals = new Map<number, number[]>();
  for (const [, period] of stretchesOf(byAge, ([age]) => Math.floor(age / slots))) {
    const level = median(period.map(([, value]) => value));
    for (const [age, value] of period.length < FEWEST_IN_PERIOD ? [] : period) {
      if (!residuals.has(age % slots)) residuals.set(age % slots, []);
      residuals.get(age % slots)!.push(value - level);
    }
  }

  const changes = [...residuals.values()].flatMap(jumpsOf);
  const noise = Math.max(LEAST_STEP_NOISE, robustSpread(changes) / Math.SQRT2);
  const offsets = new Map<number, number>();
  for (const [slot, own] of residuals) {
    const offset = agreedOffset(own);
    if (Math.abs(offset) > SEASON_DEVIATIONS * noise) offsets.set(slot, offset);
  }
  if (offsets.size === 0) return points;
  return points.map((point) => ({ ...point, value: point.value - (offsets.get(ageOf(point.dueMs) % slots) ?? 0) }));
}

/** Items in a row that have the same key. */
function stretchesOf<Item>(items: readonly Item[], keyOf: (item: Item) => number): [number, Item[]][] {
  const stretches: [number, Item[]][] = [];
  for (const item of items) {
    const key = keyOf(item);
    const last = stretches[stretches.length - 1];
    if (last?.[0] === key) last[1].push(item);
    else stretches.push([key, [item]]);
  }
  return stretches;
}

/** What more than half of the periods show, and at least two. So a step in the newest one is no pattern. */
function agreedOffset(residuals: readonly number[]): number {
  if (residuals.length < 2) return 0;
  const sorted = residuals.toSorted((a, b) => a - b);
  const lower = sorted[Math.floor((sorted.length - 1) / 2)] ?? 0;
  const upper = sorted[Math.floor(sorted.length / 2)] ?? 0;
  const offset = Math.max(0, lower) + Math.min(0, upper);
  // A pattern that the oldest periods lack began at some moment, and is left for the test of steps.
  const oldest = residuals.slice(0, Math.ceil(residuals.length / 3));
  if (!oldest.some((residual) => residual / offset >= SHOWN_SHARE)) return 0;
  // Two odd nights may fall a week apart by chance, and then seldom agree in size.
  return Math.abs(offset) >= SEEN_SHARE * Math.max(upper, -lower) ? offset : 0;
}

/** The points of a week before some moment. */
export function weekBefore<Item extends Dated>(points: readonly Item[], ms: number): Item[] {
  return points.filter(({ dueMs }) => Math.abs(ms - WEEK_DAYS * DAY_MS - dueMs) < (DAY_MS - NIGHTLY_MS) / 2);
}

/**
 * The points of the weekdays, or of the hours, that have risen by `rise` since their first turn while others have not.
 * Undefined unless that has come round a second time. Such a pattern began at some moment, and so is a step.
 */
export function risenSlotsOf<Item extends Dated>(points: readonly Item[], rise: number): Item[] | undefined {
  const newestMs = points.at(-1)?.dueMs ?? 0;
  const [unitMs, slots] = isNightly(points) ? [DAY_MS, WEEK_DAYS] : [HOUR_MS, 24];
  const ageOf = ({ dueMs }: Dated): number => Math.round((newestMs - dueMs) / unitMs);
  const risen = new Set<number>();
  let repeats = 0;
  const bySlot = group(points, (point) => ageOf(point) % slots, ageOf);
  for (const [slot, turns] of bySlot) {
    const [first = 0, ...later] = [...turns.values()].map((items) => median(items.map(({ value }) => value)));
    const newest = later.slice(-2).map((level) => level - first >= rise);
    if (newest.at(-1)) risen.add(slot);
    if (newest.length === 2 && !newest.includes(false)) repeats++;
  }
  if (repeats === 0 || risen.size === bySlot.size) return undefined;
  return points.filter((point) => risen.has(ageOf(point) % slots));
}
