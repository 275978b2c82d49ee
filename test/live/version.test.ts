// What docs/hosts.md says of each version. The newest two get the other files' closer look, so CI leaves this one out.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { slowDownModel } from '../support/building.js';
import { GitHub } from '../support/github.js';
import { action, cliJson, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { until } from '../support/until.js';
import { airflow, login } from './airflow.js';

async function trace(dagId: string, more = {}) {
  // An older Viewer may not read pools.
  const user = (await airflow.isAtLeast('2.9')) ? 'viewer' : 'admin';
  return cliJson('trace', { ...login, username: user, password: user, 'dag-id': dagId, external: true, ...more });
}
const pathOf = ({ critical_path }: any) => critical_path.map((step: any) => step.task_id).join(' ');

beforeAll(async () => {
  for (const dagId of ['building', 'retries', 'downstream']) await airflow.parsed(dagId);
});

test('the main job: pushes record, and a slower dbt model fails its pull request', async () => {
  const github = await GitHub.start();
  const repo = repositoryAt(folder());
  for (const path of ['building.py', 'compat.py', 'lifetime'])
    cpSync(join('examples/dags', path), join(repo.root, 'dags', path), { recursive: true });
  const inputs = { ...login, 'dag-id': 'building', trigger: true, unpause: true, note: true };
  const options = { workspace: repo.root };
  await airflow.run('building', 'cold');
  await airflow.call('PATCH', '/dags/building?update_mask=is_paused', { is_paused: true });
  for (let push = 0; push < 2; push++) await action(github, 'push', { ...inputs, 'confirm-runs': 0 }, options);
  expect(github.stored().building).toHaveLength(2);

  slowDownModel(airflow);
  const waiting = { 'wait-for-code': '3m', 'code-settle': '6s' };
  const { status, report } = await action(github, 'pull_request', { ...inputs, ...waiting }, options);
  expect([status, report.dags[0].proof, report.dags[0].run_ids.length]).toEqual([1, 'source', 2]);
  expect(report.dags[0].summary).toContain('model customer_ltv went from');
  expect((await airflow.get('/dags/building')).is_paused).toBe(true);
  const { note } = await airflow.get(`/dags/building/dagRuns/${report.dags[0].run_id}`);
  expect(note ?? report.dags[0].warnings.join()).toContain(
    (await airflow.isAtLeast('2.5')) ? 'slower' : 'from Airflow 2.5',
  );
});

test('mapped tasks, retries, pools and the links between DAGs are traced', async () => {
  await Promise.all([
    airflow.run('downstream', 'example', { logical_date: '2025-01-01T01:00:00Z' }),
    airflow.run('upstream', 'example', { logical_date: '2025-01-01T00:00:00Z' }),
  ]);
  await Promise.all(['mapped', 'retries', 'pool_wait', 'parent', 'producer'].map((id) => airflow.run(id, 'example')));
  await until('the consumer', async () => (await airflow.get('/dags/consumer/dagRuns')).dag_runs[0]?.end_date);

  expect.soft(pathOf(await trace('mapped'))).toBe('items nap end');
  expect.soft((await trace('pool_wait')).critical_path[0].waited_for).toMatchObject({ pool: 'warehouse' });
  expect.soft(pathOf(await trace('downstream', { 'end-task-id': 'one_task' }))).toBe('early load.slow one_task');
  expect.soft(pathOf(await trace('parent'))).toContain('work finish');
  expect.soft(pathOf(await trace('consumer'))).toBe('prepare publish consume');
  const { critical_path, warnings } = await trace('retries');
  if (await airflow.isAtLeast('2.10')) expect(critical_path[0].retry_seconds).toBeGreaterThan(8);
  else expect(warnings).toEqual([expect.stringContaining('earlier tries of flaky are not known')]);
});

test("plan reads a change with this version's interpreter", async () => {
  const repo = repositoryAt(folder());
  const files = (wiring: string) => ({
    'dags/compat.py': readFileSync('examples/dags/compat.py', 'utf8'),
    'dags/waiting.py': `# An Airflow DAG\nfrom compat import example, sleep\nwith example("pool_wait"):\n    a, b = sleep("first", 6), sleep("second", 1)\n    ${wiring}\n`,
  });
  repo.commit(files('[a, b] >> sleep("end")'));
  repo.write(files('a >> b >> sleep("end", 3)'));
  const { dags } = await cliJson('plan', { ...login, python: airflow.python, 'base-ref': 'main' }, { cwd: repo.root });
  expect(dags).toMatchObject([{ dag_id: 'pool_wait', touched_tasks: [{ task_id: 'end' }], baseline: { runs: 1 } }]);
});
