import type { CauseKind, Difference, Observed } from '../model/comparison.js';
import { DELAY_KINDS, type DelayKind } from '../model/profile.js';
import type { BaselineUsed, DagResult } from '../model/result.js';
import type { Trace } from '../model/trace.js';
import { duration, plural } from '../model/wording.js';
import { delayPhrase, totalOf } from './advice.js';
import { age, times } from './figures.js';
import { deadlineSentences } from './forecast.js';
import type { Style } from './text.js';
import { workSentence } from './work.js';

/** The causes that make each kind of waiting part of the change. */
const COUNTED_AS: Record<DelayKind, readonly CauseKind[]> = {
  sensor: ['sensor_wait'],
  retry: ['retry'],
  slot: ['pool', 'pool_size', 'concurrency', 'task_concurrency'],
  scheduler: ['launch'],
};
/** Smaller waits and shifts than these are in every run. */
const NOTABLE_WAIT_SECONDS = 3;
const NOTABLE_WAIT_SHARE = 0.02;
const NOTABLE_HOST_SHIFT = Math.log(1.1);

/** Which history was used, and what was left out of the comparison. */
export function basisSentence(
  { baseline, comparison, trace }: DagResult,
  nowMs: number,
  style: Style,
): string | undefined {
  if (!baseline || !comparison?.change) return undefined;
  const { change, forecast, doubt } = comparison;
  const { observed } = change;
  const usual = `${duration(change.baselineSeconds)} ± ${duration(change.spreadSeconds)} (${runsPhrase(baseline, nowMs, style)})`;
  const sentences = [forecast && observed ? `In staging it usually takes ${usual}.` : `Usually ${usual}.`];

  const work = workSentence(comparison);
  if (work) sentences.unshift(work);
  if (observed) {
    const uncounted = uncountedWaits(change, observed, trace!, style);
    if (uncounted.length > 0) sentences.push(`Not counted: ${uncounted.join(', ')}.`);
    if (Math.abs(Math.log(observed.loadFactor)) > NOTABLE_HOST_SHIFT && doubt?.kind !== 'busy') {
      sentences.push(
        `The tasks all took about ${times(observed.loadFactor)} as long as usual, which is put down to the workers' load.`,
      );
    }
    if (forecast)
      sentences.push(
        `In production it usually takes ${duration(forecast.usualSeconds)} (${plural(forecast.runs, 'run')}).`,
      );
  }
  if (forecast) sentences.push(...deadlineSentences(forecast, style));
  if (!observed) sentences.push('Nothing was run: the change was read from the code.');
  return sentences.join(' ');
}

function runsPhrase(
  { source, name = '', runs, runsFromAirflow, newestMs }: BaselineUsed,
  nowMs: number,
  style: Style,
): string {
  const newest = `the newest ${age(nowMs - newestMs)}`;
  if (source === 'airflow') return `${plural(runs, 'run')} in Airflow's own history, ${newest}`;
  const store = source === 'artifact' ? `the artifact of ${style.name(name)}` : style.name(name);
  const more = runsFromAirflow > 0 ? ` and ${runsFromAirflow} in Airflow's own history` : '';
  return `${plural(runs - runsFromAirflow, 'run')} in ${store}${more}, ${newest}`;
}

function uncountedWaits(
  { causes, baselineSeconds }: Difference,
  { extraDelaySeconds }: Observed,
  trace: Trace,
  style: Style,
): string[] {
  const phrases: string[] = [];
  for (const kind of DELAY_KINDS) {
    if (causes.some((cause) => COUNTED_AS[kind].includes(cause.kind))) continue;
    // The usual wait for slots and for the scheduler is part of the replay.
    const seconds = kind === 'slot' || kind === 'scheduler' ? extraDelaySeconds[kind] : totalOf(trace, kind);
    if (seconds < Math.max(NOTABLE_WAIT_SECONDS, NOTABLE_WAIT_SHARE * baselineSeconds)) continue;
    phrases.push(`${duration(seconds)} ${delayPhrase(trace, kind, style)}`);
  }
  return phrases;
}
