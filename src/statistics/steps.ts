import { greatest, group, range, sum } from 'd3-array';
import { linearRegression, linearRegressionLine } from 'simple-statistics';
import { isNonEmpty, lastOf } from '../model/lists.js';
import { DAY_MS } from '../model/time.js';
import type { Certainty } from '../model/watch.js';
import { errorOf, jitterOf, levelOf, type Point, segmentsOf, stepNoiseOf } from './change-points.js';
import { type Dated, NIGHTLY_MS, PERIODS } from './seasons.js';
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
/** A level rests on the runs of so long, if those are more than the recent ones. */
const LEVEL_MS = tuned.SETTLED_RUNS * DAY_MS;

/**
 * Longpole's one test of a change of level in a series, given oldest first and without its seasons.
 * `past` may reach further back, and shows what the like days of other weeks and months took.
 */
export function stepsIn<Item extends Sample>(samples: readonly Item[], past = samples): Step<Item>[] {
  if (!isNonEmpty(samples)) return [];
  const starts: number[] = [];
  let position = 0;
  for (const { points } of segmentsOf(samples, stepNoiseOf(samples))) {
    starts.push(position);
    position += points.length;
  }

  // A level that is left again within a day is a spell, however many runs it has.
  const dayMs = lastingMsOf(lastOf(samples).dueMs - samples[0].dueMs);
  const isDayAfter = (index: number, start: number): boolean => samples[index]!.dueMs - samples[start]!.dueMs >= dayMs;
  const endOf = (start: number): number => starts.find((next) => isDayAfter(next, start)) ?? samples.length;
  const lastingAt = (cut: Cut): Step<Item>[] => {
    const step = stepAt(samples, past, cut);
    return step && step.certainty !== 'early' ? [step] : [];
  };
  const steps: Step<Item>[] = [];
  let since = 0;
  for (const start of starts) {
    if (!isDayAfter(start, since) || start <= since) continue;
    const end = endOf(start);
    const [first] = lastingAt({ since, start, end });
    if (!first) continue;
    const rivals = starts
      .filter((other) => other > start && other < end)
      .flatMap((other) => lastingAt({ since, start: other, end }));
    const step = greatest([first, ...rivals], weightOf)!;
    steps.push(step);
    since = samples.indexOf(step.after[0]!);
  }

  // The newest runs may be too few to pay for a cut, and still be a step once the load is taken out.
  const young: Step<Item>[] = [];
  for (let start = Math.max(since + 1, samples.length - tuned.SETTLED_RUNS); start < samples.length; start++) {
    const step = stepAt(samples, past, { since, start, end: samples.length });
    if (step) young.push(step);
  }
  const best = greatest(young, weightOf);
  return best ? [...steps, best] : steps;
}

/** A day, or a tenth of a shorter history. A frequent DAG has three slow runs in any busy afternoon. */
export function lastingMsOf(historyMs: number): number {
  return Math.min(NIGHTLY_MS, historyMs / 10);
}

/** How much of the runs' distance from the old level a step explains. */
function weightOf({ after, from }: Step<Sample>): number {
  const level = levelOf(after);
  return sum(after, ({ value }) => Math.abs(value - from) - Math.abs(value - level));
}

/** Indexes of a series: where the old level began, where the new one does, and where that ends. */
export interface Cut {
  since: number;
  start: number;
  end: number;
}

/** The runs that give the level on each side of a cut. */
export function sidesOfCut<Item extends Sample>(
  samples: readonly Item[],
  { since, start, end }: Cut,
): Pick<Step<Item>, 'before' | 'after'> {
  const cutMs = samples[start]?.dueMs ?? 0;
  const isNear = ({ dueMs }: Item, runsAway: number): boolean =>
    runsAway <= tuned.RECENT_RUNS || Math.abs(dueMs - cutMs) < LEVEL_MS;
  return {
    before: samples.slice(since, start).filter((sample, index) => isNear(sample, start - since - index)),
    after: samples.slice(start, end).filter((sample, index) => isNear(sample, index + 1)),
  };
}

function stepAt<Item extends Sample>(
  samples: readonly Item[],
  past: readonly Item[],
  cut: Cut,
): Step<Item> | undefined {
  if (cut.start - cut.since < tuned.LASTING_RUNS || cut.start < tuned.FEW_RUNS) return undefined;
  const { before, after } = sidesOfCut(samples, cut);
  const from = levelOf(before);
  const to = levelOf(after);
  if (after.length < tuned.LASTING_RUNS && Math.abs(to - from) < Math.log(tuned.EARLY_FACTOR)) return undefined;
  const sign = Math.sign(to - from);
  const usualLoad = median(before.map(({ load }) => load));
  // Load can excuse a change, and never make one.
  const moveOf = ({ value, load }: Sample): number => sign * (value - from) - Math.max(0, sign * (load - usualLoad));
  const moves = after.map(moveOf);
  const size = median(moves);
  if (size < tuned.CLEAR_JITTERS * tuned.LEAST_STEP_NOISE) return undefined;
  // A step that came during a busy spell began with the first run that the load does not account for.
  const isLoaded = sign * (after[0]!.load - usualLoad) >= tuned.SHOWN_SHARE * size;
  if (isLoaded && moves[0]! < tuned.SHOWN_SHARE * size) return stepAt(samples, past, { ...cut, start: cut.start + 1 });
  if (lowerQuantile(inBatches(moves), STRAY_SHARE) < tuned.SHOWN_SHARE * size) return undefined;

  const earlier = samples.slice(0, cut.start);
  const unevenness = tuned.UNEVEN_SHARE * (Math.abs(to - from) - size);
  const noise = noiseBefore(before, earlier);
  const spread = Math.max(noise.spread, unevenness);
  const errors = size / standardErrorOf(before, after, spread);
  // A task whose level wanders has a wide spread, and still shows a jump clear of every recent run.
  const clearance = Math.min(...moves) - Math.max(...before.map(moveOf));
  const isJump = clearance >= tuned.CLEAR_JITTERS * Math.max(noise.jitter, unevenness);
  if (!isJump && (errors < tuned.LIKELY_ERRORS || isCreep(before, after))) return undefined;

  if (isOfGrowth(samples, cut.start, (before.length + after.length) / 2, to - from)) return undefined;

  const isSeen = (sample: Sample): boolean => moveOf(sample) >= tuned.SEEN_SHARE * size;
  const seenBefore = past.filter((sample) => sample.dueMs < after[0]!.dueMs && isSeen(sample));
  // The same step came a week or a month before, which is too seldom to show as a pattern.
  const isSeasonal = PERIODS.some(({ backFrom, slackMs }) => {
    const wasSo = ({ dueMs }: Sample): boolean => {
      const likeMs = backFrom(dueMs) ?? -Infinity;
      return seenBefore.some((seen) => Math.abs(seen.dueMs - likeMs) < slackMs);
    };
    const usual = before.findLast(({ dueMs }) => dueMs < after[0]!.dueMs - 2 * slackMs);
    return after.every(wasSo) && !(usual && wasSo(usual));
  });
  if (isSeasonal) return undefined;

  const runs = cut.end - cut.start;
  const isLarge = size >= Math.max(tuned.EARLY_DEVIATIONS * spread, Math.log(tuned.EARLY_FACTOR));
  if (runs < tuned.LASTING_RUNS && (!isLarge || before.some(isSeen))) return undefined;
  const isSure = errors >= tuned.SURE_ERRORS && hasOutlasted(runs, earlier.map(isSeen));
  const certainty = runs < tuned.LASTING_RUNS ? 'early' : isSure ? 'sure' : 'likely';
  const scale = isJump ? Math.min(spread, noise.jitter) : spread;
  const lastUsual = firstClearly(before.toReversed(), ({ value }) => sign * (to - value), Math.abs(to - from), scale);
  return { before, after, lastUsual, firstChanged: firstClearly(after, moveOf, size, scale), from, to, certainty };
}

/** The medians of runs in a row, where there are many. A noisy task's single runs stray more often than its hours do. */
function inBatches(values: readonly number[]): number[] {
  const size = Math.ceil(values.length / tuned.RECENT_RUNS);
  return range(0, values.length, size).map((start) => median(values.slice(start, start + size)));
}

/** That of the difference between two levels. The runs of one day resemble each other, so the days have their say too. */
function standardErrorOf(before: readonly Sample[], after: readonly Sample[], spread: number): number {
  const daysOf = (runs: readonly Sample[]): Sample[][] => [
    ...group(runs, ({ dueMs }) => Math.floor((dueMs - after[0]!.dueMs) / DAY_MS)).values(),
  ];
  const byRuns = spread * Math.sqrt(1 / before.length + 1 / after.length);
  const days = daysOf(before);
  if (days.length < tuned.LASTING_RUNS || 2 * days.length > before.length) return byRuns;
  const spreadOf = (valueOf: (sample: Sample) => number): number => {
    const levels = days.map((day) => median(day.map(valueOf)));
    const level = median(levels);
    return robustSpread(levels.map((day) => day - level));
  };
  const daySpread = Math.min(
    spreadOf(({ value }) => value),
    spreadOf(({ value, load }) => value - load),
  );
  return Math.max(byRuns, daySpread * Math.sqrt(1 / days.length + 1 / daysOf(after).length));
}

/** Going away from a cut: the first run up to which they have, together, clearly moved by `size` from the other side's level. */
function firstClearly<Item extends Sample>(
  runs: readonly Item[],
  moveOf: (run: Item) => number,
  size: number,
  spread: number,
): Item {
  let evidence = 0;
  for (const run of runs) {
    evidence += errorOf(moveOf(run) / spread) - errorOf((moveOf(run) - size) / spread);
    if (evidence >= tuned.PLACED_EVIDENCE) return run;
  }
  return runs[runs.length - 1]!;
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

/** The runs on either side, leaving the cut out, have been moving steadily enough to account for most of the step. */
function isOfGrowth(samples: readonly Sample[], start: number, runsApart: number, change: number): boolean {
  const slopesIn = (runs: readonly Sample[]): number[] =>
    runs.slice(tuned.FEW_RUNS).map(({ value }, index) => (value - runs[index]!.value) / tuned.FEW_RUNS);
  const sides = [
    samples.slice(Math.max(0, start - tuned.RECENT_RUNS), start),
    samples.slice(start, start + tuned.RECENT_RUNS),
  ];
  const shares = sides.flatMap(slopesIn).map((slope) => (slope * runsApart) / change);
  return shares.length >= tuned.SETTLED_RUNS && lowerQuantile(shares, STRAY_SHARE) > 0 && median(shares) > 1 / 2;
}

/**
 * A task that has come back from such a level by itself may do so again, until it has stayed twice as long.
 * `seen` tells, for each earlier run, whether it was like the new level.
 */
function hasOutlasted(runs: number, seen: readonly boolean[]): boolean {
  let spell = 0;
  let longestSpell = 0;
  for (const isSeen of seen) {
    spell = isSeen ? spell + 1 : 0;
    longestSpell = Math.max(longestSpell, spell);
  }
  return runs >= 2 * Math.min(longestSpell, tuned.SETTLED_RUNS);
}
