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
  /** How far the tasks beside it were above their own levels. */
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
  /** Without what the tasks beside it moved by. */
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
  const sign = Math.sign(levelOf(after) - from);
  const usualLoad = median(before.map(({ load }) => load));
  // Load can excuse a change, and never make one.
  const ownMoveOf = ({ value, load }: Sample): number => sign * (value - from) - Math.max(0, sign * (load - usualLoad));
  const moves = after.map(ownMoveOf);
  const size = median(moves);
  if (size <= tuned.LEAST_STEP_NOISE || lowerQuantile(moves, STRAY_SHARE) < tuned.SHOWN_SHARE * size) return undefined;

  const earlier = samples.slice(0, start);
  const unevenness = tuned.UNEVEN_SHARE * (Math.abs(levelOf(after) - from) - size);
  const deviations = size / Math.max(noiseBefore(before, earlier), unevenness);
  if (deviations < tuned.LIKELY_DEVIATIONS) return undefined;
  const isSeen = (sample: Sample): boolean => ownMoveOf(sample) >= tuned.SEEN_SHARE * size;
  const isWeekly = after.every(({ dueMs }) => weekBefore(earlier, dueMs).some(isSeen));
  if (isWeekly || isCreep(before, after)) return undefined;

  const certainty = certaintyOf(size, deviations, end - start, earlier.map(isSeen), before.length);
  if (!certainty) return undefined;
  const shareOf = ({ value }: Sample): number => (value - from) / (levelOf(after) - from);
  const lastUsual = before.slice(-tuned.LASTING_RUNS).findLast((own) => shareOf(own) < tuned.SHOWN_SHARE);
  const firstChanged = after.find((own) => shareOf(own) > 1 - tuned.SHOWN_SHARE);
  if (!lastUsual || !firstChanged) return undefined;
  return { before, after, lastUsual, firstChanged, from, to: from + sign * size, certainty };
}

/** With the load taken out, if that leaves less. A few runs may agree by chance, so the longer past has its say. */
function noiseBefore(before: readonly Sample[], earlier: readonly Sample[]): number {
  const noiseOf = (valueOf: (sample: Sample) => number): number => {
    const values = before.map(valueOf);
    const level = median(values);
    const jitter = jitterOf(earlier.map((sample) => ({ ...sample, value: valueOf(sample) })));
    return Math.max(robustSpread(values.map((value) => value - level)), jitter.size);
  };
  const noises = [noiseOf(({ value }) => value), noiseOf(({ value, load }) => value - load)];
  return Math.max(tuned.LEAST_STEP_NOISE, Math.min(...noises));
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
