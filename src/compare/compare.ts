import { idle, type Profile } from '../model/profile.js';
import { median, toMillisecond } from '../model/statistics.js';
import { duration, plural, someOf } from '../model/wording.js';
import { replay, type ReplayOptions } from '../trace/replay.js';
import { explain } from './causes.js';
import { extraDelays, idleOf } from './clock.js';
import { differences } from './differences.js';
import { confNotice, driftOf, parseTimeNotice } from './notices.js';
import { referenceOf, type Reference } from './reference.js';
import { withCurrentNames } from './renames.js';
import { repeatedDelays, withDelay } from './repeats.js';
import type { Change, Comparison, Rules } from './result.js';
import { independentRuns, jointSeconds, speakerOf } from './samples.js';
import { levelOf, noiseBound } from './series.js';

/** Older runs count only toward drift. */
const RECENT_RUNS = 20;

/** A team that lowers the threshold asks to see smaller changes, so the bound on noise narrows with it. */
const sigmasFor = ({ thresholdPercent }: Rules): number => Math.max(2.1, Math.min(3, 1.2 + 0.18 * thresholdPercent));

/** Judges one or more runs of the same code against a history, oldest first. docs/method.md explains how. */
export function compare(allRuns: readonly Profile[], stored: readonly Profile[], rules: Rules): Comparison {
  const runs = allRuns.map((run) => withoutIgnored(run, rules));
  const history = withCurrentNames(
    stored.map((run) => withoutIgnored(run, rules)),
    runs[0]!,
  );
  const recent = history.slice(-RECENT_RUNS);
  const hopSeconds = median((recent.length > 0 ? recent : runs).map((run) => run.hopSeconds));
  const options = { hopSeconds, endTaskId: rules.endTaskId };

  const repeats = recent.length > 0 ? repeatedDelays(runs, recent) : new Map<string, never>();
  const plans = runs.map((run) => ({ ...run, tasks: run.tasks.map((task) => withDelay(task, repeats.get(task.id))) }));
  const totals = plans.map((plan) => replay(plan, options).seconds);
  const judged = speakerOf(totals, recent.length > 0 ? replay(recent.at(-1)!, options).seconds : 0);
  const budgeted = (total: number): Pick<Comparison, 'judged' | 'adjustedSeconds' | 'overBudget'> => ({
    judged,
    adjustedSeconds: toMillisecond(total),
    overBudget: total > (rules.budgetSeconds ?? Infinity),
  });
  if (recent.length === 0) {
    const alone = budgeted(totals[judged]!);
    return { ...alone, verdict: alone.overBudget ? 'regression' : 'no-baseline', warnings: [] };
  }

  const run = runs[judged]!;
  const reference = referenceOf(recent, run);
  const level = levelOf(
    reference.samples.map((sample) => replay(sample, options).seconds),
    totals[judged]!,
  );
  const { adjustedSeconds, overBudget } = budgeted(jointSeconds(totals, judged, level.spread));
  const baselineSeconds = toMillisecond(level.seconds);
  const seconds = toMillisecond(adjustedSeconds - baselineSeconds);
  const list = differences(reference, run, repeats, independentRuns(runs.length));
  const { causes, certainSeconds, absorbed } = explain(reference.plan, plans[judged]!, list, seconds, options);

  const limitOf = (base: number): number => Math.max((base * rules.thresholdPercent) / 100, rules.minChangeSeconds);
  const limit = limitOf(baselineSeconds);
  const noise = noiseBound(level, sigmasFor(rules), independentRuns(runs.length));
  // A task's own history is sharper evidence than the total's, which carries every other task's noise.
  const real = Math.abs(seconds) > limit && (Math.abs(seconds) > noise || Math.sign(seconds) * certainSeconds > limit);

  const historySeconds = history.map((other) => replay(other, options).seconds);
  const waited = idleOf(
    runs.map((other, index) => other.wallSeconds - totals[index]!),
    recent.map((other, index) => other.wallSeconds - historySeconds.at(index - recent.length)!),
  );
  const usualWall = baselineSeconds + waited.usualSeconds;
  const heldUp = waited.isUnusual && waited.extraSeconds + Math.min(0, seconds) > limitOf(usualWall);

  const change: Change = {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: level.spread,
    detectableSeconds: Math.max(limit, noise),
    causes,
    absorbed: absorbed.filter((cause) => cause.to! - cause.from! > rules.minChangeSeconds / 2),
    extraDelaySeconds: extraDelays(run, recent),
    wallChangeSeconds: run.wallSeconds - usualWall,
    baselinePath: pathOf(reference, options),
    historySeconds,
    driftSeconds: driftOf(historySeconds, limitOf),
  };
  let verdict: Comparison['verdict'] = real && seconds < 0 ? 'improvement' : 'unchanged';
  if (heldUp) verdict = 'inconclusive';
  if (overBudget || (real && seconds > 0)) verdict = 'regression';
  const warnings = [
    ...confNotice(run, recent),
    ...parseTimeNotice(run, recent),
    ...historyNotices(reference, change, recent, rules),
  ];
  return { verdict, judged, adjustedSeconds, overBudget, change, warnings };
}

/** An ignored task takes no time, in the replay or on the clock. */
function withoutIgnored(run: Profile, { ignores, endTaskId }: Rules): Profile {
  if (!ignores) return run;
  const tasks = run.tasks.map((task) =>
    ignores(task.id) ? { ...idle(task), sensorSeconds: 0, retrySeconds: 0 } : task,
  );
  const options = { hopSeconds: run.hopSeconds, endTaskId };
  const savedSeconds = replay(run, options).seconds - replay({ ...run, tasks }, options).seconds;
  return { ...run, tasks, wallSeconds: run.wallSeconds - savedSeconds };
}

function pathOf({ plan, levels }: Reference, options: ReplayOptions): Change['baselinePath'] {
  const slack = replay(plan, options).slackByTask();
  const critical = plan.tasks.filter((task) => (slack.get(task.id) ?? Infinity) < 1e-6);
  return critical.map(({ id }) => ({ taskId: id, seconds: levels.get(id)!.seconds }));
}

function historyNotices(
  { levels, plan }: Reference,
  change: Change,
  history: readonly Profile[],
  rules: Rules,
): string[] {
  const notices: string[] = [];
  if (history.length < 5) {
    const least = duration(change.detectableSeconds);
    notices.push(`With only ${plural(history.length, 'baseline run')}, a change of less than ${least} may go unseen.`);
  }
  if (change.driftSeconds !== null) {
    const runs = plural(change.historySeconds.length, 'run');
    notices.push(
      `Drift: the base branch has crept ${duration(change.driftSeconds)} slower over its last ${runs}, in small steps.`,
    );
  }
  const merged = [...levels].filter(
    ([, { followsNewest, expected, seconds }]) => followsNewest && seconds - expected.at(-2)! > rules.minChangeSeconds,
  );
  if (merged.length > 0) {
    notices.push(
      `The newest baseline run was slow in ${someOf(merged.map(([id]) => id))} too, so that is taken as already merged.`,
    );
  }
  if (rules.endTaskId !== undefined && !plan.tasks.some((task) => task.id === rules.endTaskId)) {
    notices.push(`The baseline has no task ${rules.endTaskId}, so its whole run stands in for the time to that task.`);
  }
  return notices;
}
