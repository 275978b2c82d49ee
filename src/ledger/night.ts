import { min } from 'd3-array';
import { tiedKeys } from '../model/chains.js';
import type { Ledger, Occurrence } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { Baseline } from '../store/baseline.js';
import { ledgerOf } from './ledger.js';

/**
 * The runs of one night, as a ledger of their own: those that a deadline's run waited for, and those that shared a link or a pool
 * with them while they ran, or within `aroundMs` of that. Its "today" is that night, so a replay has the times, graphs and limits of then.
 */
export function nightLedger(
  key: string,
  { chainDueMs, finishMs = chainDueMs }: Occurrence,
  run: Profile,
  { ledger, rulesOf }: { ledger: Ledger; rulesOf: (key: string) => Rules },
  aroundMs = 0,
): Ledger {
  const awaited = new Set([run]);
  // The loop also visits what it adds.
  for (const { links } of awaited)
    for (const { dagId, runId } of links) awaited.add(ledger.profileOf(dagId, runId) ?? run);
  const ofNight = [...awaited].filter(({ endMs }) => endMs > chainDueMs);
  const fromMs = Math.min(chainDueMs, min(ofNight, ({ dueMs }) => dueMs) ?? Infinity) - aroundMs;
  const isOfNight = (other: Profile): boolean =>
    awaited.has(other) || (other.endMs > fromMs && other.dueMs < finishMs + aroundMs);

  const runs = new Map<string, Profile[]>();
  tiedKeys([key], ledger, (other) => {
    const profiles = ledger.factsOf(other).profiles.filter(isOfNight);
    if (profiles.length > 0) runs.set(other, profiles);
    return profiles.flatMap(({ tasks }) => tasks.map(({ pool }) => pool));
  });
  // An incident's night is left out of forecasts, and is replayed here like any other.
  const ofThen = (other: string): Rules => ({ ...rulesOf(other), ignoresRun: undefined });
  return ledgerOf(Baseline.of(runs), 'production', ofThen, { parallelism: ledger.parallelism });
}
