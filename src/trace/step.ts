import { isSensor } from '../model/run.js';
import type { PathSegment, SlotWait } from '../model/trace.js';
import type { RanEvent } from './observe.js';
import type { SlotUse, Wait } from './slots.js';

/** A sensor that was not even scheduled for this long after its release was poking and rescheduling. */
const RESCHEDULE_GAP_MS = 3000;

export function stepOf(event: RanEvent, { waits }: SlotUse): PathSegment {
  const { instance, timing, readyMs, doneMs } = event;
  const { kind } = event.task.task;
  const wait = waits.get(event);
  const admittedMs = wait?.untilMs ?? readyMs;
  const datedStartMs = Math.max(timing.startMs, readyMs);

  // Airflow dates a reschedule-mode sensor from its last poke, which would pass its wait off as ready time.
  const unscheduledMs = (instance.scheduledMs ?? instance.queuedMs ?? datedStartMs) - admittedMs;
  const mayBeRescheduled = isSensor(kind) && !timing.deferred && timing.failedTries.length === 0;
  const wasRescheduled = mayBeRescheduled && unscheduledMs > Math.max(RESCHEDULE_GAP_MS, doneMs - datedStartMs);
  const startMs = wasRescheduled ? admittedMs : datedStartMs;
  return {
    instance,
    kind,
    readyMs,
    slotUntilMs: Math.min(admittedMs, startMs),
    startMs,
    lastTryStartMs: wasRescheduled ? admittedMs : Math.max(timing.lastTryStartMs, readyMs),
    endMs: doneMs,
    slotWait: wait && slotWaitOf(wait),
    savingSeconds: null,
  };
}

/** Field by field: a spread that adds a field is many times slower, and a run may have 100,000 waits. */
function slotWaitOf({ limit: { kind, pool, slots }, holder }: Wait): SlotWait {
  return { kind, pool, slots, holders: [holder.instance] };
}
