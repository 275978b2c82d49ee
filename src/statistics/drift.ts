import { sum } from 'd3-array';
import { linearRegression, sampleCorrelation } from 'simple-statistics';
import { lastOf, type NonEmpty } from '../model/lists.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import type { Dated } from './seasons.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { CLEAR_DEVIATIONS, FEW_RUNS, SETTLED_RUNS, SHOWN_SHARE } from './tuning.js';

/** Growth over a series made of steps each too small to be a regression, or null if there is little. */
export function driftOf(seconds: NonEmpty<number>, rules: Rules): number | null {
  if (seconds.length < FEW_RUNS) return null;
  const jumps = jumpsOf(seconds);
  const mergeSeconds = Math.max(toleranceOf(rules, median(seconds)), CLEAR_DEVIATIONS * robustSpread(jumps));
  const crept = [0];
  let total = 0;
  for (const jump of jumps) {
    if (Math.abs(jump) <= mergeSeconds) total += jump;
    crept.push(total);
  }

  const drift = linearRegression([...crept.entries()]).m * jumps.length;
  const correlation = sampleCorrelation([...crept.keys()], crept);
  const deviations = correlation * Math.sqrt((crept.length - 2) / Math.max(1 - correlation ** 2, Number.EPSILON));
  return drift > toleranceOf(rules, seconds[0]) && deviations > CLEAR_DEVIATIONS ? drift : null;
}

/** A value's steady rise with time. */
export interface Growth {
  perMs: number;
  /** Where it stood at the first point, and where it stands at the last. */
  from: number;
  to: number;
}

/** Undefined unless the rise is clear, and each half of the points shows it. A step shows in one half at most. */
export function growthOf(points: NonEmpty<Dated>): Growth | undefined {
  const slopes = slopesAmong(points);
  const perMs = median(slopes);
  // Mann and Kendall's test, which a wild night barely moves.
  const count = points.length;
  const deviations = sum(slopes, Math.sign) / Math.sqrt((count * (count - 1) * (2 * count + 5)) / 18);
  const halves = [points.slice(0, Math.ceil(count / 2)), points.slice(Math.floor(count / 2))];
  const isSteady = halves.every((half) => median(slopesAmong(half)) >= SHOWN_SHARE * perMs);
  if (!(deviations > CLEAR_DEVIATIONS) || !isSteady) return undefined;
  const levelAt = (ms: number, near: readonly Dated[]): number =>
    median(near.map(({ dueMs, value }) => value + perMs * (ms - dueMs)));
  return {
    perMs,
    from: levelAt(points[0].dueMs, points.slice(0, SETTLED_RUNS)),
    to: levelAt(lastOf(points).dueMs, points.slice(-SETTLED_RUNS)),
  };
}

function slopesAmong(points: readonly Dated[]): number[] {
  return points.flatMap((later, index) =>
    points.slice(0, index).map((earlier) => (later.value - earlier.value) / Math.max(1, later.dueMs - earlier.dueMs)),
  );
}
