import { readSetup } from '../airflow/dags.js';
import type { Profile } from '../model/profile.js';
import type { Proof, RecordResult } from '../model/result.js';
import type { Settings } from '../settings/schema.js';
import { Baseline } from '../store/baseline.js';
import { whyUnstorable } from '../store/format.js';
import { MOST_RUNS } from '../store/retention.js';
import { type Analysis, whyUnfit } from '../trace/analysis.js';
import { InnerReader } from './inner.js';
import { LinkReader } from './links.js';
import { Sampler } from './sampler.js';
import { Sampling } from './sampling.js';
import type { Target } from '../job/select.js';

/** What became of one DAG's runs, and those that are to be stored. */
export type Recorded = RecordResult['dags'][number] & { profiles: Profile[]; warnings: string[] };
type RunOutcome = Recorded['runs'][number];

export function notRecorded({ dagId, baselineKey }: Pick<Target, 'dagId' | 'baselineKey'>, error: string): Recorded {
  return { dagId, baselineKey, runs: [], error, profiles: [], warnings: [] };
}

/** Whether a recording is of whole days, and not of a few samples. */
export function takesDays({ runs = 1, trigger, dagRunId, commit }: Settings): boolean {
  return runs >= MOST_RUNS && !trigger && !dagRunId && commit === undefined;
}

export async function recordDag(
  sampler: Sampler,
  baseline: Baseline,
  settings: Settings,
  inner: InnerReader,
  links: LinkReader | undefined,
): Promise<Recorded> {
  const { dagId, baselineKey } = sampler.target;
  const stored = new Map(baseline.all(baselineKey).map((run) => [`${run.runId} ${run.endMs}`, run]));
  const keepsUnfit = takesDays(settings) || (settings.external && !settings.trigger);
  const outcomes = new Map<string, RunOutcome>();

  // The list of runs already tells which are known, so their tasks are never read.
  await sampler.take(settings.runs ?? 1, settings.trigger, ({ runId, endMs, state }) => {
    const known = stored.get(`${runId} ${endMs}`);
    const hasFailed = state === 'failed' && !settings.trigger;
    if (hasFailed) outcomes.set(runId, { runId, outcome: 'failed', reason: 'it failed or ran no task' });
    else if (known?.isUnfit)
      outcomes.set(runId, { runId, outcome: 'refused', reason: 'its dates do not show its length' });
    else outcomes.set(runId, { runId, outcome: known ? 'known' : 'added' });
    return !known && (!hasFailed || keepsUnfit);
  });

  const { reader, samples } = sampler;
  const setup = samples.length > 0 && !settings.trigger ? await readSetup(reader.session, reader.dag) : undefined;
  const linked = await links?.linksOf(samples.map(({ observation }) => observation.record));
  const fit: Analysis[] = [];
  const unfit: Profile[] = [];
  for (const [index, sample] of samples.entries()) {
    const profile = { ...sample.profile, setup, links: linked?.[index] ?? [] };
    const { runId } = profile;
    const reason = whyUnrecordable(sample);
    if (reason === undefined) {
      fit.push({ ...sample, profile });
      continue;
    }
    outcomes.set(runId, { runId, outcome: sample.failure ? 'failed' : 'refused', reason });
    const hasFailed = sample.trace.run.state === 'failed' || undefined;
    if (keepsUnfit && whyUnstorable(profile) === undefined) unfit.push({ ...profile, isUnfit: true, hasFailed });
  }
  const profiles = [...(await inner.withSteps(fit, [...stored.values()])), ...unfit];
  return { dagId, baselineKey, runs: [...outcomes.values()], profiles, warnings: [] };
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
