import { greatest, pairs, sort } from 'd3-array';
import { type Deadline, deadlineMsOf } from './deadline.js';
import type { Profile } from './profile.js';
import { kindOfRun, type RunKind } from './run-ids.js';
import { DAY_MS, HOUR_MS } from './time.js';

// Which day's deadline a chain has to meet. It is the first after its head was due, but for a moved schedule and a rescue.

/** A run of a DAG at the head of a chain. */
export interface Head {
  dueMs: number;
  kind: RunKind;
  /** Absent unless it has ended well. */
  succeededMs?: number;
}

/** As many as a history keeps of a nightly DAG. */
const REMEMBERED_RUNS = 30;
/** A move is the nearest shift, so it is no longer than this. */
const LONGEST_MOVE_MS = DAY_MS / 2;
/** A day on which the clocks go forward. */
const SHORTEST_DAY_MS = DAY_MS - HOUR_MS;
/** Only a move puts two runs of a daily schedule closer than a day. Two runs a day make half the gaps short. */
const MOST_SHORT_GAPS = 0.25;
/** A schedule that has made no run for so long has been given up. */
const LONGEST_OUTAGE_MS = 14 * DAY_MS;
/** The evening before a night's run, and not yesterday's rescue. */
const AHEAD_MS = 6 * HOUR_MS;
/** Two runs at one time of day may be chance. */
const FEWEST_FOR_HABIT = 3;
/** An outside scheduler is seldom further off its time. */
const SAME_TIME_MS = 15 * 60_000;

export function asHead(run: Pick<Profile, 'runId' | 'runType' | 'dueMs' | 'endMs' | 'hasFailed'>): Head {
  return { dueMs: run.dueMs, kind: kindOfRun(run), succeededMs: run.hasFailed ? undefined : run.endMs };
}

/** Whether the runs before a head can change the day of its deadline. If not, they need not be read. */
export function dependsOnEarlier(deadline: Deadline, { kind, dueMs }: Head): boolean {
  if (deadline.kind !== 'time') return false;
  return kind === 'manual' || (kind === 'scheduled' && allowedMsOf(deadline, dueMs) > LONGEST_MOVE_MS);
}

/** The moment from which a time of day is counted. `others` are the runs of the head's DAG, and `own` those of the deadline's. */
export function countedFromMsOf(
  deadline: Deadline,
  head: Head,
  others: readonly Head[],
  own: readonly Head[] = [],
): number {
  if (!dependsOnEarlier(deadline, head)) return head.dueMs;
  const isEarlier = ({ dueMs, kind }: Head): boolean => dueMs < head.dueMs && kind !== 'backfill';
  const earlier = others.filter(isEarlier);
  const scheduled = duesOf(earlier.filter(({ kind }) => kind === 'scheduled'));
  if (head.kind === 'scheduled')
    return hasMovedPast(deadline, head.dueMs, scheduled) ? head.dueMs - LONGEST_MOVE_MS : head.dueMs;

  const dues = scheduled.length > 0 ? scheduled : habitAmong(duesOf(earlier));
  const lastMs = dues.at(-1);
  if (lastMs === undefined || (scheduled.length === 0 && isAtSameTime(lastMs, head.dueMs))) return head.dueMs;
  const turnMs = lastTurnMsOf(head.dueMs, lastMs, dues);
  if (turnMs === undefined) return head.dueMs;

  // Where the schedule made no run, one that was started a little ahead of its time has done the work.
  const sinceMs = turnMs === lastMs ? turnMs : turnMs - AHEAD_MS;
  const isSince = (run: Head): boolean => isEarlier(run) && run.dueMs >= sinceMs;
  const isGood = (run: Head): boolean => isSince(run) && (run.succeededMs ?? Infinity) <= head.dueMs;
  const wasServed = others.some(isGood) && (own.some(isGood) || !own.some(isSince));
  return wasServed ? head.dueMs : countedFromMsOf(deadline, { kind: 'scheduled', dueMs: turnMs }, others);
}

function duesOf(runs: readonly Head[]): number[] {
  return sort(runs.map(({ dueMs }) => dueMs)).slice(-REMEMBERED_RUNS);
}

/** The dues at the time of day that most of them have. An outside scheduler's runs count as manual in Airflow. */
function habitAmong(dues: readonly number[]): number[] {
  const alike = dues.map((ms) => dues.filter((other) => isAtSameTime(ms, other)));
  const habit = greatest(alike, ({ length }) => length) ?? [];
  return habit.length >= Math.max(FEWEST_FOR_HABIT, dues.length / 2) && isDaily(habit) ? habit : [];
}

function isAtSameTime(ms: number, otherMs: number): boolean {
  const apartMs = Math.abs(ms - otherMs) % DAY_MS;
  return Math.min(apartMs, DAY_MS - apartMs) <= SAME_TIME_MS;
}

/** Whether a schedule makes a run a day at most. `dues` are in order. */
export function isDaily(dues: readonly number[]): boolean {
  const gapsMs = pairs(dues, (a, b) => b - a);
  return gapsMs.filter((ms) => ms < SHORTEST_DAY_MS).length <= MOST_SHORT_GAPS * gapsMs.length;
}

function allowedMsOf(deadline: Deadline, headDueMs: number): number {
  return deadlineMsOf(deadline, headDueMs) - headDueMs;
}

/** By an edit, or by daylight saving. A second run of the day has not, since the first was there for the deadline. */
function hasMovedPast(deadline: Deadline, dueMs: number, dues: readonly number[]): boolean {
  const [firstMs = dueMs, lastMs = dueMs] = [dues[0], dues.at(-1)];
  if (dueMs - lastMs < SHORTEST_DAY_MS || !isDaily([...dues, dueMs])) return false;
  return allowedMsOf(deadline, dueMs) - allowedMsOf(deadline, firstMs) >= LONGEST_MOVE_MS;
}

/** When the schedule last made a run before a moment, or should have made one. */
function lastTurnMsOf(ms: number, lastMs: number, dues: readonly number[]): number | undefined {
  const longestGapMs = Math.max(DAY_MS, ...pairs(dues, (a, b) => b - a));
  if (ms - lastMs <= longestGapMs) return lastMs;
  return ms - lastMs > longestGapMs + LONGEST_OUTAGE_MS ? undefined : ms - ((ms - lastMs) % DAY_MS);
}
