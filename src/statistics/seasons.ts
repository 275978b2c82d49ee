import { group, rollup } from 'd3-array';
import { DAY_MS, HOUR_MS } from '../model/time.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { LEAST_STEP_NOISE, SEASON_DEVIATIONS, SEEN_SHARE } from './tuning.js';

export interface Dated {
  dueMs: number;
  value: number;
}

/** Fewer values do not show a period's level apart from its odd days or hours. */
const FEWEST_IN_PERIOD = 4;
const WEEK_DAYS = 7;
/** Runs that come this far apart are nightly, give or take a late start or a change of the clocks. */
const NIGHTLY_MS = 20 * HOUR_MS;

/** The points, given oldest first, with the pattern of the hours and that of the weekdays taken out. */
export function withoutSeasons<Item extends Dated>(points: readonly Item[]): readonly Item[] {
  const newestMs = points.at(-1)?.dueMs ?? 0;
  const isNightly = median(jumpsOf(points.map(({ dueMs }) => dueMs))) >= NIGHTLY_MS;
  if (isNightly) return withoutPattern(points, (ms) => Math.round((newestMs - ms) / DAY_MS), WEEK_DAYS);
  const unitsAgo = (unitMs: number) => (ms: number) => Math.floor(newestMs / unitMs) - Math.floor(ms / unitMs);
  return withoutPattern(withoutPattern(points, unitsAgo(HOUR_MS), 24), unitsAgo(DAY_MS), WEEK_DAYS);
}

/** A period has `slots` days or hours, and `ageOf` counts those back from the newest point. */
function withoutPattern<Item extends Dated>(
  points: readonly Item[],
  ageOf: (ms: number) => number,
  slots: number,
): readonly Item[] {
  const byAge = rollup(
    points,
    (own) => median(own.map(({ value }) => value)),
    ({ dueMs }) => ageOf(dueMs),
  );
  const residuals = new Map<number, number[]>();
  for (const period of group(byAge, ([age]) => Math.floor(age / slots)).values()) {
    const level = median(period.map(([, value]) => value));
    for (const [age, value] of period.length < FEWEST_IN_PERIOD ? [] : period)
      residuals.set(age % slots, [...(residuals.get(age % slots) ?? []), value - level]);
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

/** What more than half of the periods show, and at least two. So a step in the newest one is no pattern. */
function agreedOffset(residuals: readonly number[]): number {
  if (residuals.length < 2) return 0;
  const sorted = residuals.toSorted((a, b) => a - b);
  const lower = sorted[Math.floor((sorted.length - 1) / 2)] ?? 0;
  const upper = sorted[Math.floor(sorted.length / 2)] ?? 0;
  const offset = Math.max(0, lower) + Math.min(0, upper);
  // Two odd nights may fall a week apart by chance, and then seldom agree in size.
  return Math.abs(offset) >= SEEN_SHARE * Math.max(upper, -lower) ? offset : 0;
}

/** The points of a week before some moment. */
export function weekBefore<Item extends Dated>(points: readonly Item[], ms: number): Item[] {
  return points.filter(({ dueMs }) => Math.abs(ms - WEEK_DAYS * DAY_MS - dueMs) < (DAY_MS - NIGHTLY_MS) / 2);
}
