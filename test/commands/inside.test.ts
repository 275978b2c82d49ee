import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, cliJson, folder } from '../support/programs.js';
import { proxy, when, type Fault } from '../support/proxy.js';
import { MAJORS, RecordedAirflow } from '../support/recorded-airflow.js';

const logsAskedOf = ({ requests }: { requests: { path: string }[] }) =>
  requests.flatMap(({ path }) => /dagRuns\/(\w+)\/taskInstances\/(\w+)\/logs/.exec(path)?.slice(1).join(' ') ?? []);

describe.each(MAJORS)('real dbt on Airflow %i', (major) => {
  async function building() {
    const airflow = await RecordedAirflow.start(major);
    return { airflow, inputs: { ...airflow.login, 'dag-id': 'building' } };
  }

  test.each([
    ['building', 'dbt_build'],
    ['building_json', 'dbt_json'],
  ])('the log of %s gives every kind of node, and the start-up', async (dagId, taskId) => {
    const { inputs } = await building();
    const { traceEvents } = JSON.parse((await cli('trace', { ...inputs, 'dag-id': dagId, format: 'perfetto' })).stdout);
    const steps = traceEvents.filter(({ cat, args }: any) => cat === 'step' && args.task_id === taskId);
    expect(steps.map(({ name, args }: any) => `${args.kind} ${name}`)).toEqual(
      expect.arrayContaining([
        'start-up dbt start-up',
        'model orders',
        'model customer_ltv',
        'model region_sales',
        'seed regions',
        'snapshot region_history',
        'test not_null_orders_order_id',
        major === 3 ? 'group Pre Execute' : 'group Pre task execution logs',
      ]),
    );
  });

  test('a regression names the model, from the logs of its own task alone', async () => {
    const { airflow, inputs } = await building();
    const [dag] = (await cliJson('check', inputs)).dags;
    expect(dag.summary).toMatch(/dbt_build is [\d.]+s slower: model customer_ltv went from 0\.\ds to ([5-9]|\d\d)/);
    expect(dag.causes[0].steps[0]).toMatchObject({
      name: 'customer_ltv',
      from_seconds: expect.any(Number),
      kind: 'model',
    });
    expect(logsAskedOf(airflow.server)).toEqual(['slow dbt_build', 'usual_3 dbt_build', 'usual_2 dbt_build']);
  });

  test('a baseline keeps the names and times of steps and nothing else, so old logs are not needed', async () => {
    const { airflow, inputs } = await building();
    const file = join(folder(), 'baseline.json');
    await cli('record', { ...inputs, 'baseline-file': file, 'dag-run-id': 'usual_1,usual_2,usual_3' });
    const text = readFileSync(file, 'utf8');
    expect(text).toMatch(/"name":"customer_ltv"/);
    expect(text).not.toMatch(/Sign|Compress|Running with|\/opt\/|Concurrency/);
    airflow.server.requests.length = 0;
    const { stdout } = await cli('check', { ...inputs, 'baseline-file': file, format: 'markdown' });
    expect(stdout.split('\n')[1]).toMatch(/^`dbt_build` is [\d.]+s slower: model `customer_ltv` went from/);
    expect(stdout).toContain('need not add up');
    expect(logsAskedOf(airflow.server)).toEqual(['slow dbt_build']);
  });

  test('a run that is unchanged costs no log', async () => {
    const { airflow, inputs } = await building();
    expect(await cliJson('check', { ...inputs, 'dag-run-id': 'usual_3' })).toMatchObject({ verdict: 'unchanged' });
    expect(logsAskedOf(airflow.server)).toEqual([]);
  });
});

test.each<[string, Fault]>([
  ['missing', () => ({ status: 404 })],
  ['broken', () => ({ status: 500 })],
  ['slow', () => 'stall'],
  ['huge', () => ({ body: { content: 'x'.repeat(17 * 2 ** 20) } })],
  ['of an unknown form', () => ({ body: { content: { see: 'Splunk' } } })],
])('a log that is %s costs the detail, and is asked for once', async (_, fault) => {
  const airflow = await RecordedAirflow.start();
  const server = await proxy(airflow.url, when(/\/logs\//, fault));
  const { dags } = await cliJson('check', {
    ...airflow.login,
    'airflow-url': server.url,
    'dag-id': 'building',
    'request-timeout': '3s',
  });
  expect(dags[0]).toMatchObject({ verdict: 'regression', summary: expect.stringContaining('dbt_build went from') });
  expect(dags[0].causes[0].steps).toEqual([]);
  expect(logsAskedOf(server)).toEqual(['slow dbt_build']);
});

test('with quote-log a group has its name, less any secret', async () => {
  const airflow = await RecordedAirflow.start(2);
  airflow.recording('building', 'slow').run.conf = { key: 'Compress' };
  const { stdout } = await cli('trace', {
    ...airflow.login,
    'dag-id': 'building',
    format: 'perfetto',
    'quote-log': true,
  });
  expect(stdout).toContain('"Sign"');
  expect(stdout).not.toContain('Compress');
});

test("a model's name is an id, which no value of a conf changes", async () => {
  const airflow = await RecordedAirflow.start();
  airflow.recording('building', 'usual_1').run.conf = { select: 'customer_ltv' };
  for (const quoteLog of [true, undefined]) {
    const { dags } = await cliJson('check', { ...airflow.login, 'dag-id': 'building', 'quote-log': quoteLog });
    expect(dags[0].summary).toContain('model customer_ltv went from');
  }
});
