import type { PathStep } from '../model/trace.js';

/** The same step, cut or stretched to lie between two moments. */
export function between(step: PathStep, readyMs: number, endMs: number): PathStep {
  const startMs = clamp(step.startMs, readyMs, endMs);
  const laterEndMs = Math.max(readyMs, endMs);
  return {
    instance: step.instance,
    kind: step.kind,
    readyMs,
    slotUntilMs: step.slotWait ? clamp(step.slotUntilMs, readyMs, endMs) : readyMs,
    startMs,
    lastTryStartMs: clamp(step.lastTryStartMs, readyMs, endMs),
    endMs: laterEndMs,
    slotWait: step.slotWait,
    savingSeconds: step.savingSeconds && Math.min(step.savingSeconds, (laterEndMs - startMs) / 1000),
  };
}

function clamp(ms: number, fromMs: number, toMs: number): number {
  return Math.max(fromMs, Math.min(ms, toMs));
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
  const last = before.at(-1);
  const head = last && last.endMs > first.endMs ? until(before, first.endMs) : before;
  return [...head, between(first, head.at(-1)?.endMs ?? first.readyMs, first.endMs), ...rest];
}
