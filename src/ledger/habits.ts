import { bisectLeft, group, sort } from 'd3-array';
import { DateTime } from 'luxon';
import { DAY_MS } from '../model/time.js';

// What a DAG usually does, for where no schedule says so.

/** One time without a run may be a fault, and the same again is how the DAG works. */
const TIMES_FOR_HABIT = 2;
const WEEK_MS = 7 * DAY_MS;

/**
 * Of the times without a run, those at which one was to be expected. It was not at a time of day, or of the week,
 * that has been without one from the start. A week with no run at all is no habit. Both lists are in order.
 */
export function withoutUnusual(
  missedMs: readonly number[],
  ranMs: readonly number[],
  zone: string,
  byWeekday = true,
): number[] {
  if (missedMs.length < TIMES_FOR_HABIT) return [...missedMs];
  const all = sort(
    [...missedMs.map((ms) => ({ ms, hasRun: false })), ...ranMs.map((ms) => ({ ms, hasRun: true }))],
    ({ ms }) => ms,
  );
  const times: { ms: number; hasRun: boolean; minute: number; weekday: number }[] = [];
  for (const { ms, hasRun } of all) {
    const next = bisectLeft(ranMs, ms);
    const idleMs = hasRun ? 0 : (ranMs[next] ?? all.at(-1)!.ms) - (ranMs[next - 1] ?? all[0]!.ms);
    const { hour, minute, weekday } = DateTime.fromMillis(ms, { zone });
    if (idleMs <= WEEK_MS) times.push({ ms, hasRun, minute: 60 * hour + minute, weekday });
  }

  const unusual = new Set<number>();
  const slots = [
    group(times, ({ minute }) => minute),
    group(byWeekday ? times : [], ({ minute, weekday }) => 10_000 * weekday + minute),
  ];
  for (const alike of slots.flatMap((slot) => [...slot.values()])) {
    const firstRun = alike.findIndex(({ hasRun }) => hasRun);
    const leading = firstRun < 0 ? alike : alike.slice(0, firstRun);
    if (leading.length >= TIMES_FOR_HABIT) for (const { ms } of leading) unusual.add(ms);
  }
  return missedMs.filter((ms) => !unusual.has(ms));
}
