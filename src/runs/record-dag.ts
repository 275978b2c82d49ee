import { readSetup } from '../airflow/setup.js';
import type { Target } from '../job/select.js';
import { type DagFacts, NO_FACTS, originAmong, type Run } from '../model/facts.js';
import type { DagLink, Profile, Setup } from '../model/profile.js';
import type { Proof, RecordedDag } from '../model/result.js';
import type { RunRecord } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import type { Settings } from '../settings/schema.js';
import { whyUnstorable } from '../store/format.js';
import { type Analysis, whyUnfit } from '../trace/analysis.js';
import { runOf } from '../trace/outcome.js';
import { InnerReader } from './inner.js';
import { LinkReader } from './links.js';
import { Sampler } from './sampler.js';
import { Sampling } from './sampling.js';

/** What became of one DAG's runs, and what is to be stored of it. */
export type Recorded = RecordedDag & { facts?: DagFacts; warnings: Warning[] };

export type RunReport = RecordedDag['runs'][number];

export function notRecorded(
  { dagId, baselineKey }: Pick<Target, 'dagId' | 'baselineKey'>,
  error: string,
  problem: RecordedDag['problem'] = 'unread',
): Recorded {
  return { dagId, baselineKey, runs: [], error, problem, warnings: [] };
}

/** Records a few runs as samples: the newest, those that are named, or those that it starts. */
export async function recordSamples(
  sampler: Sampler,
  stored: DagFacts,
  settings: Settings,
  inner: InnerReader,
  links: LinkReader | undefined,
): Promise<Recorded> {
  const { dagId, baselineKey } = sampler.target;
  const known = new Map(stored.profiles.map((run) => [`${run.runId} ${run.endMs}`, run]));
  const keepsUnfit = settings.external && !settings.trigger;
  const reports = new Map<string, RunReport>();
  // The list of runs already tells which are known, so their tasks are never read.
  await sampler.take(settings.runs ?? 1, settings.trigger, ({ runId, endMs, state }) => {
    const profile = known.get(`${runId} ${endMs}`);
    const hasFailed = state === 'failed' && !settings.trigger;
    if (hasFailed) reports.set(runId, { runId, outcome: 'failed', reason: 'it failed or ran no task' });
    else if (profile?.isUnfit)
      reports.set(runId, { runId, outcome: 'refused', reason: 'its dates do not show its length' });
    else reports.set(runId, { runId, outcome: profile ? 'known' : 'added' });
    return !profile && (!hasFailed || keepsUnfit);
  });

  const { reader, samples } = sampler;
  const { session } = reader;
  const duesMs = sampler.runs.flatMap(({ runType, dueMs }) => (runType === 'scheduled' ? (dueMs ?? []) : []));
  const dated = samples.length > 0 && !settings.trigger ? await readSetup(session, reader.dag, { duesMs }) : undefined;
  const linked = await links?.linksOf(samples.map(({ observation }) => observation.record));
  const sorted = sortedOut(samples.map((sample, index) => withContext(sample, dated?.setup, linked?.[index])));
  for (const report of sorted.reports) reports.set(report.runId, report);
  const profiles = [...(await inner.withSteps(sorted.fit, stored.profiles)), ...(keepsUnfit ? sorted.unfit : [])];
  const records = new Map(samples.map(({ observation: { record } }) => [record.run.runId, record]));
  const runs = profiles.map((profile) =>
    recordedRunOf(records.get(profile.runId)!, profile.links, links, session.nowMs),
  );
  const facts = profiles.length > 0 ? { ...NO_FACTS, runs, profiles } : undefined;
  return { dagId, baselineKey, runs: [...reports.values()], facts, warnings: [] };
}

export function withContext(sample: Analysis, setup: Setup | undefined, links: readonly DagLink[] = []): Analysis {
  return { ...sample, profile: { ...sample.profile, setup, links } };
}

/** A run's line, with what started it, and marked if some of it is to be read again. */
export function recordedRunOf(
  record: RunRecord,
  links: readonly DagLink[] | undefined,
  reader: LinkReader | undefined,
  seenMs: number,
  keepsTasks = false,
): Run {
  const run = runOf(record, seenMs, keepsTasks);
  run.origin = originAmong(links ?? []);
  if (record.hasUnreadTries || reader?.unread.has(record.run.url)) run.unread = 'details';
  return run;
}

/** The runs that say how long their DAG takes, and those that are kept only for the slots that they held. */
export function sortedOut(samples: readonly Analysis[]): { fit: Analysis[]; unfit: Profile[]; reports: RunReport[] } {
  const sorted: ReturnType<typeof sortedOut> = { fit: [], unfit: [], reports: [] };
  // Checking one run costs as much as checking many.
  const areStorable = whyUnstorable(samples.map(({ profile }) => profile)) === undefined;
  for (const sample of samples) {
    const { profile, failure } = sample;
    const { runId } = profile;
    const whyNot = areStorable ? undefined : whyUnstorable([profile]);
    const reason = whyUnfit(sample) ?? whyNot;
    sorted.reports.push(
      reason ? { runId, outcome: failure ? 'failed' : 'refused', reason } : { runId, outcome: 'added' },
    );
    if (reason === undefined) sorted.fit.push(sample);
    else if (!whyNot) sorted.unfit.push({ ...profile, isUnfit: true, hasFailed: failure && true });
  }
  return sorted;
}

/** The runs of a check that may join the baseline. */
export async function recordableRuns(sampler: Sampler, sampling: Sampling, proof: Proof): Promise<Profile[]> {
  const runs = await sampling.inner.withSteps(sortedOut(sampler.samples).fit);
  if (sampling.unprovenFiles(sampler, proof).length === 0) return runs;
  // A fingerprint counts as a fact, so it is not stored with a run that may have had other code.
  return runs.map((run) => ({ ...run, tasks: run.tasks.map((task) => ({ ...task, fingerprint: undefined })) }));
}
