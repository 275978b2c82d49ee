import { once } from 'node:events';
import { expect, test } from 'vitest';
import { cli, folder, startCli } from '../support/programs.js';
import { when, type Fault } from '../support/proxy.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

/** More requests than any gets as a matter of course. */
const LONG = 14;

/** From the first request that matches, every request fails, `count` in all. */
function outage(pattern: RegExp, answer: ReturnType<Fault>, count = LONG): Fault {
  let hasBegun = false;
  return ({ method, path }, forward) => {
    hasBegun ||= pattern.test(`${method} ${path}`);
    return hasBegun && count-- > 0 ? answer : forward();
  };
}

test('an outage at the start, at the trigger or at the last read is waited out', async () => {
  const outages = [
    outage(/version/, { status: 503 }),
    outage(/POST .*dagRuns$/, 'reset'),
    outage(/taskInstances\/list/, { status: 502 }, 3 * LONG),
    outage(/taskInstances\/list/, { status: 500 }, 5 * LONG),
  ];
  const checkThrough = async (fault: Fault) => {
    const { airflow, check, faultyAirflow } = await team();
    expect(await check(await faultyAirflow(fault))).toMatchObject({
      dags: [{ verdict: 'unchanged', warnings: [] }],
      stderr: expect.stringContaining('Airflow is not answering'),
    });
    expect(airflow.triggered).toHaveLength(1);
  };
  await Promise.all(outages.map(checkThrough));
});

test('a server that is not there yet is waited for only after a deploy', async () => {
  const { airflow, inputs } = await team();
  const cwd = folder({ 'dags/nightly_orders.py': airflow.replies['/dagSources/nightly_orders'].content });
  airflow.server.close();
  await once(airflow.server.server, 'close');
  expect(await cli('check', inputs)).toMatchObject({ status: 2, stderr: expect.stringContaining('Cannot reach') });

  const { child, ended } = startCli('check', { ...inputs, 'wait-for-code': '2m', 'code-settle': 0 }, { cwd });
  await once(child.stderr, 'readable');
  airflow.server.server.listen(airflow.server.port, '127.0.0.1');
  expect(await ended).toMatchObject({ status: 0, stdout: expect.stringContaining('unchanged') });
});

test('an outage that outlasts the timeout ends the job, and the table says what is left', async () => {
  const { airflow, inputs, faultyAirflow } = await team();
  airflow.dag('nightly_orders').is_paused = true;
  const fault = await faultyAirflow(outage(/GET .*longpole_pr/, { status: 503 }, Infinity));
  const { status, stderr } = await cli('check', { ...inputs, ...fault, unpause: true, timeout: '2s' });
  expect(status).toBe(2);
  expect(stderr).toMatch(/Stop run longpole_pr\S+ of nightly_orders by hand.*\nPause nightly_orders by hand/);
});

test('a second Ctrl-C does not wait for Airflow, and says what is left', async () => {
  const { airflow, inputs, faultyAirflow } = await team();
  const fault = await faultyAirflow(outage(/GET .*longpole_pr/, 'stall', Infinity));
  const { child, ended } = startCli('check', { ...inputs, ...fault });
  await until('the run', () => airflow.triggered.length);
  await until('the end', () => !child.kill('SIGINT'));
  expect(await ended).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Stop run \S+ of nightly_orders by hand/),
  });
});

test("a router's 404 for everything is an outage, and not a deleted run", async () => {
  const { check, faultyAirflow } = await team();
  const fault = outage(/GET .*longpole_pr/, { status: 404, body: '404 page not found' });
  expect((await check(await faultyAirflow(fault))).verdict).toBe('unchanged');
});

test('what will not pass is not waited for', async () => {
  const failing = async (fault: Fault, more = {}) => {
    const { inputs, faultyAirflow } = await team();
    const { status, stdout, stderr } = await cli('check', { ...inputs, ...(await faultyAirflow(fault)), ...more });
    return `${status} ${stdout}${stderr}`.replace(/\s+/g, ' ');
  };
  const outputs = await Promise.all([
    failing(() => 'stall', { 'request-timeout': '0.2s' }),
    failing(when(/GET .*longpole_pr[^/]*$/, () => ({ status: 500 }))),
    failing(when(/tasks$/, () => ({ status: 429, headers: { 'retry-after': '7200' } }))),
  ]);
  expect(outputs).toEqual([
    expect.stringMatching(/^2 .*did not answer GET/),
    expect.stringMatching(/^2 .*keeps answering 500/),
    expect.stringMatching(/^2 .*asked to be left alone for 2h/),
  ]);
});
