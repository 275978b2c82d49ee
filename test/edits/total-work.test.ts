import { expect, test } from 'vitest';
import { judged, slowedBy } from '../support/judging.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { changed, historyOf, ORDERS, type Parts } from '../support/scenes.js';

const workOf = (parts: Parts, base: Parts = ORDERS, setting = {}) =>
  judged(parts, historyOf(base, 10, 100, setting), { runs: 2, ...setting }).change.work;

test('slower work off the path is counted, and noise is not', () => {
  expect(workOf(changed({ enrich: { seconds: 280 } }))).toMatchObject({
    changeSeconds: expect.closeTo(80, -1.2),
    isNotable: true,
    causes: [{ taskId: 'enrich' }],
  });
  expect(workOf(ORDERS)).toMatchObject({ changeSeconds: 0, isNotable: false });
});

test('a busy host is no more work', () => {
  expect(workOf(slowedBy(2, ORDERS)).changeSeconds).toBe(0);
});

test('twice the items side by side are twice the work, though the task takes no longer', () => {
  const withItems = (count: number) => changed({ enrich: { seconds: Array(count).fill(50) } });
  expect(workOf(withItems(8), withItems(4))).toMatchObject({
    changeSeconds: expect.closeTo(200, -1.2),
    causes: [{ taskId: 'enrich', instances: [4, 8] }],
  });
  expect(workOf(withItems(4), withItems(4)).changeSeconds).toBe(0);
});

test('many tasks off the path that are each a little slower add up', () => {
  const side = (seconds: number) =>
    Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`side_${index}`, { seconds, jitter: 0.05 }]));
  const rest = Object.fromEntries(Array.from({ length: 36 }, (_, index) => [`main_${index}`, { seconds: 400 }]));
  const { changeSeconds } = workOf(
    { ...rest, ...side(108) },
    { ...rest, ...side(100) },
    { maxActiveTasks: 99, poolSlots: 99 },
  );
  expect(changeSeconds).toBeGreaterThan(60);
  expect(changeSeconds).toBeLessThan(130);
});

test.each([
  [undefined, 'unchanged'],
  [20, 'unchanged'],
  [10, 'regression'],
])('12%% more work under a work-threshold of %s is %s', (workThresholdPercent, verdict) => {
  expect(
    judged(changed({ enrich: { seconds: 280 } }), historyOf(ORDERS), { rules: { workThresholdPercent } }).verdict,
  ).toBe(verdict);
});

test('check reports the work, and the config file can gate on it', async () => {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 10; seed++) airflow.addRun('orders', ORDERS, seed);
  airflow.addRun('orders', changed({ enrich: { seconds: 280 } }), 10);
  const inputs = { ...airflow.login, 'dag-id': 'orders' };
  expect(await cliJson('check', inputs)).toMatchObject({
    status: 0,
    dags: [{ work_change_seconds: expect.closeTo(80, -1.3) }],
  });
  expect((await cli('check', { ...inputs, format: 'markdown' })).stdout).toMatch(
    /All its tasks added up, in staging \| 1\dm/,
  );

  const cwd = folder({ '.github/longpole.yml': 'dags: {orders: {work-threshold: 5%}}' });
  const { status, dags } = await cliJson('check', inputs, { cwd });
  expect([status, dags[0].summary]).toEqual([
    1,
    expect.stringMatching(/^orders does 1m \d\ds more work .* of 5%\. enrich went from/),
  ]);
});
