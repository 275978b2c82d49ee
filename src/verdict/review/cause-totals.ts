import { group, sort, sum } from 'd3-array';
import { dayOf } from '../../history/series.js';
import { marginOf } from '../../model/ledger.js';
import { isNonEmpty, lastOf, type NonEmpty } from '../../model/lists.js';
import { type CauseTotal, identityOf, type Miss } from '../../model/review.js';
import type { DagMemory } from '../../model/memory.js';
import { nameOf } from '../../model/subject.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';

type Total = Omit<CauseTotal, 'owners'>;

/** Most misses first, and then the most lateness. */
export function totalsByCause(all: readonly Miss[], dags: ReadonlyMap<string, DagMemory>): Total[] {
  const inOrder = sort(all, ({ occurrence }) => occurrence.deadlineMs);
  const totals: Total[] = [];
  for (const misses of group(inOrder, ({ cause }) => identityOf(cause)).values()) {
    if (!isNonEmpty(misses)) continue;
    const lateSeconds = toMillisecond(-sum(misses, ({ occurrence }) => marginOf(occurrence)));
    totals.push({ cause: lastOf(misses).cause, misses, lateSeconds, isFixed: isFixed(misses, dags) });
  }
  return sort(
    totals,
    ({ misses }) => -misses.length,
    ({ lateSeconds }) => -lateSeconds,
  );
}

/** The task's last days have lost more than half of what it had gained. Slow nights that came by chance were never broken. */
function isFixed(misses: NonEmpty<Miss>, dags: ReadonlyMap<string, DagMemory>): boolean {
  const { cause, occurrence } = lastOf(misses);
  if (cause.kind !== 'work' || cause.merges.length === 0) return false;
  const days = dags.get(cause.dagId)?.days ?? [];
  const missedDays = new Set(misses.map((miss) => dayOf(miss.occurrence.run?.dueMs ?? miss.occurrence.chainDueMs)));
  const timesOf = (some: typeof days): number[] => some.flatMap(({ seconds }) => seconds.get(nameOf(cause)) ?? []);
  const slow = timesOf(days.filter(({ dueMs }) => missedDays.has(dayOf(dueMs))));
  const since = timesOf(days.filter(({ chainDueMs }) => dayOf(chainDueMs) > dayOf(occurrence.chainDueMs)));
  return (
    since.length >= LASTING_RUNS && median(since.slice(-LASTING_RUNS)) < median(slow) - (cause.extraSeconds ?? 0) / 2
  );
}
