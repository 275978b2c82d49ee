import type { PathSegment } from '../model/trace.js';

/** The same step, cut or stretched to lie between two moments. */
export function between(segment: PathSegment, readyMs: number, endMs: number): PathSegment {
  const startMs = clamp(segment.startMs, readyMs, endMs);
  const laterEndMs = Math.max(readyMs, endMs);
  return {
    instance: segment.instance,
    kind: segment.kind,
    readyMs,
    slotUntilMs: segment.slotWait ? clamp(segment.slotUntilMs, readyMs, endMs) : readyMs,
    startMs,
    lastTryStartMs: clamp(segment.lastTryStartMs, readyMs, endMs),
    endMs: laterEndMs,
    slotWait: segment.slotWait,
    savingSeconds: segment.savingSeconds && Math.min(segment.savingSeconds, (laterEndMs - startMs) / 1000),
  };
}

function clamp(ms: number, fromMs: number, toMs: number): number {
  return Math.max(fromMs, Math.min(ms, toMs));
}

/** The part of a path up to a moment. */
export function until(segments: readonly PathSegment[], endMs: number): PathSegment[] {
  return segments
    .filter((segment) => segment.readyMs < endMs)
    .map((segment) => (segment.endMs > endMs ? between(segment, segment.readyMs, endMs) : segment));
}

/** One path after another. The first step of `after` starts where `before` ends, so the totals still add up. */
export function splice(before: readonly PathSegment[], after: readonly PathSegment[]): PathSegment[] {
  const [first, ...rest] = after;
  if (!first) return [...before];
  const last = before.at(-1);
  const earlier = last && last.endMs > first.endMs ? until(before, first.endMs) : before;
  return [...earlier, between(first, earlier.at(-1)?.endMs ?? first.readyMs, first.endMs), ...rest];
}
