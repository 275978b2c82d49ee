import { expect, test } from 'vitest';
import { folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { team } from '../support/story.js';

const COMMIT = 'a1b2c3d'.padEnd(40, '0');
const OLD = 'e4f5a6b'.padEnd(40, '0');

async function waiting(major = 3) {
  const scene = await team(major);
  const source = scene.airflow.replies[`/dagSources/nightly_orders${major === 2 ? '.py' : ''}`];
  const cwd = folder({ 'dags/nightly_orders.py': source.content.replaceAll('\n', '\r\n') });
  const check = async (more = {}) =>
    (await scene.check({ 'wait-for-code': '1m', 'code-settle': 0, commit: COMMIT, ...more }, { cwd })).dags[0];
  return { ...scene, source, check, dag: scene.airflow.dag('nightly_orders') };
}

test.each([2, 3])('on Airflow %i the same source is proof, after another parse', async (major) => {
  const { airflow, check } = await waiting(major);
  expect(await check()).toMatchObject({ verdict: 'unchanged', proof: 'source' });
  const writes = airflow.server.requests.map(({ path }) => /parseDagFile|dagRuns$/.exec(path)?.[0]).filter(Boolean);
  expect(writes).toEqual(['parseDagFile', 'dagRuns']);
});

test.each([
  ['bundle', { bundle_version: COMMIT, tags: [{ name: OLD }] }],
  ['tag', { tags: [{ name: 'sales' }, { name: 'commit:A1B2C3D' }] }],
])('the %s is proof, whatever weaker evidence says', async (proof, fields) => {
  const { dag, source, check } = await waiting();
  Object.assign(dag, fields);
  source.content = 'other';
  expect(await check()).toMatchObject({ verdict: 'unchanged', proof });
});

test.each([
  ['its Git bundle is at e4f5a6b', ({ dag }: any) => (dag.bundle_version = OLD)],
  ['its tag names commit e4f5a6b', ({ dag }: any) => (dag.tags = [{ name: OLD }])],
  ['its source differs from dags/nightly_orders.py', ({ source }: any) => (source.content += '# old')],
])('old code starts no run: %s', async (state, makeOld) => {
  const scene = await waiting();
  makeOld(scene);
  expect(await scene.check({ 'wait-for-code': '2s' })).toMatchObject({
    verdict: 'error',
    error: expect.stringContaining(state),
  });
  expect(scene.airflow.triggered).toEqual([]);
});

test('code that changes during the run gives no verdict', async () => {
  const { source, check, faultyAirflow } = await waiting();
  const deploy = await faultyAirflow(
    when(/POST .*dagRuns$/, (_, forward) => ((source.content += '# another branch'), forward())),
  );
  expect(await check(deploy)).toMatchObject({
    verdict: 'error',
    error: expect.stringContaining('changed during the run'),
  });
});

test('an import error is a failure that shows the error', async () => {
  const { airflow, dag, check } = await waiting();
  Object.assign(dag, { has_import_errors: true, is_stale: true });
  airflow.replies['/importErrors'].import_errors[0].filename = 'nightly_orders.py';
  for (const wait of ['10m', false]) {
    expect(await check({ 'wait-for-code': wait })).toMatchObject({
      verdict: 'failed',
      summary: expect.stringContaining("No module named 'missing_helper'"),
    });
  }
});

test('a jump in parse time is a warning', async () => {
  const { airflow, push, pullRequest } = await team();
  await push();
  airflow.dag('nightly_orders').last_parse_duration = 12;
  expect((await pullRequest()).report.dags[0].warnings).toContainEqual(expect.stringContaining('takes 12s to parse'));
});

test('the import error of the old code, which this commit fixes, does not end the wait', async () => {
  const { airflow, dag, check, faultyAirflow } = await waiting();
  Object.assign(dag, { has_import_errors: true, is_stale: true });
  const [error] = airflow.replies['/importErrors'].import_errors;
  Object.assign(error, JSON.parse(JSON.stringify(error).replaceAll('broken.py', 'nightly_orders.py')));
  let polls = 0;
  const deploy = when(/GET .*nightly_orders$/, (_, forward) => {
    if (++polls > 3)
      Object.assign(dag, { has_import_errors: false, is_stale: false, last_parsed_time: new Date().toISOString() });
    return forward();
  });
  expect(await check({ ...(await faultyAirflow(deploy)), 'wait-for-code': '1m' })).toMatchObject({
    verdict: 'unchanged',
  });
});

test('without wait-for-code, a triggered run that is known to have other code gets no verdict', async () => {
  const { airflow, check } = await waiting();
  for (const run of airflow.runs('nightly_orders')) run.bundle_version = OLD;
  expect(await check({ 'wait-for-code': false })).toMatchObject({
    verdict: 'error',
    error: expect.stringContaining('had other code'),
  });
});

test('a glob leaves out a removed DAG that still bears the mark of an import error', async () => {
  const { airflow, check } = await team();
  airflow.copy('nightly_old');
  Object.assign(airflow.dag('nightly_old'), { has_import_errors: true, is_stale: true });
  expect((await check({ 'dag-id': 'nightly_*' })).dags).toMatchObject([{ dag_id: 'nightly_orders' }]);
});
