import { group, least, sort } from 'd3-array';
import { dayOf } from '../../history/series.js';
import type { Deadline } from '../../model/deadline.js';
import type { Day, DeadlineRecord } from '../../model/watch.js';
import { allowedMsOf, isMet, type Turn } from './deadline-runs.js';
import { marginOfDay } from './growth.js';

/** How a DAG has kept its deadline. A day whose runs have left the history has only the margin of its middle run. */
export function deadlineRecordOf(
  dagId: string,
  deadline: Deadline,
  turns: readonly Turn[],
  days: readonly Day[],
): DeadlineRecord {
  const margins = new Map<number, DeadlineRecord['margins'][number]>();
  for (const day of days) margins.set(dayOf(day.dueMs), { dueMs: day.dueMs, seconds: marginOfDay(day, deadline) });
  for (const [day, own] of group(turns, ({ dueMs }) => dayOf(dueMs))) {
    const worst = least(own, (turn) => marginOf(turn) ?? -Infinity);
    if (worst) margins.set(day, { dueMs: worst.dueMs, seconds: marginOf(worst) });
  }
  const [oldest, newest] = [turns[0], turns.at(-1)];
  return {
    dagId,
    deadline,
    runs: turns.length,
    met: turns.filter(isMet).length,
    newestMarginSeconds: newest ? marginOf(newest) : null,
    margins: sort(margins.values(), ({ dueMs }) => dueMs),
    allowedSeconds: oldest ? allowedMsOf(oldest) / 1000 : 0,
  };
}

function marginOf({ finishMs, deadlineMs }: Turn): number | null {
  return finishMs === undefined ? null : (deadlineMs - finishMs) / 1000;
}
