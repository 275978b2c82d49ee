import type { Basis } from '../../model/comparison.js';
import { editsOf } from '../../model/edit.js';
import { type History, profilesOf } from '../../model/history.js';
import type { DagResult } from '../../model/result.js';
import type { Timeline } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import { worstCauseOf } from '../../model/verdict.js';
import type { Workload } from '../../model/workload.js';
import { replay } from '../../replay/replay.js';
import { type Extras, realTimeline } from './real.js';
import { replayedTimeline } from './replayed.js';

/** What a check's price was worked out on. */
interface Working {
  basis: Basis;
  usual: Workload;
  staging: History;
  production?: History;
}

/** The judged run before the usual one and, with production's history, what the change would do there. */
export function checkTimelines(
  trace: Trace,
  extras: Pick<Extras, 'steps' | 'nowMs'>,
  result: DagResult,
  working?: Working,
): Timeline[] {
  if (!working) return [realTimeline(trace, { ...extras, history: [] })];
  const { basis, usual, staging, production } = working;
  const own = realTimeline(trace, {
    ...extras,
    usual: replay(usual, result.rules.endTaskId),
    history: profilesOf(staging),
    focusId: worstCauseOf(result)?.taskId ?? undefined,
  });
  return production ? [own, pricedTimeline(result, basis, production)] : [own];
}

/** The usual run that a change was priced on, with the change made. */
export function pricedTimeline(result: DagResult, basis: Basis, history: History): Timeline {
  return replayedTimeline({
    dagId: result.dagId,
    title: `a usual run in ${history.environment} with this change`,
    usual: basis.typical,
    edits: editsOf(basis.findings),
    history: profilesOf(history),
    endTaskId: result.rules.endTaskId,
    deadline: result.comparison?.forecast.deadline,
    focusId: worstCauseOf(result)?.taskId ?? undefined,
  });
}
