import { expect, test } from 'vitest';
import { team } from '../support/story.js';

const RECORD = { command: 'record', trigger: false, key: 'production' };

test("a scheduled job records production's new runs once, and a pull request is judged by them", async () => {
  const { airflow, github, on, pullRequest } = await team();
  const [newest, failed] = airflow.runs('nightly_orders');
  failed.state = 'failed';
  airflow.runs('nightly_orders').shift();
  expect(airflow.runs('nightly_orders').pop().dag_run_id).toBe('too_early');
  expect((await on('schedule')(RECORD)).status).toBe(0);
  airflow.runs('nightly_orders').unshift(newest);
  expect((await on('schedule')(RECORD)).summary).toMatch(/^- Recorded run .* Already had 8 runs\.\n$/);

  const { requests } = airflow.server;
  // One for the first job's runs, and one for the new run.
  expect(requests.filter(({ path }) => path.endsWith('/list'))).toHaveLength(2);
  expect(requests.filter(({ method, path }) => method !== 'GET' && !/list$|auth\/token/.test(path))).toEqual([]);
  expect([github.artifacts.at(-1)!.meta.name, github.stored().nightly_orders!.length]).toEqual([
    'longpole-baseline-production-main',
    // The failed run is kept for the slots that it held.
    10,
  ]);

  airflow.plays('slow');
  const { status, report } = await pullRequest({ 'production-key': 'production', deadline: '15s' });
  expect([status, report.dags[0].forecast]).toMatchObject([1, { runs: 9, deadline: { met_after: 0 } }]);
  expect(github.comments[0].body).toMatch(
    /would miss its 15s deadline on 9 of the last 9 runs[^]*\| Effect in staging \| Effect in production \|/,
  );
});

test("record refuses to mix production into staging's baseline, or to run for a pull request", async () => {
  const { github, on, pullRequest } = await team();
  expect(await on('schedule')({ ...RECORD, key: '' })).toMatchObject({
    status: 2,
    log: expect.stringContaining('needs a key'),
  });
  expect(await pullRequest(RECORD)).toMatchObject({ status: 2, log: expect.stringContaining('only for a schedule') });
  expect(github.artifacts).toEqual([]);
});

test('the running comment says when the run should finish', async () => {
  const { github, push, pullRequest } = await team();
  await push({ trigger: false, runs: 5 });
  const { report } = await pullRequest({ 'production-key': 'production' });
  expect(github.written[0]).toMatch(
    /is running[^]*should finish at about \d\d:\d\d:\d\d UTC \(.* to .*\), going by 5 earlier runs/,
  );
  expect(report.warnings).toEqual([expect.stringContaining('there is no forecast')]);
});
