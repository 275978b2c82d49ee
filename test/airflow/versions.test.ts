import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { RecordedAirflow } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';

test.each(readdirSync('test/fixtures/older'))('on %s a slower task is named', async (name) => {
  const airflow = await RecordedAirflow.start(Number(/\d/.exec(name)![0]), `test/fixtures/older/${name}`);
  airflow.forget(2).plays('slow');
  const { status, dags } = await cliJson('check', { ...airflow.login, 'dag-id': 'nightly_orders', trigger: true });
  const [{ causes, warnings }] = dags;
  expect([status, causes[0].task_id, warnings]).toEqual([
    1,
    'enrich_customers',
    [expect.stringContaining('only 3 baseline runs')],
  ]);
});

test('an Airflow before 2.4 is refused before any run', async () => {
  const { airflow, inputs } = await team(2);
  airflow.replies['/version'].version = '2.3.4+composer';
  expect(await cli('check', inputs)).toMatchObject({
    status: 2,
    stderr: 'longpole: Airflow 2.3.4 is too old. Longpole needs 2.4 or later.\n',
  });
  expect(airflow.triggered).toEqual([]);
});

test.each([400, 405, 500])('if the batch endpoint answers %i, the plain list serves', async (status) => {
  const { check, faultyAirflow } = await team(2);
  const fault = await faultyAirflow(when(/taskInstances\/list/, () => ({ status })));
  expect(await check({ ...fault, trigger: false })).toMatchObject({ dags: [{ baseline: { runs: 9 }, warnings: [] }] });
});
