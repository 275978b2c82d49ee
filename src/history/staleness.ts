import { CAPS } from '../model/caps.js';
import type { Ledger, History, Records } from '../model/history.js';
import { lastOf, type NonEmpty } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { DAY_MS } from '../model/time.js';
import { plural } from '../model/wording.js';
import { runsThatCount } from './counted.js';

/** With fewer runs, one night is more than the tenth that decides a deadline. */
const FEW_RUNS = 10;
/** A history is stale once this many of its usual gaps between runs have passed, and at least as many days. */
const STALE_GAPS = 3;

/** Why a forecast from production's runs deserves less trust, if it does. */
export function productionWarnings({ key, runs: all }: Records, nowMs: number): string[] {
  const runs = runsThatCount(all, 'production');
  const short = `Production's history is short: it has only ${plural(runs.length, 'run')} of ${key}.`;
  return [...(runs.length < FEW_RUNS ? [short] : []), ...staleWarnings(key, runs, nowMs)];
}

export function staleWarnings(
  key: string,
  runs: NonEmpty<Profile>,
  nowMs: number,
  advice = 'Check the job that records it.',
): string[] {
  const newestMs = lastOf(runs).endMs;
  const warnings: string[] = [];
  const gapMs = (newestMs - runs[0].endMs) / Math.max(1, runs.length - 1);
  if (nowMs - newestMs > STALE_GAPS * Math.max(gapMs, DAY_MS)) {
    const days = plural(Math.floor((nowMs - newestMs) / DAY_MS), 'day');
    warnings.push(`Production's history is stale: its newest run of ${key} ended ${days} ago. ${advice}`);
  }
  return warnings;
}

/** What a replay of a DAG among the others had to do without. */
export function ledgerWarnings({ key, runs }: History, ledger: Ledger): string[] {
  const warnings: string[] = [];
  if (ledger.keptDays !== undefined) {
    warnings.push(
      `The history has over ${CAPS.instancesInReplay.toLocaleString('en-US')} task instances, so other DAGs were replayed for only its last ${plural(ledger.keptDays, 'day')}.`,
    );
  }
  const isAmongOthers = ledger.keys.length > 1;
  if (isAmongOthers && runs.every(({ recorded }) => recorded.tasks.every(({ endedSeconds }) => !endedSeconds))) {
    warnings.push(
      `The history of ${key} is in an older format. It lacks failed runs and the times at which tasks got their slots, so waits behind other DAGs are inferred. Runs that are recorded from now on have both.`,
    );
  }
  return warnings;
}
