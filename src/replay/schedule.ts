import { greatest } from 'd3-array';
import type { Booking } from '../model/booking.js';
import type { Limits } from '../model/run.js';
import { type Chains, chainsOf } from '../trace/chains.js';
import { earlierHoldersOf } from '../trace/slot-order.js';
import { needsSlots } from './slots.js';

export interface Schedule {
  /** In dependency order. */
  bookings: readonly Booking[];
  /** What the run's length is measured to, if not to its last task. */
  end?: Booking;
  seconds: number;
  limits: Limits;
}

export function chainsOfSchedule({ bookings, end, limits }: Schedule): Chains<Booking> {
  // A task that has been through a pause has not held its slots throughout.
  const holds = bookings
    .filter(({ task, workSeconds }) => workSeconds !== null && needsSlots(task, limits) && !task.failedTries)
    .map((item) => ({
      item,
      start: item.startSeconds,
      end: item.endSeconds,
      slots: item.task.slots,
      pool: item.task.pool,
    }));
  const earlierHolders = earlierHoldersOf(holds, limits);
  return chainsOf(bookings, {
    upstreamOf: ({ upstream }) => upstream,
    blockerOf: ({ admittedBy }) => admittedBy,
    earlierHoldersOf: (booking) => earlierHolders.get(booking),
    secondsOf: ({ ownSeconds }) => ownSeconds,
    notBefore: ({ hasWaited, endSeconds }) => (hasWaited ? endSeconds : 0),
    isEnd: (booking) => end === undefined || booking === end,
  });
}

/** How much longer each task that runs could take before the run does. Infinity if the end does not depend on it. */
export function slackByTask(schedule: Schedule): Map<string, number> {
  const slack = new Map<string, number>();
  for (const { item, slackSeconds } of chainsOfSchedule(schedule).sorted) {
    if (item.workSeconds === null) continue;
    slack.set(item.task.id, Math.min(slackSeconds, slack.get(item.task.id) ?? Infinity));
  }
  return slack;
}

/** The instances that released one another up to the end, in order. It starts at a sensor that waited for its data. */
export function pathOf({ bookings, end }: Schedule): Booking[] {
  const path: Booking[] = [];
  const lastOf = (among: readonly Booking[]): Booking | undefined => greatest(among, ({ endSeconds }) => endSeconds);
  for (let booking = end ?? lastOf(bookings); booking; booking = lastOf(booking.upstream)) {
    if (booking.workSeconds === null) continue;
    path.push(booking);
    if (booking.hasWaited) break;
  }
  return path.reverse();
}
