import { expect, test } from 'vitest';
import { GitHub } from '../support/github.js';
import { action, folder } from '../support/programs.js';
import { airflow, login } from './airflow.js';

test(`on live Airflow ${airflow.major} a slowdown fails its pull request until it is fixed`, async () => {
  await airflow.parsed('nightly_orders');
  const github = await GitHub.start();
  const inputs = { ...login, 'dag-id': 'nightly_orders', trigger: true, note: true };
  /** Deploys an edit and starts the job at once, while Airflow still has the old code. */
  const pushToPullRequest = (seconds: number, more = {}) => {
    const source = airflow.edit('nightly_orders.py', '"enrich_customers", 2', `"enrich_customers", ${seconds}`);
    const workspace = folder({ 'dags/nightly_orders.py': source });
    return action(
      github,
      'pull_request',
      { ...inputs, 'wait-for-code': '3m', 'code-settle': '6s', ...more },
      { workspace },
    );
  };

  // This machine may be busy, so the pushes only record.
  for (let push = 0; push < 3; push++) await action(github, 'push', { ...inputs, 'confirm-runs': 0 });
  expect(github.stored().nightly_orders).toHaveLength(3);

  const slow = await pushToPullRequest(24);
  expect(slow).toMatchObject({ status: 1, outputs: { verdict: 'regression' } });
  expect(slow.report.dags[0]).toMatchObject({
    proof: 'source',
    baseline: { source: 'artifact' },
    run_ids: { length: 2 },
  });
  expect(github.comments[0].body.split('\n')[1]).toMatch(/^`enrich_customers` went from/);
  expect((await airflow.get(`/dags/nightly_orders/dagRuns/${slow.outputs['dag-run-id']}`)).note).toContain('slower');

  expect(await action(github, 'pull_request', { ...inputs, 'confirm-runs': 0 })).toMatchObject({
    status: 1,
    outputs: { verdict: 'regression' },
  });

  expect(await pushToPullRequest(2)).toMatchObject({ status: 0, report: { dags: [{ proof: 'source' }] } });
  expect(github.comments).toHaveLength(1);
  expect(github.comments[0].body).not.toContain('🔴');
  expect(github.artifacts).toHaveLength(3);
});
