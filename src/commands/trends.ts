import { prepareHistory } from '../history/history.js';
import { trendsOf } from '../history/trends.js';
import { profilesOf } from '../model/history.js';
import { newestOf } from '../model/lists.js';
import type { Trends } from '../model/result.js';
import type { Host } from '../job/host.js';
import { knownSteps } from './watch/known-steps.js';
import { newestRecords, onlyHistory } from './only-history.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';

/** About as many as a line of a table has room for. */
const TREND_RUNS = 20;

/** How each task's time has moved: in a stored history if one is named, and otherwise in Airflow's newest runs. */
export async function trends(settings: Settings, host: Host, stores: Stores): Promise<Trends> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const isStored = stores.production !== undefined || stores.baseline !== undefined;
  const stored = isStored ? await onlyHistory(settings, config, host, stores) : undefined;
  const { target, found, warnings } =
    stored ?? (await newestRecords(settings, config, host, settings.runs ?? TREND_RUNS));

  const whole = prepareHistory(found.records, target.rules);
  const history = { ...whole, runs: newestOf(whole.runs, settings.runs ?? TREND_RUNS) };
  const runs = new Map([[whole.key, found.records.runs]]);
  const steps = await knownSteps(runs, () => target.rules, await stored?.histories.memory());
  const tasks = trendsOf(history, target.rules.endTaskId, steps);
  return { dagId: target.dagId, runs: profilesOf(history), tasks, steps, warnings };
}
