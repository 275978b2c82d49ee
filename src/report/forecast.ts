import type { Cause } from '../model/comparison.js';
import { deadlineName, finishWithMargin } from '../model/deadline.js';
import { isAtRisk, type DeadlineCount, type Forecast, type Suggestion } from '../model/forecast.js';
import { duration, plural } from '../model/wording.js';
import { NOTHING_SECONDS, signed } from './figures.js';
import type { Style } from './text.js';

function missPhrase({ deadline, runs, metBefore, metAfter }: DeadlineCount): string {
  const before = metBefore === runs ? 'none' : runs - metBefore;
  return `miss its ${deadlineName(deadline)} deadline on ${runs - metAfter} of the last ${plural(runs, 'run')}, up from ${before}`;
}

/** What follows the DAG's name in a headline, if a deadline is the news. */
export function deadlinePredicate({ deadline, downstream }: Forecast, style: Style): string | undefined {
  if (deadline && isAtRisk(deadline)) return `would ${missPhrase(deadline)}`;
  const other = downstream.find(isAtRisk);
  return other && `would make ${style.name(other.dagId)} ${missPhrase(other)}`;
}

export function changePredicate({ changeSeconds, usualSeconds, isEstimate }: Forecast): string {
  const percent =
    usualSeconds > 0
      ? ` (${changeSeconds < 0 ? '−' : '+'}${Math.round(Math.abs((100 * changeSeconds) / usualSeconds))}%)`
      : '';
  return `would be ${isEstimate ? 'about ' : ''}${duration(changeSeconds)} ${changeSeconds > 0 ? 'slower' : 'faster'} in production${percent}`;
}

export function rangePhrase({ lowSeconds, highSeconds }: Forecast): string {
  return highSeconds - lowSeconds < NOTHING_SECONDS ? '' : ` (${signed(lowSeconds)} to ${signed(highSeconds)})`;
}

export function costSentence(forecast: Forecast): string {
  const { changeSeconds, isEstimate, deadline, downstream } = forecast;
  const size = `${isEstimate ? 'an estimated ' : ''}${duration(changeSeconds)}`;
  if (Math.abs(changeSeconds) < NOTHING_SECONDS) {
    const costs = isEstimate ? 'is estimated to cost' : 'costs';
    return [deadline ?? [], downstream].flat().some(isAtRisk)
      ? `That ${costs} a usual run nothing, but it delays some${rangePhrase(forecast)}.`
      : `That ${costs} production nothing${rangePhrase(forecast)}.`;
  }
  const cost = `That ${changeSeconds > 0 ? 'costs' : 'saves'} production ${size}${rangePhrase(forecast)}.`;
  return deadline ? `${cost} ${finishSentence(deadline)}` : cost;
}

export function finishSentence({ deadline, marginBeforeSeconds, marginAfterSeconds }: DeadlineCount): string {
  const [before, after] = [marginBeforeSeconds, marginAfterSeconds].map((margin) => finishWithMargin(deadline, margin));
  const when = deadline.kind === 'time' ? `at ${after}` : `${after} after it was due`;
  return `It would usually finish ${when}${before === after ? '' : `, not ${before}`}.`;
}

function marginPhrase(seconds: number): string {
  return `${duration(seconds)} ${seconds < 0 ? 'late' : 'to spare'}`;
}

function countSentence(count: DeadlineCount, subject: string): string {
  const { deadline, runs, metBefore, metAfter, marginBeforeSeconds, marginAfterSeconds } = count;
  const before = `${subject} met its ${deadlineName(deadline)} deadline on ${metBefore} of ${plural(runs, 'run')}, usually ${marginPhrase(marginBeforeSeconds)}`;
  const isSame = metBefore === metAfter && Math.abs(marginAfterSeconds - marginBeforeSeconds) < NOTHING_SECONDS;
  return isSame
    ? `${before}.`
    : `${before}. With the change: ${metAfter} of ${runs}, ${marginPhrase(marginAfterSeconds)}.`;
}

export function deadlineSentences({ deadline, downstream }: Forecast, style: Style): string[] {
  return [
    ...(deadline ? [countSentence(deadline, 'It')] : []),
    ...downstream.map((other) => countSentence(other, `${style.name(other.dagId)}, which waits for it,`)),
  ];
}

/** One cause's effect in production, for a table. */
export function productionCell(cause: Cause | undefined, isMeasured: boolean): string {
  if (cause && Math.abs(cause.seconds) >= NOTHING_SECONDS)
    return `${isMeasured ? 'about ' : ''}${signed(cause.seconds)}`;
  const slack = cause?.slackSeconds ?? Infinity;
  return slack < Infinity && slack >= NOTHING_SECONDS ? `none, within its ${duration(slack)} of slack` : 'none';
}

export function suggestionText({ words }: Suggestion, style: Style): string {
  return words.map((word) => (typeof word === 'string' ? word : style.name(word.name))).join('');
}
