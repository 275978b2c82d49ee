import { mean, min, sum } from 'd3-array';
import { markerSecondsIn, type Launch, type Profile } from '../model/profile.js';
import { isSensor } from '../model/run.js';
import { median, quantile, toMillisecond } from '../statistics/summary.js';
import type { PathSegment } from '../model/trace.js';

/** An idle scheduler sleeps for 1 s between loops, so its own delays lie within two loops of the quick ones. */
const OWN_DELAY_SECONDS = 2;

/** The scheduler stamps a marker as ending when it starts, and never queues it. */
export function isMarker({ instance: { startMs, endMs, queuedMs } }: Pick<PathSegment, 'instance'>): boolean {
  return startMs === endMs && queuedMs === null;
}

/** How long Airflow took to get from one task to the next, over all the steps of a run. */
export function hopsOf(segments: readonly PathSegment[]): Pick<Profile, 'hopSeconds' | 'markerSeconds' | 'launch'> {
  const hops: number[] = [];
  const launches: number[] = [];
  const schedulings: number[] = [];
  for (const segment of segments) {
    // A rescheduled sensor's dates are those of its last poke.
    if (isSensor(segment.kind) && segment.startMs === segment.slotUntilMs) continue;
    const hop = hopSecondsOf(segment);
    const launch = launchSecondsOf(segment);
    if (isMarker(segment)) schedulings.push(hop);
    else hops.push(hop);
    if (launch === undefined) continue;
    launches.push(launch);
    schedulings.push(Math.max(0, hop - launch));
  }
  return {
    hopSeconds: unhindered(hops.length > 0 ? hops : schedulings),
    markerSeconds: schedulings.length > 0 ? unhindered(schedulings) : markerSecondsIn(unhindered(hops)),
    launch: launchOf(launches),
  };
}

/** The time that Airflow 3 dates between `scheduled` and `queued`, less what the run's own tasks explain. */
export function crowdedSecondsOf(segments: readonly PathSegment[]): number {
  const ms = sum(segments, ({ instance: { scheduledMs, queuedMs }, slotUntilMs, startMs }) => {
    if (scheduledMs === null || queuedMs === null || queuedMs > startMs) return 0;
    return Math.max(0, queuedMs - Math.max(scheduledMs, slotUntilMs));
  });
  return ms / 1000;
}

/** Many of a busy run's delays include waiting for someone else, so only those near the quick ones count. */
function unhindered(delays: readonly number[]): number {
  const longest = quantile(delays, 0.25) + OWN_DELAY_SECONDS;
  return toMillisecond(mean(delays.filter((seconds) => seconds <= longest)) ?? 0);
}

/** Airflow 3 dates the wait for a slot, so a long one can be taken out even if its holder is not known. */
function hopSecondsOf({ instance: { scheduledMs, queuedMs }, readyMs, slotUntilMs, startMs }: PathSegment): number {
  const seconds = Math.max(0, startMs - slotUntilMs) / 1000;
  if (scheduledMs === null || queuedMs === null || scheduledMs < readyMs || queuedMs > startMs) return seconds;
  const waitSeconds = (queuedMs - Math.max(scheduledMs, slotUntilMs)) / 1000;
  return waitSeconds > OWN_DELAY_SECONDS ? seconds - waitSeconds : seconds;
}

function launchSecondsOf({ instance: { queuedMs }, startMs, slotUntilMs }: PathSegment): number | undefined {
  return queuedMs !== null && slotUntilMs <= queuedMs && queuedMs <= startMs ? (startMs - queuedMs) / 1000 : undefined;
}

function launchOf(launches: readonly number[]): Launch | null {
  const leastSeconds = min(launches);
  if (leastSeconds === undefined) return null;
  return { count: launches.length, leastSeconds, medianSeconds: toMillisecond(median(launches)) };
}
