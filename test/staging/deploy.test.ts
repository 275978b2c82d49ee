import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, cliJson, folder, startAction } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

const FILE = 'dags/nightly_orders.py';

/** A change to a helper whose first run is slow, and an Airflow that shows the DAG's file as it was deployed. */
async function deploying(onBase: string) {
  const scene = await team();
  const source = scene.airflow.plays('slow').replies['/dagSources/nightly_orders'];
  const staging = folder({ 'nightly_orders.py': source.content, deploys: '' });
  const repository = repositoryAt(folder());
  const baseSha = repository.commit({ [FILE]: source.content, 'dags/helper.py': 'old' });
  const headSha = repository.commit({ 'dags/helper.py': 'new' });
  const read = (file: string) => readFileSync(join(staging, file), 'utf8');
  Object.defineProperty(source, 'content', { get: () => read('nightly_orders.py') });
  const deploy = `cp dags/* ${staging}
    echo $LONGPOLE_SIDE $LONGPOLE_COMMIT $(git rev-parse HEAD) $(cat dags/helper.py) $INPUT_PASSWORD >>${staging}/deploys
    if [ $LONGPOLE_SIDE = base ]; then ${onBase}; fi`;
  const inputs = { ...scene.inputs, trigger: undefined, deploy, 'code-settle': 0 };
  const [change, base] = [`change ${headSha} ${headSha} new`, `base ${baseSha} ${baseSha} old`];
  return {
    ...scene,
    inputs,
    read,
    options: { workspace: repository.root, baseSha, headSha },
    check: async (more = {}) =>
      (await cliJson('check', { ...inputs, 'base-ref': 'HEAD^', ...more }, { cwd: repository.root })).dags[0],
    expectLeftOnChange: () => expect(read('deploys').trim().split('\n')).toEqual([change, base, change]),
  };
}

test('a harmless edit of a helper gets a verdict from one deploy and one run', async () => {
  const { airflow, check, read } = await deploying('true');
  airflow.plays('usual');
  expect(await check()).toMatchObject({ verdict: 'unchanged', proof: 'source', control: null });
  expect([airflow.triggered.length, read('deploys').match(/\n/g)!.length]).toEqual([1, 1]);
});

test.each([
  [
    'fails',
    'echo hunter2; false',
    {},
    'The deploy of the base exited with status 1. Set quote-log to see what it printed.',
  ],
  [
    'fails aloud',
    'echo no room; exit 3',
    { 'quote-log': true },
    'The deploy of the base exited with status 3. It printed: no room',
  ],
  [
    'hangs',
    'sleep 600',
    { timeout: '5s' },
    'The deploy of the base was still running after 5s, and was ended. If it needs longer, raise timeout.',
  ],
])('a deploy of the base that %s is an error, and the change goes back', async (_, onBase, more, error) => {
  const { check, expectLeftOnChange } = await deploying(onBase);
  expect(await check(more)).toMatchObject({ verdict: 'error', error });
  expectLeftOnChange();
});

test('a deploy of the change that fails starts no run', async () => {
  const { airflow, inputs, options } = await deploying('true');
  const failing = { ...inputs, 'base-ref': 'HEAD^', deploy: 'false\ntrue' };
  expect(await cli('check', failing, { cwd: options.workspace })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('The deploy of the change exited with status 1.'),
  });
  expect(airflow.triggered).toEqual([]);
});

test.each(['SIGINT', 'SIGKILL'] as const)('after %s the Action leaves staging on the change', async (signal) => {
  const { github, inputs, options, read, expectLeftOnChange } = await deploying('sleep 20');
  const job = startAction(github, 'pull_request', inputs, options);
  await until('the base', () => read('deploys').includes('base'));
  job.child.kill(signal);
  await job.ended;
  expectLeftOnChange();
});
