import { pointsAtLevel } from './level.js';
import type { ChangePoint } from '../model/result.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { toLog, toSeconds } from './noise.js';

/** A level that moves by less than a few times this is not worth a line. */
const LEAST_NOISE = 0.03;

/** When a task's level moved, oldest first. A level takes two runs, so one odd run is no move. */
export function changePointsOf(seconds: readonly (number | null)[]): ChangePoint[] {
  const all = seconds.flatMap((own, run) =>
    own === null ? [] : [{ run, value: toLog(own), commit: null, fingerprint: undefined }],
  );
  const noise = Math.max(LEAST_NOISE, robustSpread(jumpsOf(all.map(({ value }) => value))) / Math.SQRT2);

  const stretches: (typeof all)[] = [];
  for (let points = all; points.length > 1;) {
    const level = new Set(pointsAtLevel(points, noise, median(points.slice(0, -1).map(({ value }) => value))));
    const isOff = (index: number): boolean => index >= 0 && !level.has(points[index]!);
    const lastOn = points.findLastIndex((point) => level.has(point));
    const lastOff = points.findLastIndex((_, index) => index < lastOn && isOff(index) && isOff(index - 1));
    stretches.unshift(points.slice(lastOff + 1).filter((point) => level.has(point)));
    points = points.slice(0, lastOff + 1);
  }
  const lasting = stretches.filter((points) => points.length > 1);
  const secondsOf = (points: typeof all): number => toSeconds(median(points.map(({ value }) => value)));
  return lasting.slice(1).map((points, index) => ({
    run: points[0]!.run,
    fromSeconds: secondsOf(lasting[index]!),
    toSeconds: secondsOf(points),
  }));
}
