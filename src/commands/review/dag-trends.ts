import { underTodaysNames } from '../../history/days.js';
import { prepareHistory } from '../../history/history.js';
import { momentsOf } from '../../history/series.js';
import { trendsOf } from '../../history/trends.js';
import type { Host } from '../../job/host.js';
import { profilesOf } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { newestOf } from '../../model/lists.js';
import type { DagTrends } from '../../model/result.js';
import type { Rules } from '../../model/rules.js';
import type { Warning } from '../../model/warning.js';
import type { Memory } from '../../model/memory.js';
import type { Config } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import type { Stores } from '../../store/store.js';
import { endTaskWarnings } from '../../verdict/warnings.js';
import { newestRecords, onlyHistory } from '../only-history.js';
import { knownSteps } from '../watch/known-steps.js';

/** About as many as a line of a table has room for. */
const TREND_RUNS = 20;

/** The DAGs that `trends` is about, and what is known of them. */
export interface Selected {
  /** Absent for one DAG that has no deadline and no stored history. */
  ledger?: Ledger;
  keys: string[];
  rulesOf: (key: string) => Rules;
  memory?: Memory;
  /** Present if there is one DAG. */
  dag?: DagTrends;
  urlOf?: (key: string, runId: string) => string;
  warnings: Warning[];
}

/** How each task's time has moved: in a stored history if one is named, and otherwise in Airflow's newest runs. */
export async function oneDag(settings: Settings, config: Config, host: Host, stores: Stores): Promise<Selected> {
  const isStored = stores.production !== undefined || stores.baseline !== undefined;
  const stored = isStored ? await onlyHistory(settings, config, host, stores) : undefined;
  const { target, found, ledger, warnings } = stored
    ? { ...stored, ledger: await stored.histories.ledgerOf(stored.found.records.environment) }
    : await newestRecords(settings, config, host, settings.runs ?? TREND_RUNS);

  const whole = prepareHistory(found.records, target.rules);
  const history = { ...whole, runs: newestOf(whole.runs, settings.runs ?? TREND_RUNS) };
  const runs = new Map([[whole.key, found.records.runs]]);
  const memory = await stored?.histories.memory();
  const steps = await knownSteps(runs, () => target.rules, memory);
  const moments = momentsOf(whole, underTodaysNames(memory?.dags.get(whole.key), whole).days);
  const tasks = trendsOf(history, moments, target.rules.endTaskId, steps);
  const key = stored ? whole.key : target.dagId;
  if (ledger && target.rules.deadline) warnings.push(...endTaskWarnings(key, ledger));
  return {
    ledger,
    keys: [key],
    rulesOf: (other) => (other === key || !ledger ? target.rules : ledger.rulesOf(other)),
    memory,
    dag: { dagId: target.dagId, runs: profilesOf(history), tasks, steps },
    warnings,
  };
}
