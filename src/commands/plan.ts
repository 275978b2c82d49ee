import { placeOfCause } from '../checkout/places.js';
import { lastLineOf } from '../edits/declared/changes.js';
import { judgePlan, type Ground } from '../verdict/plan.js';
import { graphDiffOf, touchedTasksOf } from '../edits/declared/graph-diff.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import type { BrokenFile, DagChange } from '../model/parse.js';
import { nameMatcher } from '../model/paths.js';
import {
  blankResult,
  resultOf,
  withoutDags,
  type BaselineUsed,
  type CheckResult,
  type DagResult,
} from '../model/result.js';
import { suggest } from '../model/suggest.js';
import { someOf } from '../model/wording.js';
import { unclaimedWarning } from '../report/touched.js';
import { requireOwnKeys, targetsAmong, type Target } from '../runs/select.js';
import { isGlob, loadConfig, settingsFor, strayKeys, type Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { pricedTimeline } from '../report/timeline/verdict.js';
import { connect } from '../runs/connect.js';
import { readDeclared } from '../runs/declared.js';
import { Histories } from './histories.js';
import { isDrawn, type Host } from '../runs/host.js';
import { concluded, estateOf, productionRunsOf, type Stores } from './production.js';

type Chosen = Ground & { used?: BaselineUsed; warnings: string[] };

/** Prices what the checkout changes, for each DAG that it touches. It starts nothing. */
export async function plan(settings: Settings, host: Host, stores: Stores): Promise<CheckResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const production = await stores.production?.load();
  const stored = await stores.baseline?.load();
  const { dags, broken, removedDagIds, unclaimed, base, warnings } = await readDeclared(settings, host, config, true);
  if (!base) return withoutDags('skipped', 'This event has no change to compare with a base.', Date.now());

  const ids = [...dags.keys(), ...removedDagIds, ...broken.flatMap(({ dagIds }) => dagIds)];
  const named = targetsAmong(ids, [], { ...settings, changedOnly: true }, config);
  const unknown = named.find(({ dagId }) => !ids.includes(dagId));
  if (unknown && broken.length === 0) {
    throw new LongpoleError(
      `The checkout has no DAG "${unknown.dagId}".${suggest(unknown.dagId, ids) || ' Check dag-id and dags-folder.'}`,
    );
  }
  const targets = named.filter(({ dagId }) => (dags.get(dagId)?.files.length ?? 0) > 0);
  requireOwnKeys(targets);

  const toAirflow = settings.airflowUrl === undefined ? undefined : () => connect(settings, host);
  const histories = new Histories(stored, toAirflow, host.lineage);
  const groundOf = async (target: Target): Promise<Chosen> => {
    const { key, runs, warnings: doubts } = productionRunsOf(target, production);
    if (!production || runs.length === 0) {
      const chosen = await histories.of(target, base.commit);
      const poolSlots = await histories.poolSlots(dags.get(target.dagId)!.head.tasks.map(({ pool }) => pool));
      return { ...chosen, poolSlots, warnings: [...doubts, ...chosen.warnings] };
    }
    const used = {
      source: production.source,
      name: production.name,
      runs: runs.length,
      runsFromAirflow: 0,
      newestMs: runs.at(-1)!.endMs,
    };
    return {
      runs,
      used,
      poolSlots: production.baseline.poolSlots,
      production: { key, estate: estateOf(production.baseline, settings, config) },
      warnings: doubts,
    };
  };
  const results = broken.flatMap((file) => resultsOfBroken(file, settings, config, unknown !== undefined));
  for (const target of targets) {
    const failing = (error: unknown): DagResult => ({
      ...blankResult(target),
      verdict: 'error',
      error: messageOf(error),
    });
    results.push(
      await groundOf(target)
        .then((ground) =>
          planDag(target, dags.get(target.dagId)!, ground, host.root, isDrawn(settings) || host.wantsTimelines),
        )
        .catch(failing),
    );
  }

  if (unclaimed.length > 0) warnings.unshift(unclaimedWarning(unclaimed, true));
  warnings.push(...strayKeys(config, ids), ...(results.length > 0 ? ((production ?? stored)?.warnings ?? []) : []));
  if (removedDagIds.length > 0) warnings.push(`This change removes ${someOf(removedDagIds)}.`);
  return resultOf(results, { warnings, unclaimedFiles: unclaimed }, Date.now());
}

async function planDag(
  target: Target,
  change: DagChange,
  ground: Chosen,
  root: string,
  draws = false,
): Promise<DagResult> {
  const { used } = ground;
  const judged = used && judgePlan(change, ground, target.rules);
  const { comparison, remedies } = judged ? concluded(judged, target.rules) : {};
  const touched = touchedTasksOf(change, comparison?.change);
  return {
    ...blankResult(target),
    verdict: comparison?.verdict ?? 'no-baseline',
    comparison,
    remedies,
    baseline: used,
    touched,
    graphDiff: graphDiffOf(change),
    timelines: judged && draws ? [pricedTimeline(target.dagId, judged, ground.runs, target.rules)] : undefined,
    location: comparison?.verdict === 'regression' ? await placeOfCause(root, change, comparison) : undefined,
    warnings: [...change.warnings, ...ground.warnings, ...(comparison?.warnings ?? [])],
  };
}

/** A file whose DAGs are not known stands under its own path. `mayHoldNamed` says that dag-id names a DAG that was not found. */
function resultsOfBroken(
  { file, error, isBlamed, dagIds }: BrokenFile,
  settings: Settings,
  config: Config,
  mayHoldNamed: boolean,
): DagResult[] {
  const patterns = settings.dagId ?? ['*'];
  const names =
    dagIds.length > 0 ? dagIds.filter(nameMatcher(patterns)) : mayHoldNamed || patterns.some(isGlob) ? [file] : [];
  return names.map((dagId) => {
    const blank = { ...blankResult({ dagId, ...settingsFor(dagId, settings, config) }), location: { file } };
    if (isBlamed) return { ...blank, verdict: 'failed', failure: { kind: 'import-error', error } };
    const unread = `${file} was not read: ${lastLineOf(error)}`;
    return { ...blank, verdict: 'inconclusive', unread, warnings: [unread] };
  });
}
