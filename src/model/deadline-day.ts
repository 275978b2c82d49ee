import { pairs, sort } from 'd3-array';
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

export function asHead(run: Pick<Profile, 'runId' | 'runType' | 'dueMs' | 'endMs' | 'hasFailed'>): Head {
  return { dueMs: run.dueMs, kind: kindOfRun(run), succeededMs: run.hasFailed ? undefined : run.endMs };
}

/** Whether the runs before a head can change the day of its deadline. If not, they need not be read. */
export function dependsOnEarlier(deadline: Deadline, { kind, dueMs }: Head): boolean {
  if (deadline.kind !== 'time') return false;
  return kind === 'manual' || (kind === 'scheduled' && allowedMsOf(deadline, dueMs) > LONGEST_MOVE_MS);
}

/** The moment from which a time of day is counted. `others` are the runs of the head's DAG, in any order. */
export function countedFromMsOf(deadline: Deadline, head: Head, others: readonly Head[]): number {
  if (!dependsOnEarlier(deadline, head)) return head.dueMs;
  const earlier = others.filter(({ dueMs, kind }) => dueMs < head.dueMs && kind !== 'backfill');
  const scheduled = earlier.filter(({ kind }) => kind === 'scheduled');
  const dues = sort(scheduled.map(({ dueMs }) => dueMs)).slice(-REMEMBERED_RUNS);
  if (head.kind === 'scheduled')
    return hasMovedPast(deadline, head.dueMs, dues) ? head.dueMs - LONGEST_MOVE_MS : head.dueMs;

  const turnMs = lastTurnMsOf(head.dueMs, dues);
  if (turnMs === undefined) return head.dueMs;
  const wasServed = earlier.some(({ dueMs, succeededMs = Infinity }) => dueMs >= turnMs && succeededMs <= head.dueMs);
  return wasServed ? head.dueMs : countedFromMsOf(deadline, { kind: 'scheduled', dueMs: turnMs }, others);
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
function lastTurnMsOf(ms: number, dues: readonly number[]): number | undefined {
  const lastMs = dues.at(-1);
  if (lastMs === undefined) return undefined;
  const longestGapMs = Math.max(DAY_MS, ...pairs(dues, (a, b) => b - a));
  if (ms - lastMs <= longestGapMs) return lastMs;
  return ms - lastMs > longestGapMs + LONGEST_OUTAGE_MS ? undefined : ms - ((ms - lastMs) % DAY_MS);
}
