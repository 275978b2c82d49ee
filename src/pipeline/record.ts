import { whyIneligible } from '../baseline/eligibility.js';
import type { Profile } from '../model/profile.js';
import type { RecordResult } from '../report/result.js';
import { proofOfRuns } from './code.js';
import { loadConfig } from './config.js';
import { openJob, type Host } from './job.js';
import { forEachDag } from './sampler.js';
import { selectDags, type Target } from './select.js';
import type { Settings } from './settings.js';
import type { BaselineStore } from './store.js';

type Entry = RecordResult['dags'][number] & { warnings: string[] };

export async function record(settings: Settings, host: Host, store: BaselineStore): Promise<RecordResult> {
  const config = await loadConfig(settings, host.workspace);
  const { baseline } = await store.load();
  const job = await openJob(settings, host);
  const { targets, warnings } = await selectDags(job, config);
  const added = new Map<string, Profile[]>();
  const failing = ({ dagId, baselineKey }: Target, error: string): Entry => ({
    dagId,
    baselineKey,
    runs: [],
    error,
    warnings: [],
  });

  const dags = await forEachDag<Entry>(job, targets, {
    sample: async (sampler) => {
      const { dagId, baselineKey } = sampler.target;
      await sampler.take(settings.runs ?? 1);
      if (settings.trigger) await proofOfRuns(job, dagId, sampler.runs);
      const runs = sampler.samples.map(({ profile, failure, observation }): Entry['runs'][number] => {
        const { runId, endMs } = profile;
        const reason = whyIneligible({ failed: failure !== undefined, cleared: observation.cleared });
        if (reason) return { runId, outcome: failure ? 'failed' : 'refused', reason };
        if (baseline.get(baselineKey)?.some((run) => run.runId === runId && run.endMs === endMs))
          return { runId, outcome: 'known' };
        added.set(baselineKey, [...(added.get(baselineKey) ?? []), profile]);
        return { runId, outcome: 'added' };
      });
      return { dagId, baselineKey, runs, warnings: [] };
    },
    importError: (target, error) =>
      failing(target, `Airflow cannot import ${target.dagId}: ${error.split('\n').at(-1)}`),
    error: failing,
  });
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
