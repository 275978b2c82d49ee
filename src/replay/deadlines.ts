import { max } from 'd3-array';
import { type Deadline, deadlineMsOf } from '../model/deadline.js';
import type { DeadlineCount } from '../model/forecast.js';
import type { RecordedRun } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import type { Workload } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { replay } from './replay.js';
import type { Effect } from './whole.js';

type Lag = Pick<Effect, 'finishSeconds' | 'shiftSeconds'>;

/** One run before a deadline. */
export interface Delay {
  run: RecordedRun;
  /** What its deadline is counted from. */
  fromMs: number;
  /** What today's schedules do to it, what a change does, and what the firm findings alone do. */
  today: Lag;
  changed: Lag;
  firm: Lag;
}

/** The time that a run had left at its end. It still starts as late as it did. */
export function marginOf(
  { profile, finishSeconds }: Pick<RecordedRun, 'profile' | 'finishSeconds'>,
  deadline: Deadline,
  fromMs: number,
): number {
  return (deadlineMsOf(deadline, profile.dueMs, fromMs) - profile.startMs) / 1000 - finishSeconds;
}

export function countAgainst(dagId: string, deadline: Deadline, delays: readonly Delay[]): DeadlineCount {
  // A time of day stays where it is, and a span moves with the run's own trigger.
  const lossOf = ({ finishSeconds, shiftSeconds }: Lag): number =>
    deadline.kind === 'after' ? finishSeconds - shiftSeconds : finishSeconds;
  const margins = delays
    .filter(({ run }) => run.isRegular)
    .map(({ run, fromMs, today, changed, firm }) => {
      const before = marginOf(run, deadline, fromMs) - lossOf(today);
      return { before, after: before - lossOf(changed), firm: before - lossOf(firm) };
    });
  const newlyLate = margins.filter(({ before, after }) => before >= 0 && after < 0);
  return {
    dagId,
    deadline,
    runs: margins.length,
    metBefore: margins.filter(({ before }) => before >= 0).length,
    metAfter: margins.filter(({ after }) => after >= 0).length,
    newlyLate: newlyLate.length,
    firmlyLate: newlyLate.filter(({ firm }) => firm < 0).length,
    marginBeforeSeconds: median(margins.map(({ before }) => before)),
    marginAfterSeconds: median(margins.map(({ after }) => after)),
  };
}

/** When the last task that is not ignored ends. */
export function finishSecondsOf(workload: Workload, { ignores, endTaskId }: Rules): number {
  const { bookings, seconds } = replay(workload, endTaskId);
  if (!ignores || endTaskId !== undefined) return seconds;
  const counted = bookings.filter(({ task, workSeconds }) => workSeconds !== null && !ignores(task.id));
  return max(counted, ({ endSeconds }) => endSeconds) ?? seconds;
}
