import { expect, test } from 'vitest';
import { dailyAt } from './clock.js';
import { at, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const orders = (): Dag => ({ id: 'orders', clock: dailyAt(2), tasks: line(60) });

test("a margin is that of today's times", async () => {
  const dag = orders();
  const { scheduler, watch, whatIf } = await production([dag], { orders: { deadline: '03:40' } });
  scheduler.at(at(10), () => scheduler.deploy(dag, { tasks: line(60, { load: { seconds: 3960 } }) }));
  await watch(at(13));
  const { deadline } = await whatIf('orders', { scale: 'extract=2x' });
  expect(deadline).toMatchObject({ runs: 14, met_before: 14, met_after: 0 });
  expect(deadline.margin_before_seconds / 60).toBeCloseTo(10, -0.5);
});

test("a flag beats the config file's deadline", async () => {
  const { watch, whatIf, trace } = await production([orders()], { orders: { deadline: '07:00' } });
  await watch(at(10));
  expect((await whatIf('orders', { deadline: '57m' })).deadline).toMatchObject({ runs: 11, met_before: 0 });
  expect((await trace('orders', { deadline: '57m' })).review.occurrence.status).toBe('late');
});

test('one wild night is not the bottleneck', async () => {
  const { trouble, watch, whatIf } = await production([orders()]);
  trouble('orders.publish', 'hang', at(10, '01:00'), at(10, '09:00'));
  await watch(at(10));
  expect((await whatIf('orders')).bottleneck).toMatchObject({ name: 'load' });
});

test('a weekly DAG that moves is priced on the nights on which its neighbour is known', async () => {
  const pooled = { load: { pool: 'warehouse' } };
  const weekly = { id: 'weekly', clock: dailyAt(2, 0, { weekdays: [1] }), tasks: line(20, pooled) };
  const holder = { id: 'holder', clock: dailyAt(0, 0, { hours: [8, 14, 20] }), tasks: line(200, pooled) };
  const { scheduler, watch, whatIf } = await production([weekly, holder]);
  scheduler.pools.set('warehouse', 1);
  await watch(at(21 * 7 - 1, '06:00'));
  const forecast = await whatIf('weekly', { schedule: 'weekly=0 9 * * 1' });
  expect(forecast.runs).toBeLessThan(4);
  expect((forecast.change_seconds - forecast.shift_seconds) / 60).toBeCloseTo(105, -1);
});
