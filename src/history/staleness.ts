import type { History, Records } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import { DAY_MS } from '../model/time.js';
import type { Warning } from '../model/warning.js';
import { runsThatCount } from './counted.js';

/** With fewer runs, one night is more than the tenth that decides a deadline. */
const FEW_RUNS = 10;
/** A history is stale once this many of its usual gaps between runs have passed, and at least as many days. */
const STALE_GAPS = 3;
const UNREAD_MS = 3 * DAY_MS;

/** Whether Airflow was last read too long ago for the history to speak of today. */
export function isLongUnread(ledger: Ledger, nowMs: number): boolean {
  return nowMs - ledger.nowMs > UNREAD_MS;
}

/** Why a forecast from production's runs deserves less trust, if it does. */
export function productionWarnings({ key, runs: all }: Records, nowMs: number): Warning[] {
  const runs = runsThatCount(all, 'production');
  const newestMs = lastOf(runs).endMs;
  const gapMs = (newestMs - runs[0].endMs) / Math.max(1, runs.length - 1);
  const warnings: Warning[] = [];
  if (runs.length < FEW_RUNS) warnings.push({ kind: 'short-history', key, runs: runs.length });
  if (nowMs - newestMs > STALE_GAPS * Math.max(gapMs, DAY_MS))
    warnings.push({ kind: 'stale-history', key, days: Math.floor((nowMs - newestMs) / DAY_MS) });
  return warnings;
}

/** What a replay of a DAG among the others had to do without. */
export function ledgerWarnings({ key, runs }: History, ledger: Ledger): Warning[] {
  const warnings: Warning[] = [];
  if (ledger.keptDays !== undefined) {
    warnings.push({ kind: 'too-large-to-replay', days: ledger.keptDays });
  }
  const isAmongOthers = ledger.keys.length > 1 && !ledger.changes.get(key)?.isSupposed;
  if (isAmongOthers && runs.every(({ recorded }) => recorded.tasks.every(({ endedSeconds }) => !endedSeconds))) {
    warnings.push({ kind: 'older-format', key });
  }
  return warnings;
}
