import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, cliJson, folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import type { RecordedAirflow } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';

const taskIn = (rows: any[], taskId: string) => rows.find((row) => row.task_id === taskId);

/** The newest run of nightly_orders has failed at one task. */
function failAt(airflow: RecordedAirflow, taskId: string, state = 'failed') {
  const run = Object.assign(airflow.runs('nightly_orders')[0], { state: 'failed' });
  const { list } = airflow.recording('nightly_orders', run.dag_run_id);
  const row = Object.assign(taskIn(list.task_instances, taskId), { state });
  airflow.plays(airflow.recording('nightly_orders', airflow.runs('nightly_orders')[1].dag_run_id));
  return { run, row, rows: list.task_instances };
}

test.each([
  ['depends_on_past', 'extract', 'failed', false, true],
  ['depends_on_past', 'extract', 'upstream_failed', false, true],
  ['wait_for_downstream', 'load_orders', 'failed', false, true],
  ['depends_on_past', 'load_orders', 'failed', false, false],
  ['depends_on_past', 'extract', 'skipped', false, false],
  ['depends_on_past', 'extract', 'failed', true, false],
])(
  'extract has %s, %s was %s, and catchup is %s: blocked is %s',
  async (setting, taskId, state, catchup, isBlocked) => {
    const { airflow, check } = await team(2);
    const { run } = failAt(airflow, taskId, state);
    taskIn(airflow.replies['/dags/nightly_orders/tasks'].tasks, 'extract')[setting] = true;
    airflow.replies['/dags/nightly_orders/details'] = { catchup };
    const [{ error }] = (await check()).dags;
    expect([error, airflow.triggered.length]).toEqual(
      isBlocked
        ? [expect.stringMatching(`has ${setting}.*previous run, ${run.dag_run_id.replace('+', '.')}`), 0]
        : [null, 1],
    );
  },
);

test.each([
  [2, { __type: 'TimeDelta', days: 0, seconds: 8, microseconds: 0 }],
  [3, 'PT8S'],
])('on Airflow %i a run that dagrun_timeout stopped names the limit and the task', async (major, dag_run_timeout) => {
  const { airflow, check } = await team(major);
  failAt(airflow, 'load_orders', 'skipped').row.end_date = null;
  airflow.replies['/dags/nightly_orders/details'] = { dag_run_timeout };
  expect((await check({ trigger: false })).dags[0].failure).toMatchObject({
    kind: 'timeout',
    task_id: 'load_orders',
    description: "Airflow stopped the run at the DAG's dagrun_timeout of 8s. load_orders was still running.",
  });
});

test('a right, an end task or a baseline that is lacking is found before the run', async () => {
  const { airflow, inputs, faultyAirflow } = await team();
  const file = join(folder(), 'baseline.json');
  await cli('record', { ...inputs, trigger: false, 'baseline-file': file });
  writeFileSync(file, readFileSync(file, 'utf8').replace(/"details":\[\[/, '$&9'));
  const cases: [string, object, string][] = [
    ['check', await faultyAirflow(when(/taskInstances/, () => ({ status: 403 }))), 'Give the user the permission'],
    ['check', { 'end-task-id': 'publish' }, 'no task "publish"'],
    ['check', { 'baseline-file': file }, 'is corrupt'],
    ['record', { 'baseline-file': file, 'baseline-key': 'other' }, 'is corrupt'],
    ['record', { 'baseline-file': join(file, 'inner.json') }, 'cannot be read'],
  ];
  for (const [command, more, message] of cases)
    expect(await cli(command, { ...inputs, ...more })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  expect(airflow.triggered).toEqual([]);
});

test('trace and trends leave out the runs of pull requests, unless asked for or there are no others', async () => {
  const { airflow, check } = await team();
  await check();
  const [review, own] = airflow.runs('nightly_orders').map((run) => run.dag_run_id);
  const inputs = { ...airflow.login, 'dag-id': 'nightly_orders' };
  const traced = async (more = {}) => (await cliJson('trace', { ...inputs, ...more })).critical_path[0].run_id;
  expect([await traced(), await traced({ 'include-pull-requests': true })]).toEqual([own, review]);
  expect((await cliJson('trends', inputs)).run_ids).not.toContain(review);
  airflow.runs('nightly_orders').splice(1);
  expect(await cliJson('trends', inputs)).toMatchObject({
    run_ids: [review],
    warnings: [expect.stringContaining('only runs that Longpole started')],
  });
});
