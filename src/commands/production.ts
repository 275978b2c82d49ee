import { Baseline } from '../store/baseline.js';
import type { BaselineStore, Stored } from '../store/store.js';
import type { Estate } from '../replay/downstream.js';
import { productionWarnings } from '../verdict/production.js';
import { suggestionsFor } from '../edits/supposed/suggestions.js';
import type { Comparison, Rules } from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { Suggestion } from '../model/forecast.js';
import { nameMatcher } from '../model/paths.js';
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

/** The `deadline` and `end-task-id` settings are for the DAGs that dag-id names. Others have only the config file's. */
export function estateOf(baseline: Baseline, settings: Settings, config: Config): Estate {
  const isNamed = nameMatcher(settings.dagId ?? ['**']);
  const others = { ...settings, deadline: undefined, endTaskId: undefined };
  return { baseline, rulesOf: (dagId) => settingsFor(dagId, isNamed(dagId) ? settings : others, config).rules };
}

export interface ProductionRuns {
  /** The DAG's id in production. */
  key: string;
  /** Oldest first. Empty if there is no history of this DAG. */
  runs: readonly Profile[];
  warnings: string[];
}

export function productionRunsOf(
  { dagId, baselineKey, rules }: Target,
  production: Stored | undefined,
  nowMs = Date.now(),
): ProductionRuns {
  if (!production) {
    const unused =
      "The deadline was not checked, as that takes production's history. Set production-key or production-file.";
    return { key: dagId, runs: [], warnings: rules.deadline ? [unused] : [] };
  }
  const key = production.baseline.has(baselineKey) ? baselineKey : dagId;
  const runs = regularAmong(production.baseline.get(key) ?? []);
  return { key, runs, warnings: productionWarnings(key, runs, nowMs) };
}

/** The history of one DAG alone. */
export function withRegularRuns(production: Stored, key: string): Stored {
  return { ...production, baseline: Baseline.of(new Map([[key, regularAmong(production.baseline.get(key) ?? [])]])) };
}

/** A backfill or an afternoon's re-run is no night: it starts at another hour, beside other runs. */
function regularAmong(runs: readonly Profile[]): readonly Profile[] {
  const own = runs.filter(({ runId }) => !runId.startsWith('backfill__'));
  const scheduled = own.filter(({ runId }) => runId.startsWith('scheduled__'));
  if (scheduled.length > 0 && 2 * scheduled.length >= own.length) return scheduled;
  return own.length > 0 ? own : runs;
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
