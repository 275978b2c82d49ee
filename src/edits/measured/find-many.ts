import { mean, sum } from 'd3-array';
import type { Edit, Modification } from '../../model/edit.js';
import type { Profile } from '../../model/profile.js';
import { agreedExcess, areBeyond, areSure, type Estimate, estimateOf, toLog } from '../../statistics/noise.js';
import { average } from '../../statistics/summary.js';
import { SURE_FACTOR, LEAST_DAG_WEIGHT, POOLED_RATE } from '../../statistics/tuning.js';
import type { Suspect } from './suspects.js';
import { allowingFor, hasLoadLifted, loadIn, type Loads, unusualFactorOf, type WorkerLoad } from './worker-load.js';

/**
 * One test of several tasks together, for a change that slows or speeds each by too little to be
 * found alone. It compares their mean deviation, weighted by their lengths, with that of each baseline run.
 */
export function findMany(suspects: readonly Suspect[], loads: Loads): Modification[] {
  const totalSeconds = sum(suspects, ({ level }) => level.seconds);
  if (suspects.length < 2 || totalSeconds === 0) return [];
  const shareOf = ({ level }: Suspect): number => level.seconds / totalSeconds;
  const [estimate, rate] = allowingFor(loads, usualDeviation(suspects, shareOf), POOLED_RATE);
  const deviationUnder = (workerLoad: WorkerLoad, factor: number): number =>
    sum(suspects, (suspect) => {
      const timing = suspect.readings.find(({ load }) => load === workerLoad)?.timing;
      return timing && shareOf(suspect) * (timing.value - toLog(suspect.level.seconds * factor));
    });

  const rises = loads.map((load) => deviationUnder(load, Math.max(1, load.factor)));
  const falls = loads.map((load) => -deviationUnder(load, Math.min(1, load.factor)));
  if (areBeyond(rises, estimate, rate)) {
    return [allScaled(suspects, Math.exp(agreedExcess(rises, estimate)), !areSure(rises, estimate, rate, 0))];
  }
  if (hasLoadLifted(loads) || !areBeyond(falls, estimate, rate)) return [];
  return [allScaled(suspects, Math.exp(-agreedExcess(falls, estimate)), false)];
}

/** Taken from whole runs, so that it holds however much the tasks vary together. */
function usualDeviation(suspects: readonly Suspect[], shareOf: (suspect: Suspect) => number): Estimate {
  const deviations = new Map<Profile, number>();
  for (const suspect of suspects) {
    const { current, centre } = suspect.level;
    const share = shareOf(suspect);
    for (const { run, value } of current) deviations.set(run, (deviations.get(run) ?? 0) + share * (value - centre));
  }
  const ifIndependent = Math.sqrt(sum(suspects, (suspect) => (shareOf(suspect) * suspect.level.spread.size) ** 2));
  const { spread } = estimateOf([...deviations.values()], { size: ifIndependent, weight: LEAST_DAG_WEIGHT });
  const runs = 1 / sum(suspects, (suspect) => shareOf(suspect) / suspect.level.runs);
  return { centre: 0, spread: { ...spread, size: Math.max(spread.size, ifIndependent) }, runs };
}

/**
 * Where the suspects as a whole have clearly moved and the load has not, those that were not found alone
 * moved with them, by no more than they measured together. `shared` is what they have in common in each run.
 */
export function findShared(cleared: readonly Suspect[], shared: Loads, loads: Loads): Modification[] | undefined {
  const isClear = shared.every((load) => unusualFactorOf(load) > 1);
  if (!isClear || loads.some(({ isUnusual }) => isUnusual) || cleared.length === 0) return undefined;
  const common = average(shared.map(({ run, factor }) => factor / Math.max(1, loadIn(loads, run).factor)));
  // Short tasks can share a large ratio, as from a slower import, that long ones do not show.
  const judgedSeconds = sum(cleared, ({ readings }) => mean(readings, ({ timing }) => timing.seconds));
  const factor = Math.min(common, judgedSeconds / sum(cleared, ({ level }) => level.seconds));
  return factor > 1 ? [allScaled(cleared, factor, factor < SURE_FACTOR)] : undefined;
}

function allScaled(suspects: readonly Suspect[], factor: number, isTentative: boolean): Modification {
  const edits = suspects.map(({ task }): Edit => ({ kind: 'scale', taskId: task.id, factor }));
  return { edits, cause: { kind: 'many', taskId: null }, isTentative };
}
