// What came with the newest Airflow, dbt and Cosmos. scripts/smoke.sh runs this file on their next releases.
import { chmodSync, cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dbtNights, WAREHOUSE } from '../support/dbt.js';
import { baselineFile } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { RecordedAirflow } from '../support/recorded-airflow.js';
import { repositoryAt } from '../support/repository.js';
import { pythonOf } from './parser-run.js';
import { changeOf, shop, touchedIn } from './shop.js';

const BASH = 'airflow.providers.standard.operators.bash.BashOperator';
const yamlShop = ({
  top = '',
  sales = 'bash_command: "true"',
  stock = '',
}) => `$schema: https://airflow.apache.org/schemas/dag/2026-10-30.json
dag_id: shop
${top}
tasks:
  - id: sales
    uses: ${BASH}
    with: { ${sales} }
  - id: stock
    uses: ${BASH}
    with: { bash_command: "true" }
    ${stock}
`;

describe('a YAML DAG', () => {
  test('is priced, and other YAML is left alone', async () => {
    const { plan } = changeOf({ 'dags/shop.yaml': yamlShop({ stock: '«|needs: [sales]»' }), 'dags/other.yml': 'a: [' });
    expect(await plan()).toMatchObject({
      verdict: 'regression',
      files_read: 1,
      dags: [{ change_seconds: expect.closeTo(300, -1) }],
    });
  });

  test.each([
    ['an argument', { 'dags/shop.yaml': yamlShop({ sales: 'bash_command: "«true|date»"' }) }],
    [
      'a file',
      { 'dags/shop.yaml': yamlShop({ sales: 'bash_command: { $f: sales.sh }' }), 'dags/sales.sh': '«true|date»' },
    ],
  ])('has only the task touched whose %s changed', async (_, files) => {
    expect(touchedIn(await changeOf(files).plan())).toEqual({ shop: ['sales'] });
  });

  test.each(['description: «Sales|All sales»', '«|# The shop»'])('is not touched by %s', async (top) => {
    expect(await changeOf({ 'dags/shop.yaml': yamlShop({ top }) }).plan()).toMatchObject({
      verdict: 'skipped',
      unclaimed_files: [],
    });
  });

  test('that no longer loads fails the change', async () => {
    const { plan } = changeOf({ 'dags/shop.yaml': yamlShop({ stock: '«|needs: [slaes]»' }) });
    expect(await plan()).toMatchObject({ status: 1, verdict: 'failed' });
  });

  test('has the line of its error named, and with quote-log its cause', async () => {
    const { plan } = changeOf({ 'dags/shop.yaml': yamlShop({ stock: '«|needs: a: b»' }) });
    expect(JSON.stringify(await plan())).toContain('dags/shop.yaml:11');
    expect((await plan({ 'quote-log': true })).dags[0].summary).toContain('mapping values are not allowed');
  });
});

describe('a loop', () => {
  async function planned(from: string, to: string) {
    const source = readFileSync('examples/dags/loops.py', 'utf8');
    expect(source).toContain(from);
    const compat = readFileSync('examples/dags/compat.py', 'utf8');
    const { plan } = changeOf({ 'dags/loops.py': source.replace(from, `«${from}|${to}»`), 'dags/compat.py': compat });
    const file = join(folder(), 'history.json');
    await cli('record', { ...(await RecordedAirflow.start()).login, 'dag-id': 'looped', 'baseline-file': file });
    return plan({ 'baseline-file': file });
  }

  test('pays for a new dependency in its iterations', async () => {
    // One of the two is short in each iteration, so each gains that and a hop.
    const { dags } = await planned('[left(), right()] >> sleep("merge")', 'left() >> right() >> sleep("merge")');
    expect(dags).toMatchObject([
      { dag_id: 'looped', causes: expect.arrayContaining([expect.objectContaining({ kind: 'new_dependency' })]) },
    ]);
    expect([dags[0].change_seconds > 0.2, dags[0].change_seconds < 4]).toEqual([true, true]);
  });

  test('has all of its tasks touched by a new limit', async () => {
    const report = await planned('max_iterations=2', 'max_iterations=9');
    expect([report.verdict, touchedIn(report)]).toEqual([
      'untimed',
      { looped: ['batch.__loop_gate', 'batch.left', 'batch.merge', 'batch.right'] },
    ]);
  });
});

describe('a new ref() is priced', () => {
  const WATCHER = `# An Airflow DAG
from datetime import datetime
from pathlib import Path
from cosmos import DbtDag, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import ExecutionMode, InvocationMode, LoadMode
PROJECT = Path(__file__).parent.parent / "transform"
dag = DbtDag(dag_id="warehouse", start_date=datetime(2024, 1, 1), schedule=None,
    project_config=ProjectConfig(PROJECT, install_dbt_deps=False),
    profile_config=ProfileConfig("transform", "local", profiles_yml_filepath=PROJECT / "profiles.yml"),
    render_config=RenderConfig(load_method=LoadMode.CUSTOM, emit_datasets=False),
    execution_config=ExecutionConfig(execution_mode=ExecutionMode.WATCHER, invocation_mode=InvocationMode.SUBPROCESS))
`;

  async function planned({
    dag = '',
    runs = dbtNights(WAREHOUSE),
    inputs = {},
    env = (() => ({})) as (root: string) => object,
  }) {
    const repo = repositoryAt(folder());
    cpSync('examples/dbt', repo.root, { recursive: true });
    repo.commit(dag ? { 'dags/warehouse.py': dag } : {});
    const zones = readFileSync('examples/dbt/transform/models/zones.sql', 'utf8');
    repo.write({
      'transform/models/zones.sql': zones.replace('group by', "where exists (from {{ ref('fares') }}) group by"),
    });
    const all = {
      python: pythonOf(3),
      'production-file': baselineFile({ warehouse: runs }),
      'base-ref': 'main',
      ...inputs,
    };
    const { verdict, dags } = await cliJson('plan', all, { cwd: repo.root, env: env(repo.root) });
    expect([verdict, dags[0].summary, dags[0].change_seconds]).toEqual([
      'regression',
      expect.stringContaining('model zones now waits for fares'),
      180,
    ]);
    expect(repo.git('status', '--porcelain', '--ignored')).toBe('M transform/models/zones.sql');
  }

  test("whatever the job's DBT_ENGINE_ variables say", () =>
    planned({
      env: (root) => ({
        DBT_ENGINE_PROJECT_DIR: `${root}/transform`,
        DBT_ENGINE_TARGET_PATH: `${root}/target`,
        DBT_ENGINE_WRITE_JSON: 'false',
      }),
    }));

  test("with a dbt that knows only dbt 2's log levels", () => {
    const script = `#!/bin/sh\ncase $DBT_LOG_LEVEL_FILE in off|error|warn|info|debug|trace) ;; *) exit 2;; esac\nexec ${dirname(pythonOf(3))}/dbt "$@"\n`;
    const dbt = join(folder({ dbt: script }), 'dbt');
    chmodSync(dbt, 0o755);
    return planned({ inputs: { dbt } });
  });

  test("inside the producer of Cosmos's watcher mode", () => {
    const runs = dbtNights(WAREHOUSE).map((run) => ({
      ...run,
      tasks: [{ ...run.tasks[0]!, id: 'dbt_producer_watcher' }],
    }));
    return planned({ dag: WATCHER, runs });
  });
});

describe("a failure in Longpole's own code is not put down to the team", () => {
  const withoutName = (statement: string) => ({
    PYTHONPATH: folder({ 'sitecustomize.py': `import sys\n${statement}\n` }),
  });

  test('as it lists the files', async () => {
    const { inputs, root } = changeOf({ 'dags/shop.py': shop() });
    const env = withoutName('sys.modules["airflow.dag_processing.dagbag"] = None');
    const { status, stderr } = await cli('doctor', { python: inputs.python }, { cwd: root, env });
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/with Airflow 3\.\d+.*airflow_internals.py.*fault of Longpole's/),
    ]);
    expect(stderr).not.toContain('Set python');
  });

  test('as it loads one', async () => {
    const breaking = 'import airflow.dag_processing.dagbag as bags\ndel bags.DagBag.process_file';
    const { plan } = changeOf({
      'dags/shop.py': shop({ end: '«|sales >> stock»' }),
      'config/airflow_local_settings.py': breaking,
    });
    const { verdict, problems } = await plan();
    expect([verdict, problems[0].cure]).toEqual(['inconclusive', expect.stringContaining("fault of Longpole's")]);
  });
});

test.each([
  ['an import error', { 'dags/shop.py': shop({ top: '«|raise ValueError("etl:" + "hunter" + "2@db")»' }) }, {}],
  ['an exit', { 'dags/shop.py': shop({ top: '«|raise SystemExit("hunter" + "2")»' }) }, {}],
  ['a missing file', { 'dags/shop.py': shop({ top: '«|open("postgresql://etl:hunter" + "2@db")»' }) }, {}],
  ['prepare', { 'dags/shop.py': shop({ top: '«|A = 1»' }) }, { prepare: 'echo hunter$((1+1)); false' }],
])('the text of %s is shown only with quote-log', async (_, files, inputs) => {
  const { refusal } = changeOf(files);
  const said = async (more: object) => Object.values(await refusal({ ...inputs, format: 'markdown', ...more })).join();
  expect(await said({})).not.toContain('hunter2');
  expect(await said({ 'quote-log': true })).toContain('hunter2');
});
