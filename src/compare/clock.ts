import { DELAY_KINDS, type DelayKind, type Profile } from '../model/profile.js';
import { median } from '../model/statistics.js';
import type { Comparison } from './result.js';
import { levelOf, noiseBound } from './series.js';

const CLOCK_SIGMAS = 2.5;

/** Time on the clock that the replay leaves out. */
export interface Idle {
  usualSeconds: number;
  /** Beyond the usual, in the run that had the least. */
  extraSeconds: number;
  isUnusual: boolean;
}

export function idleOf(runSeconds: readonly number[], historySeconds: readonly number[]): Idle {
  const least = Math.min(...runSeconds);
  const usual = levelOf(
    historySeconds.map((seconds) => Math.max(0, seconds)),
    least,
  );
  const extraSeconds = least - usual.seconds;
  return { usualSeconds: usual.seconds, extraSeconds, isUnusual: extraSeconds > noiseBound(usual, CLOCK_SIGMAS, 1) };
}

export function extraDelays(run: Profile, history: readonly Profile[]): Record<DelayKind, number> {
  const extra = { ...run.delaySeconds };
  for (const kind of DELAY_KINDS) extra[kind] -= median(history.map((other) => other.delaySeconds[kind]));
  return extra;
}

/** A run's own dates cannot tell a pool that other runs filled from a slow scheduler. This moves what is since known. */
export function withNeighbourWait(comparison: Comparison, seconds: number): Comparison {
  const { change } = comparison;
  if (!change) return comparison;
  const { slot, scheduler } = change.extraDelaySeconds;
  const moved = Math.max(0, Math.min(seconds, scheduler));
  const extraDelaySeconds = { ...change.extraDelaySeconds, slot: slot + moved, scheduler: scheduler - moved };
  return { ...comparison, change: { ...change, extraDelaySeconds } };
}
