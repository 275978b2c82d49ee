import type { Basis } from '../../model/comparison.js';
import { type History, profilesOf } from '../../model/history.js';
import type { DagResult } from '../../model/result.js';
import type { Drawing, Timeline } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import { worstCauseOf } from '../../model/verdict.js';
import type { Workload } from '../../model/workload.js';
import { replay } from '../../replay/replay.js';
import { pricedDrawing } from './priced.js';
import { type Extras, realTimeline } from './real.js';

/** What a check's price was worked out on. */
interface Working {
  basis: Basis;
  usual: Workload;
  staging: History;
  production?: History;
}

/** With production's history, what the change would do there. Then the judged run, before the usual one. */
export function checkDrawings(
  trace: Trace,
  extras: Pick<Extras, 'steps' | 'nowMs'>,
  result: DagResult,
  working?: Working,
): Drawing[] {
  const { dagId, runId } = trace.run;
  const draw = (): Timeline =>
    realTimeline(trace, {
      ...extras,
      usual: working && replay(working.usual, result.rules.endTaskId),
      history: working ? profilesOf(working.staging) : [],
      cause: worstCauseOf(result),
    });
  const inStaging = { title: `In staging: run ${runId} of ${dagId}`, draw };
  return working?.production ? [...planDrawings(result, working.basis, working.production), inStaging] : [inStaging];
}

/** None for a break, since a replay would draw runs that can no longer end as if they did. */
export function planDrawings(result: DagResult, basis: Basis, history: History): Drawing[] {
  if (result.reason.kind === 'break') return [];
  const { rules, comparison } = result;
  const cause = worstCauseOf(result);
  return [pricedDrawing({ basis, history, endTaskId: rules.endTaskId, forecast: comparison?.forecast, cause })];
}
