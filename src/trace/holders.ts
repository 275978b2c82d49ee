import { sum } from 'd3-array';
import type { RunRecord, TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';
import { type PathStep, type SlotLimit, splitOf } from '../model/trace.js';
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
export function waitOf(step: PathStep): Span {
  return { startMs: step.readyMs, endMs: Math.min(step.instance.queuedMs ?? step.startMs, step.startMs) };
}

/** The longest waits that the run's own tasks do not explain, for which other runs are worth a look. */
export function unexplainedWaits(steps: readonly PathStep[]): PathStep[] {
  return longestWaits(steps.filter((step) => waitOf(step).endMs - step.slotUntilMs >= NOTABLE_WAIT_MS));
}

/** A marker takes no slot. Airflow 3 dates when a task was scheduled, and any wait for a slot comes after that. */
export function mayHaveWaitedForSlot(step: PathStep): boolean {
  const { scheduledMs } = step.instance;
  return !isMarker(step) && (scheduledMs === null || waitOf(step).endMs - scheduledMs >= SCHEDULER_LOOP_MS);
}

function longestWaits(steps: readonly PathStep[]): PathStep[] {
  const waitMs = (step: PathStep): number => waitOf(step).endMs - step.readyMs;
  return steps.toSorted((a, b) => waitMs(b) - waitMs(a)).slice(0, MOST_WAITS_EXPLAINED);
}

/** Names the limit behind each long wait and all that held it, `neighbours` from other runs included. */
export function nameHolders(steps: readonly PathStep[], record: RunRecord, neighbours: TaskInstance[]): PathStep[] {
  const unexplained = new Set(unexplainedWaits(steps));
  const longest = new Set([...unexplained, ...longestWaits(steps.filter((step) => step.slotWait))]);
  const others = [...record.instances, ...neighbours];
  return steps.map((step) => {
    if (!longest.has(step) || step.slotWait?.kind === 'max_active_tis_per_dag') return step;
    const { pool } = step.instance;
    const limits: SlotLimit[] = [
      ...(step.slotWait ? [step.slotWait] : []),
      { kind: 'pool', pool, slots: record.limits.poolSlots.get(pool) ?? Infinity },
      { kind: 'max_active_tasks', pool: null, slots: record.limits.maxActiveTasks ?? Infinity },
    ];
    const wait = unexplained.has(step) ? waitOf(step) : { startMs: step.readyMs, endMs: step.slotUntilMs };
    for (const limit of limits) {
      const holders = holdersOf(step.instance, wait, limit, others);
      if (holders.length > 0) return { ...step, slotUntilMs: wait.endMs, slotWait: { ...limit, holders } };
    }
    return step;
  });
}

/** How much of a run's waiting `nameHolders` put down to other runs. */
export function neighbourSeconds(alone: readonly PathStep[], named: readonly PathStep[]): number {
  const own = new Map(alone.map((step) => [step.instance, splitOf(step).slot]));
  return sum(named.map((step) => splitOf(step).slot - (own.get(step.instance) ?? splitOf(step).slot)));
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
