import { greatest, sum } from 'd3-array';
import { linearRegression, linearRegressionLine } from 'simple-statistics';
import { isNonEmpty } from '../model/lists.js';
import type { Certainty } from '../model/watch.js';
import { jitterOf, levelOf, type Point, segmentsOf, stepNoiseOf } from './change-points.js';
import { type Dated, weekBefore } from './seasons.js';
import { lowerQuantile, median, robustSpread } from './summary.js';
import * as tuned from './tuning.js';

/** A point of production's history. */
export interface Sample extends Point, Dated {
  /** What it would have gained by following the tasks beside it. */
  load: number;
}

/** A change of level that is neither a wild run, nor a busy cluster, nor a pattern, nor a steady growth. */
export interface Step<Item extends Sample> {
  /** The nearest runs on each side, oldest first. */
  before: readonly Item[];
  after: readonly Item[];
  /** It came between these. They are not neighbours if the runs between them could be of either level. */
  lastUsual: Item;
  firstChanged: Item;
  from: number;
  to: number;
  certainty: Certainty;
}

/** One run in five may fall out of line after a step, as after none. */
const STRAY_SHARE = 0.2;

/** Longpole's one test of a change of level in a series, given oldest first and without its seasons. */
export function stepsIn<Item extends Sample>(samples: readonly Item[]): Step<Item>[] {
  if (!isNonEmpty(samples)) return [];
  const starts: number[] = [];
  let position = 0;
  for (const { points } of segmentsOf(samples, stepNoiseOf(samples))) {
    starts.push(position);
    position += points.length;
  }

  const steps: Step<Item>[] = [];
  let since = 0;
  for (const [index, start] of starts.entries()) {
    const step = stepAt(samples, since, start, starts[index + 1] ?? samples.length);
    if (!step || step.certainty === 'early') continue;
    steps.push(step);
    since = start;
  }

  // The newest runs may be too few to pay for a cut, and still be a step once the load is taken out.
  const young: Step<Item>[] = [];
  for (let start = Math.max(since + 1, samples.length - tuned.SETTLED_RUNS); start < samples.length; start++) {
    const step = stepAt(samples, since, start, samples.length);
    if (step) young.push(step);
  }
  const best = greatest(young, weightOf);
  return best ? [...steps, best] : steps;
}

/** How much of the runs' distance from the old level a step explains. */
function weightOf({ after, from }: Step<Sample>): number {
  const level = levelOf(after);
  return sum(after, ({ value }) => Math.abs(value - from) - Math.abs(value - level));
}

function stepAt<Item extends Sample>(
  samples: readonly Item[],
  since: number,
  start: number,
  end: number,
): Step<Item> | undefined {
  const before = samples.slice(Math.max(since, start - tuned.RECENT_RUNS), start);
  const after = samples.slice(start, Math.min(end, start + tuned.RECENT_RUNS));
  if (before.length < tuned.LASTING_RUNS || start < tuned.FEW_RUNS) return undefined;
  const from = levelOf(before);
  const to = levelOf(after);
  if (after.length < tuned.LASTING_RUNS && Math.abs(to - from) < Math.log(tuned.EARLY_FACTOR)) return undefined;
  const sign = Math.sign(to - from);
  const usualLoad = median(before.map(({ load }) => load));
  // Load can excuse a change, and never make one.
  const ownMoveOf = ({ value, load }: Sample): number => sign * (value - from) - Math.max(0, sign * (load - usualLoad));
  const moves = after.map(ownMoveOf);
  const size = median(moves);
  if (size <= 0 || lowerQuantile(moves, STRAY_SHARE) < tuned.SHOWN_SHARE * size) return undefined;

  // A task whose level wanders has a wide spread, and still shows a jump clear of every recent run.
  const clearance = Math.min(...moves) - Math.max(...before.map(ownMoveOf));
  const least = tuned.LEAST_STEP_NOISE;
  if (size < tuned.LIKELY_DEVIATIONS * least && clearance < tuned.CLEAR_JITTERS * least) return undefined;

  const earlier = samples.slice(0, start);
  const unevenness = tuned.UNEVEN_SHARE * (Math.abs(to - from) - size);
  const noise = noiseBefore(before, earlier);
  const deviations = size / Math.max(noise.spread, unevenness);
  const isJump = clearance >= tuned.CLEAR_JITTERS * Math.max(noise.jitter, unevenness);
  if (deviations < tuned.LIKELY_DEVIATIONS && !isJump) return undefined;
  const isSeen = (sample: Sample): boolean => ownMoveOf(sample) >= tuned.SEEN_SHARE * size;
  // The same step came a week before, which is too few weeks to show as a pattern.
  const wasSo = ({ dueMs }: Sample): boolean => weekBefore(earlier, dueMs).some(isSeen);
  const isWeekly = after.every(wasSo) && !before.slice(-tuned.LASTING_RUNS).every(wasSo);
  if (isWeekly || (!isJump && isCreep(before, after))) return undefined;

  const certainty = certaintyOf(size, deviations, end - start, earlier.map(isSeen), before.length);
  if (!certainty) return undefined;
  const shareOf = ({ value }: Sample): number => (value - from) / (to - from);
  const lastUsual = isJump
    ? before.at(-1)
    : before.slice(-tuned.LASTING_RUNS).findLast((item) => shareOf(item) < tuned.SHOWN_SHARE);
  const firstChanged = after.find((item) => shareOf(item) > 1 - tuned.SHOWN_SHARE);
  if (!lastUsual || !firstChanged) return undefined;
  return { before, after, lastUsual, firstChanged, from, to, certainty };
}

/** With the load taken out, if that leaves less. A few runs may agree by chance, so the longer past has its say. */
function noiseBefore(before: readonly Sample[], earlier: readonly Sample[]): { spread: number; jitter: number } {
  const noiseOf = (valueOf: (sample: Sample) => number): { spread: number; jitter: number } => {
    const values = before.map(valueOf);
    const level = median(values);
    const { size } = jitterOf(earlier.map((sample) => ({ ...sample, value: valueOf(sample) })));
    const jitter = Math.max(tuned.LEAST_STEP_NOISE, size);
    return { spread: Math.max(jitter, robustSpread(values.map((value) => value - level))), jitter };
  };
  const [raw, unloaded] = [noiseOf(({ value }) => value), noiseOf(({ value, load }) => value - load)];
  return unloaded.spread < raw.spread ? unloaded : raw;
}

/** A straight line fits the runs as well as two levels do. */
function isCreep(before: readonly Sample[], after: readonly Sample[]): boolean {
  const values = [...before, ...after].map(({ value }) => value);
  const line = linearRegressionLine(linearRegression([...values.entries()]));
  const errorAround = (samples: readonly Sample[]): number => {
    const level = levelOf(samples);
    return sum(samples, ({ value }) => Math.abs(value - level));
  };
  return sum(values, (value, index) => Math.abs(value - line(index))) < errorAround(before) + errorAround(after);
}

/** `seen` tells, for each earlier run, whether it was like the new level. The last `recent` of them are the usual ones. */
function certaintyOf(
  size: number,
  deviations: number,
  runs: number,
  seen: readonly boolean[],
  recent: number,
): Certainty | undefined {
  if (runs < tuned.LASTING_RUNS) {
    const isLarge = deviations >= tuned.EARLY_DEVIATIONS && size >= Math.log(tuned.EARLY_FACTOR);
    return isLarge && !seen.slice(-recent).includes(true) ? 'early' : undefined;
  }
  let spell = 0;
  let longestSpell = 0;
  for (const isSeen of seen) {
    spell = isSeen ? spell + 1 : 0;
    longestSpell = Math.max(longestSpell, spell);
  }
  // A task that has come back from such a level by itself may do so again, until it has stayed twice as long.
  const hasOutlasted = runs >= 2 * Math.min(longestSpell, tuned.SETTLED_RUNS);
  const isClear = deviations >= tuned.SURE_DEVIATIONS || runs >= tuned.SETTLED_RUNS;
  return isClear && hasOutlasted ? 'sure' : 'likely';
}
