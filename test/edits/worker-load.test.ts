import { describe, expect, test } from 'vitest';
import { chainOf, compare, judged, lineWith, slowedBy } from '../support/judging.js';
import { changed, historyOf, LINE, ORDERS, runOf } from '../support/scenes.js';

const SIX = chainOf(6, 40);
const everyTask = (parts: object) => new Set(Object.keys(parts));

describe('a busy host', () => {
  test.each([
    [LINE, [3, 3, 3]],
    [LINE, [2, 7, 3]],
    [SIX, [2, 7, 3, 4, 2.5, 5]],
    [SIX, [1.3, 1.4, 1.2, 1.3, 1.25, 1.35]],
  ])('is neither a regression nor, when it lifts, an improvement (%#)', (parts, factors) => {
    const busy = slowedBy(factors, parts);
    for (const runs of [1, 2]) {
      expect(judged(busy, historyOf(parts), { runs, launch: 2 })).toMatchObject({
        verdict: 'inconclusive',
        doubt: { kind: 'busy' },
      });
      expect(judged(parts, historyOf(busy), { runs }).verdict).toBe('unchanged');
    }
  });

  test('in one run of two leaves no doubt', () => {
    expect(judged([slowedBy(3, SIX), SIX], historyOf(SIX))).toMatchObject({ verdict: 'unchanged', doubt: undefined });
  });

  test('does not hide a task that stands out, and is left out of its cost', () => {
    const { verdict, lead, change } = judged(slowedBy([2.4, 2.8, 7.8, 2.6, 2.3, 2.7], SIX), historyOf(SIX), {
      runs: 2,
    });
    expect([verdict, lead, change.observed!.loadFactor]).toMatchObject([
      'regression',
      { taskId: 't2' },
      expect.closeTo(2.6, 0),
    ]);
    expect(Math.abs(change.seconds - 80)).toBeLessThan(15);
  });

  test('is left out of the cost of a new task', () => {
    const { verdict, lead } = judged(slowedBy(3, { ...SIX, more: { seconds: 60, after: ['t5'] } }), historyOf(SIX));
    expect([verdict, lead]).toMatchObject(['regression', { kind: 'new', seconds: expect.closeTo(61, -1) }]);
  });

  test('that costs less than the limit is no doubt', () => {
    expect(judged(slowedBy(1.07, SIX), historyOf(SIX)).verdict).toBe('unchanged');
  });

  test('is not the reason when some tasks are as fast as ever', () => {
    expect(judged(slowedBy([2, 2, 1], LINE), historyOf(LINE)).verdict).toBe('regression');
    expect(judged(slowedBy([2, 2, 1, 2, 2, 1], SIX), historyOf(SIX)).verdict).toBe('regression');
    expect(judged(chainOf(1, 80), historyOf(chainOf(1, 40))).verdict).toBe('regression');
  });
});

describe('knowing what the change touched', () => {
  test('all tasks that slow alike are its doing only if it touched them all', () => {
    const verdict = (touched: Set<string>) => judged(slowedBy(1.5, SIX), historyOf(SIX), { touched }).verdict;
    expect([everyTask(SIX), new Set(['t0']), new Set(['t4'])].map(verdict)).toEqual([
      'regression',
      'inconclusive',
      'inconclusive',
    ]);
    expect(judged(slowedBy(0.5, SIX), historyOf(SIX), { touched: everyTask(SIX) }).verdict).toBe('improvement');
  });

  test('a task beyond its reach is never blamed, and one downstream is', () => {
    const touched = new Set(['enrich']);
    expect(judged(changed({ load: { seconds: 600 } }), historyOf(ORDERS), { touched }).verdict).toBe('inconclusive');
    expect(judged(changed({ join: { seconds: 200 } }), historyOf(ORDERS), { touched }).lead).toMatchObject({
      taskId: 'join',
    });
  });

  test('many tasks that each slow by less than their noise are found together', () => {
    const chain = chainOf(40, 30);
    const options = { jitter: 0.15, touched: everyTask(chain), runs: 2 };
    const history = historyOf(chain, 10, 100, options);
    expect(judged(slowedBy(1.15, chain), history, options)).toMatchObject({
      verdict: 'regression',
      lead: { kind: 'many' },
    });
    expect(judged(slowedBy(0.85, chain), history, options)).toMatchObject({
      verdict: 'improvement',
      lead: { kind: 'many' },
    });
    expect(judged(chain, history, options).verdict).toBe('unchanged');
  });
});

describe('the time between queued and start', () => {
  test('is the doing of the change when every task of every run shows it', () => {
    expect(judged(LINE, historyOf(LINE), { launch: 20.5, runs: 2 })).toMatchObject({
      verdict: 'regression',
      lead: { kind: 'launch', seconds: expect.closeTo(60, 0) },
    });
  });

  test('is not, in one run of two, on a busy host, or once it is merged', () => {
    const slow = runOf(LINE, 1, { launch: 20 }).profile;
    expect(compare([slow, runOf(LINE).profile], historyOf(LINE)).verdict).toBe('unchanged');
    expect(judged(slowedBy(2, LINE), historyOf(LINE), { launch: 20, runs: 2 }).verdict).toBe('inconclusive');
    expect(judged(LINE, [...historyOf(LINE), slow], { launch: 20, runs: 2 }).verdict).not.toBe('regression');
  });

  test('is not charged to markers', () => {
    const marked = {
      begin: { seconds: 0, marker: true },
      ...changed({ extract: { after: ['begin'] }, end: { marker: true, after: ['load'] } }, LINE),
    };
    const { verdict, change } = judged(marked, historyOf(LINE, 10, 100, { launch: 20 }), { launch: 20, jitter: 0 });
    expect([verdict, change.seconds]).toEqual(['unchanged', expect.closeTo(1, -0.7)]);
  });

  test('of a busier hour never makes a run longer than its clock', () => {
    const { adjustedSeconds, runs, verdict } = judged(
      chainOf(4, 2.5),
      historyOf(chainOf(4, 2.5), 10, 100, { launch: 2.2 }),
    );
    expect([verdict, adjustedSeconds <= runs[0]!.wallSeconds]).toEqual(['unchanged', true]);
  });
});

describe('waiting for slots', () => {
  const queued = changed({ load: { queue: 300 } });

  test('that other runs are shown to have held is no doubt', () => {
    expect(judged(queued, historyOf(ORDERS), { neighbourSeconds: [300] })).toMatchObject({
      verdict: 'unchanged',
      change: { observed: { excusedSeconds: 300, extraDelaySeconds: { slot: expect.closeTo(300, -1) } } },
    });
    expect(judged(queued, historyOf(ORDERS), { neighbourSeconds: [100] }).verdict).toBe('inconclusive');
  });

  test('is, if the change moved the task into that pool', () => {
    const moved = changed({ load: { queue: 300, pool: 'crowded' } });
    expect(judged(moved, historyOf(ORDERS), { neighbourSeconds: [300] }).verdict).toBe('inconclusive');
  });

  test("by Airflow 3's dates alone is no doubt only on a server that is often crowded", () => {
    const crowded = (seconds: number, seed: number) => ({
      ...runOf(changed({ load: { queue: seconds } }), seed).profile,
      crowdedSeconds: seconds,
    });
    const often = [0, 40, 0, 60, 0, 0, 50, 0, 45, 0].map((seconds, index) => crowded(seconds, 100 + index));
    expect(compare([crowded(300, 0)], often).verdict).toBe('unchanged');
    expect(compare([crowded(300, 0)], historyOf(ORDERS)).verdict).toBe('inconclusive');
  });
});

test.each([-4, 4])("a worker's clock that is %i s off hides no slowdown, and makes none", (skew) => {
  const skewed = (seconds: number) => changed({ transform: { skew } }, lineWith(seconds));
  expect(judged(skewed(140), historyOf(LINE))).toMatchObject({ verdict: 'regression', lead: { taskId: 'transform' } });
  expect(judged(skewed(100), historyOf(LINE))).toMatchObject({ verdict: 'unchanged', lead: undefined });
  expect(judged(LINE, [...historyOf(LINE), runOf(skewed(100), 200).profile])).toMatchObject({
    verdict: 'unchanged',
    lead: undefined,
  });
});

test('a ratio that the short touched tasks share is not charged to a long one that did not show it', () => {
  const base = { a: { seconds: 1 }, b: { seconds: 1 }, c: { seconds: 1 }, long: { seconds: 600, jitter: 0.1 } };
  const slower = { a: { seconds: 2 }, b: { seconds: 2 }, c: { seconds: 2 }, long: { seconds: 600, jitter: 0 } };
  const { verdict, change } = judged(slower, historyOf(base), { runs: 2, touched: everyTask(base) });
  expect(verdict).toBe('unchanged');
  expect(change.seconds).toBeLessThan(30);
});

test('tasks that do next to nothing do not put the load down to the change', () => {
  const tiny = Object.fromEntries([...'abcdef'].map((id) => [id, { seconds: 0.2, after: ['t5'] }]));
  expect(judged({ ...slowedBy(1.5, SIX), ...tiny }, historyOf({ ...SIX, ...tiny }), { runs: 2 })).toMatchObject({
    verdict: 'inconclusive',
  });
});
