import { Baseline } from '../store/baseline.js';
import type { Stored } from '../store/store.js';
import { outlookOf } from '../replay/outlook.js';
import { messageOf } from '../model/errors.js';
import type { Outlook } from '../model/forecast.js';
import type { Profile } from '../model/profile.js';
import { blankResult, resultOf, type CheckResult, type DagResult } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import { unclaimedWarning } from '../report/touched.js';
import { WANTED_RUNS } from '../runs/history.js';
import { liveKeysFinder, type Target } from '../runs/select.js';
import { loadConfig, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { whyUnfit } from '../trace/analysis.js';
import { withNote } from '../runs/annotate.js';
import { DagCheck } from './check-dag.js';
import { connect } from '../runs/connect.js';
import type { Host } from '../runs/host.js';
import { estateOf, productionRunsOf, type Stores } from './production.js';
import { Sampling } from '../runs/sampling.js';
import { select } from '../runs/selection.js';

/** With `records`, the runs that are fit for it join the baseline. */
export async function check(settings: Settings, host: Host, stores: Stores, records = false): Promise<CheckResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const session = await connect(settings, host);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const stored = targets.length > 0 ? await stores.baseline?.load() : undefined;
  const production = targets.length > 0 ? await stores.production?.load() : undefined;
  const estate = estateOf(production?.baseline ?? Baseline.EMPTY, settings, config);
  const sampling = await Sampling.open(session, settings, {
    ...host,
    onRunStarted: (run) => host.onRunStarted?.(run, outlookAtStart(run, targets, stored)) ?? Promise.resolve(),
  });
  const recordable = new Map<string, Profile[]>();
  const unloadable = (target: Pick<Target, 'dagId' | 'rules'>, error: string): DagResult => ({
    ...blankResult(target),
    verdict: 'failed',
    failure: { kind: 'import-error', error },
  });

  const results = await sampling.forEachDag<DagResult>(targets, {
    sample: async (sampler) => {
      const result = await new DagCheck(settings, host, sampling, sampler).run(stored, {
        ...productionRunsOf(sampler.target, production, host.nowMs),
        estate,
      });
      const isUnproven = sampling.unprovenFiles(sampler, result.proof).length > 0;
      const samples = records ? sampler.samples.filter((sample) => whyUnfit(sample) === undefined) : [];
      const fit = await sampling.inner.withSteps(samples);
      if (fit.length > 0) recordable.set(sampler.target.baselineKey, isUnproven ? fit.map(withoutFingerprints) : fit);
      const noted = { ...result, isRecorded: fit.length > 0 };
      return settings.note ? withNote(session, noted) : noted;
    },
    importError: unloadable,
    error: (target, error) => ({ ...blankResult(target), verdict: 'error', error }),
  });
  for (const { name, file, error } of broken) {
    results.push({ ...unloadable({ dagId: name, ...settingsFor(name, settings, config) }, error), location: { file } });
  }
  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, settings.python !== undefined));
  if (!(records && stored?.source === 'file')) warnings.push(...(stored?.warnings ?? []));
  warnings.push(...(production?.warnings ?? []));
  try {
    const findLiveKeys = liveKeysFinder(session, settings, config);
    if (recordable.size > 0) warnings.push(...(await stores.baseline!.add({ runs: recordable, findLiveKeys })));
  } catch (error) {
    warnings.push(`This run was not added to the baseline. ${messageOf(error)}`);
    for (const result of results) result.isRecorded = false;
  }
  return resultOf(results, { warnings, unclaimedFiles: unclaimed }, host.nowMs ?? session.nowMs);
}

/** When a run that has just been started should end, going by the stored baseline. */
function outlookAtStart(
  { dagId }: DagRun,
  targets: readonly Target[],
  stored: Stored | undefined,
): Outlook | undefined {
  const { baselineKey, rules } = targets.find((target) => target.dagId === dagId)!;
  const history = stored?.baseline.get(baselineKey)?.slice(-WANTED_RUNS) ?? [];
  const newest = history.at(-1);
  const nowMs = Date.now();
  return (
    newest &&
    outlookOf({ run: newest, progress: new Map(), dueMs: nowMs, nowMs }, history, { ...rules, deadline: undefined })
  );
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
