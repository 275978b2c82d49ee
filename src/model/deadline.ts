import { DateTime } from 'luxon';
import { duration } from './wording.js';

export type Deadline =
  /** `abbreviation` is what was typed for the zone, if that can stand for more than one. */
  | { kind: 'time'; hour: number; minute: number; second: number; zone: string; abbreviation?: string }
  | { kind: 'after'; seconds: number };

/** Where the head of a chain is not known, a run that starts up to this long after a time of day has missed that time. */
export const UNKNOWN_HEAD_MS = 6 * 3_600_000;

/**
 * A span counts from when the run itself was due. A time of day is the first such after `fromMs`, as a rule when the head
 * of its chain was due, so that a late night keeps its own deadline. A time that daylight saving skips moves on by the hour skipped.
 */
export function deadlineMsOf(deadline: Deadline, dueMs: number, fromMs = dueMs): number {
  if (deadline.kind === 'after') return dueMs + deadline.seconds * 1000;
  const { hour, minute, second, zone } = deadline;
  const day = DateTime.fromMillis(fromMs, { zone }).startOf('day');
  const todayMs = day.set({ hour, minute, second }).toMillis();
  return todayMs > fromMs ? todayMs : day.plus({ days: 1 }).set({ hour, minute, second }).toMillis();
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
