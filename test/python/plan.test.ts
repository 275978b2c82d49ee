import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { GitHub } from '../support/github.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { action, cli, cliJson, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { changed, historyOf, type Parts } from '../support/scenes.js';
import { ARTIFACT, team } from '../support/story.js';
import { pythonOf } from './parser-run.js';
import { touchedIn } from './shop.js';

const ORDERS: Parts = {
  extract: { seconds: 60 },
  revenue: { seconds: 600, after: ['extract'] },
  cohorts: { seconds: 360, after: ['extract'] },
  check: { seconds: 10, after: ['revenue'] },
  publish: { seconds: 30, after: ['check', 'revenue', 'cohorts'] },
};
const BASELINE = serializeBaseline(
  Baseline.of(new Map([['orders', historyOf(ORDERS, 10, 100, { jitter: 0, maxActiveTasks: 4 })]])),
);

/** The example repository on a branch, without the given DAG files. */
function example(...without: string[]) {
  const repo = repositoryAt(folder());
  cpSync('examples/repository', repo.root, {
    recursive: true,
    filter: (path) => !without.some((name) => path.endsWith(name)),
  });
  repo.commit();
  repo.git('switch', '-qc', 'change');
  const edit = (path: string, from: string | RegExp, to: string) => {
    const text = readFileSync(join(repo.root, path), 'utf8');
    expect(text).toMatch(from);
    repo.write({ [path]: text.replace(from, to) });
  };
  const inputs = { python: pythonOf(3), 'base-ref': 'main', 'baseline-file': join(folder({ base: BASELINE }), 'base') };
  return {
    ...repo,
    edit,
    inputs,
    plan: (more = {}, env = {}) => cliJson('plan', { ...inputs, ...more }, { cwd: repo.root, env }),
  };
}
const small = () => example('cosmos_dbt.py');

describe.each([2, 3])('with Airflow %i', (major) => {
  test('a change of each kind reaches its own tasks, and leaves the work tree as it was', async () => {
    const { edit, write, git, plan } = example();
    edit('dags/shop/sales.py', 'count > 1', 'count > 2');
    edit('dags/sql/top_customers.sql', 'limit 100', 'limit 500');
    edit('dags/config/exports.yaml', 'shelves: 50000', 'shelves: 90000');
    edit('dbt/shop/models/daily_revenue.sql', 'group by day', 'group by day order by day');
    write({ 'dags/notes.csv': 'a,b' });
    const before = git('status', '--porcelain', '--ignored');
    const result = await plan({ python: pythonOf(major) });
    expect(touchedIn(result)).toEqual({
      orders: ['cohorts'],
      reports: ['top_customers'],
      export_stock: ['shelves'],
      dbt_shell: ['build'],
      dbt_cosmos: expect.arrayContaining([expect.stringContaining('daily_revenue')]),
    });
    expect(touchedIn(result).dbt_cosmos.join()).not.toMatch(/customers|stg_orders/);
    expect(result).toMatchObject({ status: 0, verdict: 'untimed', unclaimed_files: ['dags/notes.csv'] });
    expect(result.dags[0]).toMatchObject({
      summary: expect.stringContaining(
        'cohorts changed. It takes 6m 00s in staging, and can take 4m 11s longer before the run does.',
      ),
      touched_tasks: [{ files: ['dags/shop/sales.py'], slack_seconds: 251 }],
    });
    expect(git('status', '--porcelain', '--ignored')).toBe(before);
  });

  test('a new dependency is priced, and a slow import is a warning', async () => {
    const { edit, plan } = small();
    edit('dags/orders.py', /$/, '    cents >> customers\n\nimport time\n\ntime.sleep(3)\n');
    const { status, dags } = await plan({ python: pythonOf(major) });
    expect([status, dags]).toMatchObject([
      1,
      [
        {
          verdict: 'regression',
          change_seconds: 350,
          causes: [{ task_id: 'cohorts', kind: 'new_dependency', seconds: 350 }],
          touched_tasks: [],
          warnings: [expect.stringMatching(/orders.py takes \d.* to parse/)],
        },
      ],
    ]);
  });
});

test.each<[string, string | RegExp, string, object]>([
  ['a comment', /^/, '# A remark\n\n', { verdict: 'skipped', unclaimed_files: [] }],
  [
    'a lower limit',
    'max_active_tasks=4',
    'max_active_tasks=1',
    { verdict: 'regression', dags: [{ change_seconds: 361 }] },
  ],
  [
    'a new schedule',
    'schedule=None',
    'schedule="30 6 * * *"',
    { verdict: 'untimed', dags: [{ warnings: [expect.stringContaining('to 06:30')] }] },
  ],
  ['a higher limit', 'max_active_tasks=4', 'max_active_tasks=9', { verdict: 'unchanged' }],
  ['a removed task', /AtLeastOperator\(task_id.* >> /, '', { verdict: 'unchanged', dags: [{ change_seconds: -11 }] }],
  [
    'a new task',
    /$/,
    '    seed >> extract.override(task_id="more")()\n',
    { verdict: 'untimed', dags: [{ touched_tasks: [{ task_id: 'more', slack_seconds: 642 }] }] },
  ],
  [
    'an unknown pool',
    'cohorts(seed)\n',
    'cohorts.override(pool="narrow")(seed)\n',
    { verdict: 'untimed', dags: [{ warnings: [expect.stringContaining('narrow')] }] },
  ],
  [
    'an import error',
    'from shop import sales',
    'import no_such_module',
    { status: 1, dags: [{ dag_id: 'orders', summary: expect.stringContaining('no_such_module') }] },
  ],
])('plan judges %s', async (_, from, to, expected) => {
  const { edit, plan } = small();
  edit('dags/orders.py', from, to);
  expect(await plan()).toMatchObject(expected);
});

test("with production's history the price is production's, and its deadline counts", async () => {
  const { edit, plan } = small();
  edit('dags/orders.py', /$/, '    cents >> customers\n');
  const nights = nightsOf(changed({ revenue: { seconds: 9000 }, cohorts: { seconds: 610 } }, ORDERS), [
    ...Array(7).fill(0),
    900,
    900,
    2000,
  ]);
  const { dags } = await plan({ 'production-file': baselineFile({ orders: nights }), deadline: '03:50 Africa/Lagos' });
  expect(dags).toMatchObject([
    {
      verdict: 'regression',
      change_seconds: 600,
      forecast: { usual_seconds: 9104, deadline: { met_before: 9, met_after: 7 } },
    },
  ]);
});

test('new requirements make every task a suspect, and paths add to what the parse finds', async () => {
  const { git, write, plan } = small();
  write({
    'spark/job.scala': '',
    'constraints.txt': '',
    '.github/longpole.yml': 'dags:\n  reports:\n    paths: [spark]',
  });
  expect(touchedIn(await plan())).toEqual({ reports: ['calendar', 'daily', 'done', 'top_customers'] });
  write({ 'requirements.txt': 'duckdb' });
  git('add', 'requirements.txt');
  expect(touchedIn(await plan({ 'dag-id': 'orders' }))).toEqual({ orders: Object.keys(ORDERS).sort() });
});

test('a bad file costs only its own DAGs, is not blamed if the base has it too, and sees no secret', async () => {
  const { commit, git, write, edit, plan } = small();
  git('switch', '-q', 'main');
  commit({ 'dags/old.py': '# An Airflow DAG\nimport no_such_module\n' });
  git('switch', '-qC', 'change');
  write({
    'dags/hangs.py': '# An Airflow DAG\nimport time\ntime.sleep(600)\n',
    'dags/nosy.py':
      '# An Airflow DAG\nimport os\nraise ValueError([key for key, value in os.environ.items() if "hunter2" in value])\n',
  });
  edit('dags/shop/sales.py', 'count > 1', 'count > 2');
  const names = [
    'AIRFLOW_TOKEN',
    'GITHUB_TOKEN',
    'ACTIONS_RUNTIME_TOKEN',
    'AIRFLOW__DATABASE__SQL_ALCHEMY_CONN',
    'ANYTHING',
  ];
  const { dags, warnings } = await plan(
    { 'parse-timeout': '8s', 'quote-log': true },
    Object.fromEntries(names.map((name) => [name, 'hunter2-secret'])),
  );
  expect(dags.map((dag: any) => `${dag.dag_id} ${dag.verdict}`)).toEqual([
    'dags/nosy.py failed',
    'dags/hangs.py inconclusive',
    'orders untimed',
  ]);
  expect([dags[0].summary, warnings]).toEqual([
    expect.stringContaining('ValueError: []'),
    expect.arrayContaining([expect.stringContaining('dags/old.py were not read')]),
  ]);
});

test.each([
  [{ python: 'no-such-python' }, /cannot be started.*Set python/],
  [{ python: 'false' }, /ended before.*Set python/],
  [{ python: join(pythonOf(3), '../../../tools/bin/python') }, /cannot import Airflow.*Set python/],
  [{ 'base-ref': 'origin/gone' }, /cannot be compared with origin\/gone.*set base-ref/],
  [{ 'dags-folder': 'pipelines' }, /no folder pipelines.*set dags-folder/],
  [{ 'dag-id': 'order' }, /Did you mean "orders"/],
])('%j is one line with the cure', async (wrong, message) => {
  const { root, inputs } = small();
  const { status, stderr } = await cli('plan', { ...inputs, ...wrong }, { cwd: root });
  expect([status, stderr.replace(/^Loading.*\n/, '').split('\n')]).toEqual([2, [expect.stringMatching(message), '']]);
});

test("after a default checkout, a fork's job gets a summary from the artifact, and the repository's own a comment", async () => {
  const { root, git, edit, commit } = small();
  edit('dags/orders.py', /$/, '    cents >> customers\n');
  const headSha = commit();
  git('switch', '-qc', 'merge', 'main');
  git('merge', '-q', '--no-ff', '--no-edit', 'change');
  const workspace = folder();
  git('clone', '-q', '--depth=1', `file://${root}`, workspace);
  const github = await GitHub.start();
  github.headSha = headSha;
  github.addArtifact(ARTIFACT, github.newRun('push', 'main'), BASELINE);
  const inputs = { command: 'plan', python: pythonOf(3), 'airflow-url': 'http://127.0.0.1:9' };
  const options = { workspace, env: { GITHUB_SHA: git('rev-parse', 'HEAD') } };

  const fork = await action(github, 'pull_request', inputs, { ...options, fork: true });
  expect([fork.status, github.comments]).toEqual([1, []]);
  expect(fork.summary).toMatch(
    /`orders` would be 5m 50s slower.*\n`cohorts` now waits for `revenue`[^]*flowchart LR[^]*==>\|new\|/,
  );
  expect(fork.log).toMatch(/::error .*file=dags\/orders.py,line=\d+/);
  await action(github, 'pull_request', inputs, options);
  expect(github.comments).toHaveLength(1);

  const { verdict } = await cliJson('plan', { python: pythonOf(3), 'base-ref': 'origin/main' }, { cwd: workspace });
  expect(verdict).toBe('no-baseline');
});

describe('check', () => {
  async function staging() {
    const scene = await team();
    const repo = repositoryAt(folder());
    const source = readFileSync('examples/dags/nightly_orders.py', 'utf8').replace(
      '"enrich_customers", 2',
      '"enrich_customers", SECONDS',
    );
    const dagFile = `from waits import SECONDS\n${source}`;
    scene.airflow.replies['/dagSources/nightly_orders'].content = dagFile;
    const before = repo.commit({
      'dags/nightly_orders.py': dagFile,
      'dags/waits.py': 'SECONDS = 2\n',
      'dags/compat.py': readFileSync('examples/dags/compat.py', 'utf8'),
    });
    repo.git('switch', '-qc', 'change');
    const inputs = { 'dag-id': undefined, python: pythonOf(3), 'changed-only': true };
    return {
      ...scene,
      repo,
      before,
      inputs,
      check: (more = {}) => scene.check({ ...inputs, 'base-ref': 'main', ...more }, { cwd: repo.root }),
    };
  }

  test("picks a changed helper's DAG, annotates the helper, and stores fingerprints", async () => {
    const { airflow, github, repo, before, inputs, push } = await staging();
    const commit = repo.commit({ 'dags/waits.py': 'SECONDS = 14\n' });
    airflow.plays('slow');
    const { report, log } = await push(inputs, { workspace: repo.root, before, env: { GITHUB_SHA: commit } });
    expect([report.verdict, touchedIn(report)]).toEqual(['regression', { nightly_orders: ['enrich_customers'] }]);
    expect(log).toMatch(/::error .*file=dags\/waits.py/);
    expect(JSON.parse(github.baselineText()).dags[0].fingerprints).toEqual([
      Array(4).fill(expect.stringMatching(/^[\da-f]{16}$/)),
    ]);
  });

  test('waits for no second parse once the graph is there, and does not pass what the source cannot prove', async () => {
    const { airflow, repo, check } = await staging();
    repo.commit({ 'dags/waits.py': 'SECONDS = 3\n' });
    expect((await check({ 'wait-for-code': '1m' })).dags).toMatchObject([
      { verdict: 'inconclusive', doubt: 'unproven' },
    ]);
    expect(airflow.server.requests.filter(({ path }) => path.includes('parseDagFile'))).toEqual([]);
  });

  test('waits for a new DAG, and fails a new file that cannot be imported', async () => {
    const { airflow, repo, check } = await staging();
    const fresh = airflow.replies['/dagSources/nightly_orders'].content.replaceAll('nightly_orders', 'fresh');
    repo.commit({ 'dags/fresh.py': fresh, 'dags/bad.py': '# An Airflow DAG\nimport no_such_module\n' });
    const timer = setInterval(() => {
      if (!airflow.dag('fresh') && airflow.server.requests.some(({ path }) => path.endsWith('/dags/fresh')))
        airflow.copy('fresh');
    }, 100);
    const { dags } = await check().finally(() => clearInterval(timer));
    expect(dags.map((dag: any) => `${dag.dag_id} ${dag.verdict}`)).toEqual(['dags/bad.py failed', 'fresh unchanged']);
  });
});
