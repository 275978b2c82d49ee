import { expect, test } from 'vitest';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cli, cliJson } from '../support/programs.js';
import { editing, proxy, when, type Fault } from '../support/proxy.js';
import { ORDERS } from '../support/scenes.js';
import { team } from '../support/story.js';

const fails: Fault = () => ({ status: 500 });

test('only the pools that a run used are read', async () => {
  const { airflow, check } = await team();
  await check({ trigger: false, 'dag-id': 'nightly_orders,branch,groups' });
  expect(airflow.server.requests.map(({ path }) => path).filter((path) => path.includes('/pools'))).toEqual([
    '/api/v2/pools/default_pool',
  ]);
});

test.each([
  ['pools', /\/pools/, 'size of the pool default_pool could not be read'],
  ['DAG versions', /dagVersions/, undefined],
])('a 500 for %s costs only that, and is asked for three times', async (_, pattern, warning) => {
  const { airflow, check } = await team();
  const server = await proxy(airflow.url, when(pattern, fails));
  const { dags } = await check({ 'airflow-url': server.url, trigger: false });
  expect(dags).toMatchObject([{ verdict: 'unchanged', warnings: warning ? [expect.stringContaining(warning)] : [] }]);
  expect(server.requests.filter(({ path }) => pattern.test(path))).toHaveLength(3);
});

test('a connection that is dropped after a 500 is no outage', async () => {
  const { check, faultyAirflow } = await team();
  const dropOnce = when(/health/, () => 'reset', 1);
  const fault = await faultyAirflow((request, forward) =>
    (/pools/.test(request.path) ? fails : dropOnce)(request, forward),
  );
  expect((await check({ ...fault, trigger: false })).verdict).toBe('unchanged');
});

test.each<[string, Fault, string[]]>([
  ['counts rows that it never sends', editing((body) => (body.total_entries = 3)), []],
  ['fails', fails, [expect.stringContaining('may have been missed')]],
])('a list of import errors that %s costs no verdict', async (_, fault, warnings) => {
  const { github, pullRequest, faultyAirflow } = await team();
  github.files = ['dags/nightly_orders.py'];
  const inputs = { ...(await faultyAirflow(when(/importErrors/, fault))), 'changed-only': true, trigger: false };
  const { report } = await pullRequest({ ...inputs, comment: 'never' });
  expect(report.verdict).toBe('unchanged');
  expect(report.warnings.filter((warning: string) => !warning.includes('artifact'))).toEqual(warnings);
});

test.each([
  ["'red' does not match '^#[a-fA-F0-9]{3,6}$'", 'ui_color', 'as a hex code'],
  ["None is not of type 'string'", 'start_date', 'Give the DAG a start_date.'],
])('tasks that break the schema with "%s" get the field and the cure, before any run', async (reason, field, cure) => {
  const { airflow, inputs } = await team(2);
  const detail = `${reason}\n\nFailed validating 'type' in schema:\n    {}\n\nOn instance['tasks'][0]['${field}']:\n    x`;
  const body = { detail, title: 'Response body does not conform to specification' };
  const server = await proxy(
    airflow.url,
    when(/\/tasks$/, () => ({ status: 500, body })),
  );
  const { status, stderr } = await cli('check', { ...inputs, 'airflow-url': server.url });
  expect([status, stderr.includes(`its ${field} does not fit`), stderr.includes(cure), airflow.triggered]).toEqual([
    2,
    true,
    true,
    [],
  ]);
  expect(server.requests.filter(({ path }) => path.endsWith('/tasks'))).toHaveLength(1);
});

test('one run that Airflow cannot list costs only itself', async () => {
  const { airflow, check, faultyAirflow } = await team();
  const [judged, , spoiled] = airflow.runs('nightly_orders').map((run) => run.dag_run_id);
  const fault = await faultyAirflow(
    when(/dagRuns\?/, async (_, forward) => {
      const answer = await forward();
      return answer.body.dag_runs.some((run: any) => run.dag_run_id === spoiled) ? { status: 500 } : answer;
    }),
  );
  expect((await check({ ...fault, trigger: false })).dags).toMatchObject([
    { run_id: judged, verdict: 'unchanged', baseline: { runs: 8 }, warnings: [expect.stringContaining('left out')] },
  ]);
});

test('a list of runs that always fails leaves no baseline, and never lets an older run be judged', async () => {
  const { airflow, check, faultyAirflow } = await team();
  const inputs = { ...(await faultyAirflow(when(/dagRuns\?/, fails))), trigger: false };
  expect(await check({ ...inputs, 'dag-run-id': airflow.runs('nightly_orders')[0].dag_run_id })).toMatchObject({
    status: 0,
    dags: [{ verdict: 'no-baseline', warnings: [expect.stringContaining('answering 500')] }],
  });
  expect(await check(inputs)).toMatchObject({ status: 2, verdict: 'error' });
});

test('pages shrink until they fit', async () => {
  const airflow = await MadeUpAirflow.start();
  const { rows } = airflow.addRun('wide', { each: { seconds: Array(900).fill(5) } }, 1);
  for (const row of rows) row.rendered_fields = { sql: 'x'.repeat(80_000) };
  expect((await cliJson('trace', { ...airflow.login, 'dag-id': 'wide' })).tasks).toHaveLength(900);
});

test("with Airflow's history as the baseline, one more DAG costs five requests", async () => {
  const requestsFor = async (dagIds: string[]) => {
    const airflow = await MadeUpAirflow.start();
    for (const dagId of dagIds) for (let seed = 0; seed < 12; seed++) airflow.addRun(dagId, ORDERS, seed);
    const { dags } = await cliJson('check', { ...airflow.login, 'dag-id': 'shop_*' });
    expect(dags.map((dag: any) => dag.baseline.runs)).toEqual(dagIds.map(() => 10));
    return airflow.server.requests.length;
  };
  expect((await requestsFor(['shop_a', 'shop_b'])) - (await requestsFor(['shop_a']))).toBe(5);
});

test.each([-60_000, 60_000])("a run is dated by Airflow's clock, when that is %i ms off", async (offMs) => {
  const { airflow, check, faultyAirflow } = await team();
  const fault = await faultyAirflow(async (_, forward) => {
    const answer = await forward();
    return { ...answer, headers: { ...answer.headers, date: new Date(Date.now() + offMs).toUTCString() } };
  });
  const beforeMs = Date.now() + offMs;
  await check(fault);
  const logicalMs = Date.parse(airflow.triggered[0].logical_date);
  expect([logicalMs > beforeMs - 5000, logicalMs < Date.now() + offMs]).toEqual([true, true]);
});
