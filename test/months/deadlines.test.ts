import { describe, expect, test } from 'vitest';
import { type Clock, dailyAt, every } from './clock.js';
import { at, findingsIn, missesIn, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

/** It takes an hour from 02:00. `load` ends at 02:51. */
const orders = (more: Partial<Dag> = {}): Dag => ({ id: 'orders', clock: dailyAt(2), tasks: line(60), ...more });
const BY_SEVEN = { orders: { deadline: '07:00' } };
const chain = (): Dag[] => [
  orders({ tasks: line(60, { publish: { isOutlet: true } }) }),
  { id: 'board', upstreamId: 'orders', tasks: line(20) },
];

describe.each([2, 3])('on Airflow %i', (major) => {
  test.each([
    ['after it', []],
    ['before it too', [at(10, '07:10')]],
    ['in the middle of it too', [at(10, '07:10'), at(10, '07:40')]],
  ])('a failure that is cleared after the deadline is late, with a job %s', async (_, jobs) => {
    const dag = orders();
    const { scheduler, trouble, watch, trace } = await production([dag], BY_SEVEN, major);
    trouble('orders.load', 'fail', at(10, '01:00'), at(10, '07:00'));
    scheduler.at(at(10, '07:30'), () => scheduler.clear(scheduler.newest(dag)!, 'load'));
    for (const ms of jobs) await watch(ms);
    const report = await watch(at(10));
    expect([report.verdict, findingsIn(report), missesIn(report)]).toEqual([
      'findings',
      ['late orders load'],
      ['day 10 late: load failed'],
    ]);
    const { review } = await trace('orders');
    expect(review.occurrence).toEqual(report.deadlines[0].occurrences.at(-1));
    expect(review.deadline_margin_seconds / 60).toBeCloseTo(-75, -1);
  });

  test('a clear after the delivery changes nothing', async () => {
    const dag = orders();
    const { scheduler, watch } = await production([dag], BY_SEVEN, major);
    scheduler.at(at(10, '09:00'), () => scheduler.clear(scheduler.newest(dag)!, 'extract'));
    expect(await watch(at(10))).toMatchObject({ verdict: 'clear', deadlines: [{ runs: 11, met: 11 }] });
  });

  test('a failure has failed though a clean-up makes the run a success', async () => {
    const tasks = [...line(60), { id: 'clean', seconds: 5, after: ['publish'], rule: 'all_done' as const }];
    const { trouble, watch } = await production([orders({ tasks })], BY_SEVEN, major);
    trouble('orders.load', 'fail', at(10, '01:00'));
    expect(missesIn(await watch(at(10)))).toEqual(['day 10 failed: load failed']);
  });

  test.each<[string, Clock, string]>([
    ['a cron line', dailyAt(2), '07:00'],
    ['a cron line in its own zone', dailyAt(2, 0, { zone: 'Europe/Berlin' }), '07:00'],
    ['an asset or a time', dailyAt(2, 0, { kind: 'asset-or-time' }), '07:00'],
    ['hours around midnight', dailyAt(0, 0, { hours: [0, 1, 2, 22, 23], hourField: '22-2' }), '07:00'],
    ['an interval', dailyAt(2, 0, { kind: 'timedelta' }), '07:00'],
    ['an outside scheduler', dailyAt(2, 0, { kind: 'outside' }), '07:00'],
    ['a cron line and a span', dailyAt(2), '3h'],
  ])('a Saturday with no run is absent on Monday, under %s', async (_, clock, deadline) => {
    const { scheduler, watch } = await production([orders({ clock })], { orders: { deadline } }, major);
    await watch(at(18));
    scheduler.at(at(18, '18:00'), () => scheduler.setDown(true));
    // Airflow makes the latest run that it has missed, which is then Sunday's.
    scheduler.at(at(20, '02:30'), () => scheduler.setDown(false));
    const report = await watch(at(21));
    expect([report.status, missesIn(report)[0]]).toEqual([1, 'day 19 absent: Airflow made no run']);
  });
});

test('a cron line that drops weekends on a Friday owes nothing on Saturday', async () => {
  const dag = orders();
  const { scheduler, watch } = await production([dag], BY_SEVEN);
  await watch(at(11, '09:00'));
  scheduler.at(at(11, '15:00'), () => scheduler.deploy(dag, { clock: dailyAt(2, 0, { weekdays: [1, 2, 3, 4, 5] }) }));
  for (const day of [12, 13, 14]) expect(await watch(at(day))).toMatchObject({ verdict: 'clear', findings: [] });
});

test('weekends that were dropped before the first job, and before another move, are not owed', async () => {
  const dag = orders();
  const { scheduler, watch } = await production([dag], BY_SEVEN);
  const weekdays = [1, 2, 3, 4, 5];
  scheduler.at(at(18, '15:00'), () => scheduler.deploy(dag, { clock: dailyAt(2, 0, { weekdays }) }));
  scheduler.at(at(22, '15:00'), () => scheduler.deploy(dag, { clock: dailyAt(3, 0, { weekdays }) }));
  expect(missesIn(await watch(at(23)))).toEqual([]);
});

test('a deadline holds under a baseline-key', async () => {
  const { watch } = await production([orders()], { orders: { deadline: '02:30', 'baseline-key': 'sales' } });
  expect(findingsIn(await watch(at(10)))).toEqual(['late orders']);
});

test.each([
  ['ignore-tasks', { orders: { deadline: '02:55', 'ignore-tasks': ['publish'] } }],
  ['an end task for all DAGs', { '*': { 'end-task-id': 'load' }, orders: { deadline: '02:55' } }],
])('watch, trace and what-if give one margin under %s', async (_, entries) => {
  const { watch, trace, whatIf } = await production([orders()], entries);
  const { newest_margin_seconds: margin } = (await watch(at(10))).deadlines[0];
  expect(margin / 60).toBeCloseTo(4, -0.5);
  expect((await trace('orders')).review.deadline_margin_seconds).toBeCloseTo(margin, 0);
  expect((await whatIf('orders')).deadline).toMatchObject({ met_before: 11 });
});

test("trace says that today's run is missing, and why", async () => {
  const { scheduler, trouble, text, trace } = await production(chain(), { board: { deadline: '07:00' } });
  trouble('orders.load', 'fail', at(10, '01:00'));
  scheduler.advanceTo(at(10, '08:00'));
  expect((await trace('board')).review.missing).toMatchObject({ status: 'absent', cause: 'orders:load failed' });
  expect(await text('trace', { 'dag-id': 'board', 'production-file': undefined })).toMatch(
    /^The run of board .* is missing: orders:load failed/,
  );
});

test("trace says that today's run has not finished", async () => {
  const { scheduler, trouble, trace } = await production([orders()], BY_SEVEN);
  trouble('orders.load', 'hang', at(10, '01:00'));
  scheduler.advanceTo(at(10, '02:30'));
  expect((await trace('orders')).review.missing).toBeNull();
  scheduler.advanceTo(at(10, '08:15'));
  const { missing } = (await trace('orders')).review;
  expect(missing).toMatchObject({ status: 'late', cause: expect.stringMatching(/^load has been running for [56]h/) });
});

test('a run that ends while it is being read is read again', async () => {
  const { scheduler, api, trouble, watch } = await production([orders()], BY_SEVEN);
  trouble('orders.load', 'fail', at(10, '01:00'), at(10));
  await watch(at(9));
  api.delay = async ({ path }) => void (/taskInstances/.test(path) && scheduler.advanceTo(at(10, '03:00')));
  await watch(at(10, '02:45'));
  api.delay = undefined;
  for (const day of [10, 14]) expect(missesIn(await watch(at(day)))).toEqual(['day 10 failed: load failed']);
});

test('a monthly DAG that is paused misses its deadline', async () => {
  const dag = orders({ clock: dailyAt(2, 0, { dayOfMonth: 1 }) });
  const { scheduler, watch } = await production([dag], BY_SEVEN);
  await watch(at(60));
  scheduler.setPaused(dag, true);
  expect(missesIn(await watch(at(61)))).toEqual(['day 61 absent: it was paused']);
});

test('an end task that the DAG lacks withholds the green, and one that was renamed is followed', async () => {
  const dag = orders();
  const { scheduler, watch, trace } = await production([dag], { orders: { deadline: '02:55', 'end-task-id': 'load' } });
  await watch(at(10));
  const tasks = line(60, { load: { id: 'load_v2' }, publish: { after: ['load_v2'] } });
  scheduler.deploy(dag, { tasks });
  expect(await watch(at(12))).toMatchObject({ verdict: 'clear', warnings: [] });
  const other = await production([orders()], { orders: { deadline: '07:00', 'end-task-id': 'pubish' } });
  const warnings = [expect.stringContaining('Did you mean "publish"?')];
  expect(await other.watch(at(10))).toMatchObject({ verdict: 'unknown', warnings });
  expect((await other.trace('orders')).warnings).toEqual(warnings);
  expect((await trace('orders', { 'end-task-id': 'load_v2' })).review.occurrence.status).toBe('met');
});

test('a run that has delivered, and goes on, has met its deadline', async () => {
  const { scheduler, trouble, text } = await production([orders()], {
    orders: { deadline: '07:00', 'end-task-id': 'load' },
  });
  trouble('orders.publish', 'hang', at(10, '01:00'));
  scheduler.advanceTo(at(10, '07:30'));
  const report = await text('trace', { 'dag-id': 'orders', running: true, 'production-file': undefined });
  expect([/met its 07:00 deadline/.test(report), /missed/.test(report)]).toEqual([true, false]);
});

test.each([
  ['skip', []],
  ['fail', ['day 10 absent: orders:extract failed']],
] as const)('with-a-run tells a head with no work from one that meets a %s', async (kind, misses) => {
  const { trouble, watch } = await production(chain(), { board: { deadline: '07:00', 'deadline-days': 'with-a-run' } });
  trouble('orders.extract', kind, at(10, '01:00'), at(10));
  expect(missesIn(await watch(at(11)))).toEqual(misses);
});

test('a head that skips all its tasks has not failed, and is the cause', async () => {
  const { trouble, watch } = await production(chain(), { board: { deadline: '07:00' } });
  trouble('orders.extract', 'skip', at(10, '01:00'));
  const report = await watch(at(13));
  expect([findingsIn(report), missesIn(report)[0]]).toEqual([
    ['late board', 'stopped board'],
    'day 10 absent: orders:publish was skipped',
  ]);
});

test('a span is still to come while the DAG before it is at work', async () => {
  const { trouble, watch } = await production(chain(), { board: { deadline: '1h' } });
  trouble('orders.load', 'hang', at(10, '01:00'));
  const { deadlines } = await watch(at(10, '04:30'));
  expect(deadlines[0].occurrences.at(-1)).toMatchObject({
    status: 'pending',
    deadline_date: expect.stringContaining('T05:30'),
  });
});

test('the misses of an hourly DAG have their times', async () => {
  const { trouble, watch } = await production(
    [orders({ clock: dailyAt(0, 0, { hours: every(1, 24) }), tasks: line(10) })],
    { orders: { deadline: '30m' } },
  );
  trouble('orders.load', 'fail', at(2, '08:59'), at(2, '09:30'));
  expect((await watch(at(2))).findings[0].description).toContain('on 3 June at 09:00');
});

describe('the config file', () => {
  test.each([['Mon-Fri'], [['mon', 'Tue', 'wednesday', 'Thu', 'Fri']], ['Monday to Friday']])(
    'deadline-days %j leaves out a late weekend',
    async (days) => {
      const { trouble, watch } = await production([orders()], { orders: { deadline: '07:00', 'deadline-days': days } });
      trouble('orders.load', 'fail', at(12, '01:00'), at(14, '01:00'));
      expect(await watch(at(15))).toMatchObject({ verdict: 'clear', deadlines: [{ runs: 12, met: 12 }] });
    },
  );

  test.each([
    [undefined, ['day 10 absent: orders:publish was skipped']],
    ['with-a-run', []],
  ])('with deadline-days %s, a night with no work misses %j', async (days, misses) => {
    const { trouble, watch } = await production(chain(), { board: { deadline: '07:00', 'deadline-days': days } });
    trouble('orders.load', 'skip', at(10, '01:00'), at(10));
    expect(missesIn(await watch(at(11)))).toEqual(misses);
  });

  test.each([
    [undefined, 0],
    ['23h', 10],
  ])('with deadline-window %s, a run at 09:00 meets 07:00 %i times', async (window, met) => {
    const entries = { orders: { deadline: '07:00', 'deadline-window': window } };
    const { watch } = await production([orders({ clock: dailyAt(9) })], entries);
    expect((await watch(at(10, '08:00'))).deadlines).toMatchObject([{ runs: 10, met }]);
  });

  test.each([
    [['2026-06-09', '2026-06-10']],
    [[8, 9].map((day) => `scheduled__2026-06-${`${day + 1}`.padStart(2, '0')}T02:00:00+00:00`)],
  ])('ignore-runs %j takes an incident out of a forecast, and leaves its misses', async (ignored) => {
    const entries = { orders: { deadline: '07:00', 'ignore-runs': ignored } };
    const { trouble, watch, whatIf } = await production([orders()], entries);
    for (const day of [8, 9]) trouble('orders.load', 'hang', at(day, '01:00'), at(day, '09:00'));
    expect((await watch(at(12))).deadlines).toMatchObject([{ runs: 13, met: 11 }]);
    expect(await whatIf('orders')).toMatchObject({ runs: 11, deadline: { runs: 11, met_before: 11 } });
  });

  test.each([
    [{ 'deadline-days': 'Mon-Fry' }, 'days such as Mon-Fri'],
    [{ 'deadline-window': 18 }, 'such as 18h'],
    [{ 'ignore-runs': ['21.08.2026'] }, 'a date such as 2026-08-21'],
  ])('%j is refused', async (entry, words) => {
    const { watch } = await production([orders()], { orders: { deadline: '07:00', ...entry } });
    await expect(watch(at(1))).rejects.toThrow(words);
  });
});

test('a five-minute DAG that doubles on Friday is slower and late on Monday', async () => {
  const dag = orders({ clock: dailyAt(0, 0, { minutes: every(5, 60), hours: every(1, 24) }), tasks: line(2) });
  const { scheduler, watch } = await production([dag], { orders: { deadline: '3m' } });
  expect((await watch(at(4, '09:00'))).verdict).toBe('clear');
  scheduler.at(at(4), () => scheduler.deploy(dag, { tasks: line(2, { load: { seconds: 192 } }) }));
  expect(findingsIn(await watch(at(7)))).toEqual(['slower orders load', 'late orders load']);
});
