import { Baseline } from '../store/baseline.js';
import { withoutIgnored } from '../edits/measured/normalise.js';
import { bottleneckOf } from '../replay/bottleneck.js';
import { forecastOf } from '../verdict/forecast.js';
import { nightsOf, typicalOf } from '../replay/recorded-run.js';
import { suggestionsFor } from '../edits/supposed/suggestions.js';
import { supposedEdits } from '../edits/supposed/flags.js';
import { withCurrentNames } from '../history/renames.js';
import { requireSomethingToTime } from '../model/comparison.js';
import { LongpoleError } from '../model/errors.js';
import type { WhatIf } from '../model/forecast.js';
import { suggest } from '../model/suggest.js';
import { applyEdits } from '../replay/edits.js';
import { onlyOne, targetsAmong } from '../runs/select.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { replayedTimeline } from '../report/timeline/replayed.js';
import { connect } from '../runs/connect.js';
import { Histories } from './histories.js';
import { isDrawn, type Host } from '../runs/host.js';
import { estateOf, productionRunsOf, withRegularRuns, type Stores } from './production.js';

/** Prices the changes that the flags suppose or, with none, looks for those that would gain most. */
export async function whatIf(settings: Settings, host: Host, stores: Stores): Promise<WhatIf> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const production = await stores.production?.load();
  const stored = production ?? (await stores.baseline?.load());
  const toAirflow = settings.airflowUrl === undefined || production ? undefined : () => connect(settings, host);
  if (!stored && !toAirflow)
    throw new LongpoleError('what-if needs a history. Set production-file, baseline-file or airflow-url.');
  const keys = [...(stored?.baseline.keys() ?? [])];
  const dagId = settings.dagId ?? (keys.length === 1 ? keys : undefined);
  const target = onlyOne(targetsAmong(keys, [], { ...settings, dagId }, config));
  const { rules } = target;

  const { runs, used, warnings } = await new Histories(
    production ? withRegularRuns(production, target.baselineKey) : stored,
    toAirflow,
    host.lineage,
  ).of(target);
  const newest = runs.at(-1);
  if (!newest || !used) {
    const hint = warnings[0] ?? stored?.warnings[0] ?? (suggest(target.dagId, keys).trim() || 'Check dag-id.');
    throw new LongpoleError(`There is no successful run of ${target.dagId} to price changes on. ${hint}`);
  }
  requireSomethingToTime(newest.tasks, rules);

  const nights = nightsOf(withCurrentNames(runs, newest).map((run) => withoutIgnored(run, rules)));
  const plans = nights.map(({ workload }) => workload);
  const edits = supposedEdits(settings, plans.at(-1)!);
  const estate = estateOf(stored?.baseline ?? Baseline.EMPTY, { ...settings, dagId }, config);
  const forecast = forecastOf(target.baselineKey, { findings: [{ edits }], bounds: [] }, nights, rules, estate);
  const usual = typicalOf(plans, rules.endTaskId);
  const title = edits.length > 0 ? 'a usual run with these changes' : 'a usual run';
  const supposed = {
    dagId: target.dagId,
    title,
    usual,
    edits,
    history: runs,
    endTaskId: rules.endTaskId,
    deadline: forecast.deadline,
  };
  return {
    dagId: target.dagId,
    forecast,
    timeline: isDrawn(settings) ? replayedTimeline(supposed) : undefined,
    hasEdits: edits.length > 0,
    bottleneck: bottleneckOf(applyEdits(usual, edits), rules.endTaskId),
    suggestions: edits.length > 0 ? [] : suggestionsFor(plans, rules.endTaskId),
    source: used.name ?? "Airflow's own history",
    warnings: production ? productionRunsOf(target, production).warnings : warnings,
  };
}
