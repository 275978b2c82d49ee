import { toleranceOf, type Difference } from '../model/comparison.js';
import type { CheckResult, DagResult, Outcome, Proof } from '../model/result.js';
import { duration } from '../model/wording.js';
import { totalOf } from './advice.js';
import { absorbedSentences, leadSentence } from './causes.js';
import { doubtPredicate, doubtSentence } from './doubts.js';
import { failureHeadline, failureSentence } from './failure.js';
import { NOTHING_SECONDS, signedPercent } from './figures.js';
import { changePredicate, deadlinePredicate } from './forecast.js';
import type { Style } from './text.js';
import { untimedSentence } from './touched.js';
import { workExplanation, workPredicate } from './work.js';

export const ICONS: Record<Outcome, string> = {
  error: '⚠️',
  failed: '❌',
  regression: '🔴',
  inconclusive: '🟡',
  untimed: '🔵',
  'no-baseline': '⚪',
  improvement: '🟢',
  unchanged: '✅',
  skipped: '⏭️',
};

export const PROOFS: Record<Proof, string> = {
  bundle: "The run had this commit's code, by its Git bundle's version.",
  tag: "The run had this commit's code, by the DAG's tag.",
  source: "The run had this commit's DAG file, by its source. Files that it imports were not checked.",
  none: "There is no proof that the run had this commit's code.",
};

export function headline(result: DagResult, style: Style): string {
  return `${style.name(result.dagId)} ${predicateOf(result, style)}`;
}

function predicateOf(result: DagResult, style: Style): string {
  const { verdict, failure, comparison, rules, graphDiff, unread, isRecorded } = result;
  if (failure) return failureHeadline(failure);
  if (unread !== undefined) return 'could not be read here';
  if (verdict === 'untimed') return 'has changes that only a run can time';
  if (graphDiff && !comparison) return 'has no history to price this change on';
  if (!comparison) return 'could not be checked';
  const { change, adjustedSeconds, overBudget, doubt } = comparison;
  if (overBudget)
    return `${graphDiff ? 'would take' : 'takes'} ${duration(adjustedSeconds)}, over its budget of ${duration(rules.budgetSeconds!)}`;
  if (change && comparison.isForWork && !doubt) return workPredicate(change.work, rules);
  if (!change)
    return `takes ${duration(adjustedSeconds)}, and ${isRecorded ? 'this starts its baseline' : 'has no baseline yet'}`;
  const { forecast } = comparison;
  if (doubt) return doubtPredicate(doubt, comparison.isForWork);
  if (forecast) {
    if (verdict === 'unchanged')
      return `is unchanged in production, at ${duration(forecast.usualSeconds + forecast.changeSeconds)}`;
    return deadlinePredicate(forecast, style) ?? changePredicate(forecast);
  }
  const percent = change.percent === null ? '' : ` (${signedPercent(change.percent)})`;
  if (verdict === 'unchanged') return `is unchanged at ${duration(adjustedSeconds)}`;
  return `${graphDiff ? 'would be' : 'is'} ${duration(change.seconds)} ${change.seconds > 0 ? 'slower' : 'faster'}${percent}`;
}

/** The line beneath the headline. */
export function explanation(result: DagResult, style: Style): string {
  const { verdict, failure, comparison, error } = result;
  if (failure) return failureSentence(failure, style);
  if (verdict === 'untimed' || (result.graphDiff && !comparison && result.touched?.length))
    return untimedSentence(result, style);
  if (result.graphDiff && !comparison)
    return 'Its shape changed. Give a baseline or an Airflow with earlier runs to have that priced.';
  if (!comparison) return `Why: ${style.text(error ?? result.unread ?? '')}`;
  const { change } = comparison;
  if (!change) return firstRunSentence(result, comparison.adjustedSeconds);
  const { doubt, forecast } = comparison;
  if (doubt) return doubtSentence(result, doubt, change, style);
  if (comparison.isForWork) return workExplanation(comparison, style);
  if (comparison.overBudget && change.seconds <= change.detectableSeconds)
    return `This change hardly adds to that: it usually takes ${duration(change.baselineSeconds)}.`;
  if (verdict !== 'unchanged') return leadSentence(result, style);
  if (!forecast) return [unchangedSentence(change), ...absorbedSentences(result, style)].join(' ');
  const limit = limitSentence(toleranceOf(result.rules, forecast.usualSeconds));
  return `${leadSentence(result, style)}${Math.abs(forecast.changeSeconds) < NOTHING_SECONDS ? '' : ` ${limit}`}`;
}

function limitSentence(seconds: number): string {
  return `It takes ${duration(seconds)} to count as a change.`;
}

function firstRunSentence({ trace, isRecorded }: DagResult, adjustedSeconds: number): string {
  const waitedSeconds = totalOf(trace!, 'total') - adjustedSeconds;
  const waiting = waitedSeconds >= 1 ? ` That time leaves out ${duration(waitedSeconds)} of waiting.` : '';
  return `${isRecorded ? 'Later runs will be compared with this one.' : 'There is no earlier run to compare it with.'}${waiting}`;
}

function unchangedSentence({ seconds, detectableSeconds, observed, absorbed }: Difference): string {
  const excusedSeconds = observed?.excusedSeconds ?? 0;
  const unmoved = absorbed.length > 0 ? 'That is its usual time.' : 'Nothing in it moved beyond its usual noise.';
  const nothing = observed ? unmoved : 'Its new shape costs nothing.';
  const difference =
    Math.abs(seconds) < NOTHING_SECONDS
      ? nothing
      : `That is ${duration(seconds)} ${seconds < 0 ? 'under' : 'over'} its usual time.`;
  const excuse =
    excusedSeconds > 0
      ? ` It also waited ${duration(excusedSeconds)} for slots that other runs held, which does not count.`
      : '';
  return `${difference} ${limitSentence(detectableSeconds)}${excuse}`;
}

type Standing = DagResult['verdict'] | 'over a limit' | 'starts its baseline';

/** The verdict, or better words where it would mislead. */
export function standingOf({ verdict, comparison, isRecorded }: DagResult): Standing {
  if (verdict === 'no-baseline' && isRecorded) return 'starts its baseline';
  return verdict === 'regression' && (comparison?.overBudget || comparison?.isForWork) ? 'over a limit' : verdict;
}

/** For several DAGs: `Of 12 DAGs, 1 failed and 2 are slower`. */
export function tally({ dags }: CheckResult): string {
  const words: [Standing, string, string?][] = [
    ['error', 'could not be checked'],
    ['failed', 'failed'],
    ['regression', 'is slower', 'are slower'],
    ['over a limit', 'is over a limit', 'are over a limit'],
    ['inconclusive', 'is inconclusive', 'are inconclusive'],
    ['untimed', 'needs a run to be timed', 'need a run to be timed'],
    ['no-baseline', 'has no baseline', 'have no baseline'],
    ['starts its baseline', 'starts its baseline', 'start their baselines'],
    ['improvement', 'is faster', 'are faster'],
  ];
  const parts = words.flatMap(([standing, one, several = one]) => {
    const count = dags.filter((dag) => standingOf(dag) === standing).length;
    return count === 0 ? [] : `${count} ${count === 1 ? one : several}`;
  });
  if (parts.length === 0) return `All ${dags.length} DAGs are unchanged`;
  return `Of ${dags.length} DAGs, ${new Intl.ListFormat('en-GB').format(parts)}`;
}

export function acceptance({ acceptedBy, dags }: CheckResult, style: Style): string | undefined {
  if (acceptedBy === undefined || !dags.some(({ verdict }) => verdict === 'regression')) return undefined;
  return `The label ${style.name(acceptedBy)} accepts the slowdown, so it does not fail the check.`;
}
