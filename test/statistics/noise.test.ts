import { mean } from 'd3-array';
import { describe, expect, test } from 'vitest';
import { findWork } from '../../src/edits/measured/find-work.js';
import { suspectsOf } from '../../src/edits/measured/suspects.js';
import { usualOf } from '../../src/edits/measured/usual.js';
import { workerLoadsOf } from '../../src/edits/measured/worker-load.js';
import { makespanUnder } from '../../src/replay/makespan.js';
import { pointsAtLevel } from '../../src/statistics/current-level.js';
import { agreedExcess, areBeyond, boundOf, estimateOf, pooled, toLog, toSeconds } from '../../src/statistics/noise.js';
import { lowerQuantile, quantile, robustSpread } from '../../src/statistics/summary.js';
import { FALSE_ALARM_RATE } from '../../src/statistics/tuning.js';
import { chainOf, times } from '../support/judging.js';
import { type Random, seeded } from '../support/random.js';
import { historyOf, runOf } from '../support/scenes.js';

const NO_PRIOR = { size: 0, weight: 0 };

test('the prediction bound is that of the textbook', () => {
  const estimate = estimateOf([1, 2, 3, 4, 5, 6, 7, 8, 9, 10], NO_PRIOR);
  expect(estimate).toEqual({ centre: 5.5, spread: { size: expect.closeTo(3.0277, 3), weight: 9 }, runs: 10 });
  // Student's t is 2.821 at 1% with 9 degrees of freedom.
  const bound = 2.821 * 3.0277 * Math.sqrt(1.1);
  expect(boundOf(estimate, 0.01, 1)).toBeCloseTo(bound, 1);
  expect(boundOf(estimate, 0.01, 2)).toBeCloseTo(2.821 * 3.0277 * Math.sqrt(0.6), 1);
  expect([bound - 0.05, bound + 0.05, -2 * bound].map((excess) => areBeyond([excess], estimate, 0.01))).toEqual([
    false,
    true,
    false,
  ]);
});

test('of two runs, the mean must pass the bound and each run a lower one', () => {
  const estimate = { centre: 0, spread: { size: 1, weight: 1000 }, runs: Infinity };
  const pairs = [
    [1.7, 1.7],
    [1.6, 1.6],
    [1.3, 9],
    [1.25, 9],
  ];
  expect(pairs.map((pair) => areBeyond(pair, estimate, 0.01))).toEqual([true, false, true, false]);
  expect([agreedExcess([4, 5], estimate), agreedExcess([4, 40], estimate)]).toEqual([4.5, 5]);
});

test('the small functions give their known values', () => {
  expect(pooled({ size: 1, weight: 3 }, { size: 3, weight: 1 })).toEqual({ size: Math.sqrt(3), weight: 4 });
  expect([toSeconds(toLog(42)), toSeconds(-5)]).toEqual([expect.closeTo(42, 9), 0]);
  expect([quantile([9, 1, 2, 4], 0.5), lowerQuantile([9, 1, 2, 4], 0.5), quantile([], 0.5)]).toEqual([3, 2, 0]);
  const random = seeded(1);
  expect(robustSpread([...Array.from({ length: 4000 }, () => 2 * random.normal()), 1e9])).toBeCloseTo(2, 0.7);
});

test.each([1, 2, 5])('%i normal runs pass the bound no more often than stated', (runs) => {
  const random = seeded(runs);
  const draw = (count: number) => Array.from({ length: count }, random.normal);
  const rate = mean(times(10_000, 0), () => {
    const estimate = estimateOf(draw(6), NO_PRIOR);
    return Number(
      areBeyond(
        draw(runs).map((value) => value - estimate.centre),
        estimate,
        0.05,
      ),
    );
  })!;
  expect(rate).toBeLessThan(0.056);
  if (runs === 1) expect(rate).toBeGreaterThan(0.044);
});

test.each<[string, (random: Random, task: number) => number]>([
  ['normal', (random) => 1 + 0.05 * random.normal()],
  ['log-normal', (random) => Math.exp(0.2 * random.normal())],
  ['uniform', (random) => random.between(0.8, 1.2)],
  ['of another size in each task', (random, task) => Math.exp(0.02 * (1 + task) * random.normal())],
])('with noise that is %s, some task of eight is found slower no more often than stated', (_, factor) => {
  const random = seeded(7);
  const { profile } = runOf(chainOf(8, 100), 0, { jitter: 0 });
  const draw = () => ({
    ...profile,
    tasks: profile.tasks.map((task, index) => ({ ...task, workSeconds: [100 * factor(random, index)] })),
  });
  const rate = mean(times(800, 0), () => {
    const runs = [draw()];
    const usual = usualOf({ history: times(10, 0).map(draw), runs } as any);
    const loads = workerLoadsOf(usual, [], runs as any);
    return Number(findWork(suspectsOf(usual, usual.tasks, loads), loads, 0).slower.length > 0);
  })!;
  // Three standard errors of 800 trials.
  expect(rate).toBeLessThan(FALSE_ALARM_RATE + 0.023);
});

test("a task's spread is its own in a long history, and its DAG's in a short one", () => {
  const parts = { ...chainOf(10, 100), noisy: { seconds: 100, jitter: 0.2 } };
  const spreads = (runs: number) => {
    const { tasks } = usualOf({ history: historyOf(parts, runs), runs: [runOf(parts).profile] } as any);
    return ['t0', 'noisy'].map((id) => tasks.find(({ task }) => task.id === id)!.level.spread.size);
  };
  expect(spreads(1)).toEqual([0.05, 0.05]);
  const [steady, noisy] = spreads(20);
  expect([steady, noisy! > 4 * steady!]).toEqual([expect.closeTo(0.02, 2), true]);
});

describe('the runs at a level', () => {
  test.each<[string, number[], number, number[]]>([
    ['are all, in plain noise', [0, 1, -1, 2], 0, [0, 1, -1, 2]],
    ['leave out a wild one', [0, 50, 1, -1], 0, [0, 1, -1]],
    ['follow a step of two runs', [0, 1, 0, 1, 20, 21], 20, [20, 21]],
    ['follow a step of three, whatever the judged run says', [0, 1, 0, 1, 20, 21, 20], 0, [20, 21, 20]],
    ['come back with a revert', [0, 1, 20, 21, 20, 21, -1], 20, [0, 1, -1]],
    ['pass over a lone slow run that the judged one is not near', [0, 1, -1, 20], 9, [0, 1, -1]],
    ['follow one that it is', [0, 1, -1, 20], 18, [20]],
    ['look past a fluke to the step before it', [0, 0, 0, 0, 20, 21, 90], 20, [20, 21]],
    ['do not take two lone flukes for a level', [0, 20, 1, 0, 21], 0, [0, 1, 0]],
  ])('%s', (_, values, judgedValue, expected) => {
    const points = values.map((value) => ({ value, commit: null, fingerprint: undefined }));
    expect(pointsAtLevel(points, 1, judgedValue).map(({ value }) => value)).toEqual(expected);
  });
});

test("a mapped task's size is how long its items take under the tightest limit", () => {
  const { profile } = runOf({ a: { seconds: [10, 10, 10, 10, 30] } }, 0, { jitter: 0 });
  const sizeUnder = (maxActiveTasks: number, poolSlots: number, fields = {}) => {
    const task = { ...profile.tasks[0]!, ...fields };
    const limits = { maxActiveTasks, poolSlots: new Map([['warehouse', poolSlots]]), deferredPools: [] };
    return makespanUnder({ ...profile, limits, tasks: [task] })(task);
  };
  expect([sizeUnder(9, 9), sizeUnder(4, 9), sizeUnder(9, 5, { slots: 2 }), sizeUnder(9, 9, { maxActive: 1 })]).toEqual([
    30, 41, 52, 74,
  ]);
});
