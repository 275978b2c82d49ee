import { group } from 'd3-array';
import { RunReader } from '../airflow/reader.js';
import { connect } from '../job/connect.js';
import type { Host } from '../job/host.js';
import { onlyOne, selectOne, type Target, targetsAmong } from '../job/select.js';
import { LongpoleError } from '../model/errors.js';
import type { Records } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { isNonEmpty } from '../model/lists.js';
import type { Rules } from '../model/rules.js';
import { suggest } from '../model/suggest.js';
import type { Warning } from '../model/warning.js';
import { warningText } from '../report/warnings.js';
import { fetchedLedger } from '../runs/fetched-ledger.js';
import { runsToShow } from '../runs/locate.js';
import { OptionalAirflow } from '../runs/optional-airflow.js';
import { sortedOut } from '../runs/record-dag.js';
import { type Config, settingsFor, withFlagsFirst } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { analyse, analyseEarlier, type Analysis } from '../trace/analysis.js';
import { type Chosen, Histories, rulesAmong } from './histories.js';

interface OnlyHistory {
  target: Target;
  /** With the flags in place of what it said of that DAG. */
  config: Config;
  histories: Histories;
  found: NonNullable<Chosen['found']>;
  warnings: Warning[];
}

/** For the commands that are about one DAG's history, and are nothing without it. A store of one DAG needs no dag-id. */
export async function onlyHistory(
  given: Settings,
  fromFile: Config,
  host: Host,
  stores: Stores,
  dbtTaskIds?: readonly string[],
): Promise<OnlyHistory> {
  const stored = await (stores.production ?? stores.baseline)?.load();
  if (!stored && given.airflowUrl === undefined) {
    throw new LongpoleError('This command needs a history. Set production-file, baseline-file or airflow-url.');
  }
  if (stores.production && stored?.isMissing)
    throw new LongpoleError(warningText({ kind: 'no-production', origin: stored.origin }));

  const keys = (stores.production ? stored?.baseline.underIds() : stored?.baseline)?.keys() ?? [];
  const settings = { ...given, dagId: given.dagId ?? (keys.length === 1 ? keys : undefined) };
  const { dagId } = onlyOne(targetsAmong(keys, [], settings, fromFile));
  const config = withFlagsFirst(fromFile, dagId, settings);
  const target = { dagId, ...settingsFor(dagId, settings, config) };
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
  if (found) return { target, config, histories, found, warnings };

  const misspelt = suggest(target.dagId, keys).trim();
  const why = (stores.production ? undefined : warnings[0]) ?? stored?.warnings[0];
  const hint = misspelt || (why ? warningText(why) : 'Check dag-id.');
  throw new LongpoleError(`There is no successful run of ${target.dagId} in the history. ${hint}`);
}

/** A DAG's newest runs in Airflow that say how long it takes. With a deadline, the ledger has all of those that finished. */
export async function newestRecords(
  settings: Settings,
  config: Config,
  host: Host,
  count: number,
): Promise<{ target: Target; found: { records: Records }; ledger?: Ledger; warnings: Warning[] }> {
  const session = await connect(settings, host);
  const target = await selectOne(session, settings, config);
  const { dagId, rules } = target;
  const reader = new RunReader(session, target.dag);
  const { runs, warnings } = await runsToShow(reader.list, count, settings.includePullRequests);
  const samples: Analysis[] = [];
  for (const [index, run] of runs.entries()) {
    const record = await reader.read(run, runs.slice(index + 1));
    samples.push((run === runs.at(-1) ? analyse : analyseEarlier)(record, rules.endTaskId));
  }
  const { fit, reports } = sortedOut(samples);
  const shown = fit.length > 0 ? fit : samples;
  const profiles = shown.map(({ profile }) => profile);
  if (!isNonEmpty(profiles)) throw new LongpoleError(`${dagId} has no finished run.`);
  warnings.push(...shown.flatMap(({ observation }) => observation.warnings));
  for (const [reason, leftOut] of group(fit.length > 0 ? reports : [], (report) => report.reason))
    if (reason !== undefined)
      warnings.push({ kind: 'runs-left-out', runIds: leftOut.map(({ runId }) => runId), reason });

  const rulesOf = (id: string): Rules => rulesAmong(id, settings, config);
  const records = samples.map(({ observation }) => observation.record);
  const ledger = rules.deadline && (await fetchedLedger(reader, records, rulesOf));
  return {
    target,
    found: { records: { key: target.baselineKey, environment: 'staging', runs: profiles } },
    ledger,
    warnings: [...new Set(warnings)],
  };
}
