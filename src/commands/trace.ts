import { RunReader } from '../airflow/reader.js';
import { connect, sessionForRuns } from '../job/connect.js';
import { type Host, isDrawn } from '../job/host.js';
import { selectOne, type Target } from '../job/select.js';
import { LongpoleError } from '../model/errors.js';
import type { Ledger } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import type { TraceResult } from '../model/result.js';
import type { Rules } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';
import { isFinished, type RunRecord } from '../model/run.js';
import { followLinks } from '../runs/external.js';
import { fetchedLedger } from '../runs/fetched-ledger.js';
import { InnerReader } from '../runs/inner.js';
import { withHolders } from '../runs/neighbours.js';
import { loadConfig, settingsFor, withFlagsFirst } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { Journal } from '../staging/undo.js';
import type { Stores } from '../store/store.js';
import { analyse, analyseEarlier } from '../trace/analysis.js';
import { deadlineMsFor, diagnose, withDeadline } from '../verdict/diagnosis.js';
import { deadlineWarnings, endTaskWarnings } from '../verdict/warnings.js';
import { Histories, rulesAmong } from './histories.js';
import { EarlierChain } from './trace/earlier-chain.js';
import { modelPathsOf } from './trace/model-paths.js';
import { historiesOn, nextRunOf, restOf } from './trace/on-call.js';
import { TonightReader } from './trace/tonight.js';
import { runToTrace, timelineOfRun } from './trace/traced-run.js';
import { slowLevelsIn } from './watch/known-steps.js';

/** One run's critical path, beside earlier runs unless `stores` is undefined. The run may still be going. */
export async function trace(settings: Settings, host: Host, stores: Stores | undefined): Promise<TraceResult> {
  if ((settings.dagRunId?.length ?? 0) > 1)
    throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const fromFile = stores ? await loadConfig(settings, host.workspace, host.root) : {};
  const connection = await connect(settings, host);
  const { dagId, dag } = await selectOne(connection, settings);
  const config = withFlagsFirst(fromFile, dagId, settings);
  const rulesOf = (id: string): Rules => rulesAmong(id, settings, config);
  // The rest of the config file is for pull requests, and must not change which run is traced or where its path ends.
  const targetOf = (id: string): Target => {
    const { deadline, endTaskId, ignoresRun } = rulesOf(id);
    const plain = settingsFor(id, id === dagId ? settings : { ...settings, baselineKey: undefined }, {});
    const rules = {
      ...plain.rules,
      deadline,
      ignoresRun,
      endTaskId: deadline ? endTaskId : rulesAmong(id, settings, {}).endTaskId,
    };
    return { dagId: id, ...plain, rules };
  };
  const target = { ...targetOf(dagId), dag };
  const { rules } = target;
  const session = sessionForRuns(connection, settings, target, host.signal);
  const journal = new Journal(session, host, target.timeoutSeconds);
  const reader = new RunReader(session, target.dag);

  try {
    const { run: listed, warnings } = await runToTrace(reader, journal, target, settings, host);
    const histories = new Histories(stores ?? {}, settings, config, { ...host, nowMs: listed?.endMs ?? session.nowMs });
    const earlier = new EarlierChain(session, histories, targetOf, settings.external || !listed);
    const ledgerAround = async (records: RunRecord[]): Promise<Ledger> =>
      fetchedLedger(reader, records, rulesOf, await histories.baselineOf('production'));
    if (!listed) return await nextRunOf(reader, earlier, rules, ledgerAround);

    const record = await reader.read(listed);
    const { run } = record;
    // An end task that is set for many DAGs may be lacking in this one.
    const {
      trace: alone,
      profile,
      failure,
    } = (settings.endTaskId === undefined ? analyseEarlier : analyse)(record, rules.endTaskId);
    const inDag = await withHolders(session, record, alone);
    const { path, profiles } = settings.external
      ? await followLinks(session, inDag)
      : { path: inDag, profiles: new Map<string, Profile>() };
    profiles.set(run.url, profile);
    const ledger = rules.deadline && stores && (await ledgerAround([record]));
    const line = ledger?.runOf(dagId, run.runId);
    const deadlineMs = ledger && line && deadlineMsFor(dagId, line, ledger);
    warnings.push(...path.warnings, ...deadlineWarnings(rules, true));
    if (ledger) warnings.push(...endTaskWarnings(dagId, ledger));
    if (rules.deadline && kindOfRun(run) === 'backfill') warnings.push({ kind: 'backfill' });

    const before = { run, size: record.instances.length, reader, today: { named: profile } };
    const history = stores && (await earlier.historyOf(run.dagId, before));
    const linked = stores && (await historiesOn(path, earlier));
    const traced = isFinished(run) && !failure ? profile : undefined;
    const slowLevels =
      linked &&
      (await slowLevelsIn(history, traced, linked, histories, (key) =>
        key === history?.key ? rules : targetOf(key).rules,
      ));
    const unheld = linked && diagnose({ path, profiles }, history, linked, rules, slowLevels);
    const isNamed = settings.trigger || settings.dagRunId !== undefined;
    const diagnosis = unheld && ledger ? withDeadline(unheld, run, ledger, isNamed) : unheld;
    const inner = new InnerReader(session, host.log);
    const modelPaths = linked && (await modelPathsOf(path, new Map([...linked, [run.dagId, history]]), inner));
    const isOver = settings.trigger || isFinished(run);
    if (diagnosis && !isOver) {
      const tonight = new TonightReader(session, earlier, settings.external);
      const { warnings: open, ...rest } = await restOf(tonight, reader, record, rules, deadlineMs);
      // Its end task may have delivered already.
      if (diagnosis.margin && rest.outlook) rest.outlook.deadline = undefined;
      Object.assign(diagnosis, rest);
      warnings.push(...open);
    }

    return {
      trace: { ...path, warnings: [...warnings, ...earlier.warnings] },
      failure: isOver ? failure : undefined,
      diagnosis,
      modelPaths,
      timeline: isDrawn(settings) ? await timelineOfRun(path, history, rules, deadlineMs, session, inner) : undefined,
    };
  } finally {
    await journal.undo();
  }
}
