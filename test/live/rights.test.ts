// The table of rights in docs/hosts.md. It needs the FAB auth manager: LONGPOLE_VERSIONS="2 3-celery-fab".
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { cliJson, folder } from '../support/programs.js';
import { airflow } from './airflow.js';

const DAG = 'DAG:nightly_orders';
const grant = (action: string, ...resources: string[]) =>
  airflow.cli('roles', 'add-perms', 'Longpole', '-a', action, '-r', ...resources);
const login = { 'airflow-url': airflow.url, username: 'narrow', password: 'narrow' };
const check = async (more = {}, cwd = folder()) =>
  (await cliJson('check', { ...login, 'dag-id': '*', 'confirm-runs': 0, ...more }, { cwd })).dags;
const runs = async () => (await airflow.get('/dags/nightly_orders/dagRuns')).dag_runs;

beforeAll(async () => {
  await airflow.run('nightly_orders', 'first');
  await airflow.run('nightly_orders', 'second');
  await airflow.cli('roles', 'create', 'Longpole');
  await airflow.cli('users', 'create', ...'-r Longpole -u narrow -p narrow -f n -l n -e narrow@localhost'.split(' '));
  await grant('can_read', DAG, 'DAG Runs', 'Task Instances');
});

test('three rights are enough to read, and a user sees only the DAGs that are theirs', async () => {
  expect(await check()).toMatchObject([
    {
      dag_id: 'nightly_orders',
      baseline: { source: 'airflow' },
      warnings: expect.arrayContaining([expect.stringContaining('pool')]),
    },
  ]);
  for (const command of ['trace', 'trends', 'what-if'])
    expect((await cliJson(command, { ...login, 'dag-id': 'nightly_orders' })).status).toBe(0);
  const before = await runs();
  expect((await check({ trigger: true }))[0].error).toContain('403');
  expect(await runs()).toHaveLength(before.length);
});

test('three more start a run, write its note, unpause the DAG and put it all back', async () => {
  await grant('can_create', 'DAG Runs');
  await grant('can_edit', DAG, 'DAG Runs');
  await airflow.call('PATCH', '/dags/nightly_orders?update_mask=is_paused', { is_paused: true });
  const [{ run_id }] = await check({ trigger: true, unpause: true, note: true });
  expect(await airflow.get(`/dags/nightly_orders/dagRuns/${run_id}`)).toMatchObject({
    state: 'success',
    note: expect.stringContaining('Longpole'),
  });
  const [stopped] = await check({ trigger: true, unpause: true, timeout: '2s' });
  expect((await airflow.get(`/dags/nightly_orders/dagRuns/${stopped.run_id}`)).state).toBe('failed');
  expect((await airflow.get('/dags/nightly_orders')).is_paused).toBe(true);
});

test('proof by source takes the right to read code, and with pools nothing is left out', async () => {
  const cwd = folder({ 'dags/nightly_orders.py': readFileSync(`${airflow.home}/dags/nightly_orders.py`) });
  const inputs = { trigger: true, unpause: true, 'wait-for-code': '3m', 'code-settle': '1s' };
  expect((await check(inputs, cwd))[0].error).toContain("Let the Airflow user read the DAG's code");
  await grant('can_read', 'DAG Code', 'Pools');
  const [{ proof, warnings }] = await check(inputs, cwd);
  expect([proof, warnings.join()]).toEqual(['source', expect.not.stringContaining('could not be read')]);
});
