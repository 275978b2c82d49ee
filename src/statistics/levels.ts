import { mean, min, variance } from 'd3-array';
import { pointsAtLevel } from './level.js';
import { jumpsOf, median, robustSpread } from './summary.js';
import { estimateOf, pooled, toSeconds, type Estimate, type Spread } from './noise.js';
import { doesWork, type Timing } from '../edits/measured/timings.js';

/** A task as it usually is on the base branch. The estimate is of its log duration. */
export interface Level extends Estimate {
  seconds: number;
  /** Every calm run's timing, oldest first. */
  all: readonly Timing[];
  /** Those that speak for the base. */
  current: readonly Timing[];
}

/** A short history borrows this spread, with the weight of one run. It is typical of tasks that call a warehouse. */
const BORROWED: Spread = { size: 0.05, weight: 1 };
/** Runs that happen to agree exactly, as when durations are rounded, do not show that there is no noise. */
const LEAST_SPREAD = 0.01;
/** The spread of a DAG's other tasks counts for as many runs of a task's own: more, the more alike the tasks are. */
const LEAST_DAG_WEIGHT = 3;
const MOST_DAG_WEIGHT = 20;
/** A task that varies this many times as much as the rest is of another kind, and they say nothing of it. */
const UNLIKE_RATIO = 3;

/** `judged` tells a fresh merge from a fluke, where the history alone cannot. */
export function levelsOf(
  history: ReadonlyMap<string, readonly Timing[]>,
  judged: ReadonlyMap<string, readonly Timing[]>,
): Map<string, Level> {
  const jitters = new Map([...history].map(([id, timings]) => [id, jitterOf(timings)]));
  const working = [...history].filter(([, timings]) => doesWork(timings.at(-1)!.task));
  const dagJitter = typicalOf(working.map(([id]) => jitters.get(id)!));

  const chosen = new Map<string, Timing[]>();
  for (const [id, timings] of history) {
    const noise = Math.max(jitters.get(id)!.size, pooled(jitters.get(id)!, dagJitter).size);
    const judgedValue = min(judged.get(id) ?? [], ({ value }) => value) ?? timings.at(-1)!.value;
    chosen.set(id, pointsAtLevel(timings, noise, judgedValue));
  }

  const dagSpread = typicalOf(working.map(([id]) => spreadOf(chosen.get(id)!)));
  const levels = new Map<string, Level>();
  for (const [id, current] of chosen) {
    const all = history.get(id)!;
    // The runs at other levels still show how much this task varies from one run to the next.
    const elsewhere = { size: jitters.get(id)!.size, weight: (all.length - current.length) / 2 };
    const values = current.map(({ value }) => value);
    const own = spreadOf(current);
    const isUnlikeItsDag = own.weight >= LEAST_DAG_WEIGHT && own.size > UNLIKE_RATIO * dagSpread.size;
    const expected = isUnlikeItsDag ? { size: own.size, weight: LEAST_DAG_WEIGHT } : dagSpread;
    const estimate = estimateOf(values, pooled(expected, elsewhere));
    levels.set(id, { ...estimate, seconds: toSeconds(estimate.centre), all, current });
  }
  return levels;
}

/** The spread as seen from one run to the next, which neither a merge nor a creep widens. A median is half as telling. */
function jitterOf(timings: readonly Timing[]): Spread {
  const jumps = jumpsOf(timings.map(({ value }) => value));
  // One or two jumps may be merges, and nothing else.
  if (jumps.length < 3) return { size: 0, weight: 0 };
  const trend = median(jumps);
  return { size: robustSpread(jumps.map((jump) => jump - trend)) / Math.SQRT2, weight: jumps.length / 2 };
}

function spreadOf(timings: readonly Timing[]): Spread {
  return { size: Math.sqrt(variance(timings, ({ value }) => value) ?? 0), weight: timings.length - 1 };
}

/** What to expect of a task's spread, from those of all its DAG's tasks. */
function typicalOf(spreads: readonly Spread[]): Spread {
  const known = spreads.filter(({ weight }) => weight > 0);
  if (known.length === 0) return { size: BORROWED.size, weight: LEAST_DAG_WEIGHT };
  const sizes = known.map(({ size }) => Math.max(size, LEAST_SPREAD));
  const ownWeight = mean(known, ({ weight }) => weight)!;
  const { size } = pooled({ size: median(sizes), weight: ownWeight * known.length }, BORROWED);

  // By chance alone, the logarithm of a spread varies by 1 / (2 × its weight). The rest is real difference.
  const difference = robustSpread(sizes.map((other) => Math.log(other / size))) ** 2 - 1 / (2 * ownWeight);
  const earned = Math.min(1 / (2 * Math.max(0, difference)), MOST_DAG_WEIGHT, ownWeight * (known.length - 1));
  return { size, weight: Math.max(LEAST_DAG_WEIGHT, earned) };
}
