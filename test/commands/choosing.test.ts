import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cliJson, folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { repositoryAt } from '../support/repository.js';
import { team } from '../support/story.js';

const NEW_DAG = 'from airflow import DAG\nwith DAG("fresh"):\n    pass\n';

/** A repository that holds nightly_orders as Airflow has it, with a change on top. */
async function changing(files: Record<string, string>, base: Record<string, string> = {}) {
  const scene = await team();
  const repo = repositoryAt(folder());
  repo.commit({ 'dags/nightly_orders.py': scene.airflow.replies['/dagSources/nightly_orders'].content, ...base });
  repo.git('switch', '-qc', 'change');
  repo.commit(files);
  const inputs = { 'dag-id': undefined, 'changed-only': true, 'base-ref': 'main' };
  return { ...scene, repo, check: (more = {}, cwd = repo.root) => scene.check({ ...inputs, ...more }, { cwd }) };
}

test('changed files that no DAG is known to use are listed, and documents are not', async () => {
  const files = ['dags/config/tenants.yaml', 'dags/lib/helper.py', 'dbt/models/orders.sql', 'requirements.txt'];
  const { check } = await changing(
    Object.fromEntries([...files, 'README.md', 'tests/test_dags.py'].map((path) => [path, 'x'])),
  );
  expect(await check()).toMatchObject({
    status: 0,
    verdict: 'skipped',
    reason: 'No DAG is known to use the files that changed.',
    unclaimed_files: files,
    warnings: [expect.stringMatching(/dbt\/models\/orders.sql.*Set python/)],
  });
});

describe('a new file that Airflow has yet to parse', () => {
  const afterThreeLooks = (deploy: () => void) => {
    let looks = 0;
    return when(/importErrors/, (_, forward) => (++looks === 3 && deploy(), forward()));
  };

  test('is waited for, and its DAG is run', async () => {
    const { airflow, check, faultyAirflow } = await changing({ 'dags/fresh.py': NEW_DAG });
    airflow.plays(airflow.recording('failing', 'example'));
    const late = await faultyAirflow(afterThreeLooks(() => airflow.copy('fresh')));
    expect(await check(late)).toMatchObject({
      status: 1,
      dags: [{ dag_id: 'fresh', verdict: 'failed' }],
      unclaimed_files: [],
    });
  });

  test('is waited for, and its import error fails the check', async () => {
    const { airflow, check, faultyAirflow } = await changing({ 'dags/fresh.py': `import missing_helper\n${NEW_DAG}` });
    const late = await faultyAirflow(
      afterThreeLooks(() => (airflow.replies['/importErrors'].import_errors[0].filename = 'fresh.py')),
    );
    expect(await check({ ...late, 'wait-for-code': '1m' })).toMatchObject({
      status: 1,
      dags: [{ dag_id: 'dags/fresh.py', verdict: 'failed', summary: expect.stringContaining('missing_helper') }],
    });
  });

  test('is an error if it never comes', async () => {
    const { check } = await changing({ 'dags/fresh.py': NEW_DAG });
    await expect(check({ 'wait-for-code': '1s' })).rejects.toThrow('found no DAG in the new dags/fresh.py');
  });
});

test.each([true, false])(
  "the DAG's own source is no proof of a changed template (changed-only: %s)",
  async (changedOnly) => {
    const config = { '.github/longpole.yml': 'dags:\n  nightly_orders:\n    paths: [sql]' };
    const { airflow, check } = await changing({ 'sql/load.sql': 'select 2' }, config);
    const inputs = { 'dag-id': 'nightly_orders', 'changed-only': changedOnly, 'wait-for-code': '1m', 'code-settle': 0 };
    expect((await check(inputs)).dags[0]).toMatchObject({
      verdict: 'inconclusive',
      doubt: 'unproven',
      summary: expect.stringContaining('sql/load.sql'),
    });
    expect(airflow.triggered).toHaveLength(1);
  },
);

test.each([
  ['.github/longpole.yml', 'sql/sales/', 'sql'],
  ['.github/longpole.yml', 'sql\\sales\\', ''],
  ['.github/longpole.yaml', './sql/sales', 'dags'],
])('%s with the path %s chooses its DAG from the folder "%s"', async (name, path, cwd) => {
  const { repo, check } = await changing(
    { 'sql/sales/load.sql': 'x' },
    { [name]: `dags:\n  nightly_orders:\n    paths: [${path}]` },
  );
  expect(await check({ trigger: false }, join(repo.root, cwd))).toMatchObject({
    dags: [{ dag_id: 'nightly_orders' }],
    unclaimed_files: [],
  });
});

describe('the config file', () => {
  const withConfig = async (text: string, more = {}) => {
    const { airflow, check } = await team();
    airflow.plays('slow');
    return check({ 'confirm-runs': 0 }, { cwd: folder({ '.github/longpole.yml': text, ...more }) });
  };

  test('gets a warning for an entry that matches no DAG, and none for one of another DAG', async () => {
    const { warnings } = await withConfig('dags:\n  nightly_order: { budget: 1s }\n  branch: { budget: 1s }');
    expect(warnings).toEqual([expect.stringMatching(/"nightly_order" matches no DAG.*Did you mean "nightly_orders"/)]);
  });

  test.each([
    ['[notify_*, "!notify_db"]', 'regression'],
    ['["*_*", "!enrich_*"]', 'regression'],
    ['["enrich_*", "!load_*"]', 'unchanged'],
    ['["*"]', 'error'],
  ])('with ignore-tasks: %s gives %s', async (list, verdict) => {
    expect((await withConfig(`dags:\n  nightly_orders:\n    ignore-tasks: ${list}`)).verdict).toBe(verdict);
  });

  test('is refused if it is there under both names', async () => {
    await expect(withConfig('', { '.github/longpole.yaml': '' })).rejects.toThrow('both exist');
  });
});

test('without trigger, a deleted DAG is an error and a newer run that is still going a warning', async () => {
  const { airflow, check } = await team();
  const [newest] = airflow.runs('nightly_orders');
  Object.assign(newest, { state: 'running', end_date: null });
  expect((await check({ trigger: false })).dags[0].warnings).toEqual([
    expect.stringContaining(`${newest.dag_run_id}, is still running`),
  ]);
  airflow.dag('nightly_orders').is_stale = true;
  expect((await check({ trigger: false })).dags[0].error).toContain('No file defines nightly_orders');
  expect((await cliJson('trace', { ...airflow.login, 'dag-id': 'nightly_orders' })).status).toBe(0);
});
