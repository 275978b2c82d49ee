import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseBaseline } from '../../src/store/format.js';
import { factsIn } from '../support/production.js';
import { GitHub } from '../support/github.js';
import { commitOf, lineWith } from '../support/judging.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { action, cli, cliJson, folder } from '../support/programs.js';
import { proxy, when } from '../support/proxy.js';
import { repositoryAt } from '../support/repository.js';
import { LINE } from '../support/scenes.js';
import { ARTIFACT, team } from '../support/story.js';

/** An Airflow with runs of the line, whose `transform` took these seconds. */
async function lineAt(...seconds: number[]) {
  const airflow = await MadeUpAirflow.start();
  const runs = seconds.map((own, seed) => airflow.addRun('line', lineWith(own), seed));
  const inputs = { ...airflow.login, 'dag-id': 'line' };
  return {
    airflow,
    runs,
    inputs,
    check: async (more = {}, cwd = folder()) => (await cliJson('check', { ...inputs, ...more }, { cwd })).dags[0],
  };
}

describe.each<[string, (row: any) => void]>([
  [
    'load was marked as a success without running',
    (row) => Object.assign(row, { try_number: 0, start_date: row.end_date, queued_when: null }),
  ],
  ['load is still running', (row) => Object.assign(row, { state: 'running', end_date: null })],
  ['load is a success with no start date', (row) => (row.start_date = null)],
  [
    'old graph, in which load counts as removed',
    (row) => Object.assign(row, { state: 'removed', start_date: null, end_date: null }),
  ],
])('a run in which %s', (reason, spoil) => {
  test('is neither judged nor history', async () => {
    const { runs, check } = await lineAt(100, 100);
    spoil(runs[0]!.rows.find((row) => row.task_id === 'load'));
    expect(await check()).toMatchObject({ verdict: 'no-baseline' });
    expect(await check({ 'dag-run-id': 'run_0' })).toMatchObject({
      verdict: 'error',
      error: expect.stringContaining(reason),
    });
  });
});

test('an operator with "Sensor" inside its name does work', async () => {
  const { airflow, check } = await lineAt(300, 300, 300, 900);
  const row = airflow.replies['/dags/line/tasks'].tasks.find((task: any) => task.task_id === 'transform');
  Object.assign(row, {
    operator_name: 'LoadSensorDataOperator',
    class_ref: { class_name: 'LoadSensorDataOperator', module_path: 'plant.sensors.load' },
  });
  expect((await check()).verdict).toBe('regression');
});

test("a short baseline is topped up from Airflow's older runs", async () => {
  const { airflow, inputs, check } = await lineAt(...Array(11).fill(100));
  const cwd = folder();
  await cli('record', { ...inputs, 'baseline-file': 'base.json' }, { cwd });
  for (const seed of [11, 12, 13]) airflow.addRun('line', lineWith(130), seed);
  expect(await check({ 'baseline-file': 'base.json' }, cwd)).toMatchObject({
    verdict: 'regression',
    baseline: { source: 'file', runs: 10, runs_from_airflow: 9 },
  });
});

test('a format-1 artifact is judged against, and carried into the newest format whole', async () => {
  const { airflow, github, push } = await team();
  const stored = readFileSync('test/fixtures/baseline-format-1.json', 'utf8');
  github.addArtifact(ARTIFACT, github.newRun('push', 'main'), stored);
  airflow.plays('slow');
  expect((await push()).report.dags[0]).toMatchObject({
    verdict: 'unchanged',
    baseline: { source: 'artifact', runs: 12 },
  });
  const [before, after] = [parseBaseline(stored, 'before'), parseBaseline(github.baselineText(), 'after')];
  expect(JSON.parse(github.baselineText()).format).toBe(4);
  expect(after.get('nightly_orders')!.at(-1)).toMatchObject({ commit: 'c'.repeat(12) });
  for (const key of before.keys()) expect(after.get(key)!.slice(0, before.get(key)!.length)).toEqual(before.get(key));
});

describe('a branch that is behind main', () => {
  /** Main took 400 s for five commits, and 100 s for three more. The branch left after the fifth, and takes 400 s. */
  async function behind(commits: string[]) {
    const airflow = await MadeUpAirflow.start();
    commits.forEach((commit, seed) =>
      airflow.addRun('line', lineWith(seed < 5 ? 400 : 100), seed, { bundle_version: commit }),
    );
    airflow.addRun('line', lineWith(400), 9);
    return { ...airflow.login, 'dag-id': 'line' };
  }

  test('is judged against its own base, by the checkout', async () => {
    const repo = repositoryAt(folder());
    const commits = Array.from({ length: 8 }, () => repo.commit());
    repo.git('switch', '-qc', 'feature', commits[4]!);
    const commit = repo.commit({ 'README.md': 'changed' });
    const inputs = await behind(commits);
    const check = async (more = {}, cwd = repo.root) =>
      (await cliJson('check', { ...inputs, ...more }, { cwd })).dags[0];
    expect(await check({ commit })).toMatchObject({ verdict: 'unchanged', baseline: { runs: 5 } });
    expect(await check()).toMatchObject({
      verdict: 'inconclusive',
      doubt: 'behind',
      summary: expect.stringContaining('behind main'),
    });
    expect((await check({ commit }, folder())).verdict).toBe('regression');
  });

  test('is judged against its own base, by GitHub', async () => {
    const github = await GitHub.start();
    const commits = Array.from({ length: 8 }, (_, index) => commitOf(index));
    github.histories.set('main', commits.toReversed());
    github.histories.set(github.headSha, [github.headSha, ...commits.slice(0, 5).reverse()]);
    const { report } = await action(github, 'pull_request', { ...(await behind(commits)), commit: github.headSha });
    expect(report.dags[0]).toMatchObject({ verdict: 'unchanged', baseline: { runs: 5 } });
  });
});

test('waiting for a pool that another DAG held is unchanged, with a note, and costs no second run', async () => {
  const { airflow, check } = await lineAt(100, 100, 100, 100, 100);
  airflow.replies['/pools'].pools.find((pool: any) => pool.name === 'warehouse').slots = 1;
  airflow.addRun('line', { ...LINE, extract: { seconds: 50, queue: 200 } }, 6);
  expect(await check()).toMatchObject({ verdict: 'inconclusive', doubt: 'waits' });
  airflow.addRun('hog', { work: { seconds: 199, jitter: 0 } }, 6);
  expect(await check()).toMatchObject({
    verdict: 'unchanged',
    summary: expect.stringContaining('slots that other runs held'),
  });
});

test('a busy host is named, with both readings', async () => {
  const { airflow, check } = await lineAt(100, 100, 100, 100, 100);
  airflow.addRun(
    'line',
    { extract: { seconds: 150 }, transform: { ...LINE.transform, seconds: 300 }, load: { ...LINE.load, seconds: 150 } },
    6,
  );
  expect((await check()).summary).toMatch(
    /all took about (2\.9|3\.\d) times as long. Either the workers were busy, or this change slows every task/,
  );
});

test('where an old graph cannot be read, it is asked for three times and the dates decide', async () => {
  const { airflow, inputs } = await lineAt(100);
  airflow.replies['/dags/line/dagVersions'] = { dag_versions: [{ version_number: 9 }] };
  for (const task of airflow.replies['/dags/line/tasks'].tasks) task.downstream_task_ids = [];
  const server = await proxy(
    airflow.url,
    when(/structure_data/, () => ({ status: 500 })),
  );
  const { critical_path, warnings } = await cliJson('trace', { ...inputs, 'airflow-url': server.url });
  expect(critical_path.map((step: any) => step.task_id)).toEqual(['extract', 'transform', 'load']);
  expect(warnings).toEqual([expect.stringContaining("the run's dates stand in")]);
  expect(server.requests.filter(({ path }) => path.includes('structure_data'))).toHaveLength(3);
});

test('a recorded run keeps the commit that was named for it', async () => {
  const { inputs } = await lineAt(100);
  const cwd = folder();
  await cli('record', { ...inputs, 'baseline-file': 'base.json', commit: commitOf(1) }, { cwd });
  expect(factsIn(join(cwd, 'base.json'), inputs['dag-id']).profiles[0]!.commit).toBe(commitOf(1));
});
