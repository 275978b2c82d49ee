import { RunReader } from '../airflow/reader.js';
import { nightsOf, typicalOf } from '../replay/recorded-run.js';
import { outlookOf } from '../replay/outlook.js';
import { withCurrentNames } from '../history/renames.js';
import { diagnose } from '../verdict/diagnosis.js';
import type { Rules } from '../model/comparison.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { TraceResult } from '../model/result.js';
import { isFinished, type DagRun, type RunRecord } from '../model/run.js';
import type { Trace } from '../model/trace.js';
import type { Timeline } from '../model/timeline.js';
import { replay } from '../replay/replay.js';
import { followLinks } from '../runs/external.js';
import { earlierRuns, WANTED_RUNS } from '../runs/history.js';
import { InnerReader } from '../runs/inner.js';
import { goingRun, namedRuns, runsToShow } from '../runs/locate.js';
import { withHolders } from '../runs/neighbours.js';
import { selectOne, type Target } from '../runs/select.js';
import { Trigger } from '../runs/trigger.js';
import { Journal } from '../runs/undo.js';
import { loadConfig, type Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { realTimeline } from '../report/timeline/real.js';
import { analyse } from '../trace/analysis.js';
import { progressOf } from '../trace/progress.js';
import { connect, sessionForRuns } from '../runs/connect.js';
import { isDrawn, type Host } from '../runs/host.js';
import type { Stores } from './production.js';

/** A trace is asked for while Airflow is in trouble, so a large DAG gets fewer earlier runs, down to three. */
const MOST_EARLIER_INSTANCES = 5000;
const FEWEST_EARLIER_RUNS = 3;

/** One run's critical path, beside earlier runs unless `stores` is undefined. The run may still be going. */
export async function trace(settings: Settings, host: Host, stores: Stores | undefined): Promise<TraceResult> {
  if ((settings.dagRunId?.length ?? 0) > 1)
    throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const config = stores && (await loadConfig(settings, host.workspace, host.root));
  const connection = await connect(settings, host);
  const target = await selectOne(connection, settings, config && deadlinesIn(config));
  const { rules } = target;
  const session = sessionForRuns(connection, settings, target, host.signal);
  const journal = new Journal(session, host, target.timeoutSeconds);
  const reader = new RunReader(session, target.dag);
  try {
    const { run, warnings } = await runToTrace(reader, journal, target, settings, host);
    const record = await reader.read(run);
    const { trace: alone, profile, failure, observation } = analyse(record, rules.endTaskId);
    const own = await withHolders(session, record, alone);
    const linked = settings.external ? await followLinks(session, own) : own;
    const path = { ...linked, warnings: [...warnings, ...linked.warnings] };
    const isOver = settings.trigger || isFinished(run);
    const draw = (history: Profile[]): Promise<Timeline> | undefined =>
      isDrawn(settings)
        ? timelineOf(path, history, rules, new InnerReader(session, host.log), session.nowMs)
        : undefined;
    if (!stores) return { trace: path, failure: isOver ? failure : undefined, timeline: await draw([]) };

    const earlier = await historyBefore(reader, record, target, stores).catch((error: unknown) => ({
      profiles: [],
      warnings: [`Earlier runs could not be read, so no usual times are shown: ${messageOf(error)}`],
    }));
    const history = earlier.profiles;
    const diagnosis = diagnose(profile, alone.steps, history, rules, isFinished(run));
    if (!isOver && history.length > 0) {
      const { nowMs } = session;
      const going = {
        run: profile,
        progress: progressOf(record.instances, nowMs),
        dueMs: run.dueMs ?? observation.startMs,
        nowMs,
      };
      diagnosis.outlook = outlookOf(going, history, rules);
    }
    return {
      trace: { ...path, warnings: [...path.warnings, ...earlier.warnings] },
      failure: isOver ? failure : undefined,
      diagnosis,
      timeline: await draw(withCurrentNames(history, profile)),
    };
  } finally {
    await journal.undo();
  }
}

async function timelineOf(
  path: Trace,
  history: Profile[],
  { endTaskId, deadline }: Rules,
  inner: InnerReader,
  nowMs: number,
): Promise<Timeline> {
  await inner.readForDrawing(path);
  const plans = nightsOf(history).map(({ workload }) => workload);
  const usual = plans.length > 0 ? replay(typicalOf(plans, endTaskId), endTaskId) : undefined;
  return realTimeline(path, { steps: await inner.readSoFar(path), usual, history, deadline, nowMs });
}

/** The rest of the config file is for pull requests, and must not change which run is traced or where its path ends. */
function deadlinesIn(config: Config): Config {
  return Object.fromEntries(
    Object.entries(config).map(([pattern, entry]) => [
      pattern,
      entry.deadline ? { deadline: entry.deadline, 'end-task-id': entry['end-task-id'] } : {},
    ]),
  );
}

async function runToTrace(
  { session, list }: RunReader,
  journal: Journal,
  target: Target,
  { trigger, dagRunId, running, includePullRequests, logicalDate, unpause }: Settings,
  host: Host,
): Promise<{ run: DagRun; warnings: string[] }> {
  if (trigger) {
    const order = { ...target, purpose: host.purpose, logicalDate, unpause };
    return { run: await new Trigger(session, journal, host).run(order), warnings: [] };
  }
  if (dagRunId?.length) return { run: (await namedRuns(session, target.dagId, dagRunId))[0]!, warnings: [] };
  if (running) return { run: await goingRun(list, includePullRequests), warnings: [] };
  const { runs, warnings } = await runsToShow(list, 1, includePullRequests);
  return { run: runs[0]!, warnings };
}

async function historyBefore(
  reader: RunReader,
  { run, instances }: RunRecord,
  target: Target,
  stores: Stores,
): ReturnType<typeof earlierRuns> {
  const endedByMs = run.endMs ?? reader.session.nowMs;
  const stored = (await (stores.production ?? stores.baseline)?.load())?.baseline.get(target.baselineKey) ?? [];
  const earlier = stored.filter((profile) => profile.endMs <= endedByMs && !isSameRun(profile, run));
  if (earlier.length > 0) return { profiles: earlier, warnings: [] };
  const count = Math.max(
    FEWEST_EARLIER_RUNS,
    Math.min(WANTED_RUNS, Math.floor(MOST_EARLIER_INSTANCES / instances.length)),
  );
  return earlierRuns(reader, {
    count,
    endedByMs,
    known: new Set([run.runId]),
    endTaskId: target.rules.endTaskId,
  });
}
