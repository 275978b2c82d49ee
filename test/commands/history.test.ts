import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseBaseline } from '../../src/store/format.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { changed, ORDERS } from '../support/scenes.js';

const STEADY = { jitter: 0 };
const typed = (type: string, index: number) => ({ run_type: type, dag_run_id: `${type}__${index}` });

async function staging() {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 6; seed++) airflow.addRun('orders', ORDERS, seed, typed('scheduled', seed), STEADY);
  return { airflow, inputs: { ...airflow.login, 'dag-id': 'orders' } };
}

test.each(['backfill', 'manual'])(
  'record finds the scheduled runs behind many %s runs, and says so in one line',
  async (type) => {
    const { airflow, inputs } = await staging();
    for (let seed = 10; seed < 18; seed++) airflow.addRun('orders', ORDERS, seed, typed(type, seed));
    const cwd = folder();
    const { stdout } = await cli('record', { ...inputs, runs: 6, 'baseline-file': 'runs.json' }, { cwd });
    expect(stdout).toBe(`Recorded ${type === 'manual' ? 12 : 6} runs of orders.\n`);
    const runs = parseBaseline(readFileSync(join(cwd, 'runs.json'), 'utf8'), 'file').get('orders')!;
    expect(runs.filter(({ runType }) => runType === 'scheduled')).toHaveLength(6);
  },
);

test("a scheduled run that a pull request's unpausing let in is not history", async () => {
  const { airflow, inputs } = await staging();
  const slow = changed({ load: { seconds: 900 } });
  const { run } = airflow.addRun('orders', slow, 6, typed('scheduled', 6), STEADY);
  const fields = { dag_run_id: 'longpole_pr__1', queued_at: run.start_date, start_date: run.end_date };
  airflow.addRun('orders', slow, 6, fields, STEADY);
  expect((await cliJson('check', inputs)).dags[0]).toMatchObject({
    verdict: 'regression',
    change_seconds: 600,
    baseline: { runs: 6 },
  });
});

test('a production file that is not there is named, and fails the check under fail-on: inconclusive', async () => {
  const { inputs } = await staging();
  const mistyped = { ...inputs, 'production-file': 'prodution.json' };
  expect(await cliJson('check', mistyped)).toMatchObject({
    status: 0,
    dags: [
      {
        verdict: 'inconclusive',
        doubt: 'no-production',
        summary: expect.stringContaining('prodution.json does not exist'),
      },
    ],
  });
  expect((await cli('check', { ...mistyped, 'fail-on': 'inconclusive' })).status).toBe(1);
  for (const command of ['what-if', 'trends']) {
    expect(await cli(command, mistyped)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('prodution.json does not exist'),
    });
  }
});

test("trends reads production's history, with no Airflow and under today's names", async () => {
  const nights = nightsOf((night) => ({ [night < 3 ? 'old_load' : 'load']: { seconds: night < 6 ? 100 : 200 } }));
  const { tasks, run_ids } = await cliJson('trends', { 'production-file': baselineFile({ orders: nights }) });
  expect([run_ids.length, tasks]).toMatchObject([
    10,
    [{ task_id: 'load', moves: [{ run_id: 'run_6', from_seconds: 100, to_seconds: 200 }] }],
  ]);
});

describe('what-if', () => {
  const grouped = {
    'load.eu': { seconds: 100 },
    'load.us': { seconds: 80 },
    join: { seconds: 10, after: ['load.eu', 'load.us'] },
  };
  const inputs = () => ({ 'production-file': baselineFile({ orders: nightsOf(grouped) }) });

  test("takes a task group's id for its tasks", async () => {
    expect((await cliJson('what-if', { ...inputs(), scale: 'load=50%' })).change_seconds).toBe(-50);
  });

  test('refuses a huge factor', async () => {
    expect(await cli('what-if', { ...inputs(), scale: 'join=99999999999999x' })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('at most 1000x'),
    });
  });

  test('offers both zones for BST, and names the zone that it took for another abbreviation', async () => {
    expect((await cli('what-if', { ...inputs(), deadline: '04:30 bst' })).stderr).toMatch(
      /Europe\/London.*Asia\/Dhaka/,
    );
    expect((await cliJson('what-if', { ...inputs(), deadline: '04:30 PST' })).warnings).toEqual([
      expect.stringContaining('America/Los_Angeles'),
    ]);
  });
});

test.each([
  ['was made late', 'scheduled', 7 * 3600, 'regression'],
  ['follows runs by hand', 'manual', 0, 'regression'],
  ['came on time, as the others did', 'scheduled', 0, 'unchanged'],
])('a slow scheduled run just before the named one, which %s', async (_, earlierType, lateSeconds, verdict) => {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 8; seed++) airflow.addRun('orders', ORDERS, seed, { run_type: earlierType });
  const slow = changed({ load: { seconds: 450 } });
  const { run } = airflow.addRun('orders', slow, 8, { run_type: 'scheduled' });
  run.run_after = new Date(Date.parse(run.start_date) - 1000 * lateSeconds).toISOString();
  airflow.addRun('orders', slow, 9, { run_type: 'manual' });
  expect((await cliJson('check', { ...airflow.login, 'dag-id': 'orders', 'dag-run-id': 'run_9' })).verdict).toBe(
    verdict,
  );
});
