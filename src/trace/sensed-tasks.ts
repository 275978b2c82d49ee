import { bisector } from 'd3-array';
import { isSensor } from '../model/run.js';
import type { Event, Observation, RanEvent } from './observe.js';
import type { SlotUse } from './slots.js';
import { stepOf } from './step.js';

/** A task of the same run that ended while a sensor waited, shortly before the sensor did. */
export interface Followed {
  event: RanEvent;
  lagSeconds: number;
  waitedSeconds: number;
}

/** A sensor pokes every 60 s by default, and a poke takes a moment. */
const LONGEST_LAG_MS = 65_000;
/** A sensor may see a task's output this long before the worker stamps that task's end. */
const LONGEST_LEAD_MS = 1000;

const byEnd = bisector((event: RanEvent) => event.doneMs);

/** For each sensor that may have waited for a task beside it, as in Cosmos's watcher mode: that task. */
export function followedTasks({ ran }: Observation, slots: SlotUse): Map<Event, Followed> {
  const followed = new Map<Event, Followed>();
  const sensors = ran.filter(({ task }) => task.task.kind === 'sensor');
  if (sensors.length === 0) return followed;
  const workers = ran.filter(({ task, timing }) => !isSensor(task.task.kind) && timing.endMs > timing.startMs);
  workers.sort((a, b) => a.doneMs - b.doneMs);

  for (const sensor of sensors) {
    const { startMs, endMs } = stepOf(sensor, slots);
    let index = byEnd.right(workers, endMs + LONGEST_LEAD_MS) - 1;
    // A task that was released only after the sensor's end may be its own downstream.
    while ((workers[index]?.readyMs ?? -Infinity) >= endMs) index--;
    const event = workers[index];
    if (!event || event.doneMs <= startMs || endMs - event.doneMs > LONGEST_LAG_MS) continue;
    const lagSeconds = Math.max(0, endMs - event.doneMs) / 1000;
    followed.set(sensor, { event, lagSeconds, waitedSeconds: (endMs - startMs) / 1000 });
  }
  return followed;
}
