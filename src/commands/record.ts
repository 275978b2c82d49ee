import type { BaselineStore } from '../baseline/history.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { RecordResult } from '../model/result.js';
import { unclaimedWarning } from '../report/touched.js';
import type { Target } from '../runs/select.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { whyUnfit } from '../trace/analysis.js';
import { connect } from './connect.js';
import type { Host } from './host.js';
import { Sampling } from './sampling.js';
import { select } from './selection.js';

type Entry = RecordResult['dags'][number] & { warnings: string[] };

export async function record(settings: Settings, host: Host, store: BaselineStore): Promise<RecordResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const { baseline } = await store.load();
  const session = await connect(settings, host);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  const sampling = await Sampling.open(session, settings, host);
  const added = new Map<string, Profile[]>();
  const failing = ({ dagId, baselineKey }: Pick<Target, 'dagId' | 'baselineKey'>, error: string): Entry => ({
    dagId,
    baselineKey,
    runs: [],
    error,
    warnings: [],
  });

  const dags = await sampling.forEachDag<Entry>(targets, {
    sample: async (sampler) => {
      const { dagId, baselineKey } = sampler.target;
      await sampler.take(settings.runs ?? 1, settings.trigger);
      if (settings.trigger) await sampling.proofOf(sampler);
      const runs = sampler.samples.map((sample): Entry['runs'][number] => {
        const { profile, failure } = sample;
        const { runId } = profile;
        const reason = whyUnfit(sample);
        if (reason) return { runId, outcome: failure ? 'failed' : 'refused', reason };
        if (baseline.get(baselineKey)?.some((run) => isSameRun(run, profile))) return { runId, outcome: 'known' };
        added.set(baselineKey, [...(added.get(baselineKey) ?? []), profile]);
        return { runId, outcome: 'added' };
      });
      return { dagId, baselineKey, runs, warnings: [] };
    },
    importError: (target, error) =>
      failing(target, `Airflow cannot import ${target.dagId}: ${error.split('\n').at(-1)}`),
    error: failing,
  });
  for (const { name, error } of broken)
    dags.push(failing({ dagId: name, baselineKey: name }, `${name} cannot be imported: ${error.split('\n').at(-1)}`));
  if (added.size > 0) await store.add(added);
  return { dags, warnings: [...warnings, ...dags.flatMap((dag) => dag.warnings)] };
}

/** For a DAG of which nothing could be recorded: 1 if its runs failed, and otherwise 2. */
export function recordStatusOf({ dags }: RecordResult): number {
  const statuses = dags.map(({ runs }) => {
    if (runs.some(({ outcome }) => outcome === 'added' || outcome === 'known')) return 0;
    return runs.some(({ outcome }) => outcome === 'failed') ? 1 : 2;
  });
  return Math.max(0, ...statuses);
}
