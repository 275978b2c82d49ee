import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { cliJson } from '../support/programs.js';
import { until } from '../support/until.js';
import { airflow, login } from './airflow.js';

const SOURCE = readFileSync('test/live/obstacles.py', 'utf8');

const check = async (dagIds: string, more = {}) => {
  const { dags } = await cliJson('check', {
    ...login,
    'dag-id': dagIds,
    trigger: true,
    timeout: '150s',
    'max-parallel': 6,
    ...more,
  });
  return Object.fromEntries(dags.map((dag: any) => [dag.dag_id, dag]));
};
const runsOf = async (dagId: string) => (await airflow.get(`/dags/${dagId}/dagRuns`)).dag_runs;

beforeAll(async () => {
  airflow.deploy('obstacles.py', SOURCE);
  await airflow.parsed('partner');
  await Promise.all([
    airflow.run('gains_task', 'earlier', { logical_date: '2025-03-01T00:00:00Z' }),
    airflow.run('partner', 'earlier', { logical_date: '2025-03-01T00:00:00Z' }),
    airflow.run('needs_past', 'broken', { logical_date: '2025-03-01T00:00:00Z', conf: { status: 1 } }),
  ]);
});

test('a run that depends_on_past would block is never started', async () => {
  expect((await check('needs_past')).needs_past.error).toMatch(/load ended as failed in the previous run, broken\./);
  expect(await runsOf('needs_past')).toHaveLength(1);
});

test("a missing partner, pool or past and the DAG's own time limit are named, and a sensor whose partner has run is let pass", async () => {
  const added = 'sleep("added", depends_on_past=True, ignore_first_depends_on_past=False)';
  airflow.deploy('obstacles.py', SOURCE.replace('# A test adds a task here.', added));
  await until('the new task', async () => {
    await airflow.reparse('gains_task');
    return (await airflow.get('/dags/gains_task/tasks')).tasks.length === 2;
  });
  const { time_limited, lost_pool, gains_task, ...lonely } = await check('lonely_*,time_limited,lost_pool,gains_task');
  expect(gains_task.error).toMatch(/^added of gains_task .* earlier, had no such task/);
  expect(lost_pool.error).toContain('waits for the pool nowhere, which Airflow does not have');
  expect(time_limited.summary).toMatch(/dagrun_timeout of 15s\. slow was still running/);
  expect(Object.keys(lonely)).toHaveLength(4);
  const { lonely_stranger, ...served } = lonely;
  expect(lonely_stranger.error).toMatch(/run of time_limited dated 2\S+, and there is none. Run time_limited/);
  for (const [dagId, { verdict, warnings }] of Object.entries<any>(served)) {
    const date = dagId === 'lonely_deferred' && (await airflow.isAtLeast('3.3')) ? '00:00:00' : '01:00:00';
    expect([verdict, warnings[0]], dagId).toEqual([
      'no-baseline',
      `Longpole dated the run 2025-03-01T${date}Z, for the data of partner, and let the sensor wait pass.`,
    ]);
  }
  // The run that was stopped has shown what the sensor waits for.
  expect((await check('lonely_poke')).lonely_poke.warnings[0]).toContain('2025-03-01T01:00:01Z');
  expect((await runsOf('lonely_poke')).map(({ state }: any) => state).sort()).toEqual(['failed', 'success', 'success']);
});

test('a pool with no limit costs no verdict, and a colour that Airflow 2 cannot send is explained before any run', async () => {
  await airflow.cli('pools', 'set', '--', 'unlimited', '-1', '');
  const { unlimited, coloured, partner } = await check('unlimited,coloured,partner', { 'confirm-runs': 0 });
  expect([unlimited.verdict, partner.error, partner.warnings.join()]).toEqual([
    'no-baseline',
    null,
    expect.not.stringContaining('pool'),
  ]);
  if (airflow.major === 3) return expect(coloured.verdict).toBe('no-baseline');
  expect(coloured.error).toMatch(/its ui_color does not fit its own schema\. Give each operator's ui_color/);
  expect(await runsOf('coloured')).toEqual([]);
});
