import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, cliJson, folder } from '../support/programs.js';
import { MAJORS, PASSWORD, RecordedAirflow, TOKEN } from '../support/recorded-airflow.js';
import { serve } from '../support/server.js';
import { team } from '../support/story.js';

test('demo gives a real verdict offline, whatever is set around it', async () => {
  const cwd = folder({ '.github/longpole.yml': 'not: valid' });
  const { status, stdout } = await cli(
    'demo',
    {},
    { cwd, env: { AIRFLOW_URL: 'nonsense', AIRFLOW_USERNAME: 'admin' } },
  );
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /nightly_orders would miss its 15s deadline .*\nIn staging, enrich_customers went from[^]*scaled up from staging/,
  );
});

describe.each(MAJORS)('on Airflow %i', (major) => {
  test.each([
    ['password', { password: 'wrong-password' }, /username or password/],
    ['token', { token: 'wrong-token' }, /token/],
    ['DAG id', { 'dag-id': 'nightly_order' }, /Did you mean "nightly_orders"/],
    ['glob', { 'dag-id': 'nothing_*' }, /No DAG matches/],
    ['run id', { 'dag-run-id': 'a/b' }, /has no run "a\/b"/],
    ['end task', { 'end-task-id': 'nope' }, /has no task "nope"/],
    ['duration', { timeout: 'soon' }, /timeout must be a duration/],
    ['flag', { treshold: 5 }, /unknown option '--treshold'/],
  ])('a wrong %s is one clear line and status 2', async (_, wrong, message) => {
    const { login } = await RecordedAirflow.start(major);
    const { status, stdout, stderr } = await cli('check', { ...login, 'dag-id': 'nightly_orders', ...wrong });
    expect([status, stdout, stderr.split('\n')]).toEqual([2, '', [expect.stringMatching(message), '']]);
  });

  test('check has the keys that scripts rely on, and causes that add up', async () => {
    const airflow = await RecordedAirflow.start(major);
    const env = { AIRFLOW_URL: `${airflow.url}/api/v${major - 1}/`, AIRFLOW_TOKEN: TOKEN };
    const runIds = airflow
      .runs('nightly_orders')
      .slice(0, 2)
      .map((run) => run.dag_run_id);
    expect(runIds[0]).toMatch(/:.*\+/);
    const { status, verdict, dags } = await cliJson(
      'check',
      { 'dag-id': 'nightly_orders', 'dag-run-id': runIds.join(', ') },
      { env },
    );
    expect([status, verdict]).toEqual([1, 'regression']);
    const [dag] = dags;
    expect(dag).toMatchObject({
      dag_id: 'nightly_orders',
      run_ids: runIds,
      proof: 'none',
      baseline: { source: 'airflow', runs: 10 },
    });
    expect(dag.causes[0]).toMatchObject({ task_id: 'enrich_customers', kind: 'slower', newly_on_path: true });
    expect(dag.causes.reduce((total: number, cause: any) => total + cause.seconds, 0)).toBeCloseTo(
      dag.change_seconds,
      6,
    );
    expect(dag.adjusted_seconds - dag.baseline.adjusted_seconds).toBeCloseTo(dag.change_seconds, 6);
    const stepKeys =
      'path_index dag_id run_id task_id map_index pool priority_weight ready_date start_date end_date ready_seconds running_seconds total_seconds url';
    expect(Object.keys(dag.critical_path[0])).toEqual(expect.arrayContaining(stepKeys.split(' ')));
    expect(Object.keys(dag.statistics)).toEqual([
      'ready_time_seconds',
      'running_time_seconds',
      'total_time_seconds',
      'longest_task',
      'parameters',
    ]);
    expect(dag.tasks.find((task: any) => task.task_id === 'load_orders').slack_seconds).toBeCloseTo(9, -0.5);
  });

  test("note writes the verdict, and never over a person's note", async () => {
    const { airflow, check } = await team(major);
    const [run] = airflow.runs('nightly_orders');
    for (let round = 0; round < 2; round++)
      expect((await check({ trigger: false, note: true })).dags[0].warnings).toEqual([]);
    expect(run.note).toMatch(/^Longpole: `nightly_orders` is unchanged/);
    run.note = 'Do not clear';
    await check({ trigger: false, note: true });
    expect(run.note).toBe('Do not clear');
  });
});

test('a wrong address is one clear line and status 2', async () => {
  const other = await serve(() => ({ status: 404 }));
  const inputs = { 'airflow-url': other.url, 'dag-id': 'a' };
  expect(await cli('trace', inputs)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^longpole: There is no Airflow API at .*\n$/),
  });
  other.close();
  expect(await cli('trace', inputs)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^longpole: Cannot reach Airflow at .*\n$/),
  });
});

describe('trace', () => {
  test("takes a flightpath command line, and prints flightpath's columns", async () => {
    const { url } = await RecordedAirflow.start(2);
    const line = `--verbose trace -u admin -p ${PASSWORD} --baseurl ${url} --end-task-id join --end-dag-id branch --dag-run-id example -e --url -f table`;
    const { status, stdout } = await cli(line.split(' '));
    expect(status).toBe(0);
    expect(stdout.split('\n')[0]!.split(/ {2,}/).join()).toBe(
      'DAG ID,Path Index,Task ID,Pool,Priority Weight,Ready Date,Start Date,End Date,Ready (Seconds),Running (Seconds),Total (Seconds),Timeline,Link',
    );
    expect(stdout).toContain(`${url}/dags/branch/grid?dag_run_id=example&task_id=taken`);
    expect(stdout).not.toContain('\u001b');
  });

  test("reads flightpath's config file when given no address", async () => {
    const { url } = await RecordedAirflow.start(2);
    const cwd = folder({
      '.config/flightpath/config.json': JSON.stringify({ baseurl: url, username: 'admin', password: PASSWORD }),
    });
    expect((await cli(['trace', '--end-dag-id', 'branch'], {}, { cwd })).stdout).toContain('End Task:      join');
  });

  test.each([50, 80, 120, 200])('fits %i columns', async (width) => {
    const { login } = await RecordedAirflow.start();
    const { stdout } = await cli(
      'trace',
      { ...login, 'dag-id': 'parent', external: true },
      { env: { COLUMNS: `${width}` } },
    );
    expect(stdout.split('\n').filter((line) => line.length > width && !/http|manual__/.test(line))).toEqual([]);
    expect(stdout).toMatch(/Task ID +Waited +Ran/);
  });
});

test('trends counts how often each task was on the path', async () => {
  const { login } = await RecordedAirflow.start();
  const inputs = { ...login, 'dag-id': 'nightly_orders', runs: 12 };
  const { tasks } = await cliJson('trends', inputs);
  expect(Object.fromEntries(tasks.map((task: any) => [task.task_id, task.runs_on_path]))).toEqual({
    extract: 12,
    join: 12,
    load_orders: 10,
    enrich_customers: 2,
  });
  expect((await cli('trends', inputs)).stdout).toMatch(
    /enrich_customers +2\/12 +[23](\.\d)?s +1\d(\.\d)?s +[▁▂]{10}██/,
  );
});

describe('record', () => {
  async function recording() {
    const scene = await team();
    const cwd = folder();
    const inputs = { ...scene.inputs, trigger: false, 'baseline-file': 'base.json' };
    const record = (more = {}) => cli('record', { ...inputs, ...more }, { cwd });
    return { ...scene, cwd, inputs, record, text: () => readFileSync(join(cwd, 'base.json'), 'utf8') };
  }

  test('changes nothing the second time, and check never changes the file', async () => {
    const { airflow, cwd, check, record, text } = await recording();
    expect((await record({ runs: 5 })).stdout).toBe('Recorded 5 runs of nightly_orders.\n');
    const before = text();
    expect(await record({ runs: 5 })).toMatchObject({ status: 0, stdout: expect.stringContaining('Already had') });
    airflow.plays('slow');
    expect((await check({ 'baseline-file': 'base.json' }, { cwd })).dags[0]).toMatchObject({
      verdict: 'regression',
      baseline: { source: 'file', runs: 10, runs_from_airflow: 5 },
    });
    expect([text(), readdirSync(cwd)]).toEqual([before, ['base.json']]);
  });

  test('loses no run when several write at once', async () => {
    const { airflow, record, text } = await recording();
    await Promise.all(
      airflow
        .runs('nightly_orders')
        .slice(0, 4)
        .map((run) => record({ 'dag-run-id': run.dag_run_id })),
    );
    expect(JSON.parse(text()).dags[0].runs).toHaveLength(4);
  });

  test.each([
    [{ 'dag-id': 'green_with_failure' }, 1],
    [{ 'dag-run-id': 'too_early' }, 1],
    [{ 'dag-id': 'cleared' }, 2],
  ])('leaves out %j', async (inputs, status) => {
    const { cwd, record } = await recording();
    expect(await record(inputs)).toMatchObject({ status, stdout: expect.stringContaining('Left out') });
    expect(readdirSync(cwd)).toEqual([]);
  });

  test('reads a file with a BOM and CRLF, and never overwrites a corrupt one', async () => {
    const { cwd, record, text } = await recording();
    await record();
    writeFileSync(join(cwd, 'base.json'), `\ufeff${text().replaceAll('\n', '\r\n')}`);
    expect((await record()).stdout).toContain('Already had');
    writeFileSync(join(cwd, 'base.json'), '{"format":1,');
    expect(await record()).toMatchObject({ status: 2, stderr: expect.stringContaining('base.json is corrupt') });
    expect(text()).toBe('{"format":1,');
  });

  test('keeps history under baseline-key, for DAG ids that differ by branch', async () => {
    const { airflow, cwd, check, record } = await recording();
    airflow.copy('pr_7_orders');
    await record({ runs: 5, 'baseline-key': 'orders' });
    const { dags } = await check(
      { 'dag-id': 'pr_7_orders', 'baseline-key': 'orders', 'baseline-file': 'base.json' },
      { cwd },
    );
    expect(dags[0]).toMatchObject({ verdict: 'unchanged', baseline: { source: 'file', runs: 5 } });
  });
});

test('changed-only asks Git in another CI system', async () => {
  const { airflow, check, inputs } = await team();
  airflow.copy('other');
  const cwd = folder({ 'dags/nightly_orders.py': '', 'dags/other.py': '' });
  const git = (line: string) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...line.split(' ')], { cwd });
  ['init -q -b main', 'add .', 'commit -qm base', 'switch -qc change'].forEach(git);
  writeFileSync(join(cwd, 'dags/other.py'), 'changed');
  ['rm -q dags/nightly_orders.py', 'commit -qam change'].forEach(git);
  const { dags } = await check({ 'dag-id': '*', 'changed-only': true, 'base-ref': 'main' }, { cwd });
  expect(dags.map((dag: any) => dag.dag_id)).toEqual(['other']);
  expect(await cli('check', { ...inputs, 'changed-only': true }, { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('set base-ref'),
  });
});

test('a repeated logical-date moves on by a second, and never takes the date of a foreign run', async () => {
  const { airflow, check } = await team();
  await check({ 'logical-date': '2025-03-01', runs: 2 });
  expect(airflow.triggered.map((run) => run.logical_date)).toEqual([
    '2025-03-01T00:00:00.000Z',
    '2025-03-01T00:00:01.000Z',
  ]);
  expect((await check({ 'logical-date': '2020-01-01' })).dags[0].error).toContain('too_early');
});
