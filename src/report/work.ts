import type { Comparison, Rules, TotalWork } from '../model/comparison.js';
import { duration } from '../model/wording.js';
import { causePhrase } from './causes.js';
import { signed, signedPercent } from './figures.js';
import type { Style } from './text.js';

function percentOf({ changeSeconds, usualSeconds }: TotalWork): string {
  return usualSeconds > 0 ? ` (${signedPercent((100 * changeSeconds) / usualSeconds)})` : '';
}

/** What follows the DAG's name when its work is what fails it. */
export function workPredicate(work: TotalWork, { workThresholdPercent }: Rules): string {
  return `does ${duration(work.changeSeconds)} more work${percentOf(work)}, over its work-threshold of ${workThresholdPercent}%`;
}

export function workExplanation({ change }: Comparison, style: Style): string {
  const phrases = change!.work.causes.map((cause) => `${causePhrase(cause, style)}.`);
  const causes = phrases.join(' ') || 'No one task stands out: many each do a little more.';
  return `${causes} The run's own length changed by ${signed(change!.seconds)}.`;
}

export function workSentence({ change, isForWork }: Comparison): string | undefined {
  const work = change?.work;
  if (!work?.isNotable || isForWork) return undefined;
  const after = duration(work.usualSeconds + work.changeSeconds);
  return `The work of all its tasks together went from ${duration(work.usualSeconds)} to ${after}${percentOf(work)}.`;
}
