import { group } from 'd3-array';
import type { Limits, TaskInstance } from '../model/run.js';
import type { SlotLimit } from '../model/trace.js';
import { handoversOf, type Handovers, type Hold } from './handovers.js';
import { hasTiming, type Event, type Observation, type RanEvent } from './observe.js';
import type { Span } from './timing.js';

/** A wait behind one of the run's own tasks. */
export interface Wait {
  holder: RanEvent;
  untilMs: number;
  limit: SlotLimit;
}

export interface SlotUse {
  /** The configured limits, raised where the run shows that they were higher at the time. */
  limits: Limits;
  /** The limits of single tasks. Airflow's API does not tell them, so they are read from the dates. */
  maxActive: Map<string, number>;
  waits: Map<Event, Wait>;
}

interface EventHold extends Hold {
  event: RanEvent;
  /** The hold that ended the instance's first wait. Later ones are retries, or a deferred task coming back. */
  isFirst: boolean;
}

/** A scheduler fills a freed slot within a loop or two. An item that came later was waiting for something else. */
const PROMPT_HANDOVER_MS = 5000;

/** A task holds its slots from when it is queued. Deferred and rescheduled ones are queued anew. */
export function heldSpan(instance: TaskInstance): Span {
  return { startMs: instance.queuedMs ?? instance.startMs ?? Infinity, endMs: instance.endMs ?? Infinity };
}

/** Which of a run's tasks waited behind which, and under what limit. */
export function slotUse({ events, record }: Observation): SlotUse {
  const { maxActiveTasks, poolSlots, deferredPools } = record.limits;
  const ran = events.filter(hasTiming);
  const waits = new Map<Event, Wait>();

  const poolSizes = new Map<string, number>();
  for (const [pool, users] of group(ran, ({ instance }) => instance.pool)) {
    const slots = poolSlots.get(pool);
    if (slots === undefined) continue;
    const handovers = handoversOf(holdsOf(users, deferredPools.includes(pool)), slots, (hold) => hold.slots);
    noteWaits(waits, laterWaits(handovers, waits), { kind: 'pool', pool, slots });
    poolSizes.set(pool, handovers.size);
  }

  let dagSize = maxActiveTasks;
  if (maxActiveTasks !== null) {
    const handovers = handoversOf(holdsOf(ran, false), maxActiveTasks, () => 1);
    noteWaits(waits, laterWaits(handovers, waits), { kind: 'max_active_tasks', pool: null, slots: maxActiveTasks });
    dagSize = handovers.size;
  }

  const maxActive = new Map<string, number>();
  const mapped = record.mayLimitTasks ? ran.filter(({ task }) => task.instances.length > 1) : [];
  for (const [taskId, items] of group(mapped, ({ task }) => task.id)) {
    const slots = inferLimit(items, waits);
    if (slots !== undefined) maxActive.set(taskId, slots);
  }

  const usedDeferredPools = deferredPools.filter((pool) => poolSizes.has(pool));
  return {
    limits: { maxActiveTasks: dagSize, poolSlots: poolSizes, deferredPools: usedDeferredPools },
    maxActive,
    waits,
  };
}

/** A task has a limit of its own if most of its later items each came in as another ended, with no other limit full. */
function inferLimit(items: readonly RanEvent[], waits: Map<Event, Wait>): number | undefined {
  const holds = holdsOf(items, false);
  const { size: slots } = handoversOf(holds, 0, () => 1);
  const handovers = handoversOf(holds, slots, () => 1);
  const unexplained = laterWaits(handovers, waits);
  const prompt = unexplained.filter(([hold, holder]) => hold.startMs - holder.endMs <= PROMPT_HANDOVER_MS);
  if (2 * prompt.length <= items.length - slots) return undefined;
  noteWaits(waits, unexplained, { kind: 'max_active_tis_per_dag', pool: null, slots });
  return slots;
}

/** The handovers that came later than the waiter's release, and than any wait known so far. */
function laterWaits({ after }: Handovers<EventHold>, waits: ReadonlyMap<Event, Wait>): [EventHold, EventHold][] {
  return [...after].filter(
    ([{ event, isFirst }, holder]) => isFirst && holder.endMs > (waits.get(event)?.untilMs ?? event.readyMs),
  );
}

function noteWaits(waits: Map<Event, Wait>, pairs: readonly [EventHold, EventHold][], limit: SlotLimit): void {
  for (const [{ event }, holder] of pairs) waits.set(event, { holder: holder.event, untilMs: holder.endMs, limit });
}

/** In order of their starts. A marker holds nothing. */
function holdsOf(events: readonly RanEvent[], includesDeferred: boolean): EventHold[] {
  const holds: EventHold[] = [];
  for (const event of events) {
    const { instance, timing } = event;
    const isHeldThroughout = timing.deferred && includesDeferred;
    const lastTry = isHeldThroughout ? { startMs: timing.lastTryStartMs, endMs: timing.endMs } : heldSpan(instance);
    for (const [index, { startMs, endMs }] of [...timing.failedTries, lastTry].entries()) {
      const isFirst = index === 0 && (isHeldThroughout || !timing.deferred);
      if (endMs > startMs) holds.push({ startMs, endMs, slots: instance.poolSlots, event, isFirst });
    }
  }
  return holds.sort((a, b) => a.startMs - b.startMs);
}
