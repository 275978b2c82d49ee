import { DELAY_KINDS, type DelayKind, type Profile } from '../../model/profile.js';
import { median, quantile } from '../../statistics/summary.js';
import { USUAL_IDLE_SHARE } from '../../statistics/tuning.js';

/** A judged run's time on the clock, beside its replay. */
export interface Clocked {
  run: Profile;
  replaySeconds: number;
  /** Waiting for slots that other runs were found to hold. */
  neighbourSeconds: number;
}

export interface Lateness {
  /** Time beyond the usual that neither the replay nor other runs explain, if it is too much to be chance. */
  unexplainedSeconds: number;
  /** The waiting for other runs, if only that made the run late. */
  excusedSeconds: number;
}

/**
 * How much of the judged runs' time on the clock the replay leaves out, beyond what is usual.
 * The least late run speaks for all. With `isExcusable` false, the change may itself have put a task in that queue.
 */
export function latenessOf(
  runs: readonly Clocked[],
  history: readonly Omit<Clocked, 'neighbourSeconds'>[],
  limitSeconds: number,
  isExcusable: boolean,
): Lateness {
  // Airflow 3 dates a wait for a slot but does not say whose it was. On a server that is often crowded, that is enough.
  const isOftenCrowded =
    quantile(
      history.map(({ run }) => run.crowdedSeconds),
      0.75,
    ) >
    limitSeconds / 2;
  const crowdedOf = (run: Profile): number => (isOftenCrowded && isExcusable ? run.crowdedSeconds : 0);
  const excuseOf = ({ run, neighbourSeconds }: Clocked): number =>
    Math.max(crowdedOf(run), isExcusable ? neighbourSeconds : 0);
  const idleOf = ({ run, replaySeconds }: Omit<Clocked, 'neighbourSeconds'>): number => run.wallSeconds - replaySeconds;

  const usualIdle = history.map((earlier) => Math.max(0, idleOf(earlier) - crowdedOf(earlier.run)));
  const mostUsual = quantile(usualIdle, USUAL_IDLE_SHARE) + limitSeconds;
  const unexplained = Math.min(...runs.map((judged) => idleOf(judged) - excuseOf(judged)));
  if (unexplained > mostUsual)
    return { unexplainedSeconds: Math.min(...runs.map(idleOf)) - median(usualIdle), excusedSeconds: 0 };
  const isLate = runs.every((judged) => idleOf(judged) > mostUsual);
  return { unexplainedSeconds: 0, excusedSeconds: isLate ? Math.min(...runs.map(excuseOf)) : 0 };
}

/** A run's own dates cannot tell a pool that other runs filled from a slow scheduler, so what is known of those is moved. */
export function extraDelays(
  { run, neighbourSeconds }: Clocked,
  history: readonly Profile[],
): Record<DelayKind, number> {
  const extra = { ...run.delaySeconds };
  for (const kind of DELAY_KINDS) extra[kind] -= median(history.map((other) => other.delaySeconds[kind]));
  const moved = Math.max(0, Math.min(neighbourSeconds, extra.scheduler));
  return { ...extra, slot: extra.slot + moved, scheduler: extra.scheduler - moved };
}
