import { mean, sum } from 'd3-array';
import type { Edit, Finding } from '../../model/edit.js';
import type { Profile } from '../../model/profile.js';
import { allowingFor, hasLoadLifted, type WorkerLoad } from './worker-load.js';
import { FALSE_ALARM_RATE, type Suspect } from './find-work.js';
import { agreedExcess, areBeyond, estimateOf, toLog, type Estimate } from '../../statistics/noise.js';

/** This test is one more among the suspects', and seldom the one that matters, so it gets a small part of the rate. */
const POOLED_RATE = FALSE_ALARM_RATE / 10;

/**
 * One test of several tasks together, for a change that slows or speeds each by too little to be
 * found alone. It compares their mean deviation, weighted by their lengths, with that of each baseline run.
 */
export function findMany(suspects: readonly Suspect[], loads: readonly WorkerLoad[]): Finding[] {
  const totalSeconds = sum(suspects, ({ level }) => level.seconds);
  if (suspects.length < 2 || totalSeconds === 0) return [];
  const shareOf = ({ level }: Suspect): number => level.seconds / totalSeconds;
  const [estimate, rate] = allowingFor(loads, usualDeviation(suspects, shareOf), POOLED_RATE);
  const deviationIn = (run: number, factor: number): number =>
    sum(
      suspects,
      (suspect) => shareOf(suspect) * (suspect.timings[run]!.value - toLog(suspect.level.seconds * factor)),
    );

  const rises = loads.map(({ factor }, run) => deviationIn(run, Math.max(1, factor)));
  const falls = loads.map(({ factor }, run) => -deviationIn(run, Math.min(1, factor)));
  let shift: number;
  if (areBeyond(rises, estimate, rate)) shift = agreedExcess(rises, estimate);
  else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, rate)) shift = -agreedExcess(falls, estimate);
  else return [];
  const edits = suspects.map(({ task }): Edit => ({ kind: 'scale', taskId: task.id, factor: Math.exp(shift) }));
  return [{ edits, cause: { kind: 'many', taskId: null } }];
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
  const { spread } = estimateOf([...deviations.values()], { size: ifIndependent, weight: 3 });
  const runs = 1 / sum(suspects, (suspect) => shareOf(suspect) / suspect.level.runs);
  return { centre: 0, spread: { ...spread, size: Math.max(spread.size, ifIndependent) }, runs };
}

/**
 * Where the suspects as a whole have clearly moved and the host has not, those that were not found alone
 * moved with them, by no more than they measured together. `shared` is what they have in common in each run.
 */
export function findShared(
  cleared: readonly Suspect[],
  shared: readonly WorkerLoad[],
  loads: readonly WorkerLoad[],
): Finding[] | undefined {
  const isClear = shared.every(({ isUnusual, factor }) => isUnusual && factor > 1);
  if (!isClear || loads.some(({ isUnusual }) => isUnusual) || cleared.length === 0) return undefined;
  const common = mean(shared, (own, run) => own.factor / Math.max(1, loads[run]!.factor))!;
  // Short tasks can share a large ratio, as from a slower import, that long ones do not show.
  const measured =
    sum(cleared, ({ timings }) => mean(timings, ({ seconds }) => seconds)) / sum(cleared, ({ level }) => level.seconds);
  const factor = Math.min(common, measured);
  if (!(factor > 1)) return undefined;
  const edits = cleared.map(({ task }): Edit => ({ kind: 'scale', taskId: task.id, factor }));
  return [{ edits, cause: { kind: 'many', taskId: null } }];
}
