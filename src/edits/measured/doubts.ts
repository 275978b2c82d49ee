import type { Doubt } from '../../model/comparison.js';
import { byRise, type Edit, editsOf, type Modification } from '../../model/edit.js';
import { leastOf } from '../../model/lists.js';
import { DELAY_KINDS, type DelayKind } from '../../model/profile.js';
import { price } from '../../replay/price.js';
import { UNEXPLAINED_TOLERANCES } from '../../statistics/tuning.js';
import type { Adjusted } from './adjusted.js';
import type { Lateness } from './clock.js';
import type { Measurement } from './measure.js';
import { unusualFactorOf } from './worker-load.js';

/** Other readings of the judged runs, in which the change costs more than the tolerance. */
export function doubtsOf(
  measurement: Measurement,
  runs: readonly Adjusted[],
  lateness: Lateness,
  extraDelaySeconds: Record<DelayKind, number>,
): Doubt[] {
  const doubts = [
    busyDoubt(measurement),
    unsureDoubt(measurement, (more) => costWith(editsOf(more), measurement)),
    waitsDoubt(lateness, extraDelaySeconds),
    unexplainedDoubt(measurement, runs),
  ];
  return doubts.filter((doubt) => doubt !== undefined);
}

/** What the modifications would cost with more edits, if that is over the tolerance. */
function costWith(
  more: readonly Edit[],
  { modifications, usual, replayer, toleranceSeconds }: Measurement,
): number | undefined {
  const { seconds } = price([...editsOf(modifications), ...more], usual.samples, replayer);
  return seconds > toleranceSeconds ? seconds : undefined;
}

/** The slowness that all tasks share may be the change's doing. */
function busyDoubt(measurement: Measurement): Doubt | undefined {
  const factor = Math.min(...measurement.loads.map(unusualFactorOf));
  const edits = measurement.suspects.map(({ task }): Edit => ({ kind: 'scale', taskId: task.id, factor }));
  const all = [{ factor, edits }, ...measurement.models.flatMap(({ busy }) => busy ?? [])].filter(
    (load) => load.factor > 1,
  );
  const seconds = all.length > 0 ? costWith(editsOf(all), measurement) : undefined;
  return seconds === undefined
    ? undefined
    : { kind: 'busy', factor: Math.max(...all.map((load) => load.factor)), seconds };
}

/** `costOf` gives what more modifications would cost, if that is over the tolerance. */
export function unsureDoubt(
  { work: { unsure }, turned }: Measurement,
  costOf: (more: Modification[]) => number | undefined,
): Doubt | undefined {
  const { taskId, step, from = 0, to = 0 } = unsure.toSorted(byRise)[0]?.cause ?? {};
  if (!taskId) return undefined;
  const seconds = costOf(unsure);
  const kind = turned.length > 0 ? 'turns' : 'familiar';
  return seconds === undefined
    ? undefined
    : { kind, taskId: step ? `${taskId}/${step.name}` : taskId, fromSeconds: from, toSeconds: to, seconds };
}

function waitsDoubt({ unexplainedSeconds }: Lateness, extraDelaySeconds: Record<DelayKind, number>): Doubt | undefined {
  if (unexplainedSeconds <= 0) return undefined;
  const delay = leastOf(DELAY_KINDS, (kind) => -extraDelaySeconds[kind]);
  return { kind: 'waits', seconds: unexplainedSeconds, delay, delaySeconds: extraDelaySeconds[delay] };
}

/** The modifications do not explain it, and yet every judged run is well beyond the baseline's slowest, or far beyond its usual. */
function unexplainedDoubt(measurement: Measurement, runs: readonly Adjusted[]): Doubt | undefined {
  const { usual, usualSeconds, changeSeconds, toleranceSeconds, replayer } = measurement;
  if (changeSeconds > toleranceSeconds) return undefined;
  const slowest = Math.max(...usual.samples.map((sample) => replayer.secondsOf(sample)));
  const quickest = Math.min(...runs.map(({ quietSeconds }) => quietSeconds));
  const mostSeconds = Math.min(slowest + toleranceSeconds, usualSeconds + UNEXPLAINED_TOLERANCES * toleranceSeconds);
  return quickest > mostSeconds ? { kind: 'unexplained', seconds: quickest - usualSeconds } : undefined;
}
