import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { DagLink, Profile } from '../../src/model/profile.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { baselineFile, factsIn, nightsOf } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { MAJORS, RecordedAirflow } from '../support/recorded-airflow.js';
import { at } from '../support/records.js';
import { changed, ORDERS, recordOf, stoppedAt, type Parts } from '../support/scenes.js';

/** At night `enrich` is the long pole, and a run takes 4,603 s. In staging it has 100 s of slack. */
const NIGHT = changed({
  extract: { seconds: 600 },
  load: { seconds: 900 },
  enrich: { seconds: 3000 },
  join: { seconds: 1000 },
});
const LATE = [0, 0, 0, 0, 0, 0, 0, 400, 800, 1000];

async function checking(
  parts: Parts,
  production: Record<string, Profile[]> = { orders: nightsOf(NIGHT, LATE) },
  more = {},
) {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 5; seed++) airflow.addRun('orders', ORDERS, seed, {}, { jitter: 0 });
  airflow.addRun('orders', parts, 5, {}, { jitter: 0 });
  const inputs = { ...airflow.login, 'dag-id': 'orders', 'production-file': baselineFile(production), ...more };
  return { inputs, ...(await cliJson('check', inputs)).dags[0] };
}

describe('check with production', () => {
  test('fails a task that has slack in staging and none at night, as an estimate with a range', async () => {
    const { inputs, verdict, change_seconds, forecast, suggestions, warnings } = await checking(
      changed({ enrich: { seconds: 280 } }),
    );
    expect([verdict, change_seconds, warnings]).toEqual(['regression', 0, []]);
    expect(forecast).toMatchObject({
      runs: 10,
      usual_seconds: 4603,
      change_seconds: 1200,
      low_seconds: 80,
      high_seconds: 3000,
      is_estimate: true,
    });
    expect(suggestions.map((own: any) => own.flags.join(' '))).toContain('--scale enrich=50%');
    const { stdout } = await cli('check', { ...inputs, format: 'markdown' });
    expect(stdout).toContain('`orders` would be roughly 20m slower in production (+26%)');
    expect(stdout).toContain('| In production | 1h 17m | roughly 1h 35m | roughly +20m, scaled up from staging |');
    expect(stdout).toContain(
      '| In staging, `enrich` went from 3m 20s to 4m 40s | none, within its 1m 40s of slack | roughly +20m |',
    );
    expect(stdout).toContain('What would win it back');
  });

  test('prices a task that production has had only lately on every night', async () => {
    const lately = nightsOf((night) => (night < 7 ? { extract: NIGHT.extract!, load: NIGHT.load! } : NIGHT));
    expect((await checking(changed({ enrich: { seconds: 280 } }), { orders: lately })).forecast.change_seconds).toBe(
      1200,
    );
  });

  test('leaves out backfills', async () => {
    const mixed = nightsOf(NIGHT).map((run, night) => ({
      ...run,
      runId: `${night < 4 ? 'backfill' : 'scheduled'}__${night}`,
    }));
    expect((await checking(ORDERS, { orders: mixed })).forecast.runs).toBe(6);
  });

  test('passes the reverse', async () => {
    const { verdict, change_seconds, forecast } = await checking(changed({ load: { seconds: 450 } }));
    expect([verdict, change_seconds, forecast.change_seconds]).toEqual(['unchanged', 150, 0]);
  });

  test('carries shape over exactly', async () => {
    const { forecast } = await checking(changed({ enrich: { after: ['extract', 'load'] } }));
    expect(forecast).toMatchObject({ change_seconds: 901, low_seconds: 901, high_seconds: 901, is_estimate: false });
  });

  test('scales a new task as the rest of its DAG grows', async () => {
    const { forecast } = await checking(changed({ audit: { seconds: 60, after: ['join'] } }));
    expect(forecast).toMatchObject({ change_seconds: 601, low_seconds: 61 });
  });

  test("names production's DAG where staging's has another id, and gives a range that lies on both sides", async () => {
    const production = { orders_live: nightsOf(NIGHT, LATE) };
    const more = { 'baseline-key': 'orders_live', deadline: '01:25' };
    expect((await checking(changed({ join: { seconds: 200 } }), production, more)).summary).toMatch(
      /^orders may make orders_live miss its 01:25 deadline .* anything from \+1m 40s to \+41m/,
    );
    expect((await checking(changed({ join: { seconds: 700 } }), production, more)).summary).toMatch(
      /^orders would make/,
    );
  });

  test('fails a small change that would have made two nights late, and passes it for one', async () => {
    const small = changed({ join: { seconds: 120 } });
    expect((await checking(small, undefined, { deadline: '01:25' })).verdict).toBe('unchanged');
    const production = { orders: nightsOf(NIGHT, LATE.with(6, 400)) };
    const { inputs, verdict, forecast, summary } = await checking(small, production, { deadline: '01:25' });
    expect([verdict, forecast.deadline]).toMatchObject([
      'regression',
      { met_before: 8, met_after: 6, margin_before_seconds: 497 },
    ]);
    expect(summary).toContain('may miss its 01:25 deadline on 4 of the last 10 runs, up from 2. In staging, join');
    expect((await cli('check', { ...inputs, format: 'markdown' })).stdout).toContain(
      '| `orders` | 01:16 | about 01:20 | 01:25 UTC | 8 → **6** of 10 |',
    );
    expect((await checking(small, undefined, { deadline: '2h' })).verdict).toBe('unchanged');
  });

  test("keeps production's own waits", async () => {
    const waiting = {
      arrives: { seconds: 5000, sensor: true },
      ...changed({ join: { after: ['load', 'enrich', 'arrives'] } }, NIGHT),
    };
    const { verdict, forecast } = await checking(changed({ enrich: { seconds: 280 } }), { orders: nightsOf(waiting) });
    expect([verdict, forecast.change_seconds]).toEqual(['unchanged', 0]);
  });

  test.each<[string, Record<string, Profile[]>]>([
    ['has no runs of orders', { other: nightsOf(NIGHT) }],
    ['has no run of load', { orders: nightsOf({ extract: ORDERS.extract }) }],
    ['is short', { orders: nightsOf(ORDERS, [0, 0]) }],
    [
      'is stale',
      { orders: nightsOf(ORDERS).map((run) => ({ ...run, startMs: run.startMs! - 1e9, endMs: run.endMs - 1e9 })) },
    ],
  ])('says when its history %s, and excuses nothing for that', async (warning, production) => {
    expect(await checking(changed({ load: { seconds: 450 } }), production)).toMatchObject({
      verdict: 'regression',
      warnings: [expect.stringContaining(warning)],
    });
  });
});

describe('a deadline downstream', () => {
  const linked = (runs: Profile[], link: Omit<DagLink, 'runId'>) =>
    runs.map((run) => ({ ...run, links: [{ ...link, runId: run.runId }] }));
  const waiting = (seconds: number) => ({ wait: { seconds, sensor: true }, draw: { seconds: 100, after: ['wait'] } });
  const sensor = { kind: 'sensor', taskId: 'wait', dagId: 'orders', otherTaskId: null } as const;
  const ledger = () => ({
    orders: nightsOf(NIGHT),
    sensing: linked(nightsOf(waiting(4610)), sensor),
    early: linked(nightsOf(waiting(610)), { ...sensor, otherTaskId: 'extract' }),
    relaxed: linked(nightsOf(waiting(1), Array(10).fill(5000)), sensor),
    fed: linked(nightsOf({ draw: { seconds: 100 } }, Array(10).fill(4715)), {
      kind: 'origin',
      taskId: null,
      dagId: 'sensing',
      otherTaskId: 'draw',
    }),
    parent: linked(nightsOf({ start: { seconds: 4610 } }), {
      kind: 'child',
      taskId: 'start',
      dagId: 'orders',
      otherTaskId: null,
    }),
    unrelated: nightsOf(NIGHT),
  });

  test('is reached through sensors, triggers and assets', async () => {
    const { downstream } = await cliJson('what-if', {
      'production-file': baselineFile(ledger()),
      'dag-id': 'orders',
      scale: 'join=160%',
      config: join(folder({ config: 'dags:\n  "*":\n    deadline: 01:25' }), 'config'),
    });
    const changes = Object.fromEntries(
      downstream.map((own: any) => [own.dag_id, [own.change_seconds, own.deadline.met_after]]),
    );
    expect(changes).toEqual({ sensing: [600, 0], early: [0, 10], relaxed: [201, 0], fed: [600, 0], parent: [600, 0] });
  });

  test('is not the one that was set for the checked DAG', async () => {
    const { forecast } = await checking(changed({ join: { seconds: 120 } }), ledger(), { deadline: '01:22' });
    expect(forecast.downstream.map((own: any) => own.deadline)).toEqual([null, null, null]);
  });

  test('fails the change upstream', async () => {
    const config = join(folder({ config: 'dags:\n  fed:\n    deadline: 01:22' }), 'config');
    expect(await checking(changed({ join: { seconds: 120 } }), ledger(), { config })).toMatchObject({
      verdict: 'regression',
      summary: expect.stringContaining('may make fed miss its 01:22 deadline on 10 of the last 10 runs, up from none'),
    });
  });

  test.each(MAJORS)('is linked by record on Airflow %i', async (major) => {
    const { login } = await RecordedAirflow.start(major);
    const cwd = folder();
    await cli(
      'record',
      { ...login, 'dag-id': 'downstream,parent,child,consumer', external: true, 'baseline-file': 'runs.json' },
      { cwd },
    );
    const links = ['child', 'consumer', 'downstream', 'parent'].flatMap((key) =>
      factsIn(join(cwd, 'runs.json'), key).profiles[0]!.links.map(
        (link) => `${key}.${link.taskId} ${link.kind} ${link.dagId}.${link.otherTaskId}`,
      ),
    );
    const expected = [
      'child.null origin parent.run_child',
      'consumer.null origin producer.publish',
      'parent.run_child child child.null',
    ];
    expected.push('downstream.group sensor upstream.load.slow', 'downstream.whole_dag sensor upstream.null');
    expect(links).toEqual(expect.arrayContaining(expected));
    expect(links.join()).not.toContain('fire_and_forget');
  });
});

describe('what-if', () => {
  const whatIf = (flags: string, runs = nightsOf(NIGHT, LATE), more = {}) =>
    cli(['what-if', ...flags.split(' ').filter(Boolean)], {
      'production-file': baselineFile({ orders: runs }),
      format: 'json',
      ...more,
    });
  const priced = async (...args: Parameters<typeof whatIf>) => JSON.parse((await whatIf(...args)).stdout);

  test.each([
    ['--scale enrich=50%', -1500, 'enrich'],
    ['--scale enrich=0.1 --scale load=2x', -1200, 'load'],
    ['--split enrich=4', -2100, 'join'],
    ['--remove enrich', -2100, 'join'],
    ['--add-dependency load:enrich', 901, 'enrich'],
    ['--drop-dependency enrich:join', -1001, 'enrich'],
    ['--pool warehouse=1', 901, 'enrich'],
    ['--max-active-tasks 1 --scale enrich=1%', -2069, 'join'],
  ])('%s changes the run by %i s', async (flags, change_seconds, name) => {
    expect(await priced(flags)).toMatchObject({
      dag_id: 'orders',
      runs: 10,
      change_seconds,
      bottleneck: { name },
      suggestions: [],
    });
  });

  test.each([
    ['--scale enrch=50%', 'Did you mean "enrich"?'],
    ['--scale enrich=50', 'such as load=50%'],
    ['--add-dependency join:extract', 'would make a cycle'],
    ['--add-dependency load:enrich --add-dependency enrich:load', 'would make a cycle'],
    ['--drop-dependency join:enrich', 'does not wait for join'],
    ['--pool warehous=2', 'Did you mean "warehouse"?'],
    ['--dag-id order', 'Did you mean "orders"?'],
  ])('%s is refused', async (flags, message) => {
    expect(await whatIf(flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });

  test('counts the deadline at the end task', async () => {
    const { deadline } = await priced('--scale load=50%', undefined, { deadline: '26m', 'end-task-id': 'load' });
    expect(deadline).toMatchObject({ met_before: 7, met_after: 8 });
  });

  test.each([
    ['--pool', { poolSlots: 1 }],
    ['--max-active-tasks', { maxActiveTasks: 1 }],
  ])('suggests %s and each other kind, with flags that give the same figure', async (limit, setting) => {
    const parts = {
      short: { seconds: 500 },
      fetch: { seconds: 100 },
      model: { seconds: 900, after: ['fetch'], deferred: true },
    };
    const runs = nightsOf(parts, undefined, setting);
    const { suggestions } = await priced('', runs);
    expect(suggestions.map(({ flags }: any) => flags[0]).sort()).toEqual(
      ['--drop-dependency', limit, '--priority', '--scale'].sort(),
    );
    for (const { flags, change_seconds } of suggestions)
      expect((await priced(flags.join(' '), runs)).change_seconds).toBe(change_seconds);
  });
});

describe('trace', () => {
  async function lastNight(parts: Parts, fields = {}) {
    const airflow = await MadeUpAirflow.start();
    for (let seed = 0; seed < 5; seed++) airflow.addRun('orders', ORDERS, seed);
    airflow.addRun('orders', parts, 5, fields, { jitter: 0 });
    return { airflow, inputs: { ...airflow.login, 'dag-id': 'orders' } };
  }

  test.each<[Parts, object, RegExp]>([
    [ORDERS, {}, /began when it was due.*No one thing in it was unusual/s],
    [
      changed({ load: { seconds: 900 } }),
      {},
      /missed its 10m 00s deadline by 7m 43s.*load took (9m 5|10m 0)\ds longer.*load +1s +15m 00s +[45]m/s,
    ],
    [
      ORDERS,
      { run_type: 'scheduled', run_after: '2026-01-05T23:00:00Z' },
      /began 1h 00m later than.*began 1h 00m after it was due/s,
    ],
    [changed({ join: { queue: 200 } }), {}, /waited 3m 20s longer than usual to be started/],
  ])('says what was unusual, within 100 columns (%#)', async (parts, fields, pattern) => {
    const { stdout } = await cli('trace', { ...(await lastNight(parts, fields)).inputs, deadline: '10m' });
    expect(stdout).toMatch(pattern);
    expect(stdout.split('\n').filter((line) => line.length > 100)).toEqual([]);
  });

  test('gives the finish of a run that is still going, and its chance', async () => {
    const { airflow, inputs } = await lastNight(ORDERS);
    const startMs = Date.now() - 200_000;
    const fields = { state: 'running', end_date: null, start_date: new Date(startMs).toISOString() };
    airflow.addRecord('orders', stoppedAt(recordOf(ORDERS), at(200)), 6, fields);
    const expected = async (deadline: string) =>
      (await cliJson('trace', { ...inputs, running: true, deadline })).review.expected;
    const { finish_date, earliest_date, latest_date, deadline_chance } = await expected('10m');
    expect((Date.parse(finish_date) - startMs) / 1000).toBeCloseTo(463, -1.4);
    expect([earliest_date < finish_date, finish_date < latest_date, deadline_chance]).toEqual([true, true, 1]);
    expect((await expected('6m')).deadline_chance).toBe(0);
  });
});

test("trends dates each move of a task's level, and passes over one odd run", async () => {
  const airflow = await MadeUpAirflow.start();
  for (const [seed, seconds] of [300, 300, 900, 300, 300, 300, 300, 300, 450, 450, 450, 450, 300, 300, 300].entries())
    airflow.addRun('orders', changed({ load: { seconds } }), seed);
  const { tasks } = await cliJson('trends', { ...airflow.login, 'dag-id': 'orders' });
  const moves = tasks.flatMap((task: any) =>
    task.moves.map((move: any) => `${task.task_id} ${move.date.slice(0, 10)} ${Math.round(move.to_seconds / 50)}`),
  );
  expect(moves).toEqual(['load 2026-01-09 9', 'load 2026-01-13 6']);
});
