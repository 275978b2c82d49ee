import { runUrl } from '../airflow/urls.js';
import type { Profile } from '../model/profile.js';
import type { RecordResult } from '../model/result.js';
import { messageIn } from '../model/quoting.js';
import { unclaimedWarning } from '../report/warnings.js';
import type { Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Baseline } from '../store/baseline.js';
import type { Addition } from '../store/store.js';
import { connect } from '../job/connect.js';
import type { Host } from '../job/host.js';
import { LinkReader } from './links.js';
import { daysToRecord, runsToRecord } from './locate.js';
import { notRecorded, recordDag, type Recorded, takesDays } from './record-dag.js';
import { type Locate, Sampling } from './sampling.js';
import { liveKeysFinder } from '../job/select.js';
import { select } from '../job/selection.js';

/** Reads the runs that a baseline lacks. It stores nothing. `nowMs` is Airflow's time as it began. */
export async function readNewRuns(
  settings: Settings,
  host: Host,
  config: Config,
  baseline: Baseline,
): Promise<{
  result: RecordResult;
  addition: Addition;
  nowMs: number;
  pausedIds: Set<string>;
  urlOf: (dagId: string, runId: string) => string;
}> {
  const session = await connect(settings, host);
  const { nowMs } = session;
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const sampling = await Sampling.open(session, settings, host);
  const links = settings.external ? new LinkReader(session) : undefined;

  const locate: Locate = (list, count, dag, { baselineKey }) =>
    takesDays(settings) ? daysToRecord(list, count, dag, baseline.all(baselineKey)) : runsToRecord(list, count, dag);

  const pausedIds = new Set<string>();
  const dags = await sampling.forEachDag<Recorded>(targets, {
    // A commit is said of the newest runs, and would be untrue of older ones.
    locate: settings.commit === undefined ? locate : undefined,
    sample: async (sampler) => {
      if (sampler.reader.dag.isPaused) pausedIds.add(sampler.target.dagId);
      const recorded = await recordDag(sampler, baseline, settings, sampling.inner, links);
      if (settings.trigger) await sampling.proofOf(sampler);
      return recorded;
    },
    importError: (target, error) => notRecorded(target, `Airflow cannot import ${target.dagId}: ${messageIn(error)}`),
    error: notRecorded,
  });
  for (const { name, error } of broken) {
    dags.push(notRecorded({ dagId: name, baselineKey: name }, `${name} cannot be imported: ${messageIn(error)}`));
  }

  const runs = new Map<string, Profile[]>();
  for (const { baselineKey, profiles } of dags) if (profiles.length > 0) runs.set(baselineKey, profiles);
  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  return {
    result: { dags, warnings: [...warnings, ...(links?.warnings ?? []), ...dags.flatMap((dag) => dag.warnings)] },
    addition: { runs, findLiveKeys: liveKeysFinder(session, settings, config) },
    nowMs,
    pausedIds,
    urlOf: (dagId, runId) => runUrl(session, dagId, runId),
  };
}
