// CI leaves this one out. It needs act, and so the Airflow must be started inside test/tools/isolated.sh.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { act, yamlIn } from '../support/act.js';
import { GitHub } from '../support/github.js';
import { folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { airflow } from './airflow.js';

test(`the README's workflow deploys to live Airflow ${airflow.major}, and fails a slower pull request`, async () => {
  await airflow.parsed('nightly_orders');
  const github = await GitHub.start();
  const source = readFileSync('examples/dags/nightly_orders.py', 'utf8');
  const repo = repositoryAt(folder({ 'deploy-to-staging.sh': `cp dags/*.py '${airflow.home}/dags'` }));
  chmodSync(join(repo.root, 'deploy-to-staging.sh'), 0o755);
  repo.git('remote', 'add', 'origin', 'http://github.localhost/acme/pipelines');
  const baseSha = repo.commit({
    '.github/workflows/longpole.yml': yamlIn('README.md')[0]!,
    'dags/nightly_orders.py': source,
  });
  const given = {
    vars: { AIRFLOW_URL: airflow.url },
    secrets: { AIRFLOW_USERNAME: 'admin', AIRFLOW_PASSWORD: 'admin' },
  };
  for (let push = 0; push < 3; push++) await act(github, repo.root, 'push', given);
  expect(github.stored().nightly_orders!.length).toBeGreaterThanOrEqual(3);

  github.headSha = repo.commit({
    'dags/nightly_orders.py': source.replace('"enrich_customers", 2', '"enrich_customers", 24'),
  });
  const { status, stdout } = await act(github, repo.root, 'pull_request', { ...given, baseSha });
  expect(status, stdout).toBe(1);
  expect(github.comments).toMatchObject([{ body: expect.stringMatching(/^\*\*🔴.*\n`enrich_customers` went from/) }]);
});
