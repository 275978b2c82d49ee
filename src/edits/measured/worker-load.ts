import { sum } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { leastOf, mapEach, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import type { WorkloadTask } from '../../model/workload.js';
import type { Level } from '../../statistics/levels.js';
import { areBeyond, type Estimate, estimateOf, pooled, type Spread, toLog } from '../../statistics/noise.js';
import { lowerQuantile } from '../../statistics/summary.js';
import {
  LEAST_LOAD_SPREAD,
  LIFTED_FACTOR,
  MOST_UNEVEN,
  RATE_SHARE_UNDER_LOAD,
  UNEVEN_SHARE,
  UNUSUAL_LOAD_RATE,
} from '../../statistics/tuning.js';
import type { Usual, UsualTask } from './usual.js';

/** What the workers' load did to all the tasks of one run alike. */
export interface WorkerLoad {
  run: Profile;
  /** How many times their usual time they took. 1 if some did not follow the rest. */
  factor: number;
  /** The factor is beyond what the baseline's runs show. */
  isUnusual: boolean;
  /** How unevenly an unusual factor fell on them. */
  scatter: Spread;
}

/** One for each judged run. */
export type Loads = NonEmpty<WorkerLoad>;

interface Reading {
  level: Level<TaskTime>;
  timing: TaskTime;
}

const NO_LOAD = { factor: 1, isUnusual: false, scatter: { size: 0, weight: 0 } };
/** Keeps the ratio of two very short durations finite. */
const INSTANT_SECONDS = 0.1;

/** What some tasks have in common in each judged run. */
export function workerLoadsOf(usual: Usual, gauges: readonly UsualTask[], runs: NonEmpty<Profile>): Loads {
  const ratiosByRun = new Map<Profile, number[]>(usual.runs.map((run) => [run, []]));
  const judged = mapEach(runs, (run) => ({ run, readings: new Array<Reading>() }));
  for (const { task, level } of gauges) {
    for (const timing of level.current) ratiosByRun.get(timing.run)?.push(ratioOf({ timing, level }));
    for (const timing of usual.judged.get(task.id) ?? []) {
      judged.find(({ run }) => run === timing.run)?.readings.push({ level, timing });
    }
  }
  const usualShifts = [...ratiosByRun.values()].filter((ratios) => ratios.length > 0).map(shiftOf);
  const estimate = estimateOf(usualShifts, LEAST_LOAD_SPREAD);
  return mapEach(judged, ({ run, readings }) => ({ run, ...effectOf(readings, estimate) }));
}

export function loadIn(loads: Loads, run: Profile): WorkerLoad {
  return loads.find((load) => load.run === run) ?? { run, ...NO_LOAD };
}

/** The factor that is taken out of a run's tasks. */
export function unusualFactorOf({ factor, isUnusual }: WorkerLoad): number {
  return isUnusual ? factor : 1;
}

/** The task as workers that were not unusually slow would have run it. */
export function withoutLoad<Task extends WorkloadTask>(task: Task, load: WorkerLoad): Task {
  const factor = unusualFactorOf(load);
  return factor > 1 ? { ...task, workSeconds: task.workSeconds.map((seconds) => seconds && seconds / factor) } : task;
}

/** Load that lifts unevenly looks just like one task getting faster, so no gain is claimed then. */
export function hasLoadLifted(loads: Loads): boolean {
  return loads.some((load) => unusualFactorOf(load) < LIFTED_FACTOR);
}

/** The test that a task must pass to stand out from the uneven way in which an unusual load hit the rest. */
export function allowingFor(loads: Loads, estimate: Estimate, rate: number): [Estimate, number] {
  const { scatter } = leastOf(loads, (load) => -load.scatter.size);
  if (scatter.size <= estimate.spread.size) return [estimate, rate];
  // A task's part in the load may be the same in every run, so more runs must not narrow it.
  const spread = { ...scatter, size: scatter.size * Math.sqrt(loads.length) };
  return [{ ...estimate, spread, runs: Infinity }, rate * RATE_SHARE_UNDER_LOAD];
}

function effectOf(readings: readonly Reading[], usual: Estimate): Omit<WorkerLoad, 'run'> {
  if (readings.length === 0) return NO_LOAD;
  const shift = shiftOf(readings.map(ratioOf)) - usual.centre;
  const factor = Math.exp(shift);
  if (3 * readings.filter((reading) => denies(reading, factor)).length >= readings.length) return NO_LOAD;
  if (!areBeyond([Math.abs(shift)], usual, UNUSUAL_LOAD_RATE)) return { ...NO_LOAD, factor };

  const sizes = readings.map(({ level, timing }) => Math.abs(timing.value - toLog(level.seconds * factor)));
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

function ratioOf({ timing, level }: Reading): number {
  return (timing.seconds + INSTANT_SECONDS) / (level.seconds + INSTANT_SECONDS);
}

/** A task that would clearly have shown the factor, and shows under a quarter of it, speaks against a common cause. */
function denies({ level, timing }: Reading, factor: number): boolean {
  const expected = toLog(level.seconds * factor) - level.centre;
  return Math.abs(expected) > 3 * level.spread.size && (timing.value - level.centre) / expected < 1 / 4;
}
