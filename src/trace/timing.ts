import { didRun, type TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';

/** Even well-kept clocks and Airflow's own stamps may differ by this much. */
export const CLOCK_TOLERANCE_MS = 2000;
/** A worker whose clock is not kept may be this far off. Beyond it, the dates are believed. */
export const MOST_SKEW_MS = 10_000;

/** When an instance ran in the run's last pass: from its first try's start to its last try's end. */
export interface Timing extends Span {
  lastTryStartMs: number;
  failedTries: readonly Span[];
  /** It gave up its slot and came back: Airflow keeps the first start and the last time in the queue. */
  deferred: boolean;
}

const NO_TRIES: readonly Span[] = [];

/** How far into a span a date may fall, and still be put down to a wrong clock. */
export function skewWithin({ startMs, endMs }: Span): number {
  return Math.max(CLOCK_TOLERANCE_MS, Math.min((endMs - startMs) / 2, MOST_SKEW_MS));
}

/** The scheduler stamps the queue and the run's start, so a worker's slow clock cannot put those out of order. */
function isFromEarlierPass({ endMs, queuedMs }: TaskInstance, runStartMs: number): boolean {
  return endMs !== null && Math.max(endMs, queuedMs ?? endMs) < runStartMs - CLOCK_TOLERANCE_MS;
}

export function wasCleared(instance: TaskInstance, runStartMs: number): boolean {
  return (
    isFromEarlierPass(instance, runStartMs) ||
    instance.earlierTries.some((attempt) => attempt.state === 'success' || attempt.maxTries !== instance.maxTries)
  );
}

/** `didRun`, for code that goes on to read the dates. */
function hasRunDates(instance: TaskInstance): instance is TaskInstance & Span {
  return didRun(instance);
}

export function timingOf(instance: TaskInstance, runStartMs: number): Timing | undefined {
  if (!hasRunDates(instance) || isFromEarlierPass(instance, runStartMs)) return undefined;
  const lastTry = { startMs: instance.startMs, endMs: Math.max(instance.endMs, instance.startMs) };
  const failedTries = instance.earlierTries.length > 0 ? failedTriesOf(instance, runStartMs) : NO_TRIES;
  const queuedMs = instance.queuedMs ?? 0;
  return {
    startMs: failedTries[0]?.startMs ?? lastTry.startMs,
    lastTryStartMs: lastTry.startMs,
    endMs: lastTry.endMs,
    failedTries,
    deferred: queuedMs > lastTry.startMs + skewWithin(lastTry) && queuedMs < lastTry.endMs + CLOCK_TOLERANCE_MS,
  };
}

function failedTriesOf(instance: TaskInstance & Span, runStartMs: number): Span[] {
  const failedTries: Span[] = [];
  for (const { startMs, endMs, state, maxTries } of instance.earlierTries) {
    const isSamePass = state !== 'success' && maxTries === instance.maxTries;
    if (!isSamePass || startMs === null || startMs < runStartMs - MOST_SKEW_MS || startMs >= instance.startMs) continue;
    failedTries.push({ startMs, endMs: Math.max(startMs, endMs ?? startMs) });
  }
  return failedTries.sort((a, b) => a.startMs - b.startMs);
}

/** From the first start to the last end of those that ran, or undefined if none did. */
export function extentOf(instances: readonly TaskInstance[]): Readonly<Span> | undefined {
  if (instances.length === 1) return instances.find(hasRunDates);
  const extent = { startMs: Infinity, endMs: -Infinity };
  for (const instance of instances) {
    if (!hasRunDates(instance)) continue;
    extent.startMs = Math.min(extent.startMs, instance.startMs);
    extent.endMs = Math.max(extent.endMs, instance.endMs);
  }
  return extent.startMs === Infinity ? undefined : extent;
}
