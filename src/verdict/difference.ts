import { deviation } from 'd3-array';
import { type Adjusted, adjustedRuns, speakerOf } from '../edits/measured/adjusted.js';
import { detectableSecondsOf } from '../edits/measured/blind-spots.js';
import { extraDelays, latenessOf } from '../edits/measured/clock.js';
import { doubtsOf } from '../edits/measured/doubts.js';
import { findTotalWork } from '../edits/measured/find-total-work.js';
import type { Facts, Measurement } from '../edits/measured/measure.js';
import { unusualFactorOf } from '../edits/measured/worker-load.js';
import { totalWorkOf } from '../edits/total-work.js';
import { riseOf } from '../model/cause.js';
import type { Difference, Doubt } from '../model/comparison.js';
import { mapEach, newestOf } from '../model/lists.js';
import type { Rules } from '../model/rules.js';
import { driftOf } from '../statistics/drift.js';
import { toMillisecond } from '../statistics/summary.js';
import { RECENT_RUNS } from '../statistics/tuning.js';
import { explain, withRemainder } from './causes.js';

/** The figures of measured runs beside their baseline, the run that speaks for them, and the doubts about them. */
export function differenceOf(
  measurement: Measurement,
  facts: Facts,
  rules: Rules,
): { difference: Difference; speaker: Adjusted; doubts: Doubt[] } {
  const { sides, usual, slack, modifications, changeSeconds, toleranceSeconds, replayer } = measurement;
  const runs = adjustedRuns(measurement, facts);
  const speaker = speakerOf(runs, measurement.usualSeconds);

  const { hopSeconds, markerSeconds } = usual.workload;
  const earlier = mapEach(sides.history, (run) => {
    return { run, replaySeconds: replayer.secondsOf({ ...run, hopSeconds, markerSeconds }) };
  });
  const hasMovedPool = modifications.some(({ cause }) => cause?.kind === 'pool');
  // Time that the change itself won back makes up for as much waiting.
  const allowedSeconds = toleranceSeconds - Math.min(0, changeSeconds);
  const lateness = latenessOf(runs, newestOf(earlier, RECENT_RUNS), allowedSeconds, !hasMovedPool);
  const extraDelaySeconds = extraDelays(speaker, usual.runs);

  const historySeconds = mapEach(earlier, ({ replaySeconds }) => replaySeconds);
  const isOneCommit = sides.history.every(({ commit }) => commit !== null && commit === sides.history[0].commit);
  const baselinePath = usual.workload.tasks
    .map(({ id }) => id)
    .filter((id) => toMillisecond(slack.get(id) ?? Infinity) === 0);
  const difference: Difference = {
    ...figuresOf(measurement, speaker, rules),
    observed: {
      extraDelaySeconds,
      excusedSeconds: lateness.excusedSeconds,
      loadFactor: unusualFactorOf(speaker.load),
      baselinePath,
    },
    historySeconds: [...historySeconds],
    driftSeconds: isOneCommit ? null : driftOf(historySeconds, rules),
  };
  return { difference, speaker, doubts: doubtsOf(measurement, runs, lateness, extraDelaySeconds) };
}

type Figures = Omit<Difference, 'observed' | 'historySeconds' | 'driftSeconds'>;

function figuresOf(measurement: Measurement, speaker: Adjusted, rules: Rules): Figures {
  const { usual, slack, modifications, changeSeconds, toleranceSeconds, replayer } = measurement;
  const baselineSeconds = toMillisecond(measurement.usualSeconds);
  const hasMoved = Math.abs(changeSeconds) > toleranceSeconds;
  const detectableSeconds = hasMoved ? toleranceSeconds : detectableSecondsOf(measurement);

  // The run's own figure is the plainer one, but another task's luck may carry it to the wrong side of the tolerance.
  const measured = toMillisecond(speaker.quietSeconds) - baselineSeconds;
  const agrees = hasMoved
    ? measured * Math.sign(changeSeconds) > toleranceSeconds
    : Math.abs(measured) <= detectableSeconds;
  const seconds = toMillisecond(agrees && measurement.turned.length === 0 ? measured : changeSeconds);

  const { causes, absorbed, costless } = explain(usual.workload, modifications, replayer);
  return {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(usual.samples, (sample) => replayer.secondsOf(sample)) ?? 0,
    detectableSeconds,
    causes: withRemainder(causes, seconds),
    absorbed: absorbed.filter((cause) => riseOf(cause) > rules.minChangeSeconds / 2),
    costless,
    work: totalWorkOf(usual.workload, findTotalWork(measurement), rules),
    slack,
  };
}
