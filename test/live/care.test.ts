import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cliJson, folder } from '../support/programs.js';
import { proxy, when } from '../support/proxy.js';
import { airflow, login } from './airflow.js';

const dagFile = (dagId: string, options = '') =>
  `# An Airflow DAG\nfrom compat import example, empty\nwith example("${dagId}"${options}):\n    empty("only")\n`;
const check = async (dagId: string, more = {}, cwd = folder()) =>
  (await cliJson('check', { ...login, 'dag-id': dagId, trigger: true, 'confirm-runs': 0, ...more }, { cwd })).dags[0];
const WAIT = { 'wait-for-code': '3m', 'code-settle': '1s' };

describe(`live Airflow ${airflow.major}`, () => {
  test('after a timeout the run is stopped and the DAG is paused again', async () => {
    await airflow.parsed('neighbour');
    await airflow.call('PATCH', '/dags/neighbour?update_mask=is_paused', { is_paused: true });
    const { verdict, failure, run_id } = await check('neighbour', { unpause: true, timeout: '4s' });
    expect([verdict, failure.kind]).toEqual(['failed', 'timeout']);
    expect((await airflow.get(`/dags/neighbour/dagRuns/${run_id}`)).state).toBe('failed');
    expect((await airflow.get('/dags/neighbour')).is_paused).toBe(true);
  });

  test('a trigger whose reply is lost starts one run, with its conf and logical date', async () => {
    const { url } = await proxy(
      airflow.url,
      when(/POST .*dagRuns$/, (_, forward) => forward().then(() => 'reset'), 1),
    );
    const runs = async () =>
      (await airflow.get('/dags/detached/dagRuns')).dag_runs.filter((run: any) => run.conf.rows === 7);
    await airflow.parsed('detached');
    const { run_id } = await check('detached', {
      'airflow-url': url,
      conf: '{"rows": 7}',
      'logical-date': '2025-02-03',
    });
    expect(await runs()).toMatchObject([
      { dag_run_id: run_id, state: 'success', logical_date: expect.stringContaining('2025-02-03T00:00:00') },
    ]);
  });

  test('a wrong password is named', async () => {
    await expect(check('detached', { password: 'wrong' })).rejects.toThrow(
      /^longpole: Airflow refused the username or password.*\n$/,
    );
  });

  test('a tag proves the code of a new DAG, and an import error then ends the wait', async () => {
    airflow.deploy('tagged.py', dagFile('tagged', ', tags=["commit-a1b2c3d"]'));
    expect(await check('tagged', { ...WAIT, commit: 'a1b2c3d4e5' })).toMatchObject({
      verdict: 'no-baseline',
      proof: 'tag',
    });
    airflow.deploy('tagged.py', `import missing_helper\n${dagFile('tagged')}`);
    expect(await check('tagged', { ...WAIT, commit: 'f1e2d3c4' })).toMatchObject({
      verdict: 'failed',
      summary: expect.stringContaining("No module named 'missing_helper'"),
    });
    expect((await airflow.get('/dags/tagged/dagRuns')).total_entries).toBe(1);
  });

  test.runIf(airflow.major === 3)("a Git bundle's version proves the code", async () => {
    const cwd = join(airflow.home, 'repo');
    writeFileSync(join(cwd, 'from_git.py'), dagFile('from_git'));
    for (const line of ['add .', 'commit -qm Add'])
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...line.split(' ')], { cwd });
    expect(await check('from_git', WAIT, cwd)).toMatchObject({ verdict: 'no-baseline', proof: 'bundle' });
  });
});
