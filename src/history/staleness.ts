import type { Records } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import { plural } from '../model/wording.js';
import { runsThatCount } from './counted.js';

/** With fewer runs, one night is more than the tenth that decides a deadline. */
const FEW_RUNS = 10;
const DAY_MS = 86_400_000;
/** A history is stale once this many of its usual gaps between runs have passed, and at least as many days. */
const STALE_GAPS = 3;

/** Why a forecast from production's runs deserves less trust, if it does. */
export function productionWarnings({ key, runs: all }: Records, nowMs: number): string[] {
  const runs = runsThatCount(all, 'production');
  const newestMs = lastOf(runs).endMs;
  const warnings: string[] = [];
  if (runs.length < FEW_RUNS) {
    warnings.push(`Production's history is short: it has only ${plural(runs.length, 'run')} of ${key}.`);
  }
  const gapMs = (newestMs - runs[0].endMs) / Math.max(1, runs.length - 1);
  if (nowMs - newestMs > STALE_GAPS * Math.max(gapMs, DAY_MS)) {
    const days = plural(Math.floor((nowMs - newestMs) / DAY_MS), 'day');
    warnings.push(
      `Production's history is stale: its newest run of ${key} ended ${days} ago. Check the job that records it.`,
    );
  }
  return warnings;
}
