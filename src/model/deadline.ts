import { DateTime } from 'luxon';
import { DAY_MS, HOUR_MS } from './time.js';
import { duration } from './wording.js';

export type Deadline =
  /** `abbreviation` is what was typed for the zone, if that can stand for more than one. */
  (
    | { kind: 'time'; hour: number; minute: number; second: number; zone: string; abbreviation?: string }
    | { kind: 'after'; seconds: number }
  ) & {
    /** The weekdays on which it falls, from 1 for Monday. */
    days?: readonly number[] | 'with-a-run';
    /** How long before a time of day its chain may start. */
    windowSeconds?: number;
  };

export type TimeOfDay = Extract<Deadline, { kind: 'time' }>;

const USUAL_WINDOW_SECONDS = 18 * 3600;

export function windowMsOf({ windowSeconds = USUAL_WINDOW_SECONDS }: Deadline): number {
  return 1000 * windowSeconds;
}

/** The first such time after a moment. One that daylight saving skips moves on by the hour skipped. */
export function firstAfter({ hour, minute, second, zone }: TimeOfDay, ms: number): number {
  const day = DateTime.fromMillis(ms, { zone }).startOf('day');
  const todayMs = day.set({ hour, minute, second }).toMillis();
  return todayMs > ms ? todayMs : day.plus({ days: 1 }).set({ hour, minute, second }).toMillis();
}

/** A span counts from when the run itself was due. A time of day is the last whose window had opened when its chain was due. */
export function deadlineMsOf(deadline: Deadline, dueMs: number, chainDueMs: number): number {
  if (deadline.kind === 'after') return dueMs + deadline.seconds * 1000;
  const nextMs = firstAfter(deadline, chainDueMs + windowMsOf(deadline));
  // No day is this long.
  return firstAfter(deadline, nextMs - DAY_MS - 2 * HOUR_MS);
}

/** For a run that was owed for no deadline, as an extra one is. */
export function nextDeadlineMsOf(deadline: Deadline, ms: number): number {
  return deadline.kind === 'after' ? deadlineMsOf(deadline, ms, ms) : firstAfter(deadline, ms);
}

/** `07:00` or `3h 00m`. */
export function deadlineName(deadline: Deadline): string {
  return finishWithMargin(deadline, 0);
}

/** When a run ends that has so much time left, in the deadline's own terms. */
export function finishWithMargin(deadline: Deadline, marginSeconds: number): string {
  if (deadline.kind === 'after') return duration(deadline.seconds - marginSeconds);
  const { hour, minute, second } = deadline;
  return DateTime.fromObject({ hour, minute, second }, { zone: 'UTC' })
    .minus({ seconds: marginSeconds })
    .toFormat('HH:mm');
}

/** A moment as a time of day, in the deadline's zone or else in UTC. */
export function timeOfDay(ms: number, deadline: Deadline | undefined, withSeconds: boolean): string {
  return DateTime.fromMillis(ms, { zone: zoneOf(deadline) }).toFormat(withSeconds ? 'HH:mm:ss' : 'HH:mm');
}

export function zoneOf(deadline: Deadline | undefined): string {
  return deadline?.kind === 'time' ? deadline.zone : 'UTC';
}

/** A zone is typed by a user, but only the time zone database's own names get this far. */
export function deadlineWithZone(deadline: Deadline): string {
  return deadline.kind === 'after' ? deadlineName(deadline) : `${deadlineName(deadline)} ${deadline.zone}`;
}
