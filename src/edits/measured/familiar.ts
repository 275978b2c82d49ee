import { max, pairs } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { lastOf, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { segmentsOf, stepNoiseOf } from '../../statistics/change-points.js';
import { isFamiliar } from '../../statistics/current-level.js';
import type { Level } from '../../statistics/levels.js';
import { toSeconds } from '../../statistics/noise.js';
import { BEGUN_SHARE, CLIMBING_STEPS, LASTING_RUNS, LIKE_SHARE } from '../../statistics/tuning.js';
import type { UsualTask } from './usual.js';

// Real tasks have humps, flukes and steps that no spread describes. What the base branch has done by itself is no proof.

/** Whether the base branch has given times like these. `excesses` are from the level's centre, in the direction of `sign`. */
export function wasSeen(
  { centre, spread, all, current }: Level<TaskTime>,
  excesses: readonly number[],
  sign: 1 | -1,
): boolean {
  const isReached = current.some(({ value }) => sign * (value - centre) >= Math.min(...excesses));
  return isReached || excesses.some((excess) => isFamiliar(centre + sign * excess, all, current, spread.size));
}

/** Whether a task was already on its way up before the change. */
export function wasRising({ level, recent }: UsualTask, rises: readonly number[]): boolean {
  const { centre, spread, all } = level;
  const leastRise = BEGUN_SHARE * Math.min(...rises);
  const newestRise = lastOf(all).value - centre;
  const hadBegun = newestRise >= leastRise && newestRise <= Math.max(...rises) + spread.size;
  const newest = recent.slice(-LASTING_RUNS);
  const wasAsSlow = newest.length === LASTING_RUNS && newest.every(({ value }) => value - centre >= leastRise);
  return hadBegun || wasAsSlow || climbs(recent, toSeconds(centre + Math.min(...rises)) - level.seconds);
}

/** It has stepped up by about as much several times, with no change to its code, as a task does whose data grows. */
function climbs(timings: NonEmpty<TaskTime>, riseSeconds: number): boolean {
  const segments = segmentsOf(timings, stepNoiseOf(timings));
  const steps = pairs(segments, (before, { level, isNewCode }) =>
    isNewCode ? 0 : toSeconds(level) - toSeconds(before.level),
  );
  return steps.filter((seconds) => seconds >= LIKE_SHARE * riseSeconds).length >= CLIMBING_STEPS;
}

/** Whether several tasks that are slower have been slow together before, as tasks are that share a source or a warehouse. */
export function haveRisenTogether(slower: readonly { suspect: UsualTask; rise: number }[]): boolean {
  const secondsOfRise = ({ suspect: { level }, rise }: (typeof slower)[number]): number =>
    toSeconds(level.centre + rise) - level.seconds;
  const largestSeconds = max(slower, secondsOfRise) ?? 0;
  const together = slower.filter((own) => secondsOfRise(own) >= LIKE_SHARE * largestSeconds);
  const wasSlowIn = (run: Profile): boolean =>
    together.every(({ suspect: { level }, rise }) =>
      level.all.some((timing) => timing.run === run && timing.value - level.centre >= LIKE_SHARE * rise),
    );
  return together.length > 1 && together.some(({ suspect }) => suspect.level.all.some(({ run }) => wasSlowIn(run)));
}
