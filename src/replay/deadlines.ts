import { type Deadline, deadlineMsOf } from '../model/deadline.js';
import type { DeadlineCount } from '../model/forecast.js';
import type { RecordedRun } from '../model/history.js';
import { median } from '../statistics/summary.js';

/** How much later a run would end with a change: with all its findings, and with only those that are firm. */
export interface Delay {
  run: RecordedRun;
  seconds: number;
  firmSeconds: number;
}

/** The time that a run had left at its end. It still starts as late as it did. */
export function marginOf(
  { profile, finishSeconds }: Pick<RecordedRun, 'profile' | 'finishSeconds'>,
  deadline: Deadline,
): number {
  return (deadlineMsOf(deadline, profile.dueMs) - profile.startMs) / 1000 - finishSeconds;
}

export function countAgainst(dagId: string, deadline: Deadline, delays: readonly Delay[]): DeadlineCount {
  const margins = delays
    .filter(({ run }) => run.isRegular)
    .map(({ run, seconds, firmSeconds }) => {
      const before = marginOf(run, deadline);
      return { before, after: before - seconds, firm: before - firmSeconds };
    });
  const newlyLate = margins.filter(({ before, after }) => before >= 0 && after < 0);
  return {
    dagId,
    deadline,
    runs: margins.length,
    changeSeconds: median(margins.map(({ before, after }) => before - after)),
    metBefore: margins.filter(({ before }) => before >= 0).length,
    metAfter: margins.filter(({ after }) => after >= 0).length,
    newlyLate: newlyLate.length,
    firmlyLate: newlyLate.filter(({ firm }) => firm < 0).length,
    marginBeforeSeconds: median(margins.map(({ before }) => before)),
    marginAfterSeconds: median(margins.map(({ after }) => after)),
  };
}
