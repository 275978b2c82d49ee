import { pairs } from 'd3-array';
import { DateTime } from 'luxon';
import { DAY_MS, HOUR_MS } from './time.js';
import { duration } from './wording.js';

export type Deadline =
  /** `abbreviation` is what was typed for the zone, if that can stand for more than one. */
  | { kind: 'time'; hour: number; minute: number; second: number; zone: string; abbreviation?: string }
  | { kind: 'after'; seconds: number };

/** Where the head of a chain is not known, a run that starts up to this long after a time of day has missed that time. */
export const UNKNOWN_HEAD_MS = 6 * 3_600_000;
/** A move of a schedule is remembered for so many runs, which is as many as a history keeps of a nightly DAG. */
const REMEMBERED_RUNS = 30;
/** A move is the nearest shift, so it is no longer than this. */
const LONGEST_MOVE_MS = DAY_MS / 2;
/** Only the move itself puts two runs of a daily schedule closer than a day. Two runs a day make half the gaps short. */
const MOST_SHORT_GAPS = 0.25;

/**
 * A span counts from when the run itself was due. A time of day is the first such after `fromMs`, which is when the head
 * of its chain was due, so that a late night keeps its own deadline. A time that daylight saving skips moves on by the hour skipped.
 */
export function deadlineMsOf(deadline: Deadline, dueMs: number, fromMs = dueMs): number {
  if (deadline.kind === 'after') return dueMs + deadline.seconds * 1000;
  const { hour, minute, second, zone } = deadline;
  const day = DateTime.fromMillis(fromMs, { zone }).startOf('day');
  const todayMs = day.set({ hour, minute, second }).toMillis();
  return todayMs > fromMs ? todayMs : day.plus({ days: 1 }).set({ hour, minute, second }).toMillis();
}

/** Whether a time of day came so shortly before a head was due that its schedule may have moved past it. */
export function mayHaveMovedPast(deadline: Deadline, headDueMs: number): boolean {
  return deadline.kind === 'time' && allowedMsOf(deadline, headDueMs) > LONGEST_MOVE_MS;
}

/**
 * The `fromMs` of a scheduled head. If a daily schedule has moved to after a time of day, by an edit or by daylight saving,
 * that time stays on the day that it had. `earlierDues` are those of the DAG's scheduled runs before it, oldest first.
 */
export function countedFromMsOf(deadline: Deadline, headDueMs: number, earlierDues: readonly number[]): number {
  const dues = [...earlierDues.slice(-REMEMBERED_RUNS), headDueMs];
  const gapsMs = pairs(dues, (a, b) => b - a);
  const shortGaps = gapsMs.filter((ms) => ms < DAY_MS - HOUR_MS);
  if (shortGaps.length > MOST_SHORT_GAPS * gapsMs.length) return headDueMs;
  const gainedMs = allowedMsOf(deadline, headDueMs) - allowedMsOf(deadline, dues[0] ?? headDueMs);
  return gainedMs >= LONGEST_MOVE_MS ? headDueMs - LONGEST_MOVE_MS : headDueMs;
}

function allowedMsOf(deadline: Deadline, headDueMs: number): number {
  return deadlineMsOf(deadline, headDueMs) - headDueMs;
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
