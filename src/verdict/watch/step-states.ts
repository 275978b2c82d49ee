import { holdsIn } from '../../edits/recorded/shape-steps.js';
import { secondsToday } from '../../edits/recorded/time-steps.js';
import { type ChangeFinder, hasEnded } from '../../history/changes.js';
import { type History, usualSecondsOf } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { type Rules, toleranceOf } from '../../model/rules.js';
import { DAY_MS } from '../../model/time.js';
import { isOpen, type StepFinding } from '../../model/watch.js';
import { LASTING_RUNS, SAMPLED_RUNS, SETTLED_RUNS, SHOWN_SHARE } from '../../statistics/tuning.js';

/** A gain is listed this long, and a step that has ended is kept as long, for its comment to catch up. */
const KEPT_MS = 14 * DAY_MS;

/** An open step, as the newest runs leave it. It has no `finder` if it is one of shape, or if its subject no longer runs. */
export function asOfToday(
  step: StepFinding,
  finder: ChangeFinder | undefined,
  history: History,
  rules: Rules,
): StepFinding {
  const { runs } = history;
  const { profile } = lastOf(runs);
  const lastMs = profile.dueMs;
  const since = finder?.secondsSince(step) ?? [];
  const wasEarly = step.runs < LASTING_RUNS;
  const isUnproven =
    wasEarly &&
    since
      .slice(0, LASTING_RUNS)
      .some(({ seconds }) => (seconds - step.fromSeconds) / (step.toSeconds - step.fromSeconds) < SHOWN_SHARE);
  const isGone = (finder?.series.timings.at(-1)?.dueMs ?? 0) <= (runs.at(-SETTLED_RUNS - 1)?.profile.dueMs ?? 0);
  const isOver = step.shape
    ? !holdsIn(profile, step.taskId, step.shape)
    : isGone || isUnproven || hasEnded(step, since, toleranceOf(rules, usualSecondsOf(history)));
  if (isOver) return { ...step, lastMs, state: wasEarly ? 'withdrawn' : 'fixed' };

  const added = (step.slots ? since : runs.map((run) => run.profile)).filter(({ dueMs }) => dueMs > step.lastMs).length;
  const isOldGain = step.kind === 'faster' && step.runs + added > SAMPLED_RUNS && lastMs - step.sinceMs > KEPT_MS;
  const todaySeconds = since.length > 0 ? secondsToday(since) : undefined;
  return { ...step, state: isOldGain ? 'accepted' : step.state, lastMs, runs: step.runs + added, todaySeconds };
}

export function isStillKept(step: StepFinding, { runs }: History): boolean {
  if (!isOpen(step)) return lastOf(runs).profile.dueMs - step.lastMs <= KEPT_MS;
  // An accepted level is the usual one once no run from before it is left.
  return step.state === 'standing' || step.sinceMs > runs[0].profile.dueMs;
}
