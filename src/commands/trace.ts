import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import type { TraceResult } from '../model/result.js';
import { kindOfRun } from '../model/run-ids.js';
import { isFinished } from '../model/run.js';
import { deadlineWarnings } from '../report/warnings.js';
import { connect, sessionForRuns } from '../job/connect.js';
import { EarlierChain } from './trace/earlier-chain.js';
import { followLinks } from '../runs/external.js';
import { Histories } from './histories.js';
import { type Host, isDrawn } from '../job/host.js';
import { InnerReader } from '../runs/inner.js';
import { slowLevelsIn } from './watch/known-steps.js';
import { modelPathsOf } from './trace/model-paths.js';
import { withHolders } from '../runs/neighbours.js';
import { historiesOn, nextRunOf, restOf } from './trace/on-call.js';
import { selectOne, type Target } from '../job/select.js';
import { TonightReader } from './trace/tonight.js';
import { countedFromOf, runToTrace, timelineOfRun } from './trace/traced-run.js';
import { Journal } from '../staging/undo.js';
import { deadlinesIn, loadConfig, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { analyse } from '../trace/analysis.js';
import { diagnose } from '../verdict/diagnosis.js';

/** One run's critical path, beside earlier runs unless `stores` is undefined. The run may still be going. */
export async function trace(settings: Settings, host: Host, stores: Stores | undefined): Promise<TraceResult> {
  if ((settings.dagRunId?.length ?? 0) > 1)
    throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const config = stores ? deadlinesIn(await loadConfig(settings, host.workspace, host.root)) : {};
  const connection = await connect(settings, host);
  const target = await selectOne(connection, settings, config);
  const { rules } = target;
  const session = sessionForRuns(connection, settings, target, host.signal);
  const journal = new Journal(session, host, target.timeoutSeconds);
  const reader = new RunReader(session, target.dag);

  try {
    const { run: listed, warnings } = await runToTrace(reader, journal, target, settings, host);
    const histories = new Histories(stores ?? {}, settings, config, { ...host, nowMs: listed?.endMs ?? session.nowMs });
    // The deadline and the end task that were given are the traced DAG's.
    const others = { ...settings, deadline: undefined, endTaskId: undefined, baselineKey: undefined };
    const targetOf = (dagId: string): Target =>
      dagId === target.dagId ? target : { dagId, ...settingsFor(dagId, others, {}) };
    const earlier = new EarlierChain(session, histories, targetOf, settings.external || !listed);
    if (!listed) return await nextRunOf(reader, earlier, rules);

    const record = await reader.read(listed);
    const { run } = record;
    const { trace: alone, profile, failure } = analyse(record, rules.endTaskId);
    const own = await withHolders(session, record, alone);
    const path = settings.external ? await followLinks(session, own) : own;
    const { countedFromMs, warnings: ofHead } = await countedFromOf(reader, run, rules);
    warnings.push(...path.warnings, ...deadlineWarnings(rules, true), ...ofHead);
    if (rules.deadline && kindOfRun(run) === 'backfill')
      warnings.push('This run is a backfill, so no deadline applies. Name another with dag-run-id.');

    const before = { run, size: record.instances.length, reader, today: { named: profile } };
    const history = stores && (await earlier.historyOf(run.dagId, before));
    const linked = stores && (await historiesOn(path, earlier));
    const traced = isFinished(run) && !failure ? profile : undefined;
    const slowLevels =
      linked &&
      (await slowLevelsIn(history, traced, linked, histories, (key) =>
        key === history?.key ? rules : targetOf(key).rules,
      ));
    const diagnosis = linked && diagnose({ profile, path, countedFromMs }, history, linked, rules, slowLevels);
    const inner = new InnerReader(session, host.log);
    const modelPaths = linked && (await modelPathsOf(path, new Map([...linked, [run.dagId, history]]), inner));
    const isOver = settings.trigger || isFinished(run);
    if (diagnosis && !isOver) {
      const tonight = new TonightReader(session, earlier, settings.external);
      const { warnings: open, ...rest } = await restOf(tonight, reader, record, rules, countedFromMs);
      Object.assign(diagnosis, rest);
      warnings.push(...open);
    }

    return {
      trace: { ...path, warnings: [...warnings, ...earlier.warnings] },
      failure: isOver ? failure : undefined,
      diagnosis,
      modelPaths,
      timeline: isDrawn(settings)
        ? await timelineOfRun(path, history, rules, countedFromMs, session, inner)
        : undefined,
    };
  } finally {
    await journal.undo();
  }
}
