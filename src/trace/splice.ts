import type { PathStep } from '../model/trace.js';

/** The same step, cut or stretched to lie between two moments. */
export function between(step: PathStep, readyMs: number, endMs: number): PathStep {
  const clamp = (ms: number): number => Math.max(readyMs, Math.min(ms, endMs));
  return {
    ...step,
    readyMs,
    slotUntilMs: step.slotWait ? clamp(step.slotUntilMs) : readyMs,
    startMs: clamp(step.startMs),
    lastTryStartMs: clamp(step.lastTryStartMs),
    endMs: clamp(endMs),
    savingSeconds: step.savingSeconds && Math.min(step.savingSeconds, (clamp(endMs) - clamp(step.startMs)) / 1000),
  };
}

/** The part of a path up to a moment. */
export function until(steps: readonly PathStep[], endMs: number): PathStep[] {
  return steps
    .filter((step) => step.readyMs < endMs)
    .map((step) => (step.endMs > endMs ? between(step, step.readyMs, endMs) : step));
}

/** One path after another. The first step of `after` starts where `before` ends, so the totals still add up. */
export function splice(before: readonly PathStep[], after: readonly PathStep[]): PathStep[] {
  const [first, ...rest] = after;
  if (!first) return [...before];
  const head = before.at(-1) && before.at(-1)!.endMs > first.endMs ? until(before, first.endMs) : before;
  return [...head, between(first, head.at(-1)?.endMs ?? first.readyMs, first.endMs), ...rest];
}
