import { group } from 'd3-array';
import { isNonEmpty, lastOf, type NonEmpty } from '../model/lists.js';
import { hasOtherCode, isSameLevel, levelOf, type Point, type Segment, segmentsOf } from './change-points.js';
import { ALIKE, LASTING_RUNS, MERGED_REACH, NOISY_SHARE, WILD } from './tuning.js';

/**
 * The points, given oldest first, that speak for a task as it is on the base branch today. Facts come
 * first: the runs of its present code set the level, and runs of one commit differ only by noise.
 */
export function pointsAtLevel<Item extends Point>(
  points: NonEmpty<Item>,
  noise: number,
  judgedValue: number,
): NonEmpty<Item> {
  const newest = lastOf(points);
  const ownCode = points.filter((point) => !hasOtherCode(point, newest));
  const chosen = new Set(isNonEmpty(ownCode) ? byTimings(ownCode, noise, judgedValue) : []);
  const level = levelOf([...chosen]);
  for (const [commit, runs] of group(points, (point) => point.commit)) {
    const left = runs.filter((point) => !chosen.has(point));
    if (commit === null || left.length === runs.length || left.length < NOISY_SHARE * runs.length) continue;
    for (const point of left) chosen.add(point);
  }
  const isAlike = (point: Point): boolean =>
    hasOtherCode(point, newest) && Math.abs(point.value - level) <= ALIKE * noise;
  const current = points.filter((point) => chosen.has(point) || isAlike(point));
  return isNonEmpty(current) ? current : points;
}

/** The newest segment sets the level, and every segment at that level counts, so a revert brings its history back. */
function byTimings<Item extends Point>(points: NonEmpty<Item>, noise: number, judgedValue: number): readonly Item[] {
  const segments = segmentsOf(points, noise);
  const isNear = (value: number, level: number): boolean => Math.abs(value - level) <= WILD * noise;
  const atLevelOf = (today: Segment<Item>): Item[] =>
    segments
      .filter((segment) => isSameLevel(segment, today, noise))
      .flatMap((segment) => segment.points.filter(({ value }) => isNear(value, today.level)));

  const newest = lastOf(points);
  const last = lastOf(segments);
  const before = segments.at(-2);
  if (isNear(newest.value, last.level)) {
    const isYoungRise = before && last.level > before.level && last.points.length < LASTING_RUNS;
    const isReturn = segments
      .slice(0, -1)
      .some((segment) => segment.points.length > 1 && isSameLevel(segment, last, noise));
    if (!isYoungRise || isReturn) return atLevelOf(last);
    return atLevelOf(isMergedRise(points, last, before.level, noise, judgedValue) ? last : before);
  }

  const revertedTo = segments.findLast(({ points, level }) => points.length > 1 && isNear(newest.value, level));
  if (revertedTo) return [...atLevelOf(revertedTo), newest];
  const isMerged =
    newest.value > last.level
      ? isMergedRise(points, { points: [newest], level: newest.value }, last.level, noise, judgedValue)
      : isMergedFall(points, last.level, noise, judgedValue);
  return isMerged ? [newest] : atLevelOf(last);
}

/** The newest one or two runs were slow. That is a merge if the judged run is as slow, and no earlier run was by chance. */
function isMergedRise(
  points: NonEmpty<Point>,
  rise: Pick<Segment<Point>, 'points' | 'level'>,
  earlierLevel: number,
  noise: number,
  judgedValue: number,
): boolean {
  const leastValue = Math.max((rise.level + earlierLevel) / 2, rise.level - MERGED_REACH * noise);
  const hasHappenedBefore = points.slice(0, -rise.points.length - 1).some(({ value }) => value > leastValue);
  return judgedValue > leastValue && !hasHappenedBefore;
}

/** Flukes are mostly slow. A fast run is one only if nothing says that the code changed, and the judged run is as before. */
function isMergedFall(points: NonEmpty<Point>, earlierLevel: number, noise: number, judgedValue: number): boolean {
  const newest = lastOf(points);
  const commitBefore = points.at(-2)?.commit ?? null;
  const isNewCommit = commitBefore !== null && newest.commit !== null && commitBefore !== newest.commit;
  return isNewCommit || Math.abs(judgedValue - earlierLevel) > ALIKE * noise;
}

/**
 * Whether the base branch has given a value like this by chance, apart from the runs at today's level.
 * Odd runs in one unbroken row are a merge that was taken back, and so are odd runs of other code.
 */
export function isWithinPastSwings(
  value: number,
  points: readonly Point[],
  current: NonEmpty<Point>,
  noise: number,
): boolean {
  const isLike = (point: Point): boolean =>
    !current.includes(point) && Math.abs(point.value - value) <= ALIKE * noise && !hasOtherCode(point, lastOf(current));
  const like = points.filter(isLike);
  if (like.some(({ commit }) => commit !== null && current.some((other) => other.commit === commit))) return true;
  // A level that rests on one run may itself be the fluke.
  if (current.length === 1 || like.length < 2) return like.length > 0;
  const level = levelOf(current);
  const between = points.slice(points.findIndex(isLike), points.findLastIndex(isLike));
  return between.some((point) => current.includes(point) || Math.abs(point.value - level) <= noise);
}
