import { greatest } from 'd3-array';
import type { CauseKind, Change, Doubt } from '../model/comparison.js';
import { DELAY_KINDS, type DelayKind } from '../model/profile.js';
import type { CheckResult, DagResult, Outcome, Proof } from '../model/result.js';
import { splitOf, type Trace } from '../model/step.js';
import { duration, plural, someOf } from '../model/wording.js';
import { fullName, limitName, PART_NAMES, totalOf, worstSteps } from './advice.js';
import { absorbedSentences, leadSentence } from './causes.js';
import { failureHeadline, failureSentence } from './failure.js';
import { age, signed, signedPercent } from './figures.js';
import { changePredicate, deadlinePredicate, productionSentences } from './forecast.js';
import type { Style } from './text.js';
import { untimedSentence } from './touched.js';

/** The causes that make each kind of waiting part of the change. */
const COUNTED_AS: Record<DelayKind, readonly CauseKind[]> = {
  sensor: ['sensor_wait'],
  retry: ['retry'],
  slot: ['pool', 'pool_size', 'concurrency', 'task_concurrency'],
  scheduler: ['launch'],
};
const NOTABLE_HOST_SHIFT = Math.log(1.1);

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

function predicateOf({ verdict, failure, comparison, rules, sketch, unread }: DagResult, style: Style): string {
  if (failure) return failureHeadline(failure);
  if (unread !== undefined) return 'could not be read here';
  if (verdict === 'untimed') return 'has changes that only a run can time';
  if (sketch && !comparison) return 'has no history to price this change on';
  if (!comparison) return 'could not be checked';
  const { change, adjustedSeconds, overBudget, doubt } = comparison;
  if (overBudget)
    return `${sketch ? 'would take' : 'takes'} ${duration(adjustedSeconds)}, over its budget of ${duration(rules.budgetSeconds!)}`;
  if (!change) return `takes ${duration(adjustedSeconds)}, and has no baseline yet`;
  const { forecast } = comparison;
  if (forecast && !doubt) {
    if (verdict === 'unchanged')
      return `is unchanged in production, at ${duration(forecast.usualSeconds + forecast.changeSeconds)}`;
    return deadlinePredicate(forecast, style) ?? changePredicate(forecast);
  }
  const percent = change.percent === null ? '' : ` (${signedPercent(change.percent)})`;
  if (doubt?.kind === 'unproven') return 'was no slower, but may have run the old code';
  if (doubt)
    return `ran ${duration(doubt.seconds)} ${doubt.kind === 'waits' ? 'late' : 'longer'}, but this change may not be why`;
  if (verdict === 'unchanged') return `is unchanged at ${duration(adjustedSeconds)}`;
  return `${sketch ? 'would be' : 'is'} ${duration(change.seconds)} ${change.seconds > 0 ? 'slower' : 'faster'}${percent}`;
}

/** The line beneath the headline. */
export function explanation(result: DagResult, style: Style): string {
  const { verdict, failure, comparison, trace, error } = result;
  if (failure) return failureSentence(failure, style);
  if (verdict === 'untimed' || (result.sketch && !comparison && result.touched?.length))
    return untimedSentence(result, style);
  if (result.sketch && !comparison)
    return 'Its shape changed. Give a baseline or an Airflow with earlier runs to have that priced.';
  if (!comparison) return `Why: ${style.text(error ?? result.unread ?? '')}`;
  const { change } = comparison;
  if (!change)
    return `With all its waiting it took ${duration(totalOf(trace!, 'total'))}. There is no earlier run to compare it with.`;
  if (comparison.doubt) return doubtSentence(result, comparison.doubt, change, style);
  if (comparison.forecast) return leadSentence(result, style);
  if (verdict === 'unchanged') return [unchangedSentence(change), ...absorbedSentences(result, style)].join(' ');
  const isOnlyOverBudget = comparison.overBudget && change.seconds <= change.detectableSeconds;
  return isOnlyOverBudget ? unchangedSentence(change) : leadSentence(result, style);
}

function unchangedSentence({ seconds, detectableSeconds, observed }: Change): string {
  const excusedSeconds = observed?.excusedSeconds ?? 0;
  const nothing = observed ? 'Nothing in it moved beyond its usual noise.' : 'Its new shape costs nothing.';
  const difference =
    Math.abs(seconds) < 0.05
      ? nothing
      : `That is ${duration(seconds)} ${seconds < 0 ? 'under' : 'over'} its usual time.`;
  const excuse =
    excusedSeconds > 0
      ? ` It also waited ${duration(excusedSeconds)} for slots that other runs held, which does not count.`
      : '';
  return `${difference} It takes ${duration(detectableSeconds)} to count as a change.${excuse}`;
}

function doubtSentence(result: DagResult, doubt: Doubt, change: Change, style: Style): string {
  switch (doubt.kind) {
    case 'unproven':
      return `Airflow has the DAG's own file, which did not change. That does not show that it has ${someOf(doubt.files.map((file) => style.name(file)))}. Tag the DAG with its commit to prove that.`;
    case 'waits': {
      const { extraDelaySeconds } = change.observed!;
      const kind = greatest(DELAY_KINDS, (other) => extraDelaySeconds[other])!;
      return `It spent ${duration(extraDelaySeconds[kind])} more than usual ${delayPhrase(result.trace!, kind, style)}. Its own work changed by ${signed(change.seconds)}.`;
    }
    case 'busy':
      return `Its tasks all took about ${times(doubt.factor)} as long. Either the workers were busy, or this change slows every task alike.`;
    case 'familiar':
      return `${style.name(doubt.taskId)} went from ${duration(doubt.fromSeconds)} to ${duration(doubt.toSeconds)}, but it has now and then been as slow on the base branch too.`;
    case 'unexplained':
      return result.touched
        ? 'It was slower than any baseline run, but not in the tasks that this change reaches.'
        : "It was slower than any baseline run, yet nothing that would explain it is beyond the tasks' own noise.";
    case 'behind':
      return `${leadSentence(result, style)} But this branch is behind ${result.baseline?.source === 'artifact' ? style.name(result.baseline.name!) : 'main, or whichever branch it is based on'}, so the difference may come from commits there. Merge or rebase, and run again.`;
  }
}

function times(factor: number): string {
  return `${factor.toFixed(factor < 2 ? 2 : 1)} times`;
}

function delayPhrase(trace: Trace, kind: DelayKind, style: Style): string {
  const [worst] = worstSteps(trace, kind);
  if (!worst || kind === 'scheduler' || splitOf(worst)[kind] < totalOf(trace, kind) / 2) return PART_NAMES[kind];
  if (kind === 'slot') return worst.slotWait ? `waiting for ${limitName(worst.slotWait, style)}` : PART_NAMES.slot;
  const task = style.name(fullName(trace, worst.instance));
  return kind === 'sensor' ? `waiting in the sensor ${task}` : `on failed tries of ${task}`;
}

/** Which baseline was used, and what was left out of the comparison. */
export function basisSentence(
  { baseline, comparison, trace }: DagResult,
  nowMs: number,
  style: Style,
): string | undefined {
  const change = comparison?.change;
  if (!baseline || !change) return undefined;
  const name = style.name(baseline.name ?? '');
  const where = { artifact: `in the artifact of ${name}`, file: `in ${name}`, airflow: "in Airflow's own history" }[
    baseline.source
  ];
  const toppedUp = baseline.source === 'airflow' ? 0 : baseline.runsFromAirflow;
  const more = toppedUp > 0 ? ` and ${toppedUp} in Airflow's own history` : '';
  const runs = `${plural(baseline.runs - toppedUp, 'run')} ${where}${more}, the newest ${age(nowMs - baseline.newestMs)}`;
  const usual = `${comparison.forecast && change.observed ? 'In staging it usually takes' : 'Usually'} ${duration(change.baselineSeconds)} ± ${duration(change.spreadSeconds)} (${runs}).`;
  const { observed } = change;
  const production = comparison.forecast
    ? ` ${productionSentences(comparison.forecast, style)
        .slice(observed ? 0 : 1)
        .join(' ')}`
    : '';
  if (!observed) return `${usual}${production.trimEnd()} Nothing was run: the change was read from the code.`;
  const uncounted = DELAY_KINDS.flatMap((kind) => {
    const isCounted = change.causes.some((cause) => COUNTED_AS[kind].includes(cause.kind));
    const seconds = kind === 'slot' || kind === 'scheduler' ? observed.extraDelaySeconds[kind] : totalOf(trace!, kind);
    return isCounted || seconds < Math.max(3, change.baselineSeconds / 50)
      ? []
      : `${duration(seconds)} ${delayPhrase(trace!, kind, style)}`;
  });
  const rest = uncounted.length > 0 ? ` Not counted: ${uncounted.join(', ')}.` : '';
  const isHostNotable =
    Math.abs(Math.log(observed.hostFactor)) > NOTABLE_HOST_SHIFT && comparison.doubt?.kind !== 'busy';
  const host = isHostNotable
    ? ` The tasks all took about ${times(observed.hostFactor)} as long as usual, which is put down to the workers' load.`
    : '';
  return usual + rest + host + production;
}

/** For several DAGs: `Of 12 DAGs, 1 failed and 2 are slower`. */
export function tally({ dags }: CheckResult): string {
  const words: [DagResult['verdict'], string, string?][] = [
    ['error', 'could not be checked'],
    ['failed', 'failed'],
    ['regression', 'is slower', 'are slower'],
    ['inconclusive', 'is inconclusive', 'are inconclusive'],
    ['untimed', 'needs a run to be timed', 'need a run to be timed'],
    ['no-baseline', 'has no baseline', 'have no baseline'],
    ['improvement', 'is faster', 'are faster'],
  ];
  const parts = words.flatMap(([verdict, one, several = one]) => {
    const count = dags.filter((dag) => dag.verdict === verdict).length;
    return count === 0 ? [] : `${count} ${count === 1 ? one : several}`;
  });
  if (parts.length === 0) return `All ${dags.length} DAGs are unchanged`;
  return `Of ${dags.length} DAGs, ${new Intl.ListFormat('en-GB').format(parts)}`;
}

export function acceptance({ acceptedBy, dags }: CheckResult, style: Style): string | undefined {
  if (acceptedBy === undefined || !dags.some(({ verdict }) => verdict === 'regression')) return undefined;
  return `The label ${style.name(acceptedBy)} accepts the slowdown, so it does not fail the check.`;
}
