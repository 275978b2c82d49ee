import type { Difference } from '../../model/comparison.js';
import { isNonEmpty, lastOf, newestOf, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import type { Rules } from '../../model/rules.js';
import type { Warning } from '../../model/warning.js';
import { median } from '../../statistics/summary.js';
import { FEW_RUNS, NOISY_TOLERANCES, RECENT_RUNS } from '../../statistics/tuning.js';
import { parseTimeWarning } from '../parse-time.js';
import type { Measurement } from './measure.js';
import type { Usual } from './usual.js';

/** What a reader should know of the baseline, and of how the run differs from it in other ways than time. */
export function noticesOf(run: Profile, measurement: Measurement, difference: Difference, rules: Rules): Warning[] {
  const { usual, sides, toleranceSeconds } = measurement;
  const history = newestOf(sides.history, RECENT_RUNS);
  const notices = [
    confNotice(run, history),
    parseTimeNotice(run, history),
    blindnessNotice(history.length, difference, toleranceSeconds),
    driftNotice(difference),
    mergedNotice(usual, rules),
    endTaskNotice(usual, rules),
  ];
  return notices.filter((notice) => notice !== undefined);
}

function confNotice(run: Profile, history: NonEmpty<Profile>): Warning | undefined {
  const others = history.filter((other) => other.confHash !== run.confHash).length;
  if (others * 2 <= history.length && lastOf(history).confHash === run.confHash) return undefined;
  return { kind: 'other-conf', runs: others };
}

function parseTimeNotice({ parseSeconds }: Profile, history: readonly Profile[]): Warning | undefined {
  const known = history.flatMap((run) => run.parseSeconds ?? []);
  if (parseSeconds === null || !isNonEmpty(known)) return undefined;
  return parseTimeWarning("The DAG's file", parseSeconds, Math.max(median(known), lastOf(known)));
}

function blindnessNotice(
  runs: number,
  { detectableSeconds }: Difference,
  toleranceSeconds: number,
): Warning | undefined {
  if (runs < FEW_RUNS) return { kind: 'few-runs', runs, seconds: detectableSeconds };
  return detectableSeconds > NOISY_TOLERANCES * toleranceSeconds
    ? { kind: 'noisy', seconds: detectableSeconds }
    : undefined;
}

function driftNotice({ driftSeconds, historySeconds }: Difference): Warning | undefined {
  if (driftSeconds === null) return undefined;
  return { kind: 'drift', seconds: driftSeconds, runs: historySeconds.length };
}

/** Only the judged run's agreement made a lone slow baseline run the level. */
function mergedNotice({ tasks }: Usual, { minChangeSeconds }: Rules): Warning | undefined {
  const merged: string[] = [];
  for (const { task, level } of tasks) {
    const { all, current, seconds } = level;
    const before = all.at(-2);
    const isLone = current.length === 1 && current[0] === lastOf(all) && before?.fingerprint === current[0].fingerprint;
    if (isLone && before && seconds - before.seconds > minChangeSeconds) merged.push(task.id);
  }
  if (merged.length === 0) return undefined;
  return { kind: 'already-merged', taskIds: merged };
}

function endTaskNotice({ workload }: Usual, { endTaskId }: Rules): Warning | undefined {
  if (endTaskId === undefined || workload.tasks.some(({ id }) => id === endTaskId)) return undefined;
  return { kind: 'no-end-task', endTaskId };
}
