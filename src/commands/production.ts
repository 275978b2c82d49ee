import type { Baseline, BaselineStore, Stored } from '../baseline/history.js';
import type { Estate } from '../judge/forecast/downstream.js';
import { productionWarnings } from '../judge/forecast/production.js';
import { suggestionsFor } from '../judge/forecast/suggestions.js';
import type { Comparison, Rules } from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { Suggestion } from '../model/forecast.js';
import type { Profile } from '../model/profile.js';
import { applyEdits } from '../replay/edits.js';
import type { Target } from '../runs/select.js';
import { settingsFor, type Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';

/** Where the baseline and production's history are kept, if anywhere. */
export interface Stores {
  baseline?: BaselineStore;
  production?: Pick<BaselineStore, 'load'>;
}

/** As many as a comment has room for. */
const MOST_REMEDIES = 3;

export function estateOf(baseline: Baseline, settings: Settings, config: Config): Estate {
  return { baseline, rulesOf: (dagId) => settingsFor(dagId, settings, config).rules };
}

/** One DAG's runs in production, oldest first, and what a reader should know of them. */
export function productionRunsOf(
  { dagId, baselineKey, rules }: Target,
  production: Stored | undefined,
  nowMs = Date.now(),
): { runs: readonly Profile[]; warnings: string[] } {
  if (!production) {
    const unused =
      "The deadline was not checked, as that takes production's history. Set production-key or production-file.";
    return { runs: [], warnings: rules.deadline ? [unused] : [] };
  }
  const runs = production.baseline.get(baselineKey) ?? production.baseline.get(dagId) ?? [];
  return { runs, warnings: productionWarnings(baselineKey, runs, nowMs) };
}

/** The comparison as it is kept for the report, without the plans behind it, and what would win a regression back. */
export function concluded(
  { basis, ...comparison }: Comparison,
  { endTaskId }: Rules,
): { comparison: Comparison; remedies?: Suggestion[] } {
  if (!basis || comparison.verdict !== 'regression') return { comparison };
  const edited = basis.history.map((plan) => applyEdits(plan, editsOf(basis.findings)));
  return { comparison, remedies: suggestionsFor(edited, endTaskId).slice(0, MOST_REMEDIES) };
}
