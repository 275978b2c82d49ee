import type { Baseline, BaselineStore } from '../baseline/history.js';
import type { Profile } from '../model/profile.js';
import { blankResult, resultOf, type CheckResult, type DagResult } from '../model/result.js';
import { unclaimedWarning } from '../report/touched.js';
import type { Target } from '../runs/select.js';
import { loadConfig, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { whyUnfit } from '../trace/analysis.js';
import { withNote } from './annotate.js';
import { DagCheck } from './check-dag.js';
import { connect } from './connect.js';
import type { Host } from './host.js';
import { Sampling } from './sampling.js';
import { select } from './selection.js';

export interface Check {
  result: CheckResult;
  /** The runs that are fit to join a baseline. */
  recordable: Baseline;
}

export async function check(settings: Settings, host: Host, store?: BaselineStore): Promise<Check> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const session = await connect(settings, host);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const stored = targets.length > 0 ? await store?.load() : undefined;
  const sampling = await Sampling.open(session, settings, host);
  const recordable = new Map<string, Profile[]>();
  const unloadable = (target: Pick<Target, 'dagId' | 'rules'>, error: string): DagResult => ({
    ...blankResult(target),
    verdict: 'failed',
    failure: { kind: 'import-error', error },
  });

  const results = await sampling.forEachDag<DagResult>(targets, {
    sample: async (sampler) => {
      const result = await new DagCheck(session, settings, host, sampling, sampler).run(stored);
      const isUnproven = sampling.unprovenFiles(sampler, result.proof).length > 0;
      const fit = sampler.samples.filter((sample) => whyUnfit(sample) === undefined).map(({ profile }) => profile);
      if (fit.length > 0) recordable.set(sampler.target.baselineKey, isUnproven ? fit.map(withoutFingerprints) : fit);
      return settings.note ? withNote(session, result) : result;
    },
    importError: unloadable,
    error: (target, error) => ({ ...blankResult(target), verdict: 'error', error }),
  });
  for (const { name, file, error } of broken) {
    results.push({ ...unloadable({ dagId: name, ...settingsFor(name, settings, config) }, error), location: { file } });
  }
  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  warnings.push(...(stored?.warnings ?? []));
  return { result: resultOf(results, { warnings, unclaimedFiles: unclaimed }, Date.now()), recordable };
}

/** A fingerprint counts as a fact, so it is not stored with a run that may have had other code. */
function withoutFingerprints(run: Profile): Profile {
  return { ...run, tasks: run.tasks.map((task) => ({ ...task, fingerprint: undefined })) };
}

/** 2 if any DAG could not be judged, 1 if the verdict blocks the merge. */
export function exitStatusOf({ verdict, acceptedBy }: CheckResult, failOn: Settings['failOn']): number {
  if (verdict === 'error') return 2;
  return Number(failOn !== 'never' && (verdict === 'failed' || (verdict === 'regression' && acceptedBy === undefined)));
}
