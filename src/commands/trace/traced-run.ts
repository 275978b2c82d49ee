import { RunReader } from '../../airflow/reader.js';
import { Session } from '../../airflow/session.js';
import type { Host } from '../../job/host.js';
import type { Target } from '../../job/select.js';
import { LongpoleError } from '../../model/errors.js';
import { type History, profilesOf, workloadsOf } from '../../model/history.js';
import { isNonEmpty } from '../../model/lists.js';
import type { Rules } from '../../model/rules.js';
import type { DagRun } from '../../model/run.js';
import type { Timeline } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import type { Warning } from '../../model/warning.js';
import { typicalOf } from '../../replay/price.js';
import { replay, Replayer } from '../../replay/replay.js';
import { realTimeline } from '../../report/timeline/real.js';
import type { InnerReader } from '../../runs/inner.js';
import { goingRun, namedRuns, runsToShow } from '../../runs/locate.js';
import type { Settings } from '../../settings/schema.js';
import { Trigger } from '../../staging/trigger.js';
import { Journal } from '../../staging/undo.js';

/** With `running`, there is no run if none is going. */
export async function runToTrace(
  { session, list }: RunReader,
  journal: Journal,
  target: Target,
  { trigger, dagRunId, running, includePullRequests, logicalDate, unpause }: Settings,
  host: Host,
): Promise<{ run?: DagRun; warnings: Warning[] }> {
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

export async function timelineOfRun(
  path: Trace,
  history: History | undefined,
  { endTaskId, deadline }: Rules,
  deadlineMs: number | undefined,
  session: Session,
  inner: InnerReader,
): Promise<Timeline> {
  await inner.readForDrawing(path);
  return realTimeline(path, {
    steps: await inner.readSoFar(path),
    usual: history && replay(typicalOf(workloadsOf(history), new Replayer(endTaskId)), endTaskId),
    history: history ? profilesOf(history) : [],
    deadline,
    deadlineMs,
    nowMs: session.nowMs,
  });
}
