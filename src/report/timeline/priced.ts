import { greatest } from 'd3-array';
import type { PlayedDay, PlayedRun } from '../../model/booking.js';
import type { Cause } from '../../model/cause.js';
import type { Basis } from '../../model/comparison.js';
import { editsOf } from '../../model/edit.js';
import { deadlinesOf, type Forecast } from '../../model/forecast.js';
import { type History, profilesOf } from '../../model/history.js';
import type { Drawing, Timeline } from '../../model/timeline.js';
import type { Workload } from '../../model/workload.js';
import { applyEdits } from '../../replay/edits.js';
import { replay } from '../../replay/replay.js';
import { pastOfRuns } from './pasts.js';
import { playedTimeline } from './played.js';

export interface Priced {
  basis: Basis;
  history: History;
  endTaskId?: string;
  forecast?: Forecast;
  cause?: Cause;
  /** Nothing tells whether the runs are staging's or production's. */
  isUnplaced?: boolean;
}

/** The usual run that a change was priced on, with the change made: among its day's other runs, if those bear on it. */
export function pricedDrawing(priced: Priced): Drawing {
  const { basis, history, endTaskId, cause, forecast } = priced;
  const counts = forecast ? deadlinesOf(forecast).filter(({ newlyLate }) => newlyLate > 0) : [];
  const late = counts.find(({ surelyLate }) => surelyLate > 1) ?? counts[0];
  // Where the usual night is still on time, it would show nothing of the miss.
  const nightMs = late && late.marginAfterSeconds >= 0 ? late.lateNightMs : undefined;
  const draw = (): Timeline => {
    const [before, after] = basis.chain?.days(nightMs) ?? aloneDays(priced);
    const pasts = [pastOfRuns(history.key, profilesOf(history))];
    return { ...playedTimeline(after, { before, cause, lateId: late?.dagId, endTaskId, pasts }), isReplayed: true };
  };
  const opening = priced.isUnplaced ? 'A' : `In ${history.environment}: a`;
  return {
    title: `${opening} ${nightMs === undefined ? `usual run of ${history.key}` : `run of ${history.key} on a night that turns late`}, replayed`,
    draw,
  };
}

function aloneDays({ basis, history, endTaskId, forecast }: Priced): [before: PlayedDay | undefined, after: PlayedDay] {
  const deadline = forecast?.deadline;
  const edits = editsOf(basis.modifications);
  const usualSeconds = replay(basis.typical, endTaskId).seconds;
  const due = deadline
    ? { deadline: deadline.deadline, seconds: usualSeconds + deadline.marginBeforeSeconds }
    : undefined;
  const dayOf = (workload: Workload): PlayedDay => {
    const { bookings, end } = replay(workload, endTaskId);
    const last = end ?? greatest(bookings, ({ endSeconds }) => endSeconds);
    const subject: PlayedRun = { key: history.key, workload, bookings, last, links: [], due };
    return { zone: 'UTC', runs: [subject], subject };
  };
  return [edits.length > 0 ? dayOf(basis.typical) : undefined, dayOf(applyEdits(basis.typical, edits))];
}
