import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cli } from '../support/programs.js';
import { dailyAt, every } from './clock.js';
import { JULY, july, troubledJuly } from './july.js';
import { at, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const causesIn = ({ causes }: any): string[] =>
  causes.map(({ misses, kind, dag_id, task_id, step, pull_requests }: any) =>
    [misses, kind, dag_id, task_id, step, ...pull_requests.map((pull: number) => `#${pull}`)].filter(Boolean).join(' '),
  );
const fixesIn = ({ fixes }: any): string[] =>
  fixes.map(({ misses_saved, flags }: any) => `${misses_saved} ${flags.join(' ')}`);
/** It takes an hour from 02:00. */
const orders = (more: Partial<Dag> = {}): Dag => ({ id: 'orders', clock: dailyAt(2), tasks: line(60), ...more });
const BY_HALF_PAST = { orders: { deadline: '03:30' } };
const JUNE = { since: '2026-06', until: '2026-06' };

test('a month has every miss under its cause, also long after its tasks and its findings are gone', async () => {
  const { watchOn, trends, text, whatIf, server } = await troubledJuly();
  await watchOn(-17, -4, 8, 16, 26, 32);
  server.requests.length = 0;
  const report = await trends({ ...JULY, ...server.login });
  const [board, prices] = report.deadlines;
  expect([report.status, report.period, server.requests]).toEqual([
    0,
    { since: '2026-07-01', until: '2026-07-31', is_covered: true },
    [],
  ]);
  expect(board).toMatchObject({ dag_id: 'board', runs: 31, met: 16, before: { runs: 30, met: 30 } });
  expect(prices).toMatchObject({ runs: 248, met: 247, keepable: expect.stringMatching(/^5m \d\ds$/) });
  expect([board.margin_trend.direction, prices.margin_trend.direction]).toEqual(['shrinking', 'steady']);
  // One night in 31 may be left out, and that is the one that never came. The next worst is the rescue.
  expect(board.keepable).toMatch(/^09:1\d$/);
  const causes = ['8 shape audit #4', '5 work model load fares #2', '1 failed ingest load', '1 failed board load'];
  expect(causesIn(board)).toEqual(causes);
  expect(board.causes[1]).toMatchObject({ owners: ['finance', 'data-platform'], is_fixed: true });
  expect(board.causes[1].late_seconds / 60).toBeCloseTo(50, -1);
  expect(board.fixes[0].description).toBe('Move audit back from 02:40 to 06:00 UTC.');
  expect(fixesIn(board).slice(0, 2)).toEqual(['8 --schedule audit=0 6 * * *', '8 --pool warehouse=2']);
  expect(report.growth.map(({ dag_id, task_id, step }: any) => [dag_id, task_id, step])).toEqual([
    ['model', 'load', 'fares'],
    ['audit', 'publish', null],
  ]);

  // Five nights had half an hour more, and those are over. The other has three minutes more on each of 31.
  expect(report.growth.map(({ extra_seconds, is_over }: any) => [Math.round(extra_seconds / 1800), is_over])).toEqual([
    [5, true],
    [3, false],
  ]);

  const [flag, value] = board.fixes[0].flags;
  expect((await whatIf('board', { [flag.slice(2)]: value })).change_seconds).toBeLessThan(-1200);
  expect(await text('trends', { ...JULY, format: 'markdown' })).toMatch(
    /^\*\*🔴 July 2026: deadlines were missed 16 times out of 279\*\*\s+The largest cause, behind 8 of them: `audit` was moved from 06:00 to 02:40, after #4\. Owner: `data-platform`/,
  );

  await watchOn(45, 58, 71);
  const later = await trends(JULY);
  expect([causesIn(later.deadlines[0]), later.deadlines[0].misses_replayed]).toEqual([causes, 0]);
  expect(later.deadlines[0].occurrences[4].cause).toBe('the dbt model fares in model ran slowly');
});

test('what was mended before the first job still has its pull request, and its fix is replayed on the nights as they went', async () => {
  const { watch, trends } = await troubledJuly(2);
  await watch(july(20));
  const [board] = (await trends()).deadlines;
  expect(causesIn(board)[0]).toBe('5 work model load fares #2');
  expect(board.fixes[0]).toMatchObject({
    misses_saved: 5,
    is_done: true,
    flags: [],
    description: expect.stringContaining('fares'),
  });
});

test('with no stored history it reads Airflow, and finds the merge behind failures that are over', async () => {
  const { checkOut, merge, scheduler, trends, server } = await production(
    [orders(), orders({ id: 'other' })],
    BY_HALF_PAST,
  );
  checkOut();
  merge(at(12), 'sql/orders.sql', () => scheduler.troubles.set('orders.load', 'fail'));
  merge(at(15), 'sql/orders.sql', () => scheduler.troubles.delete('orders.load'));
  scheduler.advanceTo(at(29));
  const { deadlines } = await trends({ ...server.login, 'production-file': undefined });
  expect([causesIn(deadlines[0]), deadlines[0].fixes, deadlines[0].keepable]).toEqual([
    ['3 failed orders load #1'],
    [],
    null,
  ]);
});

test('a fix counts only the misses that it would have saved', async () => {
  const dag = orders();
  const { pace, watch, trends } = await production([dag], BY_HALF_PAST);
  // `extract` takes 15 minutes and `load` 36. Half of `load` is no help on the night when `extract` takes two hours.
  pace(({ id }, { dueMs }) => {
    const day = Math.floor((dueMs - at(0, '00:00')) / 86_400_000);
    return id === 'load' && [10, 20].includes(day) ? 2.2 : id === 'extract' && day === 25 ? 8 : 1;
  });
  await watch(at(29));
  const [deadline] = (await trends()).deadlines;
  expect(causesIn(deadline)).toEqual(['2 work orders load', '1 work orders extract']);
  expect(fixesIn(deadline)).toEqual([
    expect.stringMatching(/^2 --scale orders:load=4\d%$/),
    expect.stringMatching(/^1 --scale orders:extract=1\d%$/),
  ]);
  // Of 30 nights, one may be later.
  expect(deadline.keepable).toMatch(/^03:4[3-5]$/);
});

test('a neighbour is not moved into the way of another deadline', async () => {
  const pooled = (minutes: number) => line(10, { load: { pool: 'warehouse', seconds: 60 * minutes } });
  const hog: Dag = { id: 'hog', clock: dailyAt(1, 50), tasks: pooled(60) };
  const later = orders({ id: 'later', clock: dailyAt(3), tasks: pooled(10) });
  const { scheduler, watch, trends } = await production([hog, orders({ tasks: pooled(5) }), later], {
    orders: { deadline: '02:30' },
    later: { deadline: '03:16' },
  });
  scheduler.pools.set('warehouse', 1);
  await watch(at(12));
  expect(fixesIn((await trends()).deadlines[0])).toContain('13 --schedule hog=50 3 * * *');
});

describe('a period', () => {
  test('that the history does not cover is said to be so, and is never green', async () => {
    const { watch, trends, text } = await production([orders(), orders({ id: 'other' })], BY_HALF_PAST);
    await watch(at(19));
    expect(await text('trends', JUNE)).toMatch(/^⚪ June 2026: orders met [^]*covers only 1 to 20 June 2026/);
    expect(await text('trends', { since: '2026-03', until: '2026-03' })).toMatch(
      /^⚪ March 2026: it is not known whether deadlines were met\nThe history does not cover this period/,
    );
    expect(await trends({ since: '2026-03', until: '2026-03' })).toMatchObject({
      period: { is_covered: false },
      deadlines: [{ runs: 0, keepable: null, before: null }],
      growth: null,
    });
    expect(await text('trends', { since: '2026-06-08', until: '2026-06-14' })).toMatch(
      /^✅ 8 to 14 June 2026: orders met its deadline every time, 7 of 7\nIn the period before, 1 to 7 June 2026, none of 7/,
    );
    expect(await text('trends')).toContain('Production has not been read since 20 June');
  });

  test("has its days in the deadline's zone, and is read as people type it", async () => {
    const config = { orders: { deadline: '20:00 America/Los_Angeles', 'deadline-window': '6h' } };
    const { watch, trends, text, cwd } = await production([orders(), orders({ id: 'other' })], config);
    await watch(at(19));
    const { deadlines } = await trends({ since: '2026/6/10', until: ' 2026-06-10T00:00:00Z' });
    expect(deadlines[0].occurrences.map(({ deadline_date }: any) => deadline_date)).toEqual([
      '2026-06-11T03:00:00.000Z',
    ]);
    expect((await trends({ since: '7 days' })).period).toMatchObject({ since: '2026-06-14', until: '2026-06-20' });
    expect((await trends({ since: '1w' })).period.since).toBe('2026-06-14');
    const { period } = await trends({ since: 'This month', until: 'today' });
    expect(period.since).toBe(`${period.until.slice(0, 8)}01`);
    expect(await text('trends', { since: '2099-02' })).toContain('That is still to come.');
    const refusalOf = async (inputs: object) =>
      (await cli('trends', { 'production-file': 'history.json', ...inputs }, { cwd })).stderr;
    expect(await refusalOf({ since: '03/06/2026' })).toContain(
      'since must be a day of the calendar such as 2026-06-01',
    );
    expect(await refusalOf({ until: '2026-06-31' })).toContain('until must be a day');
    expect(await refusalOf({ since: '2026-06-20', until: '2026-06-10' })).toContain('Swap them');
  });
});

test('running time counts every run and no wait, and finds a DAG that is new', async () => {
  const often = orders({ id: 'often', clock: dailyAt(0, 0, { hours: every(12, 24) }), tasks: line(10) });
  const slow = orders({ id: 'slow' });
  const waiter = orders({ id: 'waiter', tasks: line(10, { extract: { senses: 'slow', seconds: 2 } }) });
  const fresh = orders({ id: 'fresh', clock: undefined, tasks: line(5) });
  const weekly = orders({ id: 'weekly', clock: dailyAt(5, 0, { weekdays: [3] }) });
  const { scheduler, watch, trends } = await production([often, slow, waiter, fresh, weekly]);
  scheduler.at(at(29, '23:00'), () => {
    scheduler.deploy(often, { clock: dailyAt(0, 0, { hours: every(4, 24) }) });
    scheduler.deploy(fresh, { clock: dailyAt(9) });
    slow.tasks = line(60, { load: { seconds: 3000 } });
  });
  for (const day of [13, 26, 39, 52, 61]) await watch(at(day));
  const { growth } = await trends(JULY);
  const minutes = (seconds: number) => Math.round(seconds / 60);
  expect(
    growth
      .slice(0, 2)
      .map((row: any) => [row.dag_id, row.task_id, minutes(row.from_seconds_a_day), minutes(row.to_seconds_a_day)]),
  ).toEqual([
    ['often', 'load', 12, 36],
    ['slow', 'load', 36, 50],
  ]);
  expect(new Set(growth.map(({ dag_id }: any) => dag_id))).toEqual(new Set(['often', 'slow', 'fresh']));
});

test("one DAG keeps its tasks' times beside its review, and a history with no kept misses opens", async () => {
  const { trouble, watch, trends, file } = await production([orders()], BY_HALF_PAST);
  trouble('orders.load', 'fail', at(10, '01:00'), at(10));
  await watch(at(12));
  const stored = JSON.parse(readFileSync(file, 'utf8'));
  for (const dag of stored.watch.dags) Object.assign(dag, { misses: undefined, totals: undefined });
  writeFileSync(file, JSON.stringify(stored));
  for (const inputs of [{}, { 'dag-id': 'orders' }]) {
    const report = await trends(inputs);
    expect([report.dag_id, report.tasks.length, causesIn(report.deadlines[0])]).toEqual([
      'orders',
      3,
      ['1 failed orders load'],
    ]);
  }
});

describe('six slow nights of a DAG that another waits for', () => {
  /** `orders:load` takes 108 minutes, not 36, on the 21st to the 26th of June. `board` loses its nights 40 to 42 to a pause. */
  async function slowWeek() {
    const board = orders({ id: 'board', tasks: line(10, { extract: { senses: 'orders', seconds: 2 } }) });
    const team = await production([orders(), board], { board: { deadline: '03:30' } });
    const { checkOut, merge, pace, scheduler } = team;
    checkOut();
    merge(at(19), 'dags/orders.py');
    pace(({ id }, { dag, dueMs }) =>
      dag.id === 'orders' && id === 'load' && dueMs > at(19) && dueMs < at(25) ? 3 : 1,
    );
    scheduler.at(at(39), () => scheduler.setPaused(board, true));
    scheduler.at(at(42), () => scheduler.setPaused(board, false));
    return team;
  }
  const WEEK = { since: '2026-06-21', until: '2026-06-26' };

  test('are not taken for usual where the history begins among them, and their sensor is not blamed', async () => {
    const { watch, trends } = await slowWeek();
    await watch(at(52));
    const [board] = (await trends(WEEK)).deadlines;
    expect(causesIn(board).sort()).toEqual([expect.stringMatching(/^\d ended-late orders/), '3 work orders load']);
    expect([board.misses_replayed, board.fixes[0].misses_saved]).toEqual([3, 3]);
  });

  test('have one cause and its merge, when Airflow is asked for as much as the period needs', async () => {
    const { watch, trends, server } = await slowWeek();
    await watch(at(70), { runs: 100 });
    for (const inputs of [{}, { ...server.login, 'production-file': undefined }])
      expect(causesIn((await trends({ ...WEEK, ...inputs })).deadlines[0])).toEqual(['6 work orders load #1']);
  });

  test('do not make the margin a growing one once they are over', async () => {
    const { watch, trends } = await slowWeek();
    for (const day of [19, 32, 39]) await watch(at(day));
    const { margin_trend } = (await trends({ since: '2026-06-21', until: '2026-07-10' })).deadlines[0];
    expect(margin_trend).toMatchObject({ direction: 'steady', to: { until: '2026-07-10' } });
  });
});

test('a few slow runs of a frequent DAG keep their merge once it is mended, and the mending is no gain', async () => {
  const clock = dailyAt(0, 0, { hours: every(1, 24) });
  const often = orders({ clock, tasks: line(10) });
  const board: Dag = { id: 'board', clock, tasks: line(5, { extract: { senses: 'orders', seconds: 2 } }) };
  const { checkOut, merge, pace, watch, trends, text } = await production([often, board], {
    board: { deadline: '25m' },
  });
  checkOut();
  merge(at(0, '09:30'), 'dags/orders.py');
  pace(({ id }, { dag, dueMs }) =>
    dag === often && id === 'load' && dueMs > at(0, '09:30') && dueMs < at(0, '13:30') ? 5 : 1,
  );
  for (const time of ['13:50', '18:50']) {
    const { findings } = await watch(at(0, time));
    expect([time, ...findings.map(({ kind }: any) => kind).sort()]).toEqual([time, 'late', 'slower']);
  }
  expect(await text('watch')).toContain('but that seems to be over');
  expect(causesIn(await trends())).toEqual(['4 work orders load #1']);
  const { findings } = await watch(at(0, '23:50'));
  expect([findings.some(({ kind }: any) => kind === 'faster'), causesIn(await trends())]).toEqual([
    false,
    ['4 work orders load #1'],
  ]);
});
