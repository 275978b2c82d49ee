import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import type { Records } from '../model/history.js';
import { isNonEmpty } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { suggest } from '../model/suggest.js';
import { missingProductionWarning } from '../report/warnings.js';
import type { Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { analyse, analyseEarlier } from '../trace/analysis.js';
import { connect } from '../job/connect.js';
import { type Chosen, Histories } from './histories.js';
import type { Host } from '../job/host.js';
import { runsToShow } from '../runs/locate.js';
import { OptionalAirflow } from '../runs/optional-airflow.js';
import { onlyOne, selectOne, type Target, targetsAmong } from '../job/select.js';

interface OnlyHistory {
  target: Target;
  histories: Histories;
  found: NonNullable<Chosen['found']>;
  warnings: string[];
}

/** For the commands that are about one DAG's history, and are nothing without it. A store of one DAG needs no dag-id. */
export async function onlyHistory(
  given: Settings,
  config: Config,
  host: Host,
  stores: Stores,
  dbtTaskIds?: readonly string[],
): Promise<OnlyHistory> {
  const stored = await (stores.production ?? stores.baseline)?.load();
  if (!stored && given.airflowUrl === undefined) {
    throw new LongpoleError('This command needs a history. Set production-file, baseline-file or airflow-url.');
  }
  if (stores.production && stored?.isMissing) throw new LongpoleError(missingProductionWarning(stored.origin));

  const keys = stored?.baseline.keys() ?? [];
  const settings = { ...given, dagId: given.dagId ?? (keys.length === 1 ? keys : undefined) };
  const target = onlyOne(targetsAmong(keys, [], settings, config));
  const loaded = stored && { load: () => Promise.resolve(stored) };
  const histories = new Histories(
    stores.production ? { production: loaded } : { baseline: loaded },
    settings,
    config,
    host,
  );

  // Staging's runs would pass for production's, if they stood in for them.
  const airflow = new OptionalAirflow(stores.production ? { ...settings, airflowUrl: undefined } : settings, host);
  const { found, warnings } = await histories.of(target, { fetch: () => airflow.runsOf(target, dbtTaskIds) });
  if (found) return { target, histories, found, warnings };

  const misspelt = suggest(target.dagId, keys).trim();
  const hint = misspelt || ((stores.production ? undefined : warnings[0]) ?? stored?.warnings[0] ?? 'Check dag-id.');
  throw new LongpoleError(`There is no successful run of ${target.dagId} in the history. ${hint}`);
}

/** A DAG's newest finished runs in Airflow, the failed ones too. */
export async function newestRecords(
  settings: Settings,
  config: Config,
  host: Host,
  count: number,
): Promise<{ target: Target; found: { records: Records }; warnings: string[] }> {
  const session = await connect(settings, host);
  const target = await selectOne(session, settings, config);
  const reader = new RunReader(session, target.dag);
  const { runs, warnings } = await runsToShow(reader.list, count, settings.includePullRequests);

  const profiles: Profile[] = [];
  for (const [index, run] of runs.entries()) {
    const record = await reader.read(run, runs.slice(index + 1));
    const { profile, observation } = (run === runs.at(-1) ? analyse : analyseEarlier)(record, target.rules.endTaskId);
    profiles.push(profile);
    warnings.push(...observation.warnings);
  }
  if (!isNonEmpty(profiles)) throw new LongpoleError(`${target.dagId} has no finished run.`);
  const records: Records = { key: target.baselineKey, environment: 'staging', runs: profiles };
  return { target, found: { records }, warnings: [...new Set(warnings)] };
}
