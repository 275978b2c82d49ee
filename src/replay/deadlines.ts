import { max } from 'd3-array';
import { type Deadline, deadlineMsOf } from '../model/deadline.js';
import type { Edit } from '../model/edit.js';
import type { DeadlineCount } from '../model/forecast.js';
import type { RecordedRun } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import type { Workload } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { applyEdits } from './edits.js';
import { replay } from './replay.js';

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

/** When the last task that is not ignored ends. */
export function finishSecondsOf(workload: Workload, { ignores, endTaskId }: Rules): number {
  const { bookings, seconds } = replay(workload, endTaskId);
  if (!ignores || endTaskId !== undefined) return seconds;
  const counted = bookings.filter(({ task, workSeconds }) => workSeconds !== null && !ignores(task.id));
  return max(counted, ({ endSeconds }) => endSeconds) ?? seconds;
}

/** The same delays with the ignored tasks taking their time, as they do before a deadline. */
export function onTheClock(
  delays: readonly Delay[],
  edits: readonly Edit[],
  firmEdits: readonly Edit[],
  rules: Rules,
): Delay[] {
  return delays.map((delay) => {
    const { run } = delay;
    if (run.whole === run.workload) return delay;
    const before = finishSecondsOf(run.whole, rules);
    const changeWith = (own: readonly Edit[]): number => finishSecondsOf(applyEdits(run.whole, own), rules) - before;
    return { run, seconds: changeWith(edits), firmSeconds: changeWith(firmEdits) };
  });
}
