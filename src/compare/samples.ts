import { median } from '../model/statistics.js';

/** Two middle runs further apart than this many deviations are not two samples of one thing. */
const AGREEING_SIGMAS = 2.5;

/** The index of the median run. Of two middle runs, the one nearer the baseline. */
export function speakerOf(totals: readonly number[], baselineSeconds: number): number {
  const order = [...totals.keys()].sort((a, b) => totals[a]! - totals[b]!);
  const [lower, upper] = [order[Math.floor((order.length - 1) / 2)]!, order[Math.floor(order.length / 2)]!];
  return totals[upper]! < baselineSeconds ? upper : lower;
}

/** The median of several runs, unless that would average the speaker with an outlier. */
export function jointSeconds(totals: readonly number[], speaker: number, spread: number): number {
  const middle = median(totals);
  return 2 * Math.abs(middle - totals[speaker]!) <= AGREEING_SIGMAS * spread ? middle : totals[speaker]!;
}

/** A first run that called for a second was chosen for looking slow, so it adds no confidence. */
export function independentRuns(count: number): number {
  return Math.max(1, count - 1);
}
