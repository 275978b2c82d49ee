import { describe, expect, test } from 'vitest';
import type { ParsedDag, ParsedTask } from '../../src/model/parse.js';
import type { Profile } from '../../src/model/profile.js';
import { headlineOf, summaryOf } from '../../src/report/answer.js';
import { written } from '../../src/report/phrase.js';
import { changeOf, judged, parsed, planned, productionWith, RULES, slowedBy, times } from '../support/judging.js';
import { nightsOf } from '../support/production.js';
import { changed, historyOf, LINE, ORDERS, type Parts } from '../support/scenes.js';

// Changes that cost production far more than staging shows. None may be green.

const STEADY = { jitter: 0 };
const steady = (parts: Parts) => historyOf(parts, 5, 100, STEADY);
const NIGHT = changed({
  extract: { seconds: 600 },
  load: { seconds: 900 },
  enrich: { seconds: 30_000 },
  join: { seconds: 1000 },
});
const inProduction = (nights: Profile[], rules = {}) => productionWith({ dag: nights }, () => ({ ...RULES, ...rules }));
const withTask = (dag: ParsedDag, id: string, fields: Partial<ParsedTask>): ParsedDag => ({
  ...dag,
  tasks: dag.tasks.map((task) => (task.id === id ? { ...task, ...fields } : task)),
});

describe('a task that is renamed and chained', () => {
  const chainedAs = (id: string): Parts => ({
    extract: ORDERS.extract,
    load: ORDERS.load,
    [id]: { seconds: 200, after: ['load'] },
    join: { seconds: 100, after: [id] },
  });

  test.each(['enrich_v2', 'group.enrich', 'something_else'])('as %s costs check what the chain does', (id) => {
    const { verdict, forecast } = judged(chainedAs(id), steady(ORDERS), { ...STEADY, production: nightsOf(NIGHT) });
    expect([verdict === 'improvement', forecast.changeSeconds]).toEqual([false, expect.closeTo(901, 0)]);
  });

  test.each(['enrich_v2', 'group.enrich'])('as %s costs plan the same', (id) => {
    expect(planned(parsed(ORDERS), parsed(chainedAs(id)), inProduction(nightsOf(NIGHT))).forecast.changeSeconds).toBe(
      901,
    );
  });
});

describe('a task that most nights skip', () => {
  const dag = (skipped: boolean, seconds = 200, after = ['weekly']): Parts => ({
    weekly: { seconds: 5 },
    load: { seconds: 60 },
    rebuild: { seconds, after, skipped },
  });
  const nights = nightsOf((night) => dag(night !== 3, 7200));
  const gap = { kind: 'skips', taskIds: ['rebuild'] };

  test("and that now runs in staging is staging's regression", () => {
    expect(judged(dag(false), steady(dag(true)), { ...STEADY, production: nights })).toMatchObject({
      verdict: 'regression',
      comparison: { gaps: [gap] },
    });
  });

  test('is not priced once it loses its gate, or gets another trigger rule', () => {
    const base = parsed(dag(false));
    for (const head of [parsed(dag(false, 200, [])), withTask(base, 'rebuild', { triggerRule: 'none_failed' })]) {
      expect(planned(base, head, inProduction(nights))).toMatchObject({ verdict: 'untimed', reason: { gap } });
    }
  });

  test('is untimed if its code changed and staging skipped it', () => {
    const declared = changeOf(parsed(dag(false)), parsed(dag(false)), 'rebuild');
    const result = judged(dag(true), steady(dag(true)), { ...STEADY, declared });
    expect([result.verdict, written(summaryOf(result))]).toEqual([
      'untimed',
      expect.stringContaining('rebuild changed, and did not run in staging.'),
    ]);
  });
});

describe('a limit on items', () => {
  const mapped = (count: number): Parts => ({ part: { seconds: times(count, 600) } });
  const base = parsed(mapped(1));
  const head = withTask(base, 'part', { maxActive: 4 });

  test('that staging never reaches is priced by check as by plan', () => {
    const production = nightsOf(mapped(12));
    const { verdict, forecast } = judged(mapped(3), steady(mapped(3)), {
      ...STEADY,
      production,
      declared: changeOf(base, head),
    });
    expect([verdict, forecast.changeSeconds]).toEqual(['regression', 1202]);
    expect(planned(base, head, inProduction(production)).forecast.changeSeconds).toBe(1202);
  });

  test('that only the newest runs reach is a regression', () => {
    const nights = nightsOf((night) => mapped(night < 16 ? 4 : 16), times(20, 0));
    expect(written(headlineOf(planned(base, head, inProduction(nights))))).toBe(
      'dag would be 30m 03s slower on each of its last 4 runs in production',
    );
  });
});

test('the work of a new failed try grows with the data', () => {
  const { forecast } = judged(changed({ load: { retry: 301 } }), steady(ORDERS), {
    ...STEADY,
    runs: 2,
    production: nightsOf(slowedBy(10, ORDERS)),
  });
  expect(forecast.changeSeconds).toBe(3001);
});

test('a new wait for an ignored task counts toward a deadline', () => {
  const base = { a: { seconds: 1800 }, z: { seconds: 1800 } };
  const rules = { ignores: (id: string) => id === 'a', deadline: { kind: 'after', seconds: 2700 } } as const;
  const result = planned(
    parsed(base),
    parsed(changed({ z: { after: ['a'] } }, base)),
    inProduction(nightsOf(base), rules),
    rules,
  );
  expect([result.verdict, written(summaryOf(result))]).toEqual([
    'regression',
    expect.stringMatching(/deadline on 10 of .* z now waits for a\.$/),
  ]);
});

test('a task that is wider than its pool fails', () => {
  const base = parsed(LINE);
  expect(planned(base, withTask(base, 'load', { slots: 17 }), inProduction(nightsOf(LINE)))).toMatchObject({
    verdict: 'failed',
    reason: { first: { kind: 'pool', taskId: 'load', size: 16 } },
  });
});
