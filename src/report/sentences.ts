import { DELAY_KINDS, type DelayKind } from '../model/profile.js';
import { maxBy } from '../model/statistics.js';
import { splitOf } from '../model/step.js';
import { duration, plural } from '../model/wording.js';
import type { Trace } from '../trace/trace.js';
import { fullName, limitName, PART_NAMES, totalOf, worstSteps } from './advice.js';
import { absorbedSentences, leadSentence } from './causes.js';
import { failureHeadline, failureSentence } from './failure.js';
import { age, signed, signedPercent } from './figures.js';
import type { CheckResult, DagResult, Outcome, Proof } from './result.js';
import type { Style } from './text.js';

export const ICONS: Record<Outcome, string> = {
  error: '⚠️',
  failed: '❌',
  regression: '🔴',
  inconclusive: '🟡',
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
  return `${style.name(result.dagId)} ${predicateOf(result)}`;
}

function predicateOf({ verdict, failure, comparison, rules }: DagResult): string {
  if (failure) return failureHeadline(failure);
  if (!comparison) return 'could not be checked';
  const { change, adjustedSeconds, overBudget } = comparison;
  if (overBudget) return `takes ${duration(adjustedSeconds)}, over its budget of ${duration(rules.budgetSeconds!)}`;
  if (!change) return `takes ${duration(adjustedSeconds)}, and has no baseline yet`;
  const percent = change.percent === null ? '' : ` (${signedPercent(change.percent)})`;
  if (verdict === 'inconclusive')
    return `ran ${duration(change.wallChangeSeconds)} late, but this change may not be why`;
  if (verdict === 'unchanged') return `is unchanged at ${duration(adjustedSeconds)}`;
  return `is ${duration(change.seconds)} ${change.seconds > 0 ? 'slower' : 'faster'}${percent}`;
}

/** The line beneath the headline. */
export function explanation(result: DagResult, style: Style): string {
  const { verdict, failure, comparison, trace, error } = result;
  if (failure) return failureSentence(failure, style);
  if (!comparison) return `Why: ${style.text(error ?? '')}`;
  const { change } = comparison;
  if (!change)
    return `With all its waiting it took ${duration(totalOf(trace!, 'total'))}. There is no earlier run to compare it with.`;
  if (verdict === 'inconclusive') {
    const kind = maxBy(DELAY_KINDS, (other) => change.extraDelaySeconds[other])!;
    return `It spent ${duration(change.extraDelaySeconds[kind])} more than usual ${delayPhrase(trace!, kind, style)}. Its own work changed by ${signed(change.seconds)}.`;
  }
  const within = `That is ${duration(change.seconds)} ${change.seconds < 0 ? 'under' : 'over'} its usual time. It takes ${duration(change.detectableSeconds)} to count as a change.`;
  if (verdict === 'unchanged') return [within, ...absorbedSentences(result, style)].join(' ');
  return comparison.overBudget && change.seconds < change.detectableSeconds ? within : leadSentence(result, style);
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
  const runs = `${plural(baseline.runs, 'run')} ${where}, the newest ${age(nowMs - baseline.newestMs)}`;
  const uncounted = DELAY_KINDS.flatMap((kind) => {
    const counted = change.causes.some((cause) => cause.kind.startsWith(kind));
    // The run's own tasks queueing for a limit are part of the replay.
    const seconds = /slot|scheduler/.test(kind) ? change.extraDelaySeconds[kind] : totalOf(trace!, kind);
    const ownQueue = kind === 'slot' && change.causes.some((cause) => /pool|concurrency/.test(cause.kind));
    return counted || ownQueue || seconds < Math.max(3, change.baselineSeconds / 50)
      ? []
      : `${duration(seconds)} ${delayPhrase(trace!, kind, style)}`;
  });
  const rest = uncounted.length > 0 ? ` Not counted: ${uncounted.join(', ')}.` : '';
  return `Usually ${duration(change.baselineSeconds)} ± ${duration(change.spreadSeconds)} (${runs}).${rest}`;
}

/** For several DAGs: `Of 12 DAGs, 1 failed and 2 are slower`. */
export function tally({ dags }: CheckResult): string {
  const words: [DagResult['verdict'], string, string?][] = [
    ['error', 'could not be checked'],
    ['failed', 'failed'],
    ['regression', 'is slower', 'are slower'],
    ['inconclusive', 'is inconclusive', 'are inconclusive'],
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
