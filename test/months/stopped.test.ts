import { describe, expect, test } from 'vitest';
import { dailyAt, every, HOUR } from './clock.js';
import { at, findingsIn, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const orders = (more: Partial<Dag> = {}): Dag => ({ id: 'orders', clock: dailyAt(2), tasks: line(50), ...more });

describe.each([2, 3])('with no deadline, on Airflow %i', (major) => {
  test.each(['cron', 'outside'] as const)(
    'a DAG that has had no run from its %s scheduler has stopped',
    async (kind) => {
      const { scheduler, watch } = await production([orders({ clock: dailyAt(2, 0, { kind }) })], {}, major);
      scheduler.at(at(10), () => scheduler.setDown(true));
      scheduler.at(at(21, '01:00'), () => scheduler.setDown(false));
      const report = await watch(at(20));
      expect([report.status, report.verdict, findingsIn(report)]).toEqual([1, 'findings', ['stopped orders']]);
      expect(await watch(at(20, '13:00'))).toMatchObject({ status: 0, verdict: 'findings' });
      expect(await watch(at(21))).toMatchObject({ verdict: 'clear' });
    },
  );

  test('so has one whose task of 30 minutes has run for 12 hours', async () => {
    const { trouble, watch } = await production([orders()], {}, major);
    trouble('orders.load', 'hang', at(10, '01:00'));
    expect((await watch(at(10, '03:30'))).findings).toEqual([]);
    const report = await watch(at(10, '14:15'));
    expect(findingsIn(report)).toEqual(['stopped orders load']);
    expect(report.findings[0].description).toMatch(/load has been running for 12h/);
  });

  test("and one that fails on half of each day's runs", async () => {
    const { trouble, watch } = await production([orders({ clock: dailyAt(0, 0, { hours: every(1, 24) }) })], {}, major);
    for (let ms = at(3); ms < at(5); ms += 2 * HOUR) trouble('orders.load', 'fail', ms, ms + HOUR);
    expect(findingsIn(await watch(at(5)))).toEqual(['stopped orders load']);
  });
});

test('a paused DAG has not stopped, nor has one with a bad night', async () => {
  const dags = [orders(), orders({ id: 'idle' })];
  const { scheduler, trouble, watch } = await production(dags);
  scheduler.at(at(10), () => scheduler.setPaused(dags[1]!, true));
  trouble('orders.load', 'fail', at(12, '01:00'), at(12));
  expect(await watch(at(15))).toMatchObject({ status: 0, verdict: 'clear' });
});

test('two failed nights withhold the green', async () => {
  const { trouble, watch } = await production([orders()]);
  trouble('orders.load', 'fail', at(12));
  expect([(await watch(at(13))).verdict, (await watch(at(14))).verdict]).toEqual(['clear', 'unknown']);
});

test('a task whose pool is gone is named with it', async () => {
  const dag = orders();
  const { scheduler, watch } = await production([dag]);
  scheduler.at(at(10), () => scheduler.deploy(dag, { tasks: line(50, { load: { pool: 'lake' } }) }));
  const { findings } = await watch(at(11));
  expect(findings).toMatchObject([{ kind: 'stopped', task_id: 'load', description: expect.stringContaining('lake') }]);
});

test('an accepted stop withholds the green', async () => {
  const { trouble, watch, text } = await production([orders()]);
  trouble('orders.load', 'fail', at(10));
  expect(await watch(at(14), { accept: 'orders' })).toMatchObject({ status: 0, verdict: 'findings', findings: [] });
  expect(await text('watch')).toMatch(/^⚪ .*\nStill stopped, which was accepted: orders/);
});

test('a DAG that has gone from a cron line to calls of the API is still watched', async () => {
  const dag = orders();
  const { scheduler, watch } = await production([dag]);
  await watch(at(14));
  scheduler.at(at(15), () => scheduler.deploy(dag, { clock: dailyAt(2, 0, { kind: 'outside' }) }));
  scheduler.at(at(40), () => scheduler.deploy(dag, { tasks: line(50, { load: { seconds: 7800 } }) }));
  expect((await watch(at(28))).verdict).toBe('clear');
  expect(findingsIn(await watch(at(45)))).toEqual(['slower orders load']);
});

test('a DAG that has lost its schedule, and that nothing starts, has stopped', async () => {
  const dag = orders();
  const { scheduler, watch } = await production([dag]);
  await watch(at(10));
  scheduler.deploy(dag, { clock: undefined });
  expect(findingsIn(await watch(at(14)))).toEqual(['stopped orders']);
});
