import type { Candidate } from '../../edits/recorded/candidate.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import type { Attribution } from '../../model/attribution.js';
import { type StepFinding, shareLeftOf } from '../../model/watch.js';
import { NIGHTLY_MS } from '../../statistics/seasons.js';
import { lastingMsOf } from '../../statistics/steps.js';
import { EARLY_FACTOR, LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';

/** The smaller a rise of many DAGs is, the more it looks like a busy spell, and the longer it has to last. */
const SHARED_NIGHTS = [
  { least: EARLY_FACTOR, nights: LASTING_RUNS },
  { least: 1.35, nights: 5 },
  { least: 0, nights: SETTLED_RUNS },
];

/** A frequent DAG keeps 14 days of runs, and some of those have to be from before the step. */
const MOST_NIGHTS = 10;

/** Whether a step whose price matters is told. */
export function isTold(
  step: Candidate & Pick<StepFinding, 'shared' | 'wait'>,
  attribution: Attribution,
  { runs }: History,
): boolean {
  const { certainty, shared, shape } = step;
  const isMerged = attribution.merges.length > 0;
  const lastedMs = lastOf(runs).profile.dueMs - Math.max(step.lastUsual.dueMs, step.since.dueMs - DAY_MS);
  const nightMs = lastingMsOf(lastOf(runs).profile.dueMs - runs[0].profile.dueMs);
  const { fromSeconds, toSeconds } = step;
  const isHolding = shareLeftOf(step) >= 1 / 2;
  const hasLasted = (nights: number): boolean =>
    (nights === 1 || isHolding) &&
    step.runs >= nights &&
    lastedMs >= nightMs * (1 + ((Math.min(nights, MOST_NIGHTS) - 1) * DAY_MS) / NIGHTLY_MS);

  if (shared) {
    const isOfCode = attribution.reach === 'dag' || attribution.isDirect;
    const factor = Math.min(shared.factor, toSeconds / fromSeconds);
    return hasLasted(isOfCode ? LASTING_RUNS : SHARED_NIGHTS.find(({ least }) => factor >= least)!.nights);
  }
  // Airflow may show the newest run with a shape that came after it, so the merge may be a later one than is found.
  if (shape && step.runs === 1)
    return attribution.isDirect ?? (attribution.isByBundle && attribution.reach !== undefined);
  if (shape) return attribution.reach !== undefined || (certainty === 'sure' && hasLasted(1));
  if (step.taskId !== null) {
    if (attribution.isDirect) return true;
    if (attribution.reach !== undefined) return certainty !== 'early' && hasLasted(1);
    // A dbt task that slows with no one model to show for it is just what a busy warehouse looks like.
    return certainty === 'sure' && hasLasted(step.models ? 2 * SETTLED_RUNS : 1);
  }
  if (step.wait ? isMerged : attribution.reach === 'dag') return hasLasted(1);
  // A whole run that slows with no one task to show for it is just what a busy cluster looks like.
  return (
    certainty === 'sure' &&
    hasLasted(attribution.reach ? SETTLED_RUNS : 2 * SETTLED_RUNS) &&
    (isMerged || step.kind === 'slower')
  );
}
