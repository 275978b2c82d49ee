import { isSensor } from '../model/run.js';
import type { Step } from '../model/step.js';
import type { Observation } from './observe.js';
import type { SlotUse } from './slots.js';

/** A sensor that was not even scheduled for this long after its release was poking and rescheduling. */
const RESCHEDULE_GAP_MS = 3000;

export function stepOf({ events, tasks }: Observation, { waits }: SlotUse, node: number): Step {
  const { instance, timing, readyMs, doneMs, task } = events[node]!;
  const { kind } = tasks[task]!.task;
  const wait = waits.get(node);
  let startMs = Math.max(timing!.startMs, readyMs);
  let lastTryStartMs = Math.max(timing!.lastTryStartMs, readyMs);

  // Airflow dates a reschedule-mode sensor from its last poke, which would pass its wait off as ready time.
  const unscheduledMs = (instance!.scheduledMs ?? instance!.queuedMs ?? startMs) - (wait?.untilMs ?? readyMs);
  const rescheduled = isSensor(kind) && !timing!.deferred && startMs === lastTryStartMs;
  if (rescheduled && unscheduledMs > Math.max(RESCHEDULE_GAP_MS, doneMs - startMs)) {
    startMs = lastTryStartMs = wait?.untilMs ?? readyMs;
  }
  return {
    instance: instance!,
    kind,
    readyMs,
    slotUntilMs: Math.min(wait?.untilMs ?? readyMs, startMs),
    startMs,
    lastTryStartMs,
    endMs: doneMs,
    slotWait: wait && { pool: wait.limit.pool, slots: wait.limit.slots, holders: [events[wait.holder]!.instance!] },
    savingSeconds: null,
  };
}
