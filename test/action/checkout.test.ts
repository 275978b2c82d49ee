import { expect, onTestFinished, test } from 'vitest';
import { cli, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { production } from '../support/scheduled-job.js';
import { serve } from '../support/server.js';
import { before, brief, project } from '../support/watching.js';

/** Git then treats every repository as it does the checkout of a container job. */
const OTHER_OWNER = { GIT_TEST_ASSUME_DIFFERENT_OWNER: '1' };

test('the Action reads a checkout that another user owns', async () => {
  const { github, pass, watch } = await production();
  const repo = project();
  const sha = repo.merge('dags/orders.py', 'Load more', before(10));
  pass(450, 450, 450);
  const { report } = await watch({}, { workspace: repo.root, env: OTHER_OWNER });
  // GitHub's own list of commits lacks it.
  expect([brief(report), report.findings[0].commits, github.merges.length]).toEqual([
    ['slower orders load run_10'],
    [sha],
    1,
  ]);
});

test("the CLI gives Git's reason for refusing one, and the cure", async () => {
  const { status, stderr } = await cli('plan', { 'base-ref': 'main' }, { cwd: project().root, env: OTHER_OWNER });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/dubious ownership.*safe\.directory/)]);
});

test('a fetch that has no credentials says so', async () => {
  const remote = await serve(() => ({ status: 401, headers: { 'www-authenticate': 'Basic realm="git"' } }));
  onTestFinished(remote.close);
  const repo = repositoryAt(folder());
  repo.commit({ 'dags/orders.py': '' });
  repo.git('remote', 'add', 'origin', `${remote.url}/pipelines.git`);
  const { status, stderr } = await cli('plan', { 'base-ref': 'origin/release' }, { cwd: repo.root });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/could not read Username.*persist-credentials/)]);
});
