import { group, mean } from 'd3-array';
import { median } from './summary.js';

/** One task's time in one run, on a scale on which its noise is even, with what is known of the code that it had. */
export interface Point {
  value: number;
  commit: string | null;
  fingerprint: string | undefined;
}

/** Two runs at one level are seldom further apart than this many standard deviations. */
const ALIKE = 3;
/** A run this many standard deviations from its level says nothing about that level. */
const WILD = 4;

/** If this share of one commit's runs lies off its level, the task is noisy. Fewer are flukes. */
const NOISY_SHARE = 0.25;

/**
 * The points, given oldest first, that speak for a task as it is on the base branch today. Facts come
 * first: the runs of its present code set the level, and runs of one commit differ only by noise.
 */
export function pointsAtLevel<Item extends Point>(points: readonly Item[], noise: number, judgedValue: number): Item[] {
  const isOwnCode = (point: Point): boolean => !hasNewCode(point, points.at(-1)!);
  const chosen = new Set(withoutCreep(byTimings(points.filter(isOwnCode), noise, judgedValue), noise));
  const level = levelOf([...chosen]);
  for (const [commit, runs] of group(points, (point) => point.commit)) {
    const left = runs.filter((point) => !chosen.has(point));
    if (commit === null || left.length === runs.length || left.length < NOISY_SHARE * runs.length) continue;
    for (const point of left) chosen.add(point);
  }
  return points.filter(
    (point) => chosen.has(point) || (!isOwnCode(point) && Math.abs(point.value - level) <= ALIKE * noise),
  );
}

/**
 * The newest runs set the level, and all runs at that level count, so a revert brings its history back.
 * A lone odd newest run is either a fresh merge or a fluke, and the judged run's value tells which.
 */
function byTimings<Item extends Point>(points: readonly Item[], noise: number, judgedValue: number): readonly Item[] {
  const near = (level: number): Item[] => points.filter(({ value }) => Math.abs(value - level) <= WILD * noise);
  const stretch = newestStretch(points, noise);
  const newest = levelOf(stretch);
  if (Math.abs(newest - levelOf(points)) <= ALIKE * noise) return near(levelOf(points));
  if (holdsNeighbours(points, near(newest))) return near(newest);

  const earlier = byTimings(points.slice(0, -1), noise, judgedValue);
  const earlierLevel = levelOf(earlier);
  if (newest > earlierLevel) return judgedValue > (newest + earlierLevel) / 2 ? stretch : earlier;
  // Flukes are mostly slow. A fast run is one only if nothing says that the code changed, and the judged run is as before.
  const isAsBefore = Math.abs(judgedValue - earlierLevel) <= ALIKE * noise;
  const [before, last] = points.slice(-2) as [Item, Item];
  const isNewCommit = before.commit !== null && last.commit !== null && before.commit !== last.commit;
  return isAsBefore && !isNewCommit ? earlier : stretch;
}

/** Small merges add up, so while the newer half of the runs clearly differs from the older, only the newer counts. */
function withoutCreep<Item extends Point>(points: readonly Item[], noise: number): readonly Item[] {
  const half = Math.floor(points.length / 2);
  if (half < 2) return points;
  const [older, newer] = [points.slice(0, half), points.slice(-half)];
  const difference = mean(newer, ({ value }) => value)! - mean(older, ({ value }) => value)!;
  return Math.abs(difference) > WILD * noise * Math.sqrt(2 / half) ? withoutCreep(newer, noise) : points;
}

function levelOf(points: readonly Point[]): number {
  return median(points.map(({ value }) => value));
}

/**
 * Whether the base branch has given a value like this by chance, apart from the runs at today's level.
 * Odd runs in one unbroken row are a merge that was taken back, and so are odd runs of other code.
 */
export function isFamiliar(value: number, points: readonly Point[], level: readonly Point[], noise: number): boolean {
  const today = level.at(-1)!;
  const like = points.filter(
    (point) => !level.includes(point) && Math.abs(point.value - value) <= ALIKE * noise && !hasNewCode(point, today),
  );
  if (like.some((point) => level.some((other) => isSameCommit(point, other)))) return true;
  // A level that rests on one run may itself be the fluke.
  if (level.length === 1 && like.length > 0) return true;
  if (like.length < 2) return like.length === 1;
  return points.slice(points.indexOf(like[0]!), points.indexOf(like.at(-1)!)).some((point) => level.includes(point));
}

/** The newest points, back to the first that is unlike them. */
function newestStretch<Item extends Point>(points: readonly Item[], noise: number): Item[] {
  const stretch: Item[] = [];
  let total = 0;
  for (const point of points.toReversed()) {
    if (stretch.length > 0 && Math.abs(point.value - total / stretch.length) > ALIKE * noise) break;
    stretch.push(point);
    total += point.value;
  }
  return stretch;
}

function holdsNeighbours(points: readonly Point[], chosen: readonly Point[]): boolean {
  return chosen.some((point, index) => index > 0 && points[points.indexOf(point) - 1] === chosen[index - 1]);
}

function isSameCommit(a: Point, b: Point): boolean {
  return a.commit !== null && a.commit === b.commit;
}

function hasNewCode(a: Point, b: Point): boolean {
  return a.fingerprint !== undefined && b.fingerprint !== undefined && a.fingerprint !== b.fingerprint;
}
