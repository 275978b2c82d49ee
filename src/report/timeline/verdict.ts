import { culpritOf, type Comparison, type Rules } from '../../model/comparison.js';
import { editsOf } from '../../model/edit.js';
import type { Profile } from '../../model/profile.js';
import type { Trace } from '../../model/trace.js';
import type { Timeline } from '../../model/timeline.js';
import { replay } from '../../replay/replay.js';
import { realTimeline, type Extras } from './real.js';
import { replayedTimeline } from './replayed.js';

export interface Judged {
  comparison: Comparison;
  history: readonly Profile[];
  inProduction: readonly Profile[];
}

/** The judged run before the usual one and, with a forecast, what the change would do to production. */
export function checkTimelines(
  trace: Trace,
  extras: Pick<Extras, 'steps' | 'nowMs'>,
  rules: Rules,
  judged?: Judged,
): Timeline[] {
  if (!judged) return [realTimeline(trace, { ...extras, history: [] })];
  const { comparison, history, inProduction } = judged;
  const usual = comparison.basis && replay(comparison.basis.usual, rules.endTaskId);
  const own = realTimeline(trace, { ...extras, usual, history, focusId: culpritOf(comparison) });
  return comparison.forecast ? [own, pricedTimeline(trace.run.dagId, comparison, inProduction, rules)] : [own];
}

/** The usual run that a change was priced on, with the change made: production's, if there is a forecast. */
export function pricedTimeline(
  dagId: string,
  comparison: Comparison,
  history: readonly Profile[],
  { endTaskId }: Rules,
): Timeline {
  const { basis, forecast } = comparison;
  return replayedTimeline({
    dagId,
    title: `a usual run ${forecast ? 'in production ' : ''}with this change`,
    usual: basis!.typical ?? basis!.usual,
    edits: editsOf(basis!.findings),
    history,
    endTaskId,
    deadline: forecast?.deadline,
    focusId: culpritOf(comparison),
  });
}
