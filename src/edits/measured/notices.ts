import { linearRegression, sampleCorrelation } from 'simple-statistics';
import { toleranceOf, type Difference, type Rules } from '../../model/comparison.js';
import type { Profile } from '../../model/profile.js';
import { jumpsOf, median, robustSpread } from '../../statistics/summary.js';
import { duration, plural, someOf } from '../../model/wording.js';
import type { Usual } from './usual.js';

/** With fewer runs, neither a trend nor the noise is well known. */
const FEW_RUNS = 5;
/** A trend must be this many standard errors from none, and a jump this many deviations from the others to be a merge. */
const CLEAR_DEVIATIONS = 4;
/** A baseline is noisy if it hides changes of this many times the team's limit. */
const NOISY_RATIO = 2;

/** Growth over the history made of steps each too small to be a regression, or null if there is little. */
export function driftOf(history: readonly Profile[], seconds: readonly number[], rules: Rules): number | null {
  const isOneCommit = history.every(({ commit }) => commit !== null && commit === history[0]!.commit);
  if (seconds.length < FEW_RUNS || isOneCommit) return null;
  const limit = toleranceOf(rules, median(seconds));
  const jumps = jumpsOf(seconds);
  const mergeSeconds = Math.max(limit, CLEAR_DEVIATIONS * robustSpread(jumps));
  const crept = [0];
  for (const jump of jumps) crept.push(crept.at(-1)! + (Math.abs(jump) > mergeSeconds ? 0 : jump));

  const drift = linearRegression([...crept.entries()]).m * jumps.length;
  const correlation = sampleCorrelation([...crept.keys()], crept);
  const deviations = correlation * Math.sqrt((crept.length - 2) / Math.max(1 - correlation ** 2, Number.EPSILON));
  return drift > toleranceOf(rules, seconds[0]!) && deviations > CLEAR_DEVIATIONS ? drift : null;
}

/** What a reader should know of the baseline, and of how the run differs from it in other ways than time. */
export function noticesOf(
  run: Profile,
  history: readonly Profile[],
  usual: Usual,
  change: Difference,
  rules: Rules,
): string[] {
  const { endTaskId } = rules;
  const lacksEnd = endTaskId !== undefined && !usual.workload.tasks.some(({ id }) => id === endTaskId);
  const notices = [
    confNotice(run, history),
    parseTimeNotice(run, history),
    blindnessNotice(history.length, change, rules),
    driftNotice(change),
    mergedNotice(usual, rules),
    lacksEnd
      ? `The baseline has no task ${endTaskId}, so its whole run stands in for the time to that task.`
      : undefined,
  ];
  return notices.filter((notice) => notice !== undefined);
}

function confNotice(run: Profile, history: readonly Profile[]): string | undefined {
  const others = history.filter((other) => other.confHash !== run.confHash).length;
  if (others * 2 <= history.length && history.at(-1)!.confHash === run.confHash) return undefined;
  return `This run's conf differs from that of ${plural(others, 'baseline run')}, so the two may not do the same work.`;
}

/** Twice as long, and by more than a second, which a busy parser adds by itself. */
export function isSlowerToParse(seconds: number, usualSeconds: number): boolean {
  return seconds >= Math.max(2 * usualSeconds, usualSeconds + 1);
}

function parseTimeNotice({ parseSeconds }: Profile, history: readonly Profile[]): string | undefined {
  const known = history.flatMap((run) => run.parseSeconds ?? []);
  const usual = Math.max(median(known), known.at(-1) ?? 0);
  if (parseSeconds === null || known.length === 0 || !isSlowerToParse(parseSeconds, usual)) return undefined;
  return `The DAG's file takes ${duration(parseSeconds)} to parse, up from ${duration(usual)}. Airflow parses it over and over, so look for slow top-level code.`;
}

function blindnessNotice(runs: number, change: Difference, rules: Rules): string | undefined {
  const unseen = `a change of less than ${duration(change.detectableSeconds)} may go unseen`;
  if (runs < FEW_RUNS) return `With only ${plural(runs, 'baseline run')}, ${unseen}.`;
  const isNoisy = change.detectableSeconds > NOISY_RATIO * toleranceOf(rules, change.baselineSeconds);
  return isNoisy ? `The baseline is noisy, so ${unseen}.` : undefined;
}

function driftNotice({ driftSeconds, historySeconds }: Difference): string | undefined {
  if (driftSeconds === null) return undefined;
  const runs = plural(historySeconds.length, 'run');
  return `Drift: the base branch has crept ${duration(driftSeconds)} slower over its last ${runs}, in small steps.`;
}

/** Only the judged run's agreement made a lone slow baseline run the level. */
function mergedNotice({ levels }: Usual, { minChangeSeconds }: Rules): string | undefined {
  const merged: string[] = [];
  for (const [id, { all, current, seconds }] of levels) {
    const before = all.at(-2);
    const isLone =
      before && current.length === 1 && current[0] === all.at(-1) && before.fingerprint === current[0]!.fingerprint;
    if (isLone && seconds - before.seconds > minChangeSeconds) merged.push(id);
  }
  if (merged.length === 0) return undefined;
  return `The newest baseline run was slow in ${someOf(merged)} too, so that is taken as already merged.`;
}
