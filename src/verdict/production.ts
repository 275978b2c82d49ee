import type { Comparison, Rules } from '../model/comparison.js';
import type { Profile } from '../model/profile.js';
import { plural, someOf } from '../model/wording.js';
import { withoutIgnored } from '../edits/measured/normalise.js';
import { withCurrentNames } from '../history/renames.js';
import { scaleToProduction } from '../edits/scale-to-production.js';
import type { Estate } from '../replay/downstream.js';
import { forecastOf, withForecast } from './forecast.js';
import { nightsOf, typicalOf } from '../replay/recorded-run.js';

/** With fewer runs, one night is more than the tenth that decides a deadline. */
const FEW_RUNS = 10;
const DAY_MS = 86_400_000;
/** A history is stale once this many of its usual gaps between runs have passed, and at least as many days. */
const STALE_GAPS = 3;

/** Carries what staging found over to production's runs, and lets that decide. `judged` is the run that it was found in. */
export function onProduction(
  dagId: string,
  staging: Comparison,
  judged: Profile,
  stored: readonly Profile[],
  rules: Rules,
  estate: Estate,
): Comparison {
  const { basis, change } = staging;
  if (!basis || !change || stored.length === 0) return staging;
  const runs = withCurrentNames(stored, judged).map((run) => withoutIgnored(run, rules));
  const carried = scaleToProduction(basis.findings, basis.usual, runs);
  const nights = nightsOf(runs);
  const forecast = forecastOf(dagId, carried, nights, rules, estate);
  const history = nights.map(({ workload }) => workload);
  const decided = {
    ...withForecast(staging, forecast, rules),
    basis: { ...basis, findings: carried.findings, history, typical: typicalOf(history, rules.endTaskId) },
  };
  if (carried.lacking.length === 0) return decided;

  const warning = `Production's history has no run of ${someOf(carried.lacking)}, so the forecast leaves that out.`;
  // What production cannot price, it cannot excuse.
  const comparison = staging.verdict === 'regression' && decided.verdict !== 'regression' ? staging : decided;
  return { ...comparison, warnings: [...comparison.warnings, warning] };
}

/** Why a forecast from these runs deserves less trust, if it does. */
export function productionWarnings(key: string, runs: readonly Profile[], nowMs: number): string[] {
  const [oldest, newest] = [runs[0], runs.at(-1)];
  if (!oldest || !newest) return [`Production's history has no runs of ${key}, so there is no forecast for it.`];
  const warnings: string[] = [];
  if (runs.length < FEW_RUNS)
    warnings.push(`Production's history is short: it has only ${plural(runs.length, 'run')} of ${key}.`);
  const gapMs = (newest.endMs - oldest.endMs) / Math.max(1, runs.length - 1);
  if (nowMs - newest.endMs > STALE_GAPS * Math.max(gapMs, DAY_MS)) {
    const days = plural(Math.floor((nowMs - newest.endMs) / DAY_MS), 'day');
    warnings.push(
      `Production's history is stale: its newest run of ${key} ended ${days} ago. Check the job that records it.`,
    );
  }
  return warnings;
}
