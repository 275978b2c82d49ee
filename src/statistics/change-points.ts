import { sum } from 'd3-array';
import { mapEach, type NonEmpty } from '../model/lists.js';
import type { Spread } from './noise.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { ALIKE, CUT_PENALTY, LEAST_STEP_NOISE, MOST_JITTER_CUT, NEW_CODE_PENALTY, WILD } from './tuning.js';

/** One task's time in one run, on a scale on which its noise is even, with what is known of the code that it had. */
export interface Point {
  value: number;
  commit: string | null;
  fingerprint: string | undefined;
}

/** Points in a row that vary around one level, and any wild ones among them. */
export interface Segment<Item extends Point> {
  points: readonly Item[];
  level: number;
  /** The task's code is known to have changed at its start. */
  isNewCode: boolean;
}

/** Where a segment starts, and the cut before that. */
interface Chain {
  start: number;
  before: Chain | undefined;
}

const MOST_EXACT_POINTS = 100;
const LEVELS_IN_NOISE = 8;

/**
 * Longpole's one search for changes of level: optimal partitioning, with a squared error that is capped
 * so that a wild point moves nothing. `noise` is a standard deviation.
 */
export function segmentsOf<Item extends Point>(points: NonEmpty<Item>, noise: number): NonEmpty<Segment<Item>> {
  const whole = segmentOf(points, 0, points.length);
  const penalties = points.map((_, index) => (startsNewCode(points, index) ? NEW_CODE_PENALTY : CUT_PENALTY));
  // No cut can pay for itself if there is less error than that to begin with, as in most tasks.
  if (sum(points, ({ value }) => errorOf((value - whole.level) / noise)) <= Math.min(...penalties)) return [whole];

  // For each level, the cheapest way to cut up the points so far whose last segment lies at it.
  const levels = levelsAmong(points, noise);
  const costs = levels.map(() => 0);
  const cuts: (Chain | undefined)[] = levels.map(() => undefined);
  let best = 0;
  for (let index = 0; index < points.length; index++) {
    const cutCost = costs[best]! + penalties[index]!;
    const cut = { start: index, before: cuts[best] };
    const { value } = points[index]!;
    best = 0;
    for (let level = 0; level < levels.length; level++) {
      if (cutCost < costs[level]!) {
        costs[level] = cutCost;
        cuts[level] = cut;
      }
      costs[level]! += errorOf((value - levels[level]!) / noise);
      if (costs[level]! < costs[best]!) best = level;
    }
  }

  const starts: number[] = [];
  for (let cut = cuts[best]; cut; cut = cut.before) starts.unshift(cut.start);
  if (starts.length === 0) return [whole];
  return mapEach([0, ...starts], (start, index) => segmentOf(points, start, starts[index] ?? points.length));
}

/** What a point costs that lies so far from its level. */
export function errorOf(deviations: number): number {
  return Math.min(deviations * deviations, WILD * WILD);
}

/** Each point's own value. Of a long series, one for each small share of the noise is enough. */
function levelsAmong(points: readonly Point[], noise: number): number[] {
  if (points.length <= MOST_EXACT_POINTS) return points.map(({ value }) => value);
  const grain = noise / LEVELS_IN_NOISE;
  return [...new Set(points.map(({ value }) => Math.round(value / grain)))].map((grains) => grains * grain);
}

function segmentOf<Item extends Point>(all: readonly Item[], start: number, end: number): Segment<Item> {
  const points = all.slice(start, end);
  return { points, level: levelOf(points), isNewCode: startsNewCode(all, start) };
}

function startsNewCode(points: readonly Point[], index: number): boolean {
  const [before, point] = [points[index - 1], points[index]];
  return before !== undefined && point !== undefined && hasOtherCode(before, point);
}

export function hasOtherCode(a: Point, b: Point): boolean {
  return a.fingerprint !== undefined && b.fingerprint !== undefined && a.fingerprint !== b.fingerprint;
}

export function levelOf(points: readonly Point[]): number {
  return median(points.map(({ value }) => value));
}

/** Whether two segments' levels lie within a few standard errors of each other. */
export function isSameLevel(a: Segment<Point>, b: Segment<Point>, noise: number): boolean {
  return Math.abs(a.level - b.level) <= ALIKE * noise * Math.sqrt(1 / a.points.length + 1 / b.points.length);
}

/** The spread as seen from one run to the next, which neither a merge nor a creep widens. A median is half as telling. */
export function jitterOf(points: readonly Point[]): Spread {
  const jumps = jumpsOf(points.map(({ value }) => value));
  // One or two jumps may be merges, and nothing else.
  if (jumps.length < 3) return { size: 0, weight: 0 };
  const trend = median(jumps);
  const byJumps = robustSpread(jumps.map((jump) => jump - trend)) / Math.SQRT2;
  // Each wild run makes two jumps, so two of them in ten runs are nearly half of the jumps.
  const level = levelOf(points);
  const byLevel = robustSpread(points.map(({ value }) => value - level));
  return { size: Math.min(byJumps, Math.max(byLevel, byJumps / MOST_JITTER_CUT)), weight: jumps.length / 2 };
}

/** The noise against which a step is looked for in a series that stands alone. */
export function stepNoiseOf(points: readonly Point[]): number {
  return Math.max(LEAST_STEP_NOISE, jitterOf(points).size);
}
