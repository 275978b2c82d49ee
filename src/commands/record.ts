import type { Profile } from '../model/profile.js';
import type { RecordResult } from '../model/result.js';
import { lastLineOf } from '../model/wording.js';
import { unclaimedWarning } from '../report/warnings.js';
import { connect } from '../runs/connect.js';
import type { Host } from '../runs/host.js';
import { LinkReader } from '../runs/links.js';
import { daysToRecord, runsToRecord } from '../runs/locate.js';
import { notRecorded, recordDag, type Recorded, takesDays } from '../runs/record-dag.js';
import { type Locate, Sampling } from '../runs/sampling.js';
import { liveKeysFinder } from '../runs/select.js';
import { select } from '../runs/selection.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { MOST_RUNS } from '../store/retention.js';
import type { BaselineStore } from '../store/store.js';

/** Adds runs to a store. */
export async function record(given: Settings, host: Host, store: BaselineStore): Promise<RecordResult> {
  const isWhole = given.external && !given.trigger && !given.dagRunId && given.commit === undefined;
  const settings = { ...given, runs: given.runs ?? (isWhole ? MOST_RUNS : undefined) };
  const config = await loadConfig(settings, host.workspace, host.root);
  const { baseline } = await store.load();
  if (settings.trigger) await store.requireWritable?.();

  const session = await connect(settings, host);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const sampling = await Sampling.open(session, settings, host);
  const links = settings.external ? new LinkReader(session) : undefined;

  const locate: Locate = (list, count, dag, { baselineKey }) =>
    takesDays(settings) ? daysToRecord(list, count, dag, baseline.all(baselineKey)) : runsToRecord(list, count, dag);

  const dags = await sampling.forEachDag<Recorded>(targets, {
    // A commit is said of the newest runs, and would be untrue of older ones.
    locate: settings.commit === undefined ? locate : undefined,
    sample: async (sampler) => {
      const recorded = await recordDag(sampler, baseline, settings, sampling.inner, links);
      if (settings.trigger) await sampling.proofOf(sampler);
      return recorded;
    },
    importError: (target, error) => notRecorded(target, `Airflow cannot import ${target.dagId}: ${lastLineOf(error)}`),
    error: notRecorded,
  });
  for (const { name, error } of broken) {
    dags.push(notRecorded({ dagId: name, baselineKey: name }, `${name} cannot be imported: ${lastLineOf(error)}`));
  }

  const added = new Map<string, Profile[]>();
  for (const { baselineKey, profiles } of dags) if (profiles.length > 0) added.set(baselineKey, profiles);
  const findLiveKeys = liveKeysFinder(session, settings, config);
  if (added.size > 0) warnings.push(...(await store.add({ runs: added, findLiveKeys })));

  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  return { dags, warnings: [...warnings, ...(links?.warnings ?? []), ...dags.flatMap((dag) => dag.warnings)] };
}
