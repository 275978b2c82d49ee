import { deviation, max } from 'd3-array';
import {
  requireSomethingToTime,
  type Difference,
  type Comparison,
  type Doubt,
  type Rules,
} from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { Profile } from '../model/profile.js';
import { toMillisecond } from '../statistics/summary.js';
import { applyEdits } from '../replay/edits.js';
import { secondsOf } from '../replay/replay.js';
import { alike, type Sides } from '../edits/measured/normalise.js';
import { explain, withRemainder } from './causes.js';
import { extraDelays, latenessOf, type Clocked, type Lateness } from '../edits/measured/clock.js';
import { allowingFor } from '../edits/measured/worker-load.js';
import { withoutLoad } from '../edits/measured/find-tasks.js';
import { judge, type Judgement } from '../edits/measured/measure.js';
import { boundOf, toSeconds } from '../statistics/noise.js';
import { driftOf, noticesOf } from '../edits/measured/notices.js';
import { RECENT_RUNS } from '../edits/measured/usual.js';
import { measuredWork } from '../edits/measured/total-work.js';

/** What is known of the judged runs, besides their timings. */
export interface Facts {
  /** The tasks whose code the change reaches. */
  touched?: ReadonlySet<string>;
  /** For each run, its waiting for slots that other runs were found to hold. */
  neighbourSeconds?: readonly number[];
}

/** Judges one or more runs of the same code against a history, in the order of its commits, and then says why. */
export function compare(
  judgedRuns: readonly Profile[],
  stored: readonly Profile[],
  rules: Rules,
  facts: Facts = {},
): Comparison {
  requireSomethingToTime(judgedRuns[0]!.tasks, rules);
  const sides = alike(judgedRuns, stored, rules);
  if (stored.length === 0) return withoutBaseline(sides.runs, rules);
  const judgement = judge(sides, rules, facts.touched);
  const { usual, usualSeconds, limitSeconds, loads, findings } = judgement;

  const clocked = sides.runs.map((run, index): Clocked => ({
    run,
    replaySeconds: replayedSeconds(run, judgement, rules),
    neighbourSeconds: facts.neighbourSeconds?.[index] ?? 0,
  }));
  const quietSeconds = clocked.map(({ run, replaySeconds }, index) => {
    const load = loads[index]!;
    const tasks = run.tasks.map((task) => withoutLoad(task, load));
    return Math.min(
      run.wallSeconds,
      load.isUnusual ? replayedSeconds({ ...run, tasks }, judgement, rules) : replaySeconds,
    );
  });
  const judged = speakerOf(quietSeconds, usualSeconds);
  const adjustedSeconds = toMillisecond(quietSeconds[judged]!);
  const overBudget = adjustedSeconds > (rules.budgetSeconds ?? Infinity);

  const { hopSeconds, markerSeconds } = usual.workload;
  const earlier = sides.history.map((run) => ({
    run,
    replaySeconds: secondsOf({ ...run, hopSeconds, markerSeconds }, rules.endTaskId),
  }));
  const hasMovedPool = findings.some(({ cause }) => cause?.kind === 'pool');
  // Time that the change itself won back makes up for as much waiting.
  const lateness = latenessOf(
    clocked,
    earlier.slice(-RECENT_RUNS),
    limitSeconds - Math.min(0, judgement.seconds),
    !hasMovedPool,
  );
  const otherDoubt = lateDoubt(lateness) ?? unexplainedDoubt(judgement, quietSeconds, rules);
  const { verdict, doubt } = verdictOf(judgement, otherDoubt, overBudget);

  const historySeconds = earlier.map(({ replaySeconds }) => replaySeconds);
  const change: Difference = {
    ...figuresOf(judgement, adjustedSeconds, sides, rules),
    observed: {
      extraDelaySeconds: extraDelays(clocked[judged]!, usual.runs),
      excusedSeconds: lateness.excusedSeconds,
      loadFactor: loads[judged]!.isUnusual ? loads[judged]!.factor : 1,
      baselinePath: usual.workload.tasks
        .filter(({ id }) => toMillisecond(judgement.slack.get(id) ?? Infinity) === 0)
        .map(({ id }) => id),
    },
    historySeconds,
    driftSeconds: driftOf(sides.history, historySeconds, rules),
  };
  const warnings = noticesOf(sides.runs[judged]!, sides.history.slice(-RECENT_RUNS), usual, change, rules);
  const basis = { findings, usual: usual.workload, history: usual.samples };
  return { verdict, doubt, judged, adjustedSeconds, overBudget, change, basis, warnings };
}

function withoutBaseline(runs: readonly Profile[], { endTaskId, budgetSeconds }: Rules): Comparison {
  const totals = runs.map((run) => Math.min(run.wallSeconds, secondsOf(run, endTaskId)));
  const judged = speakerOf(totals, 0);
  const adjustedSeconds = toMillisecond(totals[judged]!);
  const overBudget = adjustedSeconds > (budgetSeconds ?? Infinity);
  return { verdict: overBudget ? 'regression' : 'no-baseline', judged, adjustedSeconds, overBudget, warnings: [] };
}

function verdictOf(
  { seconds, limitSeconds, doubt }: Judgement,
  otherDoubt: Doubt | undefined,
  overBudget: boolean,
): { verdict: Comparison['verdict']; doubt?: Doubt } {
  if (overBudget || seconds > limitSeconds) return { verdict: 'regression' };
  if (doubt ?? otherDoubt) return { verdict: 'inconclusive', doubt: doubt ?? otherDoubt };
  return { verdict: seconds < -limitSeconds ? 'improvement' : 'unchanged' };
}

function lateDoubt({ unexplainedSeconds }: Lateness): Doubt | undefined {
  return unexplainedSeconds > 0 ? { kind: 'waits', seconds: unexplainedSeconds } : undefined;
}

/** Nothing was found that costs enough, and yet every judged run is well beyond the slowest of the baseline. */
function unexplainedDoubt(
  { usual, usualSeconds, limitSeconds }: Judgement,
  quietSeconds: readonly number[],
  rules: Rules,
): Doubt | undefined {
  const slowest = max(usual.samples, (sample) => secondsOf(sample, rules.endTaskId))!;
  const quickest = Math.min(...quietSeconds);
  return quickest > slowest + limitSeconds ? { kind: 'unexplained', seconds: quickest - usualSeconds } : undefined;
}

/** A run's own work with the usual hops, and with those of its delays that the change caused. */
function replayedSeconds(run: Profile, { usual, delays }: Judgement, { endTaskId }: Rules): number {
  const { hopSeconds, markerSeconds } = usual.workload;
  return secondsOf(applyEdits({ ...run, hopSeconds, markerSeconds }, editsOf(delays)), endTaskId);
}

/** The index of the median run. Of two middle runs, the one nearer the baseline. */
function speakerOf(totals: readonly number[], usualSeconds: number): number {
  const order = [...totals.keys()].sort((a, b) => totals[a]! - totals[b]!);
  const lower = order[Math.floor((order.length - 1) / 2)]!;
  const upper = order[Math.floor(order.length / 2)]!;
  return Math.abs(totals[upper]! - usualSeconds) < Math.abs(totals[lower]! - usualSeconds) ? upper : lower;
}

type Figures = Omit<Difference, 'observed' | 'historySeconds' | 'driftSeconds'>;

function figuresOf(judgement: Judgement, adjustedSeconds: number, { runs }: Sides, rules: Rules): Figures {
  const { usual, slack, limitSeconds, findings } = judgement;
  const baselineSeconds = toMillisecond(judgement.usualSeconds);
  const hasMoved = Math.abs(judgement.seconds) > limitSeconds;
  const detectableSeconds = hasMoved ? limitSeconds : Math.max(limitSeconds, hiddenSeconds(judgement, runs.length));

  // The run's own figure is the plainer one, but another task's luck may carry it to the wrong side of the limit.
  const measured = adjustedSeconds - baselineSeconds;
  const agrees = hasMoved
    ? measured * Math.sign(judgement.seconds) > limitSeconds
    : Math.abs(measured) <= detectableSeconds;
  const seconds = toMillisecond(agrees ? measured : judgement.seconds);

  const { causes, absorbed } = explain(usual.workload, findings, rules.endTaskId);
  return {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(usual.samples, (sample) => secondsOf(sample, rules.endTaskId)) ?? 0,
    detectableSeconds,
    causes: withRemainder(causes, seconds),
    absorbed: absorbed.filter((cause) => cause.to! - cause.from! > rules.minChangeSeconds / 2),
    work: measuredWork(judgement, rules),
    slack,
  };
}

/** The most that one task could have added to the run and still lain within its noise. */
function hiddenSeconds({ suspects, slack, loads, limitSeconds }: Judgement, runs: number): number {
  const nearThePath = suspects.filter(({ task }) => slack.get(task.id)! <= limitSeconds);
  const hidden = max(nearThePath, ({ task, level, rate }) => {
    const bound = boundOf(...allowingFor(loads, level, rate), runs);
    return toSeconds(level.centre + bound) - level.seconds - slack.get(task.id)!;
  });
  return hidden ?? 0;
}
