import { join } from 'node:path';
import { expect, test } from 'vitest';
import { slowDownModel } from '../support/building.js';
import { cliJson, folder } from '../support/programs.js';
import { airflow, login } from './airflow.js';

test(`on live Airflow ${airflow.major} a slower dbt model is named`, async () => {
  await airflow.parsed('building');
  const inputs = { ...login, 'dag-id': 'building', trigger: true, 'baseline-file': join(folder(), 'base.json') };
  expect((await cliJson('record', inputs)).status).toBe(0);
  slowDownModel(airflow);
  const [dag] = (await cliJson('check', { ...inputs, 'confirm-runs': 0 })).dags;
  expect(dag).toMatchObject({
    verdict: 'regression',
    summary: expect.stringContaining('model customer_ltv went from'),
  });
});
