import { group } from 'd3-array';
import { DAY_MS, HOUR_MS } from '../model/time.js';
import type { Slots } from '../model/watch.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { LASTING_RUNS, LEAST_STEP_NOISE, SEASON_DEVIATIONS, SEEN_SHARE, SHOWN_SHARE } from './tuning.js';

// Which runs are alike by the calendar: by their hour, their weekday, or their place at the turn of a month.

export interface Dated {
  dueMs: number;
  value: number;
  /** It stands for all of a day's runs. */
  isDaily?: boolean;
}

/** Where a time lies in a cycle. One with no slot only adds to its period's level. */
type Cycle = (ms: number) => { period: number; slot?: number };

/** Fewer values do not show a period's level apart from its odd days or hours. */
const FEWEST_IN_PERIOD = 4;
const WEEK_MS = 7 * DAY_MS;
/** Runs that come this far apart are nightly, give or take a late start or a change of the clocks. */
export const NIGHTLY_MS = 20 * HOUR_MS;
/** So many days on each side of a month's turn may have a level of their own. */
const TURN_DAYS = 4;

export function isNightly(points: readonly Dated[]): boolean {
  return median(jumpsOf(points.filter(({ isDaily }) => !isDaily).map(({ dueMs }) => dueMs))) >= NIGHTLY_MS;
}

/** The first of the month that is nearest to a time, or of one so many months from that. */
function turnNear(ms: number, months = 0): number {
  const date = new Date(ms + 15 * DAY_MS);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + months);
}

const MONTH: Cycle = (ms) => {
  const period = turnNear(ms);
  const days = Math.floor((ms - period) / DAY_MS);
  return { period, slot: days >= -TURN_DAYS && days < TURN_DAYS ? days : undefined };
};

function cycleOf(ageOf: (ms: number) => number, slots: number): Cycle {
  return (ms) => ({ period: Math.floor(ageOf(ms) / slots), slot: ageOf(ms) % slots });
}

const CALENDAR_DAY = cycleOf((ms) => Math.floor(ms / HOUR_MS), 24);

/** The points, given oldest first, with the patterns of the hours, the weekdays and the months' ends taken out. */
export function withoutSeasons<Item extends Dated>(points: readonly Item[]): readonly Item[] {
  const newestMs = points.at(-1)?.dueMs ?? 0;
  const unitsAgo = (unitMs: number) => (ms: number) => Math.floor(newestMs / unitMs) - Math.floor(ms / unitMs);
  const runs = points.filter(({ isDaily }) => !isDaily);
  if (runs.length === 0 || isNightly(runs)) {
    const week = cycleOf((ms) => Math.round((newestMs - ms) / DAY_MS), 7);
    return withoutPattern(withoutPattern(points, week), MONTH);
  }
  const hourly = withoutPattern(runs, cycleOf(unitsAgo(HOUR_MS), 24));
  // Working hours are those of working days, so a weekend may lack the pattern of the other five.
  const weekends = withoutPattern(hourly.filter(isOnWeekend), CALENDAR_DAY).values();
  const even = hourly.map((run) => (isOnWeekend(run) ? weekends.next().value! : run));
  const all = [...points.filter(({ isDaily }) => isDaily), ...even];
  return withoutPattern(withoutPattern(all, cycleOf(unitsAgo(DAY_MS), 7)), MONTH);
}

function isOnWeekend({ dueMs }: Dated): boolean {
  return new Date(dueMs).getUTCDay() % 6 === 0;
}

function withoutPattern<Item extends Dated>(points: readonly Item[], cycle: Cycle): readonly Item[] {
  const places = points.map(({ dueMs, value }) => ({ value, ...cycle(dueMs) }));
  const residuals = new Map<number, number[]>();
  for (const period of stretchesOf(places, (a, b) => a.period === b.period)) {
    const slots = stretchesOf(period, (a, b) => a.slot === b.slot && a.slot !== undefined);
    if (slots.length < FEWEST_IN_PERIOD) continue;
    const levels = slots.map((slot) => (slot.length === 1 ? slot[0].value : median(slot.map(({ value }) => value))));
    const level = median(levels);
    for (const [index, [{ slot }]] of slots.entries()) {
      if (slot === undefined) continue;
      if (!residuals.has(slot)) residuals.set(slot, []);
      residuals.get(slot)!.push(levels[index]! - level);
    }
  }

  const changes = [...residuals.values()].flatMap(jumpsOf);
  const noise = Math.max(LEAST_STEP_NOISE, robustSpread(changes) / Math.SQRT2);
  const offsets = new Map<number | undefined, number>();
  for (const [slot, ofSlot] of residuals) {
    const offset = agreedOffset(ofSlot);
    if (Math.abs(offset) > SEASON_DEVIATIONS * noise * Math.sqrt(2 / ofSlot.length)) offsets.set(slot, offset);
  }
  if (offsets.size === 0) return points;
  return points.map((point, index) => ({ ...point, value: point.value - (offsets.get(places[index]!.slot) ?? 0) }));
}

/** Items in a row that are alike. */
function stretchesOf<Item>(items: readonly Item[], areAlike: (a: Item, b: Item) => boolean): [Item, ...Item[]][] {
  const stretches: [Item, ...Item[]][] = [];
  for (const item of items) {
    const last = stretches[stretches.length - 1];
    if (last && areAlike(last[0], item)) last.push(item);
    else stretches.push([item]);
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

/** A week and a month: where in the period before a time lies, and how far from that is still the same place. */
export const PERIODS: readonly { backFrom: (ms: number) => number | undefined; slackMs: number }[] = [
  { backFrom: (ms) => ms - WEEK_MS, slackMs: (DAY_MS - NIGHTLY_MS) / 2 },
  // Months differ in length, so a day more or less is the same place.
  {
    backFrom: (ms) => (MONTH(ms).slot === undefined ? undefined : ms - turnNear(ms) + turnNear(ms, -1)),
    slackMs: 1.5 * DAY_MS,
  },
];

const CYCLES = { weekday: { unitMs: DAY_MS, count: 7 }, hour: { unitMs: HOUR_MS, count: 24 } } as const;

export function isInSlots(ms: number, { by, timesMs }: Slots): boolean {
  const { unitMs, count } = CYCLES[by];
  return timesMs.some((timeMs) => Math.round((ms - timeMs) / unitMs) % count === 0);
}

/**
 * The weekdays, or the hours, that have risen by `rise` and stayed there while others have not, and the first time at which one had.
 * Such a pattern began at some moment, and so is a step.
 */
export function risenSlotsOf(points: readonly Dated[], rise: number): (Slots & { sinceMs: number }) | undefined {
  const newestMs = points.at(-1)?.dueMs ?? 0;
  const by = isNightly(points) ? 'weekday' : 'hour';
  const { unitMs, count } = CYCLES[by];
  const ageOf = ({ dueMs }: Dated): number => Math.round((newestMs - dueMs) / unitMs);
  const bySlot = group(points, (point) => ageOf(point) % count, ageOf);
  const timesMs: number[] = [];
  let risenTurns = 0;
  for (const [slot, byAge] of bySlot) {
    const levels = [...byAge.values()].map((turn) => median(turn.map(({ value }) => value)));
    const newest = median(levels.slice(-LASTING_RUNS));
    const start = levels.findLastIndex((level) => newest - level >= rise) + 1;
    if (start === 0 || levels.length - start < 2 || newest - median(levels.slice(0, start)) < rise) continue;
    risenTurns += levels.length - start;
    timesMs.push(newestMs - unitMs * ([...byAge.keys()][start] ?? slot));
  }
  if (risenTurns < LASTING_RUNS || timesMs.length === bySlot.size) return undefined;
  return { by, timesMs, sinceMs: Math.min(...timesMs) - unitMs / 2 };
}
