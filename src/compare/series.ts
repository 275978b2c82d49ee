import { maxBy, median, sum } from '../model/statistics.js';

/** What a series of timings, oldest first, says about the next one. */
export interface Level {
  /** What each run should have taken, had there been no noise. The last is today's level. */
  expected: number[];
  seconds: number;
  /** Standard deviation of one run about its level. */
  spread: number;
  /** How many runs stand behind today's level. */
  support: number;
  /** The level rests on the newest run alone, because the run being judged agrees with it. */
  followsNewest: boolean;
}

/** Makes the median absolute deviation of normal noise equal its standard deviation. */
const MAD_SCALE = 1.4826;
/** A short history borrows this spread, with the weight of PRIOR_RUNS runs. */
const PRIOR_SHARE = 0.05;
const PRIOR_SECONDS = 0.25;
const PRIOR_RUNS = 1;
/** No run costs a fit more than this, and a step costs more, so one outlier is never a step. */
const MOST_COST = 9;
const STEP_COST = 12;
const TREND_COST = 8;

/**
 * Finds today's level under merged changes (steps), slow creep (a trend) and one outlier.
 * A lone odd newest run is either a fresh merge or an outlier; `current` decides which.
 */
export function levelOf(values: readonly number[], current: number): Level {
  const jumps = values.slice(1).map((value, index) => Math.abs(value - values[index]!));
  const scale = Math.max((MAD_SCALE * median(jumps)) / Math.SQRT2, 0.02 * median(values), 0.1);
  const expected = fit(values, scale);
  const residuals = values.map((value, index) => value - expected[index]!);
  let seconds = expected.at(-1)!;

  const odd = residuals.at(-1)!;
  const usual = spreadOf(residuals.slice(0, -1), seconds);
  const newest = values.at(-1)!;
  const margin = 3 * usual * Math.max(1, Math.min(newest / seconds || 1, 2));
  const nearer = Math.sign(odd) * (current - seconds) > Math.max(Math.abs(odd) / 2, Math.abs(odd) - margin);
  const followsNewest = (values.length === 2 || Math.abs(odd) > 3 * usual) && odd !== 0 && nearer;
  if (followsNewest) {
    if (values.length === 2) expected[0] = values[0]!;
    seconds = expected[expected.length - 1] = newest;
  }
  const rebased = values.map(
    (value, index) => (value - expected[index]!) * Math.min(1.5, Math.max(1, seconds / expected[index]! || 1)),
  );
  const lastStep = expected.findLastIndex((value) => Math.abs(value - seconds) > 3 * scale);
  return {
    expected,
    seconds,
    spread: spreadOf(rebased, seconds),
    support: values.length - 1 - lastStep,
    followsNewest,
  };
}

/** How far above its level the median of `runs` new runs may fall by chance, at about `sigmas` deviations. */
export function noiseBound({ spread, support, expected }: Level, sigmas: number, runs: number): number {
  // The spread is itself an estimate, so few runs widen the bound, as Student's t does.
  const widening = 1 + sigmas / (4 * expected.length);
  return sigmas * widening * spread * Math.sqrt(1 / runs + 1 / support);
}

function spreadOf(residuals: readonly number[], level: number): number {
  const prior = PRIOR_SHARE * level + PRIOR_SECONDS;
  const deviation = (list: number[]): number => {
    // The borrowed spread fades as the history grows.
    const weight = PRIOR_RUNS * Math.min(1, 4 / list.length);
    const squares = sum(list.map((value) => value ** 2));
    return Math.sqrt((squares + weight * prior ** 2) / (Math.max(0, list.length - 1) + weight));
  };
  const sizes = residuals.map(Math.abs).sort((a, b) => a - b);
  const rest = deviation(sizes.slice(0, -1));
  return sizes.length >= 3 && sizes.at(-1)! > 3.5 * rest ? rest : deviation(sizes);
}

function fit(values: readonly number[], scale: number): number[] {
  const flat = (part: readonly number[]): number[] => new Array<number>(part.length).fill(median(part));
  const cost = (line: number[]): number =>
    sum(values.map((value, index) => Math.min(MOST_COST, ((value - line[index]!) / scale) ** 2)));
  const level = flat(values);
  if (cost(level) <= TREND_COST + values.length / 2) return level;

  const candidates = [{ line: level, penalty: 0, split: 0 }];
  if (values.length >= 5) candidates.push({ line: trend(values), penalty: TREND_COST, split: 0 });
  for (let split = 2; split <= values.length - 2; split++) {
    const [before, after] = [values.slice(0, split), flat(values.slice(split))];
    // A level that was reached before is the second hump of a two-humped task, not a merge.
    const seenBefore = before.filter((value) => Math.abs(value - after[0]!) < 1.5 * scale).length;
    if (seenBefore <= (split >= 5 ? 1 : 0))
      candidates.push({ line: [...flat(before), ...after], penalty: STEP_COST, split });
  }
  const { line, split } = maxBy(candidates, (candidate) => -cost(candidate.line) - candidate.penalty)!;
  return split === 0 ? line : [...fit(values.slice(0, split), scale), ...fit(values.slice(split), scale)];
}

/** The Theil–Sen line. */
function trend(values: readonly number[]): number[] {
  const slope = median(values.flatMap((a, i) => values.slice(i + 1).map((b, gap) => (b - a) / (gap + 1))));
  const intercept = median(values.map((value, index) => value - slope * index));
  return values.map((_, index) => Math.max(0, intercept + slope * index));
}
