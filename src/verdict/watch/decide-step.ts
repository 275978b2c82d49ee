import type { Candidate } from '../../edits/recorded/candidate.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import type { Attribution } from '../../model/watch.js';
import { SETTLED_RUNS } from '../../statistics/tuning.js';

/** A frequent DAG has three slow runs in any busy afternoon. A step must last a day, or this share of a shorter history. */
const LASTING_SHARE = 0.1;

/** Whether a step whose price matters is told. */
export function isTold(step: Candidate, attribution: Attribution, { runs }: History): boolean {
  const isMerged = attribution.merges.length > 0;
  const lastedMs = lastOf(runs).profile.dueMs - step.lastUsual.dueMs;
  const hasLasted = (days: number): boolean =>
    lastedMs >= days * Math.min(DAY_MS, LASTING_SHARE * (step.since.dueMs - runs[0].profile.dueMs));

  const isOfWholeRun = step.taskId === null && !step.shape;
  if (!isOfWholeRun) return attribution.reach !== undefined || (step.certainty === 'sure' && hasLasted(1));
  // A whole run that slows with no one task to show for it is just what a busy cluster looks like.
  if (attribution.reach === 'dag') return true;
  const nights = isMerged ? SETTLED_RUNS : 2 * SETTLED_RUNS;
  const hasSettled = step.certainty === 'sure' && step.runs >= nights && hasLasted(nights - 1);
  return hasSettled && (isMerged || step.kind === 'slower');
}
