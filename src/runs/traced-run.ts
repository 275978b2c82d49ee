import { RunReader } from '../airflow/reader.js';
import { Session } from '../airflow/session.js';
import { prepareHistory } from '../history/history.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import { type History, profilesOf, workloadsOf } from '../model/history.js';
import { isNonEmpty } from '../model/lists.js';
import type { Log } from '../model/log.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import type { DagRun, RunRecord } from '../model/run.js';
import type { Timeline } from '../model/timeline.js';
import type { Trace } from '../model/trace.js';
import { typicalOf } from '../replay/price.js';
import { replay, Replayer } from '../replay/replay.js';
import { realTimeline } from '../report/timeline/real.js';
import { missingProductionWarning } from '../report/warnings.js';
import type { Settings } from '../settings/schema.js';
import { earlierRuns, WANTED_RUNS } from './earlier.js';
import { Histories } from './histories.js';
import type { Host } from './host.js';
import { InnerReader } from './inner.js';
import { goingRun, namedRuns, runsToShow } from './locate.js';
import type { Target } from './select.js';
import { Trigger } from './trigger.js';
import { Journal } from './undo.js';

/** A trace is asked for while Airflow is in trouble, so a large DAG gets fewer earlier runs, down to three. */
const MOST_EARLIER_INSTANCES = 5000;
const FEWEST_EARLIER_RUNS = 3;

export async function runToTrace(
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
  if (running) return { run: await goingRun(list, includePullRequests), warnings: [] };
  const { runs, warnings } = dagRunId?.length
    ? { runs: await namedRuns(session, target.dagId, dagRunId), warnings: [] }
    : await runsToShow(list, 1, includePullRequests);
  if (!isNonEmpty(runs)) throw new LongpoleError(`${target.dagId} has no finished run.`);
  return { run: runs[0], warnings };
}

/** The history up to a run. A trace can do without, so a failure is only a warning. */
export async function historyBefore(
  reader: RunReader,
  { run, instances }: RunRecord,
  profile: Profile,
  target: Target,
  histories: Histories,
): Promise<{ history?: History; warnings: string[] }> {
  const { rules } = target;
  const endedByMs = run.endMs ?? reader.session.nowMs;
  const affordable = Math.floor(MOST_EARLIER_INSTANCES / instances.length);
  const count = Math.max(FEWEST_EARLIER_RUNS, Math.min(WANTED_RUNS, affordable));
  try {
    const { found, production, warnings } = await histories.of(target, {
      isEarlier: (other) => other.endMs <= endedByMs && !isSameRun(other, run),
      fetch: () => earlierRuns(reader, { count, endedByMs, known: new Set([run.runId]), endTaskId: rules.endTaskId }),
    });
    if (production?.missing) warnings.push(missingProductionWarning(production.missing));
    return { history: found && prepareHistory(found.records, rules, { named: profile }), warnings };
  } catch (error) {
    return { warnings: [`Earlier runs could not be read, so no usual times are shown: ${messageOf(error)}`] };
  }
}

export async function timelineOfRun(
  path: Trace,
  history: History | undefined,
  { endTaskId, deadline }: Rules,
  session: Session,
  log: Log,
): Promise<Timeline> {
  const inner = new InnerReader(session, log);
  await inner.readForDrawing(path);
  return realTimeline(path, {
    steps: await inner.readSoFar(path),
    usual: history && replay(typicalOf(workloadsOf(history), new Replayer(endTaskId)), endTaskId),
    history: history ? profilesOf(history) : [],
    deadline,
    nowMs: session.nowMs,
  });
}
