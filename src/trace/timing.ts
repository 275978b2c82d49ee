import { didRun, type TaskInstance } from '../model/run.js';

/** Workers' clocks may differ by this much before their dates count as a contradiction. */
export const CLOCK_TOLERANCE_MS = 2000;

export interface Span {
  startMs: number;
  endMs: number;
}

/** When an instance ran in the run's last pass: from its first try's start to its last try's end. */
export interface Timing extends Span {
  lastTryStartMs: number;
  failedTries: Span[];
  /** It gave up its slot and came back: Airflow keeps the first start and the last time in the queue. */
  deferred: boolean;
}

function isFromEarlierPass(instance: TaskInstance, runStartMs: number): boolean {
  return instance.endMs !== null && instance.endMs < runStartMs - CLOCK_TOLERANCE_MS;
}

export function wasCleared(instance: TaskInstance, runStartMs: number): boolean {
  return (
    isFromEarlierPass(instance, runStartMs) ||
    instance.earlierTries.some((attempt) => attempt.state === 'success' || attempt.maxTries !== instance.maxTries)
  );
}

export function timingOf(instance: TaskInstance, runStartMs: number): Timing | undefined {
  if (!didRun(instance) || isFromEarlierPass(instance, runStartMs)) return undefined;
  const lastTryStartMs = instance.startMs!;
  const failedTries = instance.earlierTries
    .flatMap(({ startMs, endMs, state, maxTries }) => {
      const samePass = state !== 'success' && maxTries === instance.maxTries;
      if (!samePass || startMs === null || startMs < runStartMs - CLOCK_TOLERANCE_MS) return [];
      return startMs < lastTryStartMs ? { startMs, endMs: Math.max(startMs, endMs ?? startMs) } : [];
    })
    .sort((a, b) => a.startMs - b.startMs);
  return {
    startMs: failedTries[0]?.startMs ?? lastTryStartMs,
    lastTryStartMs,
    endMs: Math.max(instance.endMs!, lastTryStartMs),
    failedTries,
    deferred: (instance.queuedMs ?? 0) > lastTryStartMs + CLOCK_TOLERANCE_MS,
  };
}
