import { max, pairs } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { lastOf, type NonEmpty } from '../../model/lists.js';
import { hasOtherCode, type Point, segmentsOf, stepNoiseOf } from '../../statistics/change-points.js';
import { isWithinPastSwings } from '../../statistics/current-level.js';
import type { Level } from '../../statistics/levels.js';
import { toSeconds } from '../../statistics/noise.js';
import { median } from '../../statistics/summary.js';
import {
  BEGUN_SHARE,
  CLIMBING_STEPS,
  FEWEST_TASKS_FOR_OUTLIERS,
  LASTING_RUNS,
  LIKE_SHARE,
} from '../../statistics/tuning.js';
import type { UsualTask } from './usual.js';

// Real tasks have humps, flukes and steps that no spread describes. What the base branch has done by itself is no proof.

/** Whether the base branch has given times like these. `excesses` are from the level's centre, in the direction of `sign`. */
export function wasSeen(
  { centre, spread, all, current }: Level<TaskTime>,
  excesses: readonly number[],
  sign: 1 | -1,
): boolean {
  const isReached = current.some(({ value }) => sign * (value - centre) >= Math.min(...excesses));
  return isReached || excesses.some((excess) => isWithinPastSwings(centre + sign * excess, all, current, spread.size));
}

/** Whether a task was already on its way up before the change. */
export function wasRising(usualTask: UsualTask, rises: readonly number[]): boolean {
  const { level, recent } = usualTask;
  const { centre, spread, all } = level;
  const leastRise = BEGUN_SHARE * Math.min(...rises);
  const newestRise = lastOf(all).value - centre;
  const hadBegun = newestRise >= leastRise && newestRise <= Math.max(...rises) + spread.size;
  const newest = recent.slice(-LASTING_RUNS);
  const wasAsSlow = newest.length === LASTING_RUNS && newest.every(({ value }) => value - centre >= leastRise);
  return hadBegun || wasAsSlow || climbs(recent, secondsOfRise(usualTask, Math.min(...rises)));
}

/** It has stepped up by about as much before, as a task does whose data grows: several times, or once with the same code. */
function climbs(timings: NonEmpty<TaskTime>, riseSeconds: number): boolean {
  let steps = 0;
  for (const [before, after] of pairs(segmentsOf(timings, stepNoiseOf(timings)))) {
    const isAlike = toSeconds(after.level) - toSeconds(before.level) >= LIKE_SHARE * riseSeconds;
    if (!isAlike || after.isNewCode) continue;
    const stillStands = after.points.at(-1) === lastOf(timings);
    if (stillStands && hasSameCode(before.points.at(-1), after.points[0])) return true;
    steps++;
  }
  return steps >= CLIMBING_STEPS;
}

function hasSameCode(a: Point | undefined, b: Point | undefined): boolean {
  if (!a || !b) return false;
  return (
    (a.commit !== null && a.commit === b.commit) || (a.fingerprint !== undefined && a.fingerprint === b.fingerprint)
  );
}

/** Whether most of a DAG's tasks jump by as much now and then. */
export function isLikePeers(usualTask: UsualTask, rise: number, restlessSeconds: number): boolean {
  return restlessSeconds >= LIKE_SHARE * secondsOfRise(usualTask, rise);
}

function secondsOfRise({ level }: UsualTask, rise: number): number {
  return toSeconds(level.centre + rise) - level.seconds;
}

/** How far most tasks have jumped from one run to the next with no change to their code. One or two may be merges. */
export function restlessSecondsOf(tasks: readonly UsualTask[]): number {
  if (tasks.length < FEWEST_TASKS_FOR_OUTLIERS) return 0;
  const largestJumps = tasks.map(({ level }) => {
    const jumps = pairs(level.all, (before, after) =>
      hasOtherCode(before, after) ? 0 : Math.abs(after.seconds - before.seconds),
    );
    return max(jumps) ?? 0;
  });
  return median(largestJumps);
}
