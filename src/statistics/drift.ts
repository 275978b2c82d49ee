import { linearRegression, sampleCorrelation } from 'simple-statistics';
import type { NonEmpty } from '../model/lists.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { CLEAR_DEVIATIONS, FEW_RUNS } from './tuning.js';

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
