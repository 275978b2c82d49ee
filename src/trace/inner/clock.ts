import type { LogLine } from '../../model/inner.js';
import { lowerQuantile } from '../../statistics/summary.js';

/** Four times the week that a sensor waits by default. */
export const LONGEST_STEP_SECONDS = 28 * 24 * 3600;
/** Clocks that were never set, and stand-ins for "no date", give the years 1, 1970 and 9999. */
const EARLIEST_MS = Date.UTC(2000, 0);
const LATEST_MS = Date.UTC(2200, 0);
/** Threads and buffers put a log's lines out of order by less than this. */
const MOST_DISORDER_MS = 60_000;

/** The time along a log, from its first line. It never runs backwards, and a date that cannot be right leaves it as it is. */
export class LogClock {
  private readonly believed: ReadonlySet<number>;
  private firstMs?: number;
  private latestSeconds = 0;

  constructor(lines: readonly LogLine[]) {
    const dates = possibleDatesOf(lines);
    const middleMs = lowerQuantile(dates, 0.5);
    const near = dates.filter((ms) => Math.abs(ms - middleMs) <= LONGEST_STEP_SECONDS * 1000);
    this.believed = new Set(near.filter((ms, index) => !isAhead(ms, index, near)));
  }

  get seconds(): number {
    return this.latestSeconds;
  }

  advanceTo(atMs: number): void {
    if (!this.believed.has(atMs)) return;
    this.firstMs ??= atMs;
    this.latestSeconds = Math.max(this.latestSeconds, (atMs - this.firstMs) / 1000);
  }
}

/** The lines of one message share a date, which counts once. */
function possibleDatesOf(lines: readonly LogLine[]): number[] {
  const dates: number[] = [];
  for (const { atMs } of lines) {
    if (atMs !== undefined && atMs >= EARLIEST_MS && atMs <= LATEST_MS && atMs !== dates.at(-1)) dates.push(atMs);
  }
  return dates;
}

/** The log goes on from well before it. One early date may be the wrong one itself, so it takes a second to agree. */
function isAhead(ms: number, index: number, dates: readonly number[]): boolean {
  const next = dates[index + 1];
  if (next === undefined || ms - next <= MOST_DISORDER_MS) return false;
  const afterNext = dates[index + 2];
  if (afterNext !== undefined) return ms - afterNext > MOST_DISORDER_MS;
  return next >= (dates[index - 1] ?? Infinity);
}
