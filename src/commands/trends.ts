import { underTodaysNames } from '../history/days.js';
import { prepareHistory } from '../history/history.js';
import { momentsOf } from '../history/series.js';
import { trendsOf } from '../history/trends.js';
import type { Host } from '../job/host.js';
import { profilesOf } from '../model/history.js';
import { newestOf } from '../model/lists.js';
import type { Trends } from '../model/result.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { deadlineRecordOf } from '../verdict/run-cause/explain.js';
import { endTaskWarnings } from '../verdict/warnings.js';
import { newestRecords, onlyHistory } from './only-history.js';
import { knownSteps } from './watch/known-steps.js';

/** About as many as a line of a table has room for. */
const TREND_RUNS = 20;

/** How each task's time has moved: in a stored history if one is named, and otherwise in Airflow's newest runs. */
export async function trends(settings: Settings, host: Host, stores: Stores): Promise<Trends> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const isStored = stores.production !== undefined || stores.baseline !== undefined;
  const stored = isStored ? await onlyHistory(settings, config, host, stores) : undefined;
  const read = stored
    ? { ...stored, ledger: await stored.histories.ledgerOf(stored.found.records.environment) }
    : await newestRecords(settings, config, host, settings.runs ?? TREND_RUNS);
  const { target, found, ledger, warnings } = read;

  const whole = prepareHistory(found.records, target.rules);
  const history = { ...whole, runs: newestOf(whole.runs, settings.runs ?? TREND_RUNS) };
  const runs = new Map([[whole.key, found.records.runs]]);
  const memory = await stored?.histories.memory();
  const steps = await knownSteps(runs, () => target.rules, memory);
  const moments = momentsOf(whole, underTodaysNames(memory?.dags.get(whole.key), whole).days);
  const tasks = trendsOf(history, moments, target.rules.endTaskId, steps);
  const deadline = ledger && deadlineRecordOf(stored ? whole.key : target.dagId, ledger, [], target.rules);
  if (deadline) warnings.push(...endTaskWarnings(deadline.dagId, ledger));
  return { dagId: target.dagId, runs: profilesOf(history), tasks, steps, deadline, warnings };
}
