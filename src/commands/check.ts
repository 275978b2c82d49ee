import { connect } from '../job/connect.js';
import type { Host } from '../job/host.js';
import { liveKeysFinder, type Target } from '../job/select.js';
import { parsedFor, select } from '../job/selection.js';
import type { Break } from '../model/breaks.js';
import { messageOf } from '../model/errors.js';
import type { DagFacts } from '../model/facts.js';
import type { CheckResult } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import { outlookAtStart } from '../runs/earlier.js';
import { recordableRuns } from '../runs/record-dag.js';
import { Sampling } from '../runs/sampling.js';
import { loadConfig, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { LOCAL } from '../settings/values.js';
import { withNote } from '../staging/annotate.js';
import { factsOf } from '../store/inferred.js';
import type { Stores } from '../store/store.js';
import { decided, resultOf } from '../verdict/result.js';
import { checkDags } from './check/checks.js';
import { checkLocally } from './check/local.js';
import { deployed, stagesFor } from './check/stages.js';
import { Histories } from './histories.js';
import { breaksOf, resultsOfBreaks } from './plan/breaks.js';
import { resultsOfUnread } from './plan/plan-dag.js';

/** Judges runs of the change. With `records`, those that are fit for it join the baseline. */
export async function check(settings: Settings, host: Host, stores: Stores, records = false): Promise<CheckResult> {
  if (settings.airflowUrl === LOCAL) return checkLocally(settings, host, stores);
  const config = await loadConfig(settings, host.workspace, host.root);
  const session = await connect(settings, host);
  const parsed = await parsedFor(settings, host, config);
  const startedMs = session.nowMs;
  const deployer = settings.deploy === undefined ? undefined : await deployed(session, settings, host, config, parsed);
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config, parsed);

  const histories = new Histories(stores, settings, config, host);
  histories.declared = parsed;
  // A run of a DAG that cannot end would only wait out the timeout.
  const breaks = parsed?.base
    ? (await breaksOf(parsed, histories, settings, config)).breaks
    : new Map<string, Break[]>();
  const stopped = new Set([...breaks.values()].flat().map(({ dagId }) => dagId));
  const isRun = ({ dagId }: Target): boolean => !settings.trigger || !stopped.has(dagId);
  const stored = targets.length > 0 ? await histories.stored('baseline') : undefined;
  const ofProduction = targets.length > 0 ? await histories.productionWarnings() : [];
  const onRunStarted = async (run: DagRun): Promise<void> =>
    host.onRunStarted?.(run, outlookAtStart(run, targets, stored));
  const sampling = await Sampling.open(session, settings, { ...host, onRunStarted }, deployer?.sourcesOf('change'));

  const recordable = new Map<string, DagFacts>();
  const staging = {
    stages: await stagesFor(session, settings, host, targets, deployer),
    restore: () => deployer?.restore() ?? Promise.resolve(),
  };
  if (deployer && !deployer.stage) warnings.push({ kind: 'no-base' });
  const context = { settings, host, sampling, histories, breaks, startedMs };
  const results = await checkDags(context, targets.filter(isRun), staging, async (judged, { sampler }) => {
    const runs = records ? await recordableRuns(sampler, sampling, judged.proof) : [];
    if (runs.length > 0) recordable.set(sampler.target.baselineKey, factsOf(runs));
    const result = { ...judged, isRecorded: runs.length > 0 };
    return settings.note ? withNote(session, result) : result;
  });
  for (const { dagId } of results) breaks.delete(dagId);
  if (parsed) results.push(...resultsOfBreaks(breaks, parsed, settings, config));
  for (const { name, file, error } of broken) {
    const { rules } = settingsFor(name, settings, config);
    results.push({ ...decided(name, { rules, failure: { kind: 'import-error', error } }), location: { file } });
  }

  // Without changed-only, the DAGs to run were named, and no reading chose them.
  if (parsed && settings.changedOnly) results.push(...resultsOfUnread(parsed, settings, config, false));

  if (unclaimed.length > 0)
    warnings.unshift({ kind: 'unclaimed', files: unclaimed, wasParsed: settings.python !== undefined });
  if (!(records && stored?.origin.source === 'file')) warnings.push(...(stored?.warnings ?? []));
  warnings.push(...ofProduction);
  try {
    const addition = { facts: recordable, findLiveKeys: liveKeysFinder(session, settings, config) };
    if (recordable.size > 0 && stores.baseline) warnings.push(...(await stores.baseline.add(addition)));
  } catch (error) {
    warnings.push({ kind: 'not-stored', why: messageOf(error) });
    for (const result of results) result.isRecorded = false;
  }
  return resultOf(
    results,
    { warnings, unclaimedFiles: unclaimed, reading: parsed?.reading },
    host.nowMs ?? session.nowMs,
  );
}
