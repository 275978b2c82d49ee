import { mean, min, sum } from 'd3-array';
import jStat from 'jstat';
import { average } from './summary.js';
import { SURE_FACTOR, SURE_FLUKES, SURE_RATE_SHARE, OFFSET_SECONDS } from './tuning.js';

// Durations are compared as logarithms, since a task that is twice as long varies about twice as much.

export function toLog(seconds: number): number {
  return Math.log(seconds + OFFSET_SECONDS);
}

export function toSeconds(log: number): number {
  return Math.max(0, Math.exp(log) - OFFSET_SECONDS);
}

/** A standard deviation, and the degrees of freedom behind it. */
export interface Spread {
  size: number;
  weight: number;
}

/** What a history says of the next value. */
export interface Estimate {
  centre: number;
  spread: Spread;
  /** How many runs stand behind the centre. */
  runs: number;
}

/** The pooled standard deviation. */
export function pooled(...spreads: Spread[]): Spread {
  const weight = sum(spreads, (spread) => spread.weight);
  return { size: Math.sqrt(sum(spreads, (spread) => spread.weight * spread.size ** 2) / weight), weight };
}

/** The mean of the values, and their spread pulled toward what was expected of it. */
export function estimateOf(values: readonly number[], expected: Spread): Estimate {
  const centre = mean(values) ?? 0;
  const weight = Math.max(0, values.length - 1);
  const measured = { size: Math.sqrt(sum(values, (value) => (value - centre) ** 2) / Math.max(1, weight)), weight };
  return { centre, spread: pooled(measured, expected), runs: Math.max(1, values.length) };
}

function errorOf({ spread, runs }: Estimate, newRuns: number): number {
  return spread.size * Math.sqrt(1 / newRuns + 1 / runs);
}

/**
 * How far above the centre the mean of some new runs lies, by chance, only `rate` of the time: the prediction bound.
 * Student's t is costly to invert, so a caller that asks for many at one rate keeps them in `known`, by their weight.
 */
export function boundOf(estimate: Estimate, rate: number, newRuns: number, known = new Map<number, number>()): number {
  const { weight } = estimate.spread;
  const t = known.get(weight) ?? jStat.studentt.inv(1 - rate, weight);
  known.set(weight, t);
  return t * errorOf(estimate, newRuns);
}

function chanceOf(excess: number, estimate: Estimate, newRuns: number): number {
  return jStat.studentt.cdf(-excess / errorOf(estimate, newRuns), estimate.spread.weight);
}

/**
 * Whether new runs, each `excesses` above the centre, are higher than chance makes them `rate` of the time.
 * Their mean must be, and so must each run alone, at its share of that rate: one wild run is never enough.
 */
export function areBeyond(excesses: readonly number[], estimate: Estimate, rate: number): boolean {
  const least = min(excesses) ?? 0;
  // Most tasks are this near their centre, which no rate in use counts, and the t distribution is costly.
  if (least <= 0 || average(excesses) < errorOf(estimate, excesses.length)) return false;
  const runs = excesses.length;
  return chanceOf(average(excesses), estimate, runs) < rate && chanceOf(least, estimate, 1) < rate ** (1 / runs);
}

/** The size of a change that several runs show: their mean, unless a wild one drags it from the least of them. */
export function agreedExcess(excesses: readonly number[], { spread }: Estimate): number {
  return Math.min(average(excesses), Math.min(...excesses) + spread.size);
}

/**
 * Whether new runs are so far beyond the noise that even a small cost can be laid at their door.
 * `largestFluke` is the most that any task has risen by chance, which one run alone must far exceed.
 */
export function areSure(excesses: readonly number[], estimate: Estimate, rate: number, largestFluke: number): boolean {
  const leastExcess = Math.max(Math.log(SURE_FACTOR), excesses.length > 1 ? 0 : SURE_FLUKES * largestFluke);
  return Math.min(...excesses) >= leastExcess && areBeyond(excesses, estimate, rate * SURE_RATE_SHARE);
}
