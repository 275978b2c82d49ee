import { atFaceValue } from '../edits/measured/face-value.js';
import type { Measurement } from '../edits/measured/measure.js';
import { hollowAmong, timesOf } from '../edits/measured/turns.js';
import { riseOf } from '../model/cause.js';
import type { Comparison, Doubt } from '../model/comparison.js';
import { type Control, type Controlled, runsOf, type Side } from '../model/control.js';
import { editsOf, type Modification } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { Rules } from '../model/rules.js';
import { price } from '../replay/price.js';
import { FEWEST_TURNS, FINE_SHARE } from '../statistics/tuning.js';
import { overLimitIn, slowdownIn } from './slowdowns.js';

/** A comparison whose base can take turns with the change. `inProduction` prices modifications there, if it has a history. */
export function withControl(
  comparison: Comparison,
  measurement: Measurement,
  { by }: Control,
  rules: Rules,
  inProduction?: (modifications: Modification[]) => Forecast,
): Comparison {
  const { turned, usual, replayer, toleranceSeconds } = measurement;
  const modifications = atFaceValue(measurement);
  const mayCost = (): boolean => {
    if (price(editsOf(modifications), usual.samples, replayer).seconds > FINE_SHARE * toleranceSeconds) return true;
    const forecast = inProduction?.(modifications);
    if (!forecast) return false;
    return forecast.changeSeconds > FINE_SHARE * forecast.toleranceSeconds || overLimitIn({ forecast }) !== undefined;
  };
  const isSlow = slowdownIn(comparison, { rules }) !== undefined;
  const isOpen = !isSettled(measurement, isSlow) && (isSlow || mayCost());
  const control: Controlled = {
    by,
    tasks: turned.map(timesOf),
    openIds: isOpen ? risenAmong(modifications, measurement) : [],
    hollow: hollowAmong(turned, toleranceSeconds),
  };
  const isAnswered = turned.length > 0 || control.openIds.length === 0;
  const doubts = comparison.doubts.filter((doubt) => !isAnswered || outlastsTurns(doubt, comparison));
  // These say how little the baseline could show, and the verdict does not rest on that.
  const warnings = comparison.warnings.filter(
    ({ kind }) => !isAnswered || !['few-runs', 'noisy', 'already-merged'].includes(kind),
  );
  return { ...comparison, doubts, warnings, control };
}

/** The other doubts are guesses at what turns measure. A wait for the scheduler or for a slot is the Airflow's own load. */
function outlastsTurns(doubt: Doubt, { difference }: Comparison): boolean {
  if (doubt.kind !== 'waits') return doubt.kind === 'turns';
  return doubt.delay === 'sensor' || doubt.delay === 'retry' || difference.costless.some(({ kind }) => kind === 'pool');
}

/** The sure modifications alone are a slowdown, or there are no others. */
function isSettled(
  { turned, modifications, work, usual, replayer, toleranceSeconds }: Measurement,
  isSlow: boolean,
): boolean {
  const sure = modifications.filter(({ isTentative }) => !isTentative);
  if (turned.length === 0) return false;
  if (sure.length === modifications.length && work.unsure.length === 0) return true;
  return isSlow && price(editsOf(sure), usual.samples, replayer).seconds > toleranceSeconds;
}

/** The tasks that rose, without those whose rises are together too small to matter and that nothing was found in. */
function risenAmong(modifications: readonly Modification[], { work, toleranceSeconds }: Measurement): string[] {
  const foundIds = new Set([...work.slower, ...work.unsure].map(({ cause }) => cause?.taskId));
  const ids = new Set<string>();
  let leftOutSeconds = 0;
  for (const { cause } of modifications.toReversed()) {
    if (cause?.kind !== 'slower' || cause.taskId === null) continue;
    const isSlight =
      leftOutSeconds + riseOf(cause) <= (FINE_SHARE * toleranceSeconds) / 2 && !foundIds.has(cause.taskId);
    if (isSlight && riseOf(cause) < FINE_SHARE * (cause.from ?? 0)) leftOutSeconds += riseOf(cause);
    else ids.add(cause.taskId);
  }
  return [...ids].reverse();
}

/** What a control does next. `whole` is a new start, with a new run for each turn. */
export type Move =
  { kind: 'turn'; side: Side; taskIds: readonly string[] } | { kind: 'whole' } | { kind: 'hollow'; taskId: string };

/**
 * The sides take turns until the answer is clear, or each has had `mostTurns`. Undefined then.
 * `sureIds` get their fewest turns whatever the first ones showed.
 */
export function nextMove(
  control: Control,
  { openIds, hollow }: Controlled,
  mostTurns: number,
  sureIds: readonly string[] = [],
): Move | undefined {
  if (hollow && control.turns.some(({ isRepeat }) => isRepeat)) return { kind: 'whole' };
  if (hollow?.isOnBothSides) return { kind: 'hollow', taskId: hollow.taskId };

  const [bases, changes] = [runsOf(control, 'base').length, runsOf(control, 'change').length];
  const side = bases < changes ? 'base' : 'change';
  const turns = Math.min(bases, changes);
  const isOwed = sureIds.length > 0 && turns < FEWEST_TURNS;
  if (turns >= mostTurns || (openIds.length === 0 && !isOwed)) return undefined;
  return {
    kind: 'turn',
    side,
    taskIds: control.taskIds.length > 0 ? control.taskIds : [...new Set([...openIds, ...sureIds])],
  };
}

export function withoutRepeats(control: Control): Control {
  return { ...control, turns: control.turns.filter(({ isRepeat }) => !isRepeat) };
}
