import { greatest, sum } from 'd3-array';
import type { WorkloadTask } from '../../model/workload.js';
import type { Profile } from '../../model/profile.js';
import { lowerQuantile } from '../../statistics/summary.js';
import type { Level } from '../../statistics/levels.js';
import { areBeyond, estimateOf, pooled, toLog, type Estimate, type Spread } from '../../statistics/noise.js';
import type { Timing } from './timings.js';
import type { Usual } from './usual.js';

/** What the host did to all the tasks of one run alike. */
export interface WorkerLoad {
  /** How many times their usual time they took. 1 if some did not follow the rest. */
  factor: number;
  /** The factor is beyond what the baseline's runs show. */
  isUnusual: boolean;
  /** How unevenly an unusual factor fell on them. */
  scatter: Spread;
}

interface Testimony {
  level: Level;
  timing: Timing;
}

const NO_EFFECT: WorkerLoad = { factor: 1, isUnusual: false, scatter: { size: 0, weight: 0 } };
/** The share of ordinary runs in which the host is taken to be unusual. */
const UNUSUAL_RATE = 0.005;
/** Real loads vary by at least this from one run to the next. */
const LEAST_HOST_SPREAD: Spread = { size: 0.01, weight: 2 };
/**
 * Load falls unevenly. On real CPU-bound tasks, its logarithm varied from task to task by up to a quarter
 * of itself, and by no more than this. That counts for as much as six of a run's own tasks.
 */
const UNEVEN_SHARE = 0.25;
const MOST_UNEVEN: Spread = { size: 0.18, weight: 6 };
/** Load is less well known than a task's own noise, so a task must stand out from it at this share of the usual rate. */
const RATE_SHARE_UNDER_LOAD = 0.1;
/** A host that is less than a tenth faster is as likely on a good day. */
const LIFTED_FACTOR = 0.9;
/** Keeps the ratio of two very short durations finite. */
const INSTANT_SECONDS = 0.1;

/** The third step of judging: what the controlTasks have in common in each judged run. */
export function workerLoadsOf(
  usual: Usual,
  controlTasks: readonly WorkloadTask[],
  runs: readonly Profile[],
): WorkerLoad[] {
  const ratiosByRun = new Map<Profile, number[]>(usual.runs.map((run) => [run, []]));
  const judged = new Map<Profile, Testimony[]>(runs.map((run) => [run, []]));
  for (const { id } of controlTasks) {
    const level = usual.levels.get(id)!;
    for (const timing of level.current) ratiosByRun.get(timing.run)?.push(ratioOf(timing, level));
    for (const timing of usual.judged.get(id) ?? []) judged.get(timing.run)!.push({ level, timing });
  }
  const usualShifts = [...ratiosByRun.values()].filter((ratios) => ratios.length > 0).map(shiftOf);
  const estimate = estimateOf(usualShifts, LEAST_HOST_SPREAD);
  return runs.map((run) => effectOf(judged.get(run)!, estimate));
}

/** Load that lifts unevenly looks just like one task getting faster, so no gain is claimed then. */
export function hasLoadLifted(loads: readonly WorkerLoad[]): boolean {
  return loads.some(({ isUnusual, factor }) => isUnusual && factor < LIFTED_FACTOR);
}

/** The test that a task must pass to stand out from the uneven way in which an unusual host hit the rest. */
export function allowingFor(loads: readonly WorkerLoad[], estimate: Estimate, rate: number): [Estimate, number] {
  const { scatter } = greatest(loads, (load) => load.scatter.size)!;
  if (scatter.size <= estimate.spread.size) return [estimate, rate];
  // A task's part in the load may be the same in every run, so more runs must not narrow it.
  const spread = { ...scatter, size: scatter.size * Math.sqrt(loads.length) };
  return [{ ...estimate, spread, runs: Infinity }, rate * RATE_SHARE_UNDER_LOAD];
}

function effectOf(testimonies: readonly Testimony[], usual: Estimate): WorkerLoad {
  if (testimonies.length === 0) return NO_EFFECT;
  const shift = shiftOf(testimonies.map(({ timing, level }) => ratioOf(timing, level))) - usual.centre;
  const factor = Math.exp(shift);
  if (3 * testimonies.filter((testimony) => denies(testimony, factor)).length >= testimonies.length) return NO_EFFECT;
  if (!areBeyond([Math.abs(shift)], usual, UNUSUAL_RATE)) return { ...NO_EFFECT, factor };

  const sizes = testimonies.map(({ level, timing }) => Math.abs(timing.value - toLog(level.seconds * factor)));
  // The farthest tenth, and at least one, may be what the change did.
  const kept = sizes.sort((a, b) => a - b).slice(0, -Math.ceil(sizes.length / 10));
  const seen = {
    size: Math.sqrt(sum(kept, (size) => size ** 2) / Math.max(1, kept.length - 1)),
    weight: Math.max(0, kept.length - 1),
  };
  const expected = { ...MOST_UNEVEN, size: Math.min(UNEVEN_SHARE * Math.abs(shift), MOST_UNEVEN.size) };
  return { factor, isUnusual: true, scatter: pooled(seen, expected) };
}

/** The log of how many times their usual time at least half of the tasks took. */
function shiftOf(ratios: readonly number[]): number {
  return Math.log(lowerQuantile(ratios, 0.5));
}

function ratioOf(timing: Timing, level: Level): number {
  return (timing.seconds + INSTANT_SECONDS) / (level.seconds + INSTANT_SECONDS);
}

/** A task that would clearly have shown the factor, and shows under a quarter of it, speaks against a common cause. */
function denies({ level, timing }: Testimony, factor: number): boolean {
  const expected = toLog(level.seconds * factor) - level.centre;
  return Math.abs(expected) > 3 * level.spread.size && (timing.value - level.centre) / expected < 1 / 4;
}
