import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseBaseline } from '../../src/store/format.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { proxy, when } from '../support/proxy.js';
import { MAJORS, RecordedAirflow } from '../support/recorded-airflow.js';

const lineAt = (seconds: number, event: string) => ({
  event,
  timestamp: new Date(1.8e12 + 1000 * seconds).toISOString(),
});
const TESTS = Array.from({ length: 400 }, (_, index) =>
  lineAt(50 + index / 10, `3 of 402 PASS t${index} ... [PASS in 0.10s]`),
);
const DBT_LOG = [
  lineAt(0, 'Running with dbt=1.11'),
  lineAt(4, "Concurrency: 2 threads (target='prod')"),
  lineAt(5, '1 of 402 START sql table model main.a ... [RUN]'),
  lineAt(15, '1 of 402 OK created sql table model main.a ... [OK in 10.00s]'),
  lineAt(49.9, '2 of 402 OK created sql table model main.b ... [OK in 44.90s]'),
  ...TESTS,
];

/** `transform` runs dbt, and is not among the five longest tasks. */
async function withDbtTask() {
  const airflow = await MadeUpAirflow.start();
  const long = Object.fromEntries([1, 2, 3, 4, 5, 6].map((index) => [`copy_${index}`, { seconds: 200 * index }]));
  const addRun = (day: number) => {
    const { rows } = airflow.addRun('night', { ...long, transform: { seconds: 90 } }, day, { run_type: 'scheduled' });
    for (const row of rows) {
      row.operator = 'BashOperator';
      const content = row.task_id === 'transform' ? DBT_LOG : [lineAt(0, '::group::Copy'), lineAt(9, 'Done')];
      airflow.replies[`/dags/night/dagRuns/run_${day}/taskInstances/${row.task_id}/logs/1`] = { content };
    }
  };
  return { airflow, addRun, inputs: { ...airflow.login, 'dag-id': 'night' } };
}

test('record keeps every node of every run of a dbt task, and reads each log once', async () => {
  const { airflow, addRun, inputs } = await withDbtTask();
  const file = join(folder(), 'runs.json');
  const record = () => cli('record', { ...inputs, runs: 30, 'baseline-file': file });
  for (let day = 0; day < 8; day++) addRun(day);
  await record();
  addRun(8);
  await record();
  await record();
  const runs = parseBaseline(readFileSync(file, 'utf8'), '').get('night')!;
  expect(runs.map(({ tasks }) => tasks.find(({ id }) => id === 'transform')!.steps?.length)).toEqual(
    Array(9).fill(403),
  );
  const logs = airflow.server.requests.map(({ url }) => url.pathname).filter((path) => path.includes('/logs/'));
  expect(new Set(logs).size).toBe(logs.length);
  expect(logs.filter((path) => path.includes('/copy_1/'))).toHaveLength(1);
});

test('a log that comes in pages is read to its end', async () => {
  const { airflow, addRun, inputs } = await withDbtTask();
  addRun(0);
  const server = await proxy(
    airflow.url,
    when(/transform\/logs\//, ({ url }) => {
      const offset = Number(url.searchParams.get('token') ?? 0);
      return { body: { content: DBT_LOG.slice(offset, offset + 100), continuation_token: `${offset + 100}` } };
    }),
  );
  const { critical_path } = await cliJson('trace', {
    ...inputs,
    'airflow-url': server.url,
    'end-task-id': 'transform',
  });
  const names = critical_path[0].steps.map(({ name }: any) => name);
  expect([...names.slice(0, 3), names.at(-1), names.length]).toEqual(['dbt start-up', 'b', 't0', 't399', 402]);
});

test.each(MAJORS)('trace gives the path through the models of a real run on Airflow %i', async (major) => {
  const airflow = await RecordedAirflow.start(major);
  const inputs = { ...airflow.login, 'dag-id': 'building', 'dag-run-id': 'slow' };
  const [{ steps }] = (await cliJson('trace', inputs)).critical_path;
  expect(steps.map(({ name }: any) => name)).toEqual(
    expect.arrayContaining(['dbt start-up', 'orders', 'customer_ltv']),
  );
  expect(steps.map(({ name }: any) => name)).not.toContain('region_history');
  expect((await cli('trace', inputs)).stdout).toMatch(/dbt models of dbt_build, on 2 threads/);
});
