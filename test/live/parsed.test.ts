import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliJson, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { airflow, login } from './airflow.js';

test(`on live Airflow ${airflow.major} a slower helper selects its DAG, and fails the task that uses it`, async () => {
  const repo = repositoryAt(folder());
  const deploy = () => cpSync(join(repo.root, 'dags'), join(airflow.home, 'dags'), { recursive: true });
  for (const path of ['dags/orders.py', 'dags/shop'])
    cpSync(join('examples/repository', path), join(repo.root, path), { recursive: true });
  repo.commit();
  deploy();
  const files = folder();
  const inputs = { ...login, python: airflow.python, 'baseline-file': join(files, 'base.json'), 'base-ref': 'main' };
  const longpole = (command: string, more: object) => cliJson(command, { ...inputs, ...more }, { cwd: repo.root });
  const running = { trigger: true, 'wait-for-code': '3m' };
  expect((await longpole('record', { ...running, 'dag-id': 'orders', runs: 2 })).status).toBe(0);

  repo.git('switch', '-qc', 'change');
  const helper = readFileSync(join(repo.root, 'dags/shop/sales.py'), 'utf8');
  const slow = 'import time\n\n    time.sleep(30)\n    visits = Counter';
  repo.commit({ 'dags/shop/sales.py': helper.replace('visits = Counter', slow) });
  deploy();
  const touched_tasks = [{ task_id: 'cohorts', files: ['dags/shop/sales.py'] }];
  expect((await longpole('plan', {})).dags).toMatchObject([{ dag_id: 'orders', verdict: 'untimed', touched_tasks }]);
  const { dags } = await longpole('check', { ...running, 'changed-only': true, 'confirm-runs': 0 });
  expect(dags).toMatchObject([{ dag_id: 'orders', verdict: 'regression', touched_tasks }]);
  expect(dags[0].causes[0].task_id).toBe('cohorts');
});
