import { describe, expect, test } from 'vitest';
import { judged, lineWith, times } from '../support/judging.js';
import { changed, historyOf, LINE, ORDERS, type Parts } from '../support/scenes.js';

describe('a mapped task', () => {
  const mapped = (seconds: number[], more = {}): Parts => changed({ transform: { seconds, ...more } }, LINE);

  test.each([[[100, 10, 10]], [[10, 100, 10]], [[10, 10, 100]]])(
    'is charged for a retry of its long item in %j',
    (seconds) => {
      expect(judged(mapped(seconds, { retry: 60 }), historyOf(mapped(seconds)), { runs: 2 })).toMatchObject({
        verdict: 'regression',
        lead: { kind: 'retry', seconds: expect.closeTo(60, 0) },
      });
    },
  );

  test('that gets a limit of its own is a regression, unless the base had it too', () => {
    const limited = mapped([40, 40, 40], { oneByOne: true });
    const free = historyOf(mapped([40, 40, 40]));
    expect(judged(limited, free, { runs: 2 })).toMatchObject({
      verdict: 'regression',
      lead: { kind: 'task_concurrency', taskId: 'transform', to: 1, seconds: expect.closeTo(82, -1) },
    });
    expect(judged(limited, historyOf(limited)).verdict).toBe('unchanged');
    expect(judged(mapped([40, 40, 40]), historyOf(limited)).verdict).toBe('improvement');
    expect(judged([limited, mapped([40, 40, 40])], free).verdict).toBe('unchanged');
    expect(
      judged(
        limited,
        free.map((run) => ({ ...run, lacksDetail: true })),
      ).verdict,
    ).toBe('unchanged');
  });

  test('that gets more items than its limit lets through is slower', () => {
    const items = (count: number) => mapped(times(count, 40), { oneByOne: true });
    expect(judged(items(4), historyOf(items(1))).lead).toMatchObject({
      kind: 'slower',
      instances: [1, 4],
      seconds: expect.closeTo(123, -1),
    });
  });
});

test('more deferred tasks in a pool cost time only if the pool counts them', () => {
  const job = { seconds: 100, deferred: true };
  const setting = { poolSlots: 1, includeDeferred: true };
  expect(judged({ a: job, b: job, c: job }, historyOf({ a: job }, 10, 100, setting), setting)).toMatchObject({
    verdict: 'regression',
    change: { seconds: expect.closeTo(202, -1.3) },
  });
  const replayed = judged({ a: job, b: job, c: job }, historyOf({ a: job }, 10, 100, { poolSlots: 1 }), {
    poolSlots: 1,
  });
  expect(replayed.verdict).toBe('inconclusive');
});

describe('a sensor', () => {
  const watching = (seconds: number, lag: number): Parts => ({
    build: { seconds },
    watch: { seconds: lag, sensor: true, watches: 'build' },
    export: { seconds: 25, after: ['watch'] },
  });

  test.each([1, 6])("that ends %i s after a task of its own DAG passes on that task's slowdown", (lag) => {
    for (const runs of [1, 2]) {
      expect(judged(watching(14, lag), historyOf(watching(4, lag)), { runs })).toMatchObject({
        verdict: 'regression',
        lead: { taskId: 'build', kind: 'slower', seconds: expect.closeTo(10, -0.3) },
      });
    }
  });

  test('that waits for something else does not', () => {
    const beside = (seconds: number) =>
      changed({ watch: { seconds: 50, watches: undefined }, export: { seconds: 60 } }, watching(seconds, 0));
    expect(judged(beside(30), historyOf(beside(10)), { runs: 2 }).verdict).toBe('unchanged');
  });
});

test('the figures agree with the verdict, however lucky a noisy task was', () => {
  const dag = (extract: number, transform: number, jitter = 0) =>
    changed({ extract: { seconds: extract, jitter } }, lineWith(transform));
  const history = historyOf(dag(200, 100, 0.25));
  for (const extract of [120, 200, 260]) {
    const { verdict, change } = judged(dag(extract, 168), history);
    expect([verdict, change.seconds > change.detectableSeconds]).toEqual(['regression', true]);
    const harmless = judged(dag(extract, 100), history);
    expect(Math.abs(harmless.change.seconds)).toBeLessThanOrEqual(harmless.change.detectableSeconds);
    expect(harmless.verdict).toBe(extract < 200 ? 'unchanged' : 'inconclusive');
  }
});

test.each<[string, Parts, object]>([
  [
    'removed',
    { extract: ORDERS.extract, enrich: ORDERS.enrich, join: { seconds: 100, after: ['enrich'] } },
    { taskId: 'load', seconds: -100 },
  ],
  ['skipped', changed({ load: { skipped: true } }), { taskId: 'load', seconds: -100 }],
  ['dropped_dependency', changed({ join: { after: ['enrich'] } }), { taskId: 'join', others: ['load'], seconds: -100 }],
  ['faster', changed({ load: { seconds: 100 } }), { taskId: 'load', from: 300, to: 100, seconds: -100 }],
])('an improvement is named as %s', (kind, parts, cause) => {
  const { verdict, lead } = judged(parts, historyOf(ORDERS, 10, 100, { jitter: 0 }), { jitter: 0 });
  const near = Object.entries(cause).map(([key, value]) => [
    key,
    typeof value === 'number' ? expect.closeTo(value, 1) : value,
  ]);
  expect([verdict, lead]).toMatchObject(['improvement', { kind, ...Object.fromEntries(near) }]);
});

test('a marker that becomes a real task is new work', () => {
  const withEnd = (marker: boolean) => changed({ end: { seconds: 60, marker, after: ['load'] } }, LINE);
  expect(judged(withEnd(false), historyOf(withEnd(true)))).toMatchObject({
    verdict: 'regression',
    lead: { taskId: 'end', kind: 'new' },
  });
});

test('the limit is the larger of threshold and min-change, and a budget needs no baseline', () => {
  const history = historyOf(LINE, 10, 100, { jitter: 0 });
  const verdict = (seconds: number, rules = {}) => judged(lineWith(seconds), history, { jitter: 0, rules }).verdict;
  expect([verdict(119), verdict(122), verdict(122, { minChangeSeconds: 23 })]).toEqual([
    'unchanged',
    'regression',
    'unchanged',
  ]);
  expect([verdict(81), verdict(78), verdict(100, { budgetSeconds: 200 })]).toEqual([
    'unchanged',
    'improvement',
    'regression',
  ]);
  expect([250, 150].map((budgetSeconds) => judged(LINE, [], { rules: { budgetSeconds } }).verdict)).toEqual([
    'no-baseline',
    'regression',
  ]);
});

test('past the 40 weightiest, causes are summed up', () => {
  const wide = (seconds: number): Parts =>
    Object.fromEntries(
      Array.from({ length: 50 }, (_, index) => [`t${index}`, { seconds: seconds * (1 + index / 50) }]),
    );
  const setting = { maxActiveTasks: 1, jitter: 0 };
  const touched = new Set(Object.keys(wide(1)));
  const { causes } = judged(wide(20), historyOf(wide(10), 5, 100, setting), { ...setting, touched }).change;
  expect(causes.filter(({ kind }) => kind === 'slower')).toHaveLength(40);
  expect(causes[0]).toMatchObject({ kind: 'many', seconds: expect.closeTo(109, 0) });
});
