import { expect, test } from 'vitest';
import { factsIn } from '../support/production.js';
import { dailyAt, every } from './clock.js';
import { FAULTS } from './month.js';
import { at, findingsIn, missesIn, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const hourly = (id: string, tasks = line(10)): Dag => ({ id, clock: dailyAt(0, 0, { hours: every(1, 24) }), tasks });
const nightly = (id: string, tasks = line(60)): Dag => ({ id, clock: dailyAt(2), tasks });

test('runs that a page lacks are unknown, and the next job reads them', async () => {
  const { api, watch } = await production([hourly('orders')], { orders: { deadline: '30m' } });
  await watch(at(2));
  api.fault = FAULTS['pages of runs are cut short'];
  const partial = await watch(at(9));
  expect(partial).toMatchObject({ status: 2, verdict: 'unknown', findings: [] });
  expect(missesIn(partial).filter((miss) => !/unknown|pending/.test(miss))).toEqual([]);
  api.fault = undefined;
  expect(await watch(at(9, '12:45'))).toMatchObject({ verdict: 'clear', deadlines: [{ runs: 228, met: 228 }] });
});

test('logs that fail are read by the next job, and none is read again', async () => {
  const dag = nightly('model', line(60, { load: { models: ['trips', 'fares'] } }));
  const { api, server, file, watch } = await production([dag]);
  const withModels = () => factsIn(file, 'model').profiles.filter(({ tasks }) => tasks[1]!.steps?.length).length;
  api.fault = FAULTS['logs fail'];
  await watch(at(10));
  expect(withModels()).toBe(0);
  api.fault = undefined;
  await watch(at(11));
  expect(withModels()).toBe(12);
  await watch(at(11, '13:00'));
  expect(server.requests.filter(({ path }) => /taskInstances/.test(path))).toEqual([]);
});

test('a frequent DAG keeps a line for each run, and the tasks of fewer', async () => {
  const clock = dailyAt(0, 0, { minutes: every(5, 60), hours: every(1, 24) });
  const { file, watch } = await production([{ id: 'often', clock, tasks: line(2) }]);
  await watch(at(5, '00:04'));
  const { runs, profiles } = factsIn(file, 'often');
  expect([runs.length, profiles.length]).toEqual([5 * 288, 600 + 70 + 1]);
});

test('a finding that is accepted while another job runs stays accepted', async () => {
  const dag = nightly('orders');
  const { scheduler, api, watch } = await production([dag]);
  scheduler.at(at(10), () => scheduler.deploy(dag, { tasks: line(60, { load: { seconds: 5000 } }) }));
  expect(findingsIn(await watch(at(15)))).toEqual(['slower orders load']);
  let accepted: Promise<unknown> | undefined;
  // The daily job has loaded the history by the time that it asks for the new run's tasks.
  api.delay = async ({ path }) => {
    if (/taskInstances/.test(path) && !accepted) await (accepted = watch(at(16), { accept: 'orders:load' }));
  };
  await watch(at(16));
  expect(accepted).toBeDefined();
  expect(await watch(at(17))).toMatchObject({ findings: [], closed: [{ state: 'accepted' }] });
});
