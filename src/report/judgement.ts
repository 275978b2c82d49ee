import type { CauseKind } from '../model/cause.js';
import type { Comparison, Difference, Observed } from '../model/comparison.js';
import type { Origin } from '../model/history.js';
import { DELAY_KINDS, type DelayKind } from '../model/profile.js';
import type { DagResult, Proof } from '../model/result.js';
import type { Rules } from '../model/rules.js';
import type { Trace } from '../model/trace.js';
import { breaksIn } from '../model/verdict.js';
import { duration, plural } from '../model/wording.js';
import { delayPhrase, totalOf } from './advice.js';
import { placeOf } from './control.js';
import { marginSentences } from './deadlines.js';
import { age, NOTHING_SECONDS, signed, sparkline, times } from './figures.js';
import { code, joined, link, type Phrase, say } from './phrase.js';
import { bullets, type MaybeBlock } from './view.js';

const PROOFS: Record<Proof, string> = {
  bundle: "The run had this commit's code, by its Git bundle's version.",
  tag: "The run had this commit's code, by the DAG's tag.",
  source: "The run had this commit's DAG file, by its source. Files that it imports were not checked.",
  none: "There is no proof that the run had this commit's code.",
};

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
const NOTABLE_LOAD = Math.log(1.1);
const MOST_RUN_LINKS = 5;

/** What a verdict rests on, one fact to a sentence. */
export function judgementOf(result: DagResult, nowMs: number): MaybeBlock {
  const { comparison, trace, rules, proof } = result;
  return bullets([
    runsSentence(result),
    trace &&
      (result.isLocal
        ? say`Only the touched tasks and those before them ran, one at a time, in a local Airflow.`
        : [PROOFS[proof]]),
    historySentence(result, nowMs),
    ...(comparison
      ? [
          ...stagingSentences(comparison, result),
          ...productionSentences(comparison, result),
          !result.isNew && limitSentence(comparison, rules),
        ]
      : []),
    rules.endTaskId !== undefined && say`Time is counted up to the end of ${code(rules.endTaskId)}.`,
  ]);
}

function runsSentence({ runs, comparison }: DagResult): Phrase | undefined {
  if (runs.length === 0) return comparison && say`Nothing was run: the change was read from the code.`;
  const links = joined(
    runs.slice(0, MOST_RUN_LINKS).map((run) => link(code(run.runId), run.url)),
    ', ',
  );
  return say`${runs.length === 1 ? 'One run was judged' : `${runs.length} runs were judged together`}: ${links}.`;
}

export function originName(origin: Origin): Phrase {
  if (origin.source === 'airflow') return say`Airflow's own history`;
  return origin.source === 'artifact' ? say`the artifact of ${code(origin.name)}` : code(origin.name);
}

/** Which history was used, and what is usual in it. */
export function historySentence({ baseline, comparison }: DagResult, nowMs: number): Phrase | undefined {
  if (!baseline || !comparison) return undefined;
  const { origin, runs, runsFromAirflow, newestMs } = baseline;
  const { baselineSeconds, historySeconds } = comparison.difference;
  const isMixed = origin.source !== 'airflow' && runsFromAirflow > 0;
  const stored = say`${plural(isMixed ? runs - runsFromAirflow : runs, 'run')} in ${originName(origin)}`;
  const more = isMixed ? ` and ${runsFromAirflow} in Airflow's own history` : '';
  const range = [...new Set([Math.min(...historySeconds), Math.max(...historySeconds)].map(duration))];
  const usual = duration(baselineSeconds) + (range.length > 1 ? `, and has taken ${range.join(' to ')}` : '');
  return say`In ${comparison.staging ? 'staging' : 'production'} it usually takes ${usual} (${stored}${more}, the newest ${age(nowMs - newestMs)}).`;
}

function stagingSentences(
  { difference, adjustedSeconds, doubts, control }: Comparison,
  { trace, isLocal }: DagResult,
): (Phrase | false)[] {
  const { observed, historySeconds } = difference;
  if (!observed || !trace) return [];
  if (control?.tasks.length)
    return [
      say`A task is slower if each of its turns with the change took longer than each without. Whatever else slowed Airflow then slowed both.`,
    ];
  if (isLocal) return [];
  const uncounted = uncountedWaits(difference, observed, trace);
  const isLoaded = Math.abs(Math.log(observed.loadFactor)) > NOTABLE_LOAD && doubts[0]?.kind !== 'busy';
  const line = sparkline([...historySeconds, adjustedSeconds]);
  return [
    say`Staging's times are those of a quiet Airflow. Waiting for other DAGs' slots, for sensors and for a chance retry does not count.`,
    uncounted.length > 0 && say`Not counted: ${joined(uncounted, ', ')}.`,
    isLoaded &&
      say`The tasks all took about ${times(observed.loadFactor)} as long as usual, which is put down to the workers' load.`,
    say`Staging's runs, oldest first, and then this one: ${code(`${line.slice(0, -1)} ${line.slice(-1)}`)}`,
  ];
}

function uncountedWaits(
  { causes, baselineSeconds }: Difference,
  { extraDelaySeconds }: Observed,
  trace: Trace,
): Phrase[] {
  const phrases: Phrase[] = [];
  for (const kind of DELAY_KINDS) {
    if (causes.some((cause) => COUNTED_AS[kind].includes(cause.kind))) continue;
    // The usual wait for slots and for the scheduler is part of the replay.
    const seconds = kind === 'slot' || kind === 'scheduler' ? extraDelaySeconds[kind] : totalOf(trace, kind);
    if (seconds < Math.max(NOTABLE_WAIT_SECONDS, NOTABLE_WAIT_SHARE * baselineSeconds)) continue;
    phrases.push(say`${duration(seconds)} ${delayPhrase(trace, kind)}`);
  }
  return phrases;
}

function productionSentences({ forecast }: Comparison, result: DagResult): (Phrase | false)[] {
  if (forecast.environment !== 'production' || breaksIn(result).length > 0) return [];
  const margins = marginSentences(forecast);
  const isPartial = result.verdict === 'untimed' || result.verdict === 'inconclusive';
  const { runs, lowSeconds, highSeconds, isEstimate } = forecast;
  const range = `${signed(lowSeconds)} to ${signed(highSeconds)}`;
  const rangePhrase = isEstimate
    ? say`A task's time is scaled up from staging, so the effect in production is an estimate: ${range}.`
    : say`From run to run in production, the effect mostly ranges from ${range}.`;
  return [
    say`The verdict is production's: the change was replayed on ${plural(runs, 'run')} there, each with the waits that it had.`,
    highSeconds - lowSeconds >= NOTHING_SECONDS && rangePhrase,
    ...margins.map((sentence) => (isPartial ? say`Leaving out what is not priced: ${sentence}` : sentence)),
  ];
}

function limitSentence(comparison: Comparison, { thresholdPercent, minChangeSeconds }: Rules): Phrase {
  const { forecast, difference } = comparison;
  const seconds = forecast.environment === 'production' ? forecast.toleranceSeconds : difference.detectableSeconds;
  const noise = difference.observed ? ', and is more than the tasks usually vary' : '';
  return say`A change counts when it is over ${thresholdPercent}% and over ${duration(minChangeSeconds)}${noise}. In ${forecast.environment === 'production' ? 'production' : placeOf(comparison)}, that takes ${duration(seconds)}.`;
}
