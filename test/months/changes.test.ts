import { expect, test } from 'vitest';
import { DAY, dailyAt, every } from './clock.js';
import { at, findingsIn, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const nightly = (id: string, more: Partial<Dag> = {}): Dag => ({ id, clock: dailyAt(2), tasks: line(50), ...more });
const hourly = (id: string): Dag => ({ id, clock: dailyAt(0, 0, { hours: every(1, 24) }), tasks: line(10) });

test("a task that doubles at each month's end is no finding, whatever was merged", async () => {
  const { checkOut, merge, pace, watch } = await production([nightly('orders')]);
  checkOut();
  const isMonthEnd = (ms: number) => new Date(ms + 3 * DAY).getUTCDate() <= 3;
  pace(({ id }, { dueMs }) => (id === 'load' && isMonthEnd(dueMs) ? 2 : 1));
  merge(at(88), 'dags/orders.py');
  for (const day of [25, 50, 75]) await watch(at(day));
  for (const day of [89, 91]) expect(findingsIn(await watch(at(day)))).toEqual([]);
});

test('nor is an hourly DAG that is slower by day than by night', async () => {
  const { checkOut, merge, pace, watch } = await production([hourly('orders')]);
  checkOut();
  const isDay = (ms: number) => new Date(ms).getUTCHours() >= 8 && new Date(ms).getUTCHours() < 18;
  pace(({ id }, { dueMs }) => (id === 'load' && isDay(dueMs) ? 1.8 : 1), 0.05);
  merge(at(8, '07:10'), 'dags/orders.py');
  for (const ms of [at(3, '17:30'), at(8, '12:30'), at(9, '04:30'), at(20, '17:30')])
    expect(findingsIn(await watch(ms))).toEqual([]);
});

test('nor one that is slower in the working hours of working days', async () => {
  const { pace, watch } = await production([hourly('orders')]);
  const isWorking = (date: Date) => date.getUTCDay() % 6 > 0 && date.getUTCHours() >= 8 && date.getUTCHours() < 18;
  pace(({ id }, { dueMs }) => (id === 'load' && isWorking(new Date(dueMs)) ? 2.5 : 1), 0.03);
  for (const day of [19, 20, 22, 26]) expect(findingsIn(await watch(at(day, '09:30')))).toEqual([]);
});

test('steady growth is not pinned on a merge that passes by', async () => {
  const { checkOut, merge, pace, watch } = await production([nightly('orders')]);
  checkOut();
  pace(({ id }, { dueMs }) => (id === 'load' ? 1.02 ** ((dueMs - at(0)) / DAY) : 1), 0.03);
  for (const day of every(3, 36)) merge(at(day), 'dags/orders.py');
  for (const day of every(4, 37, 20)) expect(findingsIn(await watch(at(day)))).toEqual([]);
});

test.each(['load', undefined])('six hourly DAGs with much noise are each found to be slower, in %s', async (taskId) => {
  const ids = [...'abcdef'];
  const { pace, watch } = await production(ids.map(hourly));
  pace(({ id }, { dueMs }) => (id === (taskId ?? id) && dueMs > at(8, '16:00') ? 1.5 : 1), 0.2);
  expect(findingsIn(await watch(at(14))).sort()).toEqual(ids.map((id) => `slower ${id} ${taskId ?? ''}`.trim()));
});

test('a merge that makes each Monday three times as long is found', async () => {
  const { checkOut, merge, pace, watch } = await production([nightly('orders')]);
  checkOut();
  pace(({ id }, { dueMs }) => (id === 'load' && dueMs > at(24) && new Date(dueMs).getUTCDay() === 1 ? 3 : 1));
  merge(at(24), 'sql/orders.sql');
  for (const day of [21, 28, 35, 42]) await watch(at(day));
  const report = await watch(at(49));
  expect(findingsIn(report)).toEqual(['slower orders load #1']);
  expect(report.findings[0].description).toContain('on Mondays');
});

test('a step is not told again after a busy night, and trends shows the same one', async () => {
  const { checkOut, merge, pace, text, watch } = await production([nightly('orders')]);
  checkOut();
  const isBusy = (ms: number) => ms > at(17) && ms < at(18);
  pace(({ id }, { dueMs }) => (id === 'load' && dueMs > at(12) ? 1.5 : 1) * (isBusy(dueMs) ? 1.4 : 1), 0.03);
  merge(at(12), 'sql/orders.sql');
  merge(at(17), 'dags/orders.py');
  const told = await watch(at(16));
  expect(findingsIn(told)).toEqual(['slower orders load #1']);
  for (const day of [18, 19, 22, 30])
    expect((await watch(at(day))).findings).toMatchObject([
      { id: told.findings[0].id, is_new: false, pull_requests: [1] },
    ]);
  expect(await text('trends', { 'dag-id': 'orders' })).toMatch(/since 14 June,\s+after\s+#1/);
});

test.each([
  ['execution_timeout', { tasks: line(50, { load: { seconds: 2400, timeoutSeconds: 3600 } }) }],
  ['dagrun_timeout', { tasks: line(50, { load: { seconds: 2400 } }), timeoutSeconds: 4800 }],
])('growth toward an %s is told, with the date', async (limit, more) => {
  const { pace, watch } = await production([nightly('orders', more)]);
  // Half a minute a night makes an hour on day 40.
  pace(({ id }, { dueMs }) => (id === 'load' ? 1 + (dueMs - at(0, '02:00')) / DAY / 80 : 1));
  const { findings, verdict } = await watch(at(28));
  expect([verdict, findings]).toMatchObject(['findings', [{ kind: 'growing', task_id: 'load', limit }]]);
  expect(Math.abs(Date.parse(findings[0].used_up_date) - at(40))).toBeLessThan(3 * DAY);
});

test('an effect on another DAG is told only if its runs show it, and a gain is never red', async () => {
  const pooled = { load: { pool: 'warehouse' } };
  const orders = nightly('orders', { tasks: line(50, { ...pooled, publish: { isOutlet: true } }) });
  const audit = nightly('audit', { clock: dailyAt(3, 10), tasks: line(20, pooled) });
  const board = { id: 'board', upstreamId: 'orders', tasks: line(20) };
  const { pace, scheduler, text, watch } = await production([orders, audit, board]);
  scheduler.pools.set('warehouse', 1);
  // With the step, the one slow night before it would have held `audit` up.
  const factorOn = (ms: number) => (ms > at(27) ? 0.5 : ms > at(20) ? 1.6 : ms > at(14) && ms < at(15) ? 1.9 : 1);
  pace(({ id }, { dag, dueMs }) => (dag === orders && id === 'load' ? factorOn(dueMs) : 1));
  const { findings } = await watch(at(26));
  expect(findings).toMatchObject([{ kind: 'slower', dag_id: 'orders', delays: [{ dag_id: 'board' }] }]);

  const later = await watch(at(33));
  expect([later.status, findingsIn(later)]).toEqual([0, ['faster orders load']]);
  expect(await text('watch')).not.toMatch(/🔴|delays/);
});
