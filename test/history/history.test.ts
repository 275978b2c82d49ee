import { describe, expect, test } from 'vitest';
import { baseOf } from '../../src/history/ancestry.js';
import { prepareHistory } from '../../src/history/history.js';
import type { Profile } from '../../src/model/profile.js';
import type { Rules } from '../../src/model/rules.js';
import { summaryOf } from '../../src/report/answer.js';
import { written } from '../../src/report/phrase.js';
import { Baseline } from '../../src/store/baseline.js';
import { parseBaseline, serializeBaseline } from '../../src/store/format.js';
import { decide } from '../../src/verdict/decide.js';
import { evidenceOfRuns } from '../../src/verdict/evidence.js';
import { forecastOf } from '../../src/verdict/forecast.js';
import { judged, lineWith, parsed, planned, productionWith, RULES, slowedBy, times } from '../support/judging.js';
import { moved } from '../support/night.js';
import { nightsOf } from '../support/production.js';
import { changed, historyOf, LINE, type Part, type Parts, runOf } from '../support/scenes.js';

const STEADY = { jitter: 0 };
const NIGHT = { a: { seconds: 900 }, b: { seconds: 900 } };
const CHAINED = changed({ b: { after: ['a'] } }, NIGHT);

const started = (runType: string, runs: Profile[], laterDays = 0) =>
  runs.map((run) => ({ ...moved(run, laterDays * 86_400_000), runType, runId: `${runType}_${run.runId}` }));
const onProduction = (
  base: Parts,
  head: Parts,
  dags: Record<string, Profile[]>,
  rules: Record<string, Partial<Rules>> = {},
) =>
  planned(
    parsed(base),
    parsed(head),
    productionWith(dags, (key) => ({ ...RULES, ...rules[key] })),
    rules.dag,
  );

test.each(['backfill', 'manual'])('no number of %s runs pushes out a scheduled one', (runType) => {
  const nights = started('scheduled', nightsOf(NIGHT, times(30, 0)));
  const others = started(runType, nightsOf(slowedBy(0.1, NIGHT), times(40, 0)), 50);
  const text = serializeBaseline(Baseline.of(new Map([['dag', nights]])).with(Baseline.of(new Map([['dag', others]]))));
  const kept = parseBaseline(text, 'file').get('dag')!;
  expect(kept.filter((run) => run.runType === 'scheduled')).toHaveLength(30);

  const deadline = { kind: 'after', seconds: 1000 } as const;
  expect(onProduction(NIGHT, CHAINED, { dag: [...kept] }, { dag: { deadline } }).forecast.deadline).toMatchObject({
    runs: 30,
    metBefore: 30,
    metAfter: 0,
  });
});

test('a pool that only another DAG has used has its size, in check as in plan', () => {
  const moved = changed({ a: { pool: 'narrow' }, b: { pool: 'narrow' } }, NIGHT);
  const limits = { maxActiveTasks: 16, poolSlots: new Map([['narrow', 1]]), deferredPools: [] };
  const dags = {
    dag: nightsOf(NIGHT),
    other: nightsOf({ x: { seconds: 5, pool: 'narrow' } }).map((run) => ({ ...run, limits })),
  };
  const trial = {
    runs: [runOf(moved, 0, STEADY).profile],
    rules: RULES,
    production: productionWith(dags, () => RULES),
  };
  const { evidence } = evidenceOfRuns(trial as any, 'dag', baseOf(historyOf(NIGHT, 5, 100, STEADY), undefined));

  expect([decide(evidence).verdict, evidence.comparison!.forecast.changeSeconds]).toEqual(['regression', 901]);
  expect(onProduction(NIGHT, moved, dags)).toMatchObject({ verdict: 'regression', forecast: { changeSeconds: 901 } });
});

test('a pool whose size nothing tells is not green', () => {
  const moved = changed({ a: { pool: 'narrow' }, b: { pool: 'narrow' } }, NIGHT);
  expect(onProduction(NIGHT, moved, { dag: nightsOf(NIGHT) })).toMatchObject({
    verdict: 'untimed',
    reason: { gap: { pools: ['narrow'] } },
  });
});

test("old nights are priced under today's pools", () => {
  const nights = [...nightsOf(NIGHT, undefined, { poolSlots: 1 }).slice(0, 7), ...nightsOf(NIGHT).slice(7)];
  expect(onProduction(NIGHT, CHAINED, { dag: nights }).forecast).toMatchObject({
    changeSeconds: 901,
    usualSeconds: 901,
  });
});

describe('a sensor that ends soon after a task', () => {
  const slowing = (nights: Profile[]) => {
    const history = prepareHistory({ key: 'dag', environment: 'production', runs: nights as any }, RULES);
    const modifications = [{ edits: [{ kind: 'lengthen', taskId: 'side', seconds: 800 } as const] }];
    return forecastOf(history, { modifications, bounds: [], rules: RULES }).forecast.changeSeconds;
  };
  const dag = (side: number, wait: Part) => ({
    side: { seconds: side },
    wait,
    load: { seconds: 2000, after: ['wait'] },
  });

  test('by chance does not wait for it', () => {
    expect(slowing(nightsOf(dag(600, { seconds: 630, sensor: true })))).toBe(0);
  });

  test("wherever that task's end falls does", () => {
    expect(
      slowing(nightsOf((night) => dag(300 + 97 * ((night * 3) % 10), { seconds: 20, sensor: true, watches: 'side' }))),
    ).toBeGreaterThan(750);
  });
});

test("a downstream DAG's backfills do not dilute its late nights", () => {
  const waiting = { wait: { seconds: 905, sensor: true }, draw: { seconds: 100, after: ['wait'] } };
  const link = { kind: 'sensor', taskId: 'wait', dagId: 'dag', otherTaskId: null } as const;
  const nights = nightsOf(waiting, [0, 0, 0, 0, 0, 0, 0, 0, 60, 60]).map((run) => ({
    ...run,
    runType: 'scheduled',
    links: [{ ...link, runId: run.runId }],
  }));
  const base = { ...NIGHT, c: { seconds: 40 } };
  const dags = {
    dag: nightsOf(base, [0, 0, 0, 0, 0, 0, 0, 0, 60, 60]),
    board: [...nights, ...started('backfill', nightsOf(waiting, times(20, 0)))],
  };

  const result = onProduction(base, changed({ c: { after: ['a'] } }, base), dags, {
    board: { deadline: { kind: 'after', seconds: 1080 } },
  });
  expect(result).toMatchObject({
    verdict: 'regression',
    reason: { kind: 'deadline', count: { dagId: 'board', runs: 10, newlyLate: 2 } },
  });
});

test.each<[string, Partial<Part>]>([
  ['wait', { seconds: 2000 }],
  ['failed tries', { retry: 2000 }],
])("an ignored task's %s cannot cast doubt", (_, change) => {
  const base = { wait: { seconds: 10, sensor: true }, load: { seconds: 300, after: ['wait'] } };
  expect(
    judged(changed({ wait: change }, base), historyOf(base), { rules: { ignores: (id) => id === 'wait' } }).verdict,
  ).toBe('unchanged');
});

describe('a task that runs on some nights only', () => {
  const base = { stock: { seconds: 900 }, load: { seconds: 900 } };
  const chained = changed({ load: { after: ['stock'] } }, base);
  const nights = (count: number) =>
    nightsOf((night) => changed({ stock: { skipped: (night * 7) % 30 >= count } }, base), times(30, 0));

  test('is a regression on a quarter of them', () => {
    const result = onProduction(base, chained, { dag: nights(12) });
    expect(written(summaryOf(result))).toBe(
      'dag would be 15m 01s slower on 12 of its last 30 runs in production. load now waits for stock.',
    );
  });

  test('is mentioned on fewer', () => {
    const result = onProduction(base, chained, { dag: nights(4) });
    expect([result.verdict, written(summaryOf(result))]).toEqual([
      'unchanged',
      expect.stringContaining('4 of the last 30 runs 15m 01s'),
    ]);
  });
});

describe('under a tight deadline', () => {
  const rules = { deadline: { kind: 'after', seconds: 204 } } as const;
  const options = { ...STEADY, rules, production: nightsOf(LINE) };
  const steady = historyOf(LINE, 10, 100, STEADY);

  test('one run is enough where the base has no flukes', () => {
    expect(judged(lineWith(118), steady, options).verdict).toBe('regression');
  });

  test('it takes two where it has', () => {
    const flaky = steady.with(4, runOf(changed({ load: { seconds: 70 } }, LINE), 104, STEADY).profile);
    expect(judged(lineWith(118), flaky, options)).toMatchObject({
      verdict: 'inconclusive',
      reason: { kind: 'tentative' },
    });
    expect(judged(lineWith(118), flaky, { ...options, runs: 2 }).verdict).toBe('regression');
  });
});

test("production pays at least a very short task's extra seconds", () => {
  const dag = (seconds: number) => ({ quick: { seconds }, load: { seconds: 40, after: ['quick'] } });
  const { verdict, forecast } = judged(dag(8.2), historyOf(dag(0.2), 10, 100, STEADY), {
    ...STEADY,
    production: nightsOf(dag(0.2)),
  });
  expect([verdict, forecast.changeSeconds]).toEqual(['regression', 8]);
});

test('noise that could hide several times the threshold is not green', () => {
  const noisy = { load: { seconds: 300, jitter: 0.3 } };
  expect(judged({ load: { seconds: 300 } }, historyOf(noisy))).toMatchObject({
    verdict: 'inconclusive',
    doubt: { kind: 'noisy', taskId: 'load' },
  });
});

test('a task that moves into a group with a sibling keeps its own history, and its new timeout is a break', () => {
  const base = { heavy: { seconds: 3000 }, light: { seconds: 60 } };
  const head = parsed({ 'group.light': { seconds: 1 }, 'group.heavy': { seconds: 1 } });
  const tasks = head.tasks.map((task) =>
    task.id === 'group.heavy' ? { ...task, waiting: { executionTimeoutSeconds: 1200 } as any } : task,
  );
  const production = productionWith({ dag: started('scheduled', nightsOf(base)) }, () => RULES);
  expect(planned(parsed(base), { ...head, tasks }, production)).toMatchObject({
    verdict: 'failed',
    reason: { first: { kind: 'timeout', taskId: 'group.heavy', usualSeconds: 3000 } },
  });
});

test('a weekly DAG that moves into a busy pool is priced on the nights on which that pool is known', () => {
  const DAY_MS = 86_400_000;
  const base = { load: { seconds: 600, pool: 'other' } };
  const [night] = started('scheduled', nightsOf(base, [0], { poolSlots: 1 }));
  const [hour] = started('scheduled', nightsOf({ hold: { seconds: 3000 } }, [0], { poolSlots: 1 }));
  const repeated = (run: Profile, count: number, gapMs: number, firstMs = 0) =>
    Array.from({ length: count }, (_, age) => ({
      ...moved(run, firstMs - age * gapMs),
      runId: `run_${age}`,
    })).reverse();
  const dags = { dag: repeated(night!, 21, 7 * DAY_MS), hourly: repeated(hour!, 14 * 24, DAY_MS / 24, -60_000) };
  const { verdict, forecast } = onProduction(base, { load: { seconds: 600 } }, dags);
  expect([verdict, forecast.runs]).toEqual(['regression', 2]);
});
