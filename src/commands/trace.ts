import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import type { TraceResult } from '../model/result.js';
import { kindOfRun } from '../model/run-ids.js';
import { isFinished } from '../model/run.js';
import { outlookOf } from '../replay/outlook.js';
import { deadlineWarnings } from '../report/warnings.js';
import { connect, sessionForRuns } from '../runs/connect.js';
import { followLinks } from '../runs/external.js';
import { Histories } from '../runs/histories.js';
import { type Host, isDrawn } from '../runs/host.js';
import { withHolders } from '../runs/neighbours.js';
import { selectOne } from '../runs/select.js';
import { historyBefore, runToTrace, timelineOfRun } from '../runs/traced-run.js';
import { Journal } from '../runs/undo.js';
import { deadlinesIn, loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { analyse } from '../trace/analysis.js';
import { progressOf } from '../trace/progress.js';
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
    const { run, warnings } = await runToTrace(reader, journal, target, settings, host);
    const record = await reader.read(run);
    const { trace: alone, profile, failure, observation } = analyse(record, rules.endTaskId);
    const own = await withHolders(session, record, alone);
    const path = settings.external ? await followLinks(session, own) : own;
    warnings.push(...path.warnings, ...deadlineWarnings(rules, true));

    if (rules.deadline && kindOfRun(run) === 'backfill')
      warnings.push('This run is a backfill, so no deadline applies. Name another with dag-run-id.');

    const histories = stores && new Histories(stores, settings, config, { ...host, nowMs: run.endMs ?? session.nowMs });
    const earlier = histories && (await historyBefore(reader, record, profile, target, histories));
    const history = earlier?.history;
    const diagnosis = earlier && diagnose(profile, alone.steps, history, rules, isFinished(run));
    const isOver = settings.trigger || isFinished(run);
    if (diagnosis && history && !isOver) {
      const { nowMs } = session;
      const progress = progressOf(record.instances, nowMs);
      const going = { run: profile, progress, dueMs: run.dueMs ?? observation.startMs, nowMs };
      diagnosis.outlook = outlookOf(going, history, rules);
    }

    return {
      trace: { ...path, warnings: [...warnings, ...(earlier?.warnings ?? [])] },
      failure: isOver ? failure : undefined,
      diagnosis,
      timeline: isDrawn(settings) ? await timelineOfRun(path, history, rules, session, host.log) : undefined,
    };
  } finally {
    await journal.undo();
  }
}
