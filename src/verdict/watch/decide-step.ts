import type { Candidate } from '../../edits/recorded/candidate.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import type { Attribution, StepFinding } from '../../model/watch.js';
import { EARLY_FACTOR, LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';

/** A frequent DAG has three slow runs in any busy afternoon. A step must last a day, or this share of a shorter history. */
const LASTING_SHARE = 0.1;

/** Whether a step whose price matters is told. */
export function isTold(
  step: Candidate & Pick<StepFinding, 'shared' | 'wait'>,
  attribution: Attribution,
  { runs }: History,
): boolean {
  const { certainty, shared, shape } = step;
  const isMerged = attribution.merges.length > 0;
  const lastedMs = lastOf(runs).profile.dueMs - step.lastUsual.dueMs;
  const dayMs = Math.min(DAY_MS, LASTING_SHARE * (step.since.dueMs - runs[0].profile.dueMs));
  /** The first of so many nights is a day after the last usual one, give or take a change of the clocks. */
  const hasLasted = (nights: number): boolean => step.runs >= nights && lastedMs >= (nights - 0.1) * dayMs;

  if (shared) return hasLasted(isMerged || shared.factor >= EARLY_FACTOR ? LASTING_RUNS : SETTLED_RUNS);
  if (shape) return attribution.reach !== undefined || (certainty === 'sure' && hasLasted(1));
  if (step.taskId !== null) {
    if (attribution.isDirect) return true;
    return certainty !== 'early' && hasLasted(1) && (attribution.reach !== undefined || certainty === 'sure');
  }
  if (step.wait ? isMerged : attribution.reach === 'dag') return hasLasted(1);
  // A whole run that slows with no one task to show for it is just what a busy cluster looks like.
  return (
    certainty === 'sure' &&
    hasLasted(isMerged ? SETTLED_RUNS : 2 * SETTLED_RUNS) &&
    (isMerged || step.kind === 'slower')
  );
}
