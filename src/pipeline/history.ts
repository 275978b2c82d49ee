import { wasStartedForReview } from '../baseline/eligibility.js';
import type { Baseline } from '../baseline/history.js';
import type { Profile } from '../model/profile.js';
import type { DagRun } from '../model/run.js';
import type { BaselineUsed } from '../report/result.js';
import { analyseEarlier } from './analysis.js';
import type { Job } from './job.js';
import { newestRuns } from './locate.js';
import type { Sampler } from './sampler.js';
import type { BaselineStore } from './store.js';

const AIRFLOW_RUNS = 10;

export interface History {
  profiles: Profile[];
  used?: BaselineUsed;
  warnings: string[];
}

/** What a DAG's runs are compared with: its stored history or, lacking one, its earlier runs in Airflow. */
export async function historyFor(
  job: Job,
  sampler: Sampler,
  baseline: Baseline,
  store?: BaselineStore,
): Promise<History> {
  const { baselineKey } = sampler.target;
  const all = baseline.get(baselineKey) ?? [];
  const stored = all.filter(
    ({ runId, endMs }) => !sampler.runs.some((run) => run.runId === runId && run.endMs === endMs),
  );
  const warnings: string[] = [];
  if (stored.length < all.length && job.host.purpose === 'review') {
    warnings.push('This run is itself in the baseline, so it shows the code of the base branch, not of this change.');
  }
  const fromStore = store !== undefined && stored.length > 0;
  const profiles = fromStore ? stored : await earlierRuns(job, sampler);
  if (baseline.size > 0 && all.length === 0) warnings.push(`The stored baseline has no runs of ${baselineKey}.`);
  if (profiles.length === 0) return { profiles, warnings };
  const origin = fromStore ? { source: store.source, name: store.name } : { source: 'airflow' as const };
  return { profiles, used: { ...origin, runs: profiles.length, newestMs: profiles.at(-1)!.endMs }, warnings };
}

async function earlierRuns(job: Job, { runs, reader, target }: Sampler): Promise<Profile[]> {
  const endedByMs = Math.min(...runs.map((run) => run.endMs ?? Date.now()));
  const wanted = (run: DagRun): boolean => !wasStartedForReview(run) && !runs.some(({ runId }) => runId === run.runId);
  const profiles: Profile[] = [];
  for (const run of await newestRuns(job, target.dagId, { states: ['success'], endedByMs }, 2 * AIRFLOW_RUNS, wanted)) {
    const record = await reader.read(run);
    const { profile, failure, observation } = analyseEarlier(record, target.rules.endTaskId);
    if (!failure && !observation.cleared && record.missingRows === 0) profiles.unshift(profile);
    if (profiles.length === AIRFLOW_RUNS) break;
  }
  return profiles;
}
