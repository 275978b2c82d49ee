import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliJson, folder, startCli } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { turnsDag, turnsRepository, work } from '../support/turns.js';
import { until } from '../support/until.js';
import { airflow, login } from './airflow.js';

const COPY = `cp dags/*.py ${join(airflow.home, 'dags')}`;

/** `revenue` takes as long as the warehouse says, and what its code adds to that. */
async function staged(dagId: string, baselineRuns: number, first = 'pass') {
  const outside = folder({ warehouse: '1' });
  const querying = (seconds: number, edit = 0, before = first) =>
    work(0, edit, `${before}; time.sleep(float(open("${outside}/warehouse").read()) + ${seconds})`);
  const repository = turnsRepository(folder(), outside, dagId, querying(0));
  for (const file of [`${dagId}_work.py`, `${dagId}.py`])
    airflow.deploy(file, readFileSync(join(repository.root, 'dags', file), 'utf8'));
  await airflow.parsed(dagId);
  for (let run = 0; run < baselineRuns; run++) await airflow.run(dagId, `earlier_${run}`);
  const inputs = {
    ...login,
    'dag-id': dagId,
    'base-ref': 'main',
    'min-change': '3s',
    python: airflow.python,
    deploy: COPY,
  };
  const options = { cwd: repository.root };
  return {
    ...repository,
    outside,
    querying,
    inputs,
    options,
    check: async (more = {}) => (await cliJson('check', { ...inputs, ...more }, options)).dags[0],
    expectChangeOnStaging: () =>
      expect(readFileSync(join(airflow.home, repository.helper), 'utf8')).toBe(
        readFileSync(join(repository.root, repository.helper), 'utf8'),
      ),
  };
}

test('a slow warehouse passes and a slow change fails, by turns of one task', async () => {
  const { check, change, querying, outside, ran, expectChangeOnStaging } = await staged('turns_slow', 2);
  writeFileSync(join(outside, 'warehouse'), '6');
  change(querying(0, 1));
  expect(await check()).toMatchObject({
    verdict: 'unchanged',
    control: { by: 'deploy', tasks: [{ task_id: 'revenue' }] },
  });
  expect(ran().slice(6, 10)).toEqual(['extract', 'revenue', 'mail', 'revenue']);
  expectChangeOnStaging();

  writeFileSync(join(outside, 'warehouse'), '1');
  change(querying(6));
  const { verdict, summary } = await check();
  expect([verdict, summary]).toEqual(['regression', expect.stringMatching(/revenue went from .* in turn/)]);
  expectChangeOnStaging();
});

test('with no baseline and no python the control is the baseline, and a task that cannot go twice gets new runs', async () => {
  const once = 'os.mkdir(os.path.join(os.environ["AIRFLOW_HOME"], os.environ["AIRFLOW_CTX_DAG_RUN_ID"]))';
  const { check, change, querying } = await staged('turns_first', 0, once);
  change(querying(6));
  expect(await check({ python: undefined, 'code-settle': '1s' })).toMatchObject({
    verdict: 'regression',
    causes: expect.arrayContaining([expect.objectContaining({ task_id: 'revenue', kind: 'slower' })]),
    control: { by: 'deploy' },
  });
});

test('a deploy that does nothing, a base that fails and a cancelled job are never green, and leave the change', async () => {
  const scene = await staged('turns_bad', 0);
  const { check, change, commit, helper, querying, inputs, options, outside, expectChangeOnStaging } = scene;
  commit({ [helper]: querying(0, 0, 'raise OSError') });
  change(querying(0));
  expect((await check({ deploy: 'true', 'wait-for-code': '3s' })).error).toContain(
    'deploy may not have copied its working folder',
  );
  expect(await check()).toMatchObject({ verdict: 'inconclusive', doubt: 'no-control' });
  expectChangeOnStaging();

  const deploy = `${COPY}; if [ $LONGPOLE_SIDE = base ]; then echo $LONGPOLE_COMMIT >${outside}/warehouse; sleep 600; fi`;
  const { child, ended } = startCli('check', { ...inputs, deploy }, options);
  await until(
    'the base',
    () => readFileSync(join(outside, 'warehouse'), 'utf8').trim() === scene.git('rev-parse', 'main'),
  );
  child.kill('SIGTERM');
  expect((await ended).status).toBe(2);
  expectChangeOnStaging();
});

test.runIf(airflow.version === '3')('a Git bundle gives the base its turns with no deploy', async () => {
  const { root, commit } = repositoryAt(join(airflow.home, 'repo'));
  // Airflow keeps a version only where its own copy of the DAG differs, as by a tag.
  const source = (seconds: number) =>
    turnsDag('turns_git', '/dev/null')
      .replace('schedule=None', `schedule=None, tags=["v${seconds}"]`)
      .replace(/from \w+_work import total/, `import time\ndef total(_): time.sleep(${seconds})`);
  const arrived = async (id: string) => {
    await until('the commit', async () => (await airflow.get('/dags/turns_git'))?.bundle_version === id);
    await airflow.settled('turns_git', readFileSync(join(root, 'turns_git.py'), 'utf8'));
    return id;
  };
  const base = await arrived(commit({ 'turns_git.py': source(1) }));
  await airflow.run('turns_git', 'earlier');
  await arrived(commit({ 'turns_git.py': source(7) }));
  const inputs = { ...login, 'dag-id': 'turns_git', trigger: true, 'min-change': '3s' };
  const check = async (ref: string) => (await cliJson('check', { ...inputs, 'base-ref': ref }, { cwd: root })).dags[0];
  expect(await check(base)).toMatchObject({ verdict: 'regression', control: { by: 'bundle' } });
  expect(await check(`${base}^`)).toMatchObject({
    verdict: 'regression',
    control: null,
    warnings: expect.arrayContaining([expect.stringContaining('does not know the base')]),
  });
});
