import { RunReader } from '../airflow/reader.js';
import type { Session } from '../airflow/session.js';
import { nightsOf, typicalOf } from '../judge/forecast/nights.js';
import { outlookOf } from '../judge/forecast/outlook.js';
import { withCurrentNames } from '../judge/renames.js';
import { reviewOf } from '../judge/review.js';
import type { Rules } from '../model/comparison.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { TraceResult } from '../model/result.js';
import { isFinished, type DagRun, type RunRecord } from '../model/run.js';
import type { Trace } from '../model/step.js';
import type { Timeline } from '../model/timeline.js';
import { replay } from '../replay/replay.js';
import { followLinks } from '../runs/external.js';
import { earlierRuns, WANTED_RUNS } from '../runs/history.js';
import { InnerReader } from '../runs/inner.js';
import { locateRuns, newestGoingRun } from '../runs/locate.js';
import { withHolders } from '../runs/neighbours.js';
import { selectOne, type Target } from '../runs/select.js';
import { Trigger } from '../runs/trigger.js';
import { Journal } from '../runs/undo.js';
import { loadConfig, type Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { realTimeline } from '../timeline/real.js';
import { analyse } from '../trace/analysis.js';
import { progressOf } from '../trace/progress.js';
import { connect } from './connect.js';
import { isDrawn, type Host } from './host.js';
import type { Stores } from './production.js';

/** A trace is asked for while Airflow is in trouble, so a large DAG gets fewer earlier runs, down to three. */
const MOST_EARLIER_INSTANCES = 5000;
const FEWEST_EARLIER_RUNS = 3;

/** One run's critical path, beside earlier runs unless `stores` is undefined. The run may still be going. */
export async function trace(settings: Settings, host: Host, stores: Stores | undefined): Promise<TraceResult> {
  if ((settings.dagRunId?.length ?? 0) > 1)
    throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const config = stores && (await loadConfig(settings, host.workspace, host.root));
  const session = await connect(settings, host);
  const target = await selectOne(session, settings, config && deadlinesIn(config));
  const { rules } = target;
  const journal = new Journal(session, host.log);
  try {
    const run = await runToTrace(session, journal, target, settings, host);
    const reader = new RunReader(session, target.dag);
    const record = await reader.read(run);
    const { trace: alone, profile, failure, observation } = analyse(record, rules.endTaskId);
    const own = await withHolders(session, record, alone);
    const path = settings.external ? await followLinks(session, own) : own;
    const isOver = settings.trigger || isFinished(run);
    const draw = (history: Profile[]): Promise<Timeline> | undefined =>
      isDrawn(settings) ? timelineOf(path, history, rules, new InnerReader(session, host.log)) : undefined;
    if (!stores) return { trace: path, failure: isOver ? failure : undefined, timeline: await draw([]) };

    const warnings = [...path.warnings];
    const history = await historyBefore(session, reader, record, target, stores).catch((error: unknown) => {
      warnings.push(`Earlier runs could not be read, so no usual times are shown: ${messageOf(error)}`);
      return [];
    });
    const review = reviewOf(profile, alone.steps, history, rules, isFinished(run));
    if (!isOver && history.length > 0) {
      const nowMs = Date.now();
      const going = {
        run: profile,
        progress: progressOf(record.instances, nowMs),
        dueMs: run.dueMs ?? observation.startMs,
        nowMs,
      };
      review.outlook = outlookOf(going, history, rules);
    }
    return {
      trace: { ...path, warnings },
      failure: isOver ? failure : undefined,
      review,
      timeline: await draw(withCurrentNames(history, profile)),
    };
  } finally {
    for (const warning of await journal.undo()) host.log.info(warning);
  }
}

async function timelineOf(
  path: Trace,
  history: Profile[],
  { endTaskId, deadline }: Rules,
  inner: InnerReader,
): Promise<Timeline> {
  await inner.readForDrawing(path);
  const plans = nightsOf(history).map(({ plan }) => plan);
  const usual = plans.length > 0 ? replay(typicalOf(plans, endTaskId), endTaskId) : undefined;
  return realTimeline(path, { steps: await inner.readSoFar(path), usual, history, deadline, nowMs: Date.now() });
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
  session: Session,
  journal: Journal,
  target: Target,
  settings: Settings,
  host: Host,
): Promise<DagRun> {
  const { dagRunId: runIds, logicalDate, unpause } = settings;
  const { purpose } = host;
  if (settings.trigger) return new Trigger(session, journal, host).run({ ...target, purpose, logicalDate, unpause });
  if (!settings.running) return (await locateRuns(session, target.dagId, { runIds, count: 1, purpose }))[0]!;
  const going = await newestGoingRun(session, target.dagId);
  if (!going)
    throw new LongpoleError(
      `${target.dagId} has no run that is still going. Leave out running to trace the newest finished one.`,
    );
  return going;
}

async function historyBefore(
  session: Session,
  reader: RunReader,
  { run, instances }: RunRecord,
  target: Target,
  stores: Stores,
): Promise<Profile[]> {
  const endedByMs = run.endMs ?? Date.now();
  const stored = (await (stores.production ?? stores.baseline)?.load())?.baseline.get(target.baselineKey) ?? [];
  const earlier = stored.filter((profile) => profile.endMs <= endedByMs && !isSameRun(profile, run));
  if (earlier.length > 0) return earlier;
  const count = Math.max(
    FEWEST_EARLIER_RUNS,
    Math.min(WANTED_RUNS, Math.floor(MOST_EARLIER_INSTANCES / instances.length)),
  );
  return earlierRuns(session, reader, {
    count,
    endedByMs,
    known: new Set([run.runId]),
    endTaskId: target.rules.endTaskId,
  });
}
