import { mean, pairs, quantileSorted } from 'd3-array';

let scratch = new Float64Array(1024);

/** A typed array sorts numbers several times as fast, and d3 reads it like any other. It holds until the next call. */
function sorted(values: readonly number[]): number[] {
  if (values.length < 2) return [...values];
  if (scratch.length < values.length) scratch = new Float64Array(2 * values.length);
  scratch.set(values);
  return scratch.subarray(0, values.length).sort() as unknown as number[];
}

/** Interpolates between neighbours. An empty list gives 0, so that no figure is ever NaN. */
export function quantile(values: readonly number[], share: number): number {
  return quantileSorted(sorted(values), share) ?? 0;
}

export function average(values: readonly number[]): number {
  return mean(values) ?? 0;
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

/** The value at or just below a quantile: always one of the values, so a lone large one has no part in it. */
export function lowerQuantile(values: readonly number[], share: number): number {
  return sorted(values)[Math.floor((values.length - 1) * share)] ?? 0;
}

/** Makes the median size of normal deviations equal their standard deviation. */
const MEDIAN_TO_DEVIATION = 1.4826;

/** A standard deviation that shrugs off a few wild deviations. */
export function robustSpread(deviations: readonly number[]): number {
  return MEDIAN_TO_DEVIATION * median(deviations.map(Math.abs));
}

/** From each value to the next. */
export function jumpsOf(values: readonly number[]): number[] {
  return pairs(values, (before, value) => value - before);
}

export function toMillisecond(seconds: number): number {
  // Adding zero turns -0 into 0.
  return Math.round(seconds * 1000) / 1000 + 0;
}
