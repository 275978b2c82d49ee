import { RunReader } from '../../airflow/reader.js';
import { RunList } from '../../airflow/run-list.js';
import { Session } from '../../airflow/session.js';
import { countedFromMsOf, dependsOnEarlier, type Head } from '../../model/deadline-day.js';
import { UNKNOWN_HEAD_MS } from '../../model/deadline.js';
import { LongpoleError } from '../../model/errors.js';
import { type History, profilesOf, workloadsOf } from '../../model/history.js';
import { isNonEmpty } from '../../model/lists.js';
import type { Rules } from '../../model/rules.js';
import { kindOfRun } from '../../model/run-ids.js';
import type { DagRun } from '../../model/run.js';
import type { Timeline } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import { typicalOf } from '../../replay/price.js';
import { replay, Replayer } from '../../replay/replay.js';
import { realTimeline } from '../../report/timeline/real.js';
import { unknownHeadWarning } from '../../report/warnings.js';
import type { Settings } from '../../settings/schema.js';
import { findHead } from '../../runs/external.js';
import type { Host } from '../../job/host.js';
import type { InnerReader } from '../../runs/inner.js';
import { goingRun, namedRuns, runsToShow } from '../../runs/locate.js';
import type { Target } from '../../job/select.js';
import { Trigger } from '../../staging/trigger.js';
import { Journal } from '../../staging/undo.js';

/** With `running`, there is no run if none is going. */
export async function runToTrace(
  { session, list }: RunReader,
  journal: Journal,
  target: Target,
  { trigger, dagRunId, running, includePullRequests, logicalDate, unpause }: Settings,
  host: Host,
): Promise<{ run?: DagRun; warnings: string[] }> {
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

/** The moment from which a time of day is counted, with a warning if the head of the run's chain is not known. */
export async function countedFromOf(
  { session, list }: RunReader,
  run: DagRun,
  { deadline }: Rules,
): Promise<{ countedFromMs: number; warnings: string[] }> {
  const dueMs = run.dueMs ?? session.nowMs;
  if (deadline?.kind !== 'time') return { countedFromMs: dueMs, warnings: [] };
  const first = await findHead(session, run);
  const [head] = first ? headsAmong([first]) : [];
  if (!first || !head) return { countedFromMs: dueMs - UNKNOWN_HEAD_MS, warnings: [unknownHeadWarning(run.dagId)] };
  if (!dependsOnEarlier(deadline, head)) return { countedFromMs: head.dueMs, warnings: [] };

  const own = headsAmong(await list.recent());
  const others = first.dagId === run.dagId ? own : headsAmong(await new RunList(session, first.dagId).recent());
  return { countedFromMs: countedFromMsOf(deadline, head, others, own), warnings: [] };
}

function headsAmong(runs: readonly DagRun[]): Head[] {
  return runs.flatMap((run) => {
    const { dueMs, endMs, state } = run;
    if (dueMs === null) return [];
    return { dueMs, kind: kindOfRun(run), succeededMs: state === 'success' ? (endMs ?? undefined) : undefined };
  });
}

export async function timelineOfRun(
  path: Trace,
  history: History | undefined,
  { endTaskId, deadline }: Rules,
  countedFromMs: number,
  session: Session,
  inner: InnerReader,
): Promise<Timeline> {
  await inner.readForDrawing(path);
  return realTimeline(path, {
    steps: await inner.readSoFar(path),
    usual: history && replay(typicalOf(workloadsOf(history), new Replayer(endTaskId)), endTaskId),
    history: history ? profilesOf(history) : [],
    deadline,
    countedFromMs,
    nowMs: session.nowMs,
  });
}
