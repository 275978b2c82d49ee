import { mean, variance } from 'd3-array';
import { lastOf, type NonEmpty } from '../model/lists.js';
import { jitterOf, type Point } from './change-points.js';
import { pointsAtLevel } from './current-level.js';
import { type Estimate, estimateOf, pooled, type Spread, toSeconds } from './noise.js';
import { median, robustSpread } from './summary.js';
import { BORROWED_SPREAD, LEAST_DAG_WEIGHT, LEAST_SPREAD, UNLIKE_RATIO } from './tuning.js';

/** A task as it usually is on the base branch. The estimate is of its log duration. */
export interface Level<Item extends Point> extends Estimate {
  seconds: number;
  /** Oldest first. */
  all: NonEmpty<Item>;
  /** Those that speak for the base. */
  current: NonEmpty<Item>;
}

/** One task's points on the base branch. */
export interface Series<Item extends Point> {
  id: string;
  points: NonEmpty<Item>;
  /** Its noise says something of its DAG's other tasks. */
  isTypical: boolean;
  /** The lowest value in the judged runs, which tells a fresh merge from a fluke where the history alone cannot. */
  judgedValue?: number;
}

export function levelsOf<Item extends Point>(all: readonly Series<Item>[]): Map<string, Level<Item>> {
  const measured = all.map((series) => ({ series, jitter: jitterOf(series.points) }));
  const dagJitter = typicalOf(measured.filter(({ series }) => series.isTypical).map(({ jitter }) => jitter));
  const chosen = measured.map(({ series, jitter }) => {
    const { points, judgedValue = lastOf(points).value } = series;
    const current = pointsAtLevel(points, Math.max(jitter.size, pooled(jitter, dagJitter).size), judgedValue);
    return { series, jitter, current, measured: spreadOf(current) };
  });

  const dagSpread = typicalOf(chosen.filter(({ series }) => series.isTypical).map(({ measured }) => measured));
  const levels = new Map<string, Level<Item>>();
  for (const { series, jitter, current, measured } of chosen) {
    // The runs at other levels still show how much this task varies from one run to the next.
    const elsewhere = { size: jitter.size, weight: (series.points.length - current.length) / 2 };
    const isUnlikeItsDag = measured.weight >= LEAST_DAG_WEIGHT && measured.size > UNLIKE_RATIO * dagSpread.size;
    const expected = isUnlikeItsDag ? { size: measured.size, weight: LEAST_DAG_WEIGHT } : dagSpread;
    const values = current.map(({ value }) => value);
    const estimate = estimateOf(values, pooled(expected, elsewhere));
    levels.set(series.id, { ...estimate, seconds: toSeconds(estimate.centre), all: series.points, current });
  }
  return levels;
}

function spreadOf(points: readonly Point[]): Spread {
  return { size: Math.sqrt(variance(points, ({ value }) => value) ?? 0), weight: points.length - 1 };
}

/** What to expect of a task's spread, from those of all its DAG's tasks. */
function typicalOf(spreads: readonly Spread[]): Spread {
  const known = spreads.filter(({ weight }) => weight > 0);
  const ownWeight = mean(known, ({ weight }) => weight);
  if (ownWeight === undefined) return { size: BORROWED_SPREAD.size, weight: LEAST_DAG_WEIGHT };
  const sizes = known.map(({ size }) => Math.max(size, LEAST_SPREAD));
  const { size } = pooled({ size: median(sizes), weight: ownWeight * known.length }, BORROWED_SPREAD);

  // By chance alone, the logarithm of a spread varies by 1 / (2 × its weight). The rest is real difference.
  const difference = robustSpread(sizes.map((other) => Math.log(other / size))) ** 2 - 1 / (2 * ownWeight);
  const earned = Math.min(1 / (2 * Math.max(0, difference)), ownWeight * (known.length - 1));
  return { size, weight: Math.max(LEAST_DAG_WEIGHT, earned) };
}
