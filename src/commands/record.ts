import type { Baseline } from '../store/baseline.js';
import type { BaselineStore } from '../store/store.js';
import { lastLineOf } from '../edits/declared/changes.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { RecordResult } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import { unclaimedWarning } from '../report/touched.js';
import type { InnerReader } from '../runs/inner.js';
import { LinkReader } from '../runs/links.js';
import type { Sampler } from '../runs/sampler.js';
import { liveKeysFinder, type Target } from '../runs/select.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { whyUnfit, type Analysis } from '../trace/analysis.js';
import { connect } from '../runs/connect.js';
import type { Host } from '../runs/host.js';
import { Sampling } from '../runs/sampling.js';
import { select } from '../runs/selection.js';

type Entry = RecordResult['dags'][number] & { profiles: Profile[]; warnings: string[] };
type Outcome = Entry['runs'][number];

export async function record(settings: Settings, host: Host, store: BaselineStore): Promise<RecordResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const { baseline } = await store.load();
  if (settings.trigger) await store.requireWritable?.();
  const session = await connect(settings, host);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const sampling = await Sampling.open(session, settings, host);
  const links = settings.external ? new LinkReader(session) : undefined;

  const dags = await sampling.forEachDag<Entry>(targets, {
    sample: async (sampler) => {
      const entry = await recordDag(sampler, baseline, settings, sampling.inner, links);
      if (settings.trigger) await sampling.proofOf(sampler);
      return entry;
    },
    importError: (target, error) => failing(target, `Airflow cannot import ${target.dagId}: ${lastLineOf(error)}`),
    error: failing,
  });
  for (const { name, error } of broken) {
    dags.push(failing({ dagId: name, baselineKey: name }, `${name} cannot be imported: ${lastLineOf(error)}`));
  }
  const added = new Map(
    dags.filter(({ profiles }) => profiles.length > 0).map((dag) => [dag.baselineKey, dag.profiles]),
  );
  const findLiveKeys = liveKeysFinder(session, settings, config);
  if (added.size > 0) warnings.push(...(await store.add({ runs: added, findLiveKeys })));
  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  return { dags, warnings: [...warnings, ...(links?.warnings ?? []), ...dags.flatMap((dag) => dag.warnings)] };
}

function failing({ dagId, baselineKey }: Pick<Target, 'dagId' | 'baselineKey'>, error: string): Entry {
  return { dagId, baselineKey, runs: [], error, profiles: [], warnings: [] };
}

async function recordDag(
  sampler: Sampler,
  baseline: Baseline,
  settings: Settings,
  inner: InnerReader,
  links: LinkReader | undefined,
): Promise<Entry> {
  const { dagId, baselineKey } = sampler.target;
  const stored = baseline.get(baselineKey) ?? [];
  const outcomes = new Map<string, Outcome>();
  // The list of runs already tells these apart, so their tasks are never read.
  const isWorthReading = (run: DagRun): boolean => {
    const { runId } = run;
    if (stored.some((profile) => isSameRun(profile, run))) outcomes.set(runId, { runId, outcome: 'known' });
    else if (run.state === 'failed' && !settings.trigger)
      outcomes.set(runId, { runId, outcome: 'failed', reason: 'it failed or ran no task' });
    else outcomes.set(runId, { runId, outcome: 'added' });
    return outcomes.get(runId)!.outcome === 'added';
  };
  await sampler.take(settings.runs ?? 1, settings.trigger, isWorthReading);

  const fit: Analysis[] = [];
  for (const sample of sampler.samples) {
    const { profile, failure, observation } = sample;
    const { runId } = profile;
    const reason = whyUnfit(sample);
    if (reason === undefined)
      fit.push({ ...sample, profile: { ...profile, links: (await links?.linksOf(observation.record)) ?? [] } });
    else outcomes.set(runId, { runId, outcome: failure ? 'failed' : 'refused', reason });
  }
  return { dagId, baselineKey, runs: [...outcomes.values()], profiles: await inner.withSteps(fit), warnings: [] };
}

/** For a DAG of which nothing could be recorded: 1 if its runs failed, and otherwise 2. */
export function recordStatusOf({ dags }: RecordResult): number {
  const statuses = dags.map(({ runs }) => {
    if (runs.some(({ outcome }) => outcome === 'added' || outcome === 'known')) return 0;
    return runs.some(({ outcome }) => outcome === 'failed') ? 1 : 2;
  });
  return Math.max(0, ...statuses);
}
