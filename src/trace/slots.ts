import type { Limits, TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';
import type { SlotLimit } from '../model/trace.js';
import { ByOrder } from './by-order.js';
import { type Handover, type Handovers, handoversOf, type Hold, mostAtOnce } from './handovers.js';
import { type Event, hasTiming, type Observation, type RanEvent } from './observe.js';
import type { WiredTask } from './wiring.js';

/** A wait behind one of the run's own tasks. */
export interface Wait {
  holder: RanEvent;
  untilMs: number;
  limit: SlotLimit;
}

type Waits = ByOrder<Event, Wait>;

export interface SlotUse {
  /** The configured limits, raised where the run shows that they were higher at the time. */
  limits: Limits;
  /** The limits of single tasks. Airflow's API does not tell them, so they are read from the dates. */
  maxActive: Map<string, number>;
  waits: Waits;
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
export function slotUse({ events, ran, record, tasks, eventsOf }: Observation): SlotUse {
  const { maxActiveTasks, poolSlots, deferredPools } = record.limits;
  const waits = new ByOrder<Event, Wait>(events.length);

  const poolSizes = new Map<string, number>();
  for (const [pool, users] of byPool(ran)) {
    const slots = poolSlots.get(pool);
    if (slots === undefined) continue;
    const handovers = handoversOf(holdsOf(users, deferredPools.includes(pool)), slots, (hold) => hold.slots);
    noteWaits(waits, laterWaits(handovers, waits), { kind: 'pool', pool, slots });
    poolSizes.set(pool, handovers.size);
  }

  const holds = holdsOf(ran, false);
  let dagSize = maxActiveTasks;
  if (maxActiveTasks !== null) {
    const handovers = handoversOf(holds, maxActiveTasks, () => 1);
    noteWaits(waits, laterWaits(handovers, waits), { kind: 'max_active_tasks', pool: null, slots: maxActiveTasks });
    dagSize = handovers.size;
  }

  const maxActive = new Map<string, number>();
  for (const [{ id }, ofTask] of holdsOfMapped(record.mayLimitTasks ? tasks : [], holds)) {
    const slots = inferLimit(ofTask, eventsOf(id).filter(hasTiming).length, waits);
    if (slots !== undefined) maxActive.set(id, slots);
  }

  const usedDeferredPools = deferredPools.filter((pool) => poolSizes.has(pool));
  return {
    limits: { maxActiveTasks: dagSize, poolSlots: poolSizes, deferredPools: usedDeferredPools },
    maxActive,
    waits,
  };
}

function byPool(ran: readonly RanEvent[]): Map<string, RanEvent[]> {
  const pools = new Map<string, RanEvent[]>();
  for (const event of ran) {
    const users = pools.get(event.instance.pool);
    if (users) users.push(event);
    else pools.set(event.instance.pool, [event]);
  }
  return pools;
}

function holdsOfMapped(tasks: readonly WiredTask[], holds: readonly EventHold[]): Map<WiredTask, EventHold[]> {
  const byTask = new Map<WiredTask, EventHold[]>();
  for (const task of tasks) if (task.instances.length > 1) byTask.set(task, []);
  for (const hold of holds) byTask.get(hold.event.task)?.push(hold);
  return byTask;
}

/** A task has a limit of its own if most of its later items each came in as another ended, with no other limit full. */
function inferLimit(holds: readonly EventHold[], itemCount: number, waits: Waits): number | undefined {
  const slots = mostAtOnce(holds);
  const handovers = handoversOf(holds, slots, () => 1);
  const unexplained = laterWaits(handovers, waits);
  const prompt = unexplained.filter(({ taker, giver }) => taker.startMs - giver.endMs <= PROMPT_HANDOVER_MS);
  if (2 * prompt.length <= itemCount - slots) return undefined;
  noteWaits(waits, unexplained, { kind: 'max_active_tis_per_dag', pool: null, slots });
  return slots;
}

/** The handovers that came later than the waiter's release, and than any wait known so far. */
function laterWaits({ list }: Handovers<EventHold>, waits: Waits): Handover<EventHold>[] {
  return list.filter(
    ({ taker: { event, isFirst }, giver }) => isFirst && giver.endMs > (waits.get(event)?.untilMs ?? event.readyMs),
  );
}

function noteWaits(waits: Waits, handovers: readonly Handover<EventHold>[], limit: SlotLimit): void {
  for (const { taker, giver } of handovers)
    waits.set(taker.event, { holder: giver.event, untilMs: giver.endMs, limit });
}

/** In order of their starts. A marker holds nothing. */
function holdsOf(events: readonly RanEvent[], includesDeferred: boolean): EventHold[] {
  const holds: EventHold[] = [];
  const add = (event: RanEvent, { startMs, endMs }: Span, isFirst: boolean): void => {
    if (endMs > startMs) holds.push({ startMs, endMs, slots: event.instance.poolSlots, event, isFirst });
  };
  for (const event of events) {
    const { instance, timing } = event;
    const isHeldThroughout = timing.deferred && includesDeferred;
    let isFirst = isHeldThroughout || !timing.deferred;
    for (const failedTry of timing.failedTries) {
      add(event, failedTry, isFirst);
      isFirst = false;
    }
    add(
      event,
      isHeldThroughout ? { startMs: timing.lastTryStartMs, endMs: timing.endMs } : heldSpan(instance),
      isFirst,
    );
  }
  return holds.sort((a, b) => a.startMs - b.startMs);
}
