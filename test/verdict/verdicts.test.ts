import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Profile } from '../../src/model/profile.js';
import { compare, judged, type Options } from '../support/judging.js';
import { changed, historyOf, ORDERS, type Parts, runOf, type Setting } from '../support/scenes.js';

const USUAL = historyOf(ORDERS);
const SLOW = changed({ load: { seconds: 450 } });
const SENSING = { wait: { seconds: 1, sensor: true }, ...changed({ extract: { after: ['wait'] } }) };

const judge = (parts: Parts, history: Profile[] = USUAL, options: Options = {}) => judged(parts, history, options);

describe('a regression', () => {
  test.each<[string, Parts, Setting, object, number]>([
    ['a slower task on the path', SLOW, {}, { taskId: 'load', kind: 'slower', newlyOnPath: false }, 150],
    [
      'a task that outgrows its slack',
      changed({ enrich: { seconds: 400 } }),
      {},
      { taskId: 'enrich', kind: 'slower', newlyOnPath: true },
      100,
    ],
    ['a new step', changed({ audit: { seconds: 90, after: ['join'] } }), {}, { taskId: 'audit', kind: 'new' }, 91],
    [
      'parallel tasks chained',
      changed({ enrich: { after: ['load'] } }),
      {},
      { taskId: 'enrich', kind: 'new_dependency', others: ['load'] },
      201,
    ],
    ['lower concurrency', ORDERS, { maxActiveTasks: 1 }, { taskId: null, kind: 'concurrency', from: 16, to: 1 }, 201],
    ['a smaller pool', ORDERS, { poolSlots: 1 }, { kind: 'pool_size', others: ['warehouse'] }, 201],
  ])('%s', (_, parts, setting, cause, seconds) => {
    const { verdict, change } = judge(parts, USUAL, { ...setting, jitter: 0 });
    expect([verdict, change!.causes[0]]).toMatchObject(['regression', cause]);
    expect(Math.abs(change!.causes[0]!.seconds - seconds)).toBeLessThan(8);
  });
});

describe('not a regression', () => {
  test('a slower task within its slack, which is mentioned', () => {
    expect(judge(changed({ enrich: { seconds: 280 } }))).toMatchObject({
      verdict: 'unchanged',
      change: { absorbed: [{ taskId: 'enrich' }] },
    });
  });

  test('a renamed task', () => {
    const { verdict, change } = judge({
      extract: ORDERS.extract,
      load_v2: ORDERS.load,
      enrich: ORDERS.enrich,
      join: { seconds: 100, after: ['load_v2', 'enrich'] },
    });
    expect([verdict, change!.causes.filter(({ kind }) => kind === 'new' || kind === 'removed')]).toEqual([
      'unchanged',
      [],
    ]);
  });

  test.each<[string, Parts, Profile[], string]>([
    ['a wait for a slot or the scheduler', changed({ load: { queue: 300 } }), USUAL, 'scheduler'],
    ['a longer sensor wait', changed({ wait: { seconds: 300 } }, SENSING), historyOf(SENSING), 'sensor'],
    ['one flaky retry', changed({ load: { retry: 300 } }), USUAL, 'retry'],
  ])('%s, which is inconclusive', (_, parts, history, kind) => {
    expect(judge(parts, history)).toMatchObject({
      verdict: 'inconclusive',
      change: { observed: { extraDelaySeconds: { [kind]: expect.closeTo(300, -2) } } },
    });
  });

  test('a faster task, which is an improvement', () => {
    expect(judge(changed({ load: { seconds: 100 } })).verdict).toBe('improvement');
  });
});

describe('several runs', () => {
  test('a retry or a sensor wait that repeats and is new is the doing of the change', () => {
    const retry = judge(changed({ load: { retry: 300 } }), USUAL, { runs: 2 });
    expect([retry.verdict, retry.change!.causes[0]]).toMatchObject(['regression', { taskId: 'load', kind: 'retry' }]);
    const wait = judge(changed({ wait: { seconds: 300 } }, SENSING), USUAL, { runs: 2 });
    expect([wait.verdict, wait.change!.causes[0]]).toMatchObject([
      'regression',
      { taskId: 'wait', kind: 'sensor_wait' },
    ]);
  });

  test('a wait that the baseline has too, or a queue, is not', () => {
    const waiting = changed({ wait: { seconds: 50 } }, SENSING);
    expect(judge(changed({ wait: { seconds: 400 } }, SENSING), historyOf(waiting), { runs: 2 }).verdict).toBe(
      'inconclusive',
    );
    expect(judge(changed({ load: { queue: 300 } }), USUAL, { runs: 2 }).verdict).toBe('inconclusive');
  });

  test('a slow run that does not repeat raises no alarm', () => {
    expect(compare([runOf(SLOW).profile, runOf(ORDERS).profile], USUAL).verdict).toBe('unchanged');
  });
});

describe('the baseline', () => {
  test.each([1, 2, 5])('follows a slowdown or a new shape that was merged %i runs ago', (count) => {
    for (const parts of [SLOW, changed({ enrich: { after: ['load'] } })]) {
      const history = [...USUAL, ...historyOf(parts, count, 200)];
      expect(judge(parts, history).verdict).toBe('unchanged');
      expect(judge(changed({ join: { seconds: 250 } }, parts), history).change!.causes[0]!.taskId).toBe('join');
    }
  });

  test('reports a creep of 3% a merge as drift, and blames no one', () => {
    const crept = (merges: number) => changed({ load: { seconds: 300 + 460 * (1.03 ** merges - 1) } });
    const history = Array.from({ length: 10 }, (_, merges) => runOf(crept(merges), 100 + merges).profile);
    expect(judge(crept(10), history)).toMatchObject({
      verdict: 'unchanged',
      warnings: expect.arrayContaining([expect.stringContaining('Drift')]),
    });
    expect(judge(ORDERS).warnings).toEqual([]);
  });

  test.each(
    [0, 4, 9].flatMap((position) => [
      [position, 1500],
      [position, 30],
    ]),
  )('is not misled by run %i taking %i s', (position, seconds) => {
    const history = USUAL.with(position!, runOf(changed({ load: { seconds } }), 100 + position!).profile);
    expect([judge(ORDERS, history).verdict, judge(changed({ load: { seconds: 395 } }), history).verdict]).toEqual([
      'unchanged',
      'regression',
    ]);
  });

  test.each([1, 2, 3, 4])('with %i runs gives a cautious verdict, and says what it could detect', (count) => {
    const history = historyOf(ORDERS, count);
    expect(judge(ORDERS, history)).toMatchObject({
      verdict: 'unchanged',
      warnings: [expect.stringMatching(/a change of less than \d.* may go unseen/)],
    });
    expect(judge(SLOW, history).verdict).toBe('regression');
  });

  test('of zero length gives no NaN', () => {
    const instant = (run: Profile) => ({ ...run, hopSeconds: 0, wallSeconds: 0 });
    const result = compare([runOf({ a: { seconds: 60 } }).profile], historyOf({ a: { seconds: 0 } }).map(instant));
    expect(result).toMatchObject({ verdict: 'regression', change: { percent: null } });
    JSON.stringify(result, (_, value) => (expect(value).not.toBeNaN(), value));
  });
});

test('without noise the causes explain the whole change, however the graph is altered', () => {
  const part = fc.record({
    seconds: fc.constantFrom(0, 5, 20, 70, 300),
    picks: fc.uniqueArray(fc.nat(7), { maxLength: 3 }),
  });
  const dags = fc
    .tuple(fc.shuffledSubarray([...'abcdefgh'], { minLength: 1 }), fc.array(part, { minLength: 8 }))
    .map(([ids, parts]) =>
      Object.fromEntries(
        ids.map((id, index) => [
          id,
          {
            seconds: parts[index]!.seconds,
            after: parts[index]!.picks.filter((pick) => pick < index).map((pick) => ids[pick]!),
          },
        ]),
      ),
    );
  const property = fc.property(dags, dags, (before, after) => {
    const history = [0, 1, 2].map((seed) => runOf(before, seed, { jitter: 0 }).profile);
    const { change, runs } = judge(after, history, { jitter: 0, touched: new Set(Object.keys(after)) });
    const { causes } = change;
    const explained = causes.reduce((total, { kind, seconds }) => total + (kind === 'noise' ? 0 : seconds), 0);
    expect(explained).toBeCloseTo(runs[0]!.wallSeconds - history[0]!.wallSeconds, 1);
    expect(explained).toBeCloseTo(change.seconds, 1);
    expect(causes.map((cause) => Math.abs(cause.seconds))).toEqual(
      causes.map((cause) => Math.abs(cause.seconds)).sort((a, b) => b - a),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
