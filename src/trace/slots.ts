import type { Limits, TaskInstance } from '../model/run.js';
import { groupBy, sum } from '../model/statistics.js';
import type { Limit } from '../model/step.js';
import type { Event, Observation } from './observe.js';
import type { Span } from './timing.js';

export interface SlotUse {
  /** The configured limits, raised where the run shows that they were higher at the time. */
  limits: Limits;
  /** For each node that waited behind this run's own tasks: the node whose end let it in. */
  waits: Map<number, { holder: number; untilMs: number; limit: Limit }>;
}

interface Hold extends Span {
  node: number;
  slots: number;
  isFirst: boolean;
}

/** A task holds its slots from when it is queued. Deferred and rescheduled ones are queued anew. */
function heldSpan(instance: TaskInstance): Span {
  return { startMs: instance.queuedMs ?? instance.startMs ?? Infinity, endMs: instance.endMs ?? Infinity };
}

export function slotUse({ events, record }: Observation): SlotUse {
  const holds: Hold[] = [];
  events.forEach((event, node) => holds.push(...holdsOf(event, node)));
  holds.sort((a, b) => a.startMs - b.startMs);
  const waits: SlotUse['waits'] = new Map();

  const handOver = (users: Hold[], limit: Limit): number => {
    const size = (hold: Hold): number => (limit.pool === null ? 1 : hold.slots);
    const byEnd = users.toSorted((a, b) => a.endMs - b.endMs);
    // Free slots, oldest first: if even the oldest was freed after a task was ready, the task waited.
    const freed: Hold[] = [];
    let [unused, taken, ended, slots] = [limit.slots, 0, 0, limit.slots];
    for (const hold of users) {
      for (; byEnd[ended]!.endMs <= hold.startMs; ended++) {
        for (let slot = 0; slot < size(byEnd[ended]!); slot++) freed.push(byEnd[ended]!);
      }
      const fresh = Math.min(unused, size(hold));
      const reused = Math.min(size(hold) - fresh, freed.length - taken);
      unused -= fresh;
      taken += reused;
      slots += size(hold) - fresh - reused;
      const last = reused > 0 ? freed[taken - 1] : undefined;
      const sinceMs = waits.get(hold.node)?.untilMs ?? events[hold.node]!.readyMs;
      if (last && hold.isFirst && last.endMs > sinceMs)
        waits.set(hold.node, { holder: last.node, untilMs: last.endMs, limit });
    }
    return slots;
  };

  const poolSlots = new Map<string, number>();
  for (const [pool, users] of groupBy(holds, (hold) => events[hold.node]!.instance!.pool)) {
    const slots = record.limits.poolSlots.get(pool);
    if (slots !== undefined) poolSlots.set(pool, handOver(users, { pool, slots }));
  }
  const most = record.limits.maxActiveTasks;
  const maxActiveTasks = most === null ? null : handOver(holds, { pool: null, slots: most });
  return { limits: { maxActiveTasks, poolSlots }, waits };
}

function holdsOf({ instance, timing }: Event, node: number): Hold[] {
  if (!instance || !timing) return [];
  const slots = instance.poolSlots;
  // Fields are spelt out here, because objects made by spreading are far slower to sort.
  return [...timing.failedTries, heldSpan(instance)]
    .map(({ startMs, endMs }, index) => ({ startMs, endMs, node, slots, isFirst: index === 0 && !timing.deferred }))
    .filter((hold) => hold.endMs > hold.startMs);
}

/** The instances that filled a limit while `waiter` could not get in, or none if it was never full. */
export function holdersOf(waiter: TaskInstance, wait: Span, limit: Limit, others: TaskInstance[]): TaskInstance[] {
  const size = (instance: TaskInstance): number => (limit.pool === null ? 1 : instance.poolSlots);
  const overlapMs = (instance: TaskInstance): number => {
    const held = heldSpan(instance);
    return Math.min(held.endMs, wait.endMs) - Math.max(held.startMs, wait.startMs);
  };
  const holders = others.filter(
    (other) =>
      other !== waiter &&
      (limit.pool === null ? other.dagId === waiter.dagId : other.pool === limit.pool) &&
      overlapMs(other) > 0,
  );
  // Slots stand empty for a moment between holders, so a full limit averages a little under its size.
  const usedSlots = sum(holders.map((other) => size(other) * overlapMs(other))) / (wait.endMs - wait.startMs);
  return usedSlots >= 0.7 * (limit.slots - size(waiter) + 1) ? holders.sort((a, b) => overlapMs(b) - overlapMs(a)) : [];
}
