import { isSameRun, type Profile } from '../model/profile.js';
import type { Proof, RecordResult } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import type { Settings } from '../settings/schema.js';
import { Baseline } from '../store/baseline.js';
import { whyUnstorable } from '../store/format.js';
import { type Analysis, whyUnfit } from '../trace/analysis.js';
import { InnerReader } from './inner.js';
import { LinkReader } from './links.js';
import { Sampler } from './sampler.js';
import { Sampling } from './sampling.js';
import type { Target } from './select.js';

/** What became of one DAG's runs, and those that are to be stored. */
export type Recorded = RecordResult['dags'][number] & { profiles: Profile[]; warnings: string[] };
type RunOutcome = Recorded['runs'][number];

export function notRecorded({ dagId, baselineKey }: Pick<Target, 'dagId' | 'baselineKey'>, error: string): Recorded {
  return { dagId, baselineKey, runs: [], error, profiles: [], warnings: [] };
}

export async function recordDag(
  sampler: Sampler,
  baseline: Baseline,
  settings: Settings,
  inner: InnerReader,
  links: LinkReader | undefined,
): Promise<Recorded> {
  const { dagId, baselineKey } = sampler.target;
  const stored = baseline.get(baselineKey) ?? [];
  const outcomes = new Map<string, RunOutcome>();

  // The list of runs already tells these apart, so their tasks are never read.
  const outcomeOf = (run: DagRun): Omit<RunOutcome, 'runId'> => {
    if (stored.some((profile) => isSameRun(profile, run))) return { outcome: 'known' };
    if (run.state === 'failed' && !settings.trigger) return { outcome: 'failed', reason: 'it failed or ran no task' };
    return { outcome: 'added' };
  };
  await sampler.take(settings.runs ?? 1, settings.trigger, (run) => {
    const outcome = { runId: run.runId, ...outcomeOf(run) };
    outcomes.set(run.runId, outcome);
    return outcome.outcome === 'added';
  });

  const fit: Analysis[] = [];
  for (const sample of sampler.samples) {
    const { profile, failure, observation } = sample;
    const { runId } = profile;
    const reason = whyUnrecordable(sample);
    if (reason !== undefined) outcomes.set(runId, { runId, outcome: failure ? 'failed' : 'refused', reason });
    else fit.push({ ...sample, profile: { ...profile, links: (await links?.linksOf(observation.record)) ?? [] } });
  }
  return { dagId, baselineKey, runs: [...outcomes.values()], profiles: await inner.withSteps(fit), warnings: [] };
}

/** The runs of a check that may join the baseline. */
export async function recordableRuns(sampler: Sampler, sampling: Sampling, proof: Proof): Promise<Profile[]> {
  const samples = sampler.samples.filter((sample) => whyUnrecordable(sample) === undefined);
  const runs = await sampling.inner.withSteps(samples);
  if (sampling.unprovenFiles(sampler, proof).length === 0) return runs;
  // A fingerprint counts as a fact, so it is not stored with a run that may have had other code.
  return runs.map((run) => ({ ...run, tasks: run.tasks.map((task) => ({ ...task, fingerprint: undefined })) }));
}

function whyUnrecordable(sample: Analysis): string | undefined {
  return whyUnfit(sample) ?? whyUnstorable(sample.profile);
}
