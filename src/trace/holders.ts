import { sum } from 'd3-array';
import type { RunRecord, TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';
import { type PathSegment, type SlotLimit, splitOf } from '../model/trace.js';
import { isMarker } from './hops.js';
import { heldSpan } from './slots.js';

/** A shorter wait may be the scheduler's own, and each that is looked into costs requests. */
const NOTABLE_WAIT_MS = 5000;
/** A task that is queued this soon after it was scheduled got a slot at the first try. */
const SCHEDULER_LOOP_MS = 1000;
const MOST_WAITS_EXPLAINED = 10;
/** Slots stand empty for a moment between holders, so a full limit averages a little under its size. */
const FULL_SHARE = 0.7;

/** From a step's release to when it got a slot. */
export function waitOf(segment: PathSegment): Span {
  return { startMs: segment.readyMs, endMs: Math.min(segment.instance.queuedMs ?? segment.startMs, segment.startMs) };
}

/** The longest waits that the run's own tasks do not explain, for which other runs are worth a look. */
export function unexplainedWaits(segments: readonly PathSegment[]): PathSegment[] {
  return longestWaits(segments.filter((segment) => waitOf(segment).endMs - segment.slotUntilMs >= NOTABLE_WAIT_MS));
}

/** A marker takes no slot. Airflow 3 dates when a task was scheduled, and any wait for a slot comes after that. */
export function mayHaveWaitedForSlot(segment: PathSegment): boolean {
  const { scheduledMs } = segment.instance;
  return !isMarker(segment) && (scheduledMs === null || waitOf(segment).endMs - scheduledMs >= SCHEDULER_LOOP_MS);
}

function longestWaits(segments: readonly PathSegment[]): PathSegment[] {
  const waitMs = (segment: PathSegment): number => waitOf(segment).endMs - segment.readyMs;
  return segments.toSorted((a, b) => waitMs(b) - waitMs(a)).slice(0, MOST_WAITS_EXPLAINED);
}

/** Names the limit behind each long wait and all that held it, `neighbours` from other runs included. */
export function nameHolders(
  segments: readonly PathSegment[],
  record: RunRecord,
  neighbours: TaskInstance[],
): PathSegment[] {
  const unexplained = new Set(unexplainedWaits(segments));
  const longest = new Set([...unexplained, ...longestWaits(segments.filter((segment) => segment.slotWait))]);
  const others = [...record.instances, ...neighbours];
  return segments.map((segment) => {
    if (!longest.has(segment) || segment.slotWait?.kind === 'max_active_tis_per_dag') return segment;
    const { pool } = segment.instance;
    const limits: SlotLimit[] = [
      ...(segment.slotWait ? [segment.slotWait] : []),
      { kind: 'pool', pool, slots: record.limits.poolSlots.get(pool) ?? Infinity },
      { kind: 'max_active_tasks', pool: null, slots: record.limits.maxActiveTasks ?? Infinity },
    ];
    const wait = unexplained.has(segment) ? waitOf(segment) : { startMs: segment.readyMs, endMs: segment.slotUntilMs };
    for (const limit of limits) {
      const holders = holdersOf(segment.instance, wait, limit, others);
      if (holders.length > 0) return { ...segment, slotUntilMs: wait.endMs, slotWait: { ...limit, holders } };
    }
    return segment;
  });
}

/** How much of a run's waiting `nameHolders` put down to other runs. */
export function neighbourSeconds(alone: readonly PathSegment[], named: readonly PathSegment[]): number {
  const slotSeconds = new Map(alone.map((segment) => [segment.instance, splitOf(segment).slot]));
  return sum(
    named.map((segment) => splitOf(segment).slot - (slotSeconds.get(segment.instance) ?? splitOf(segment).slot)),
  );
}

/** The instances that filled a limit while `waiter` could not get in, or none if it was never full. */
function holdersOf(waiter: TaskInstance, wait: Span, limit: SlotLimit, others: TaskInstance[]): TaskInstance[] {
  const size = (instance: TaskInstance): number => (limit.pool === null ? 1 : instance.poolSlots);
  const overlapMs = (instance: TaskInstance): number => {
    const held = heldSpan(instance);
    return Math.min(held.endMs, wait.endMs) - Math.max(held.startMs, wait.startMs);
  };
  const sharesLimit = (other: TaskInstance): boolean =>
    limit.pool === null ? other.dagId === waiter.dagId : other.pool === limit.pool;
  const holders = others.filter((other) => other !== waiter && sharesLimit(other) && overlapMs(other) > 0);
  const usedSlots = sum(holders, (other) => size(other) * overlapMs(other)) / (wait.endMs - wait.startMs);
  const wasFull = usedSlots >= FULL_SHARE * (limit.slots - size(waiter) + 1);
  return wasFull ? holders.sort((a, b) => overlapMs(b) - overlapMs(a)) : [];
}
