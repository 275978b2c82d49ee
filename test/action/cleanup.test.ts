import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { cli, startAction, startCli } from '../support/programs.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

/** A paused DAG whose triggered runs never end, beside a running run that is not Longpole's. */
async function stuck() {
  const scene = await team();
  const { airflow } = scene;
  airflow.holds = true;
  airflow.dag('nightly_orders').is_paused = true;
  const foreign = Object.assign(airflow.runs('nightly_orders')[0], { state: 'running', end_date: null });
  const expectRestored = () => {
    expect(airflow.triggered.map((run) => run.state)).toEqual(['failed']);
    expect([airflow.dag('nightly_orders').is_paused, foreign.state]).toEqual([true, 'running']);
  };
  return { ...scene, inputs: { ...scene.inputs, unpause: true }, expectRestored };
}

test('a paused DAG is refused at once without unpause', async () => {
  const { airflow, inputs } = await stuck();
  expect(await cli('check', { ...inputs, unpause: false })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('set unpause'),
  });
  expect(airflow.triggered).toEqual([]);
});

test('a timeout says what was stuck, stops the run and pauses the DAG again', async () => {
  const { github, pullRequest, expectRestored } = await stuck();
  expect(await pullRequest({ unpause: true, timeout: '1s' })).toMatchObject({
    status: 1,
    outputs: { verdict: 'failed' },
  });
  expect(github.comments[0].body).toMatch(/timed out.*\n.*`extract`.* was still running/);
  expectRestored();
});

test.each(['SIGINT', 'SIGKILL'] as const)(
  'after %s the job puts Airflow back, and the comment stops saying that it runs',
  async (signal) => {
    const { github, inputs, expectRestored } = await stuck();
    const job = startAction(github, 'pull_request', inputs);
    await until('the comment', () => github.comments.length);
    job.child.kill(signal);
    expect((await job.ended).status).not.toBe(0);
    expectRestored();
    expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('Longpole was stopped')]);
  },
);

test.each<[string, (child: ChildProcess) => void]>([
  ['the terminal hangs up', (child) => child.kill('SIGHUP')],
  ['the log is closed', (child) => child.stderr!.destroy()],
])('Airflow is put back when %s', async (_, end) => {
  const { airflow, inputs, expectRestored } = await stuck();
  const { child, ended } = startCli('check', { ...inputs, verbose: true });
  const exited = once(child, 'exit');
  ended.catch(() => 'The log cannot be read once it is closed.');
  await until('the run', () => airflow.triggered.length);
  end(child);
  expect(await exited).toEqual([2, null]);
  expectRestored();
});

test.each(['check', 'trace'])('Ctrl-C during %s puts Airflow back', async (command) => {
  const { airflow, inputs, expectRestored } = await stuck();
  const { child, ended } = startCli(command, inputs);
  await until('the run', () => airflow.triggered.length);
  child.kill('SIGINT');
  expect(await ended).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('longpole: Longpole was cancelled.'),
  });
  expectRestored();
});

test('without trigger nothing in Airflow is written', async () => {
  const { airflow, pullRequest } = await team();
  expect((await pullRequest({ trigger: false })).outputs.verdict).toBe('unchanged');
  const writes = airflow.server.requests.filter(
    ({ method, path }) => method !== 'GET' && !/\/(list|token)$/.test(path),
  );
  expect(writes).toEqual([]);
});

test('after a job that ended well, the post step sends no request', async () => {
  const { airflow, pullRequest } = await team();
  const { log } = await pullRequest({}, { alwaysPost: true });
  expect([airflow.server.requests.filter(({ path }) => path === '/auth/token').length, log]).toEqual([
    1,
    expect.not.stringContaining('::error'),
  ]);
});
