import type { ParseOrder } from '../checkout/parser.js';
import { longerWaitIn } from '../edits/declared/sensors.js';
import { readDeclared } from '../job/declared.js';
import { type Host, isDrawn } from '../job/host.js';
import { requireOwnKeys, type Target, targetsAmong } from '../job/select.js';
import type { Parsed } from '../job/selection.js';
import type { Break } from '../model/breaks.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import type { DagChange } from '../model/parse.js';
import type { Reading } from '../model/reading.js';
import type { CheckResult, DagResult } from '../model/result.js';
import { suggest } from '../model/suggest.js';
import { OptionalAirflow } from '../runs/optional-airflow.js';
import { loadConfig, strayKeys } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { decided, resultOf, withoutDags } from '../verdict/result.js';
import { Histories } from './histories.js';
import { breaksOf, resultsOfBreaks } from './plan/breaks.js';
import { planDag, resultsOfBroken, resultsOfUnread } from './plan/plan-dag.js';

export interface Touched {
  target: Target;
  change: DagChange;
}

/** What a plan knows, for whoever times some of its DAGs. */
export interface Timing {
  histories: Histories;
  breaks: ReadonlyMap<string, Break[]>;
  parsed: Parsed;
}

/** Runs the DAGs that it takes, from the copies that were parsed. */
export interface Timer {
  keep: ParseOrder['keep'];
  takes(touched: Touched): boolean;
  time(touched: readonly Touched[], timing: Timing): Promise<DagResult[]>;
}

/** Prices what the checkout changes, for each DAG that it touches. It starts nothing, unless it has a timer. */
export async function plan(settings: Settings, host: Host, stores: Stores, timer?: Timer): Promise<CheckResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const histories = new Histories(stores, settings, config, host);
  const ofProduction = await histories.productionWarnings();
  const stored = await histories.stored('baseline');
  const declared = await readDeclared(settings, host, config, true, timer?.keep);
  const dags = await histories.declare(declared);
  const { broken, removedDagIds, unclaimed, reading, base, warnings } = declared;
  if (!base) return withoutDags('skipped', 'This event has no change to compare with a base.', Date.now());

  const ids = [...dags.keys(), ...removedDagIds, ...broken.flatMap(({ dagIds }) => dagIds)];
  const named = targetsAmong(ids, [], { ...settings, changedOnly: true }, config);
  const unknown = named.find(({ dagId }) => !ids.includes(dagId));
  if (unknown && broken.length === 0 && !declared.unread) throw notFound(unknown.dagId, ids, reading);
  const touched = named.flatMap((target) => {
    const change = dags.get(target.dagId);
    return change && change.files.length > 0 ? { target, change } : [];
  });
  requireOwnKeys(touched.map(({ target }) => target));

  const airflow = new OptionalAirflow(settings, host);
  const draws = isDrawn(settings) || host.wantsTimelines === true;
  const results = broken.flatMap((file) => resultsOfBroken(file, settings, config, unknown !== undefined));
  const isSaid = reading.dagCount === 0 && results.some(({ verdict }) => verdict === 'failed');
  if (!isSaid) results.unshift(...resultsOfUnread(declared, settings, config, unknown !== undefined));
  const { breaks, sides } = await breaksOf(declared, histories, settings, config);
  // A DAG that has broken has its verdict.
  const timed = touched.filter((each) => !breaks.has(each.target.dagId) && timer?.takes(each));
  if (timer && timed.length > 0) results.push(...(await timer.time(timed, { histories, breaks, parsed: declared })));
  for (const { target, change } of touched.filter((each) => !timed.includes(each))) {
    const inCode = { breaks: breaks.get(target.dagId), longerWait: longerWaitIn(target.dagId, sides.base, sides.head) };
    breaks.delete(target.dagId);
    try {
      const dbtTaskIds = [...(change.models?.keys() ?? [])];
      const chosen = await histories.of(target, {
        commit: base.commit,
        fetch: () => airflow.runsOf(target, dbtTaskIds),
      });
      const pools = change.head.tasks.map(({ pool }) => pool);
      const found = chosen.found && { ...chosen.found, records: await airflow.withPools(chosen.found.records, pools) };
      results.push(await planDag(target, change, { ...chosen, found }, inCode, host, draws));
    } catch (error) {
      results.push(decided(target.dagId, { rules: target.rules, error: messageOf(error) }));
    }
  }
  results.push(...resultsOfBreaks(breaks, declared, settings, config));

  if (unclaimed.length > 0) warnings.unshift({ kind: 'unclaimed', files: unclaimed, wasParsed: true });
  warnings.push(...strayKeys(config, ids));
  if (results.length > 0) warnings.push(...(stores.production ? ofProduction : (stored?.warnings ?? [])));
  if (removedDagIds.length > 0) warnings.push({ kind: 'dags-removed', dagIds: removedDagIds });
  return resultOf(results, { warnings, unclaimedFiles: unclaimed, reading }, Date.now(), removedDagIds);
}

/** The DAG may be in a file that was not read, the likeliest of which is named after it. */
function notFound(dagId: string, ids: readonly string[], { problems, filesUnread }: Reading): LongpoleError {
  const file = filesUnread.find((path) => path.includes(dagId)) ?? filesUnread[0];
  const problem = problems.find(({ files }) => file !== undefined && files.includes(file));
  const hint = suggest(dagId, ids);
  if (!problem)
    return new LongpoleError(`The checkout has no DAG "${dagId}".${hint || ' Check dag-id and dags-folder.'}`);
  return new LongpoleError(
    `No file that was read has the DAG "${dagId}".${hint} ${file} was not read. ${problem.place}: ${problem.error} Run longpole doctor.`,
  );
}
