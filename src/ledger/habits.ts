import { bisectLeft, sort } from 'd3-array';
import { DateTime } from 'luxon';
import { DAY_MS, HOUR_MS } from '../model/time.js';

// What a DAG usually does, for where no schedule says so.

/** One time without a run may be a fault, and the same again is how the DAG works. */
const TIMES_FOR_HABIT = 2;
const WEEK_MS = 7 * DAY_MS;

interface Time {
  ms: number;
  hasRun: boolean;
  /** The DAG ran at other times of that day, or of that week. */
  showsHabit: boolean;
}

/**
 * Of the times without a run, those at which one was to be expected. It was not at a time of day, or of the week,
 * that has been without one from the start. A day or a week with no run at all is no habit. Both lists are in order.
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
  const byMinute = new Map<number, Time[]>();
  const byMinuteOfWeek = new Map<number, Time[]>();
  for (const { ms, hasRun } of all) {
    const next = bisectLeft(ranMs, ms);
    const idleMs = hasRun ? 0 : (ranMs[next] ?? all.at(-1)!.ms) - (ranMs[next - 1] ?? all[0]!.ms);
    const { hour, minute, weekday } = DateTime.fromMillis(ms, { zone });
    const minuteOfDay = 60 * hour + minute;
    addTo(byMinute, minuteOfDay, { ms, hasRun, showsHabit: idleMs <= DAY_MS + HOUR_MS });
    if (byWeekday) addTo(byMinuteOfWeek, 10_000 * weekday + minuteOfDay, { ms, hasRun, showsHabit: idleMs <= WEEK_MS });
  }

  const unusual = new Set<number>();
  for (const alike of [...byMinute.values(), ...byMinuteOfWeek.values()]) {
    const firstRun = alike.findIndex(({ hasRun }) => hasRun);
    const leading = firstRun < 0 ? alike : alike.slice(0, firstRun);
    if (leading.filter(({ showsHabit }) => showsHabit).length < TIMES_FOR_HABIT) continue;
    for (const { ms } of leading) unusual.add(ms);
  }
  return missedMs.filter((ms) => !unusual.has(ms));
}

function addTo(slots: Map<number, Time[]>, slot: number, time: Time): void {
  if (!slots.has(slot)) slots.set(slot, []);
  slots.get(slot)!.push(time);
}
