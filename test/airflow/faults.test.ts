import { once } from 'node:events';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cli, cliJson, startCli } from '../support/programs.js';
import { editing, when, type Fault } from '../support/proxy.js';
import { MAJORS } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

const LIST = /taskInstances\/list/;
const EITHER_LIST = /taskInstances(\/list|\?)/;
const TRIGGER = /POST .*dagRuns$/;
const comparable = (result: any) => JSON.stringify(result.dags).replace(/127\.0\.0\.1:\d+/g, '');

describe.each(MAJORS)('Airflow %i', (major) => {
  test('with 30% of replies spoiled, the result equals the clean one', async () => {
    const { check, faultyAirflow } = await team(major);
    const inputs = {
      trigger: false,
      'dag-id': 'nightly_orders,retries,downstream,parent',
      external: true,
      'request-timeout': '2s',
    };
    const dice = fc.sample(fc.noBias(fc.nat(99)), { seed: major, numRuns: 1000 });
    const faults = [{ status: 429 }, { status: 500 }, { status: 502 }, { status: 503 }, 'reset', 'stall'] as const;
    let spoiled = 0;
    const fault = await faultyAirflow((_, forward) =>
      dice.pop()! < 30 ? faults[spoiled++ % faults.length]! : forward(),
    );
    expect(comparable(await check({ ...inputs, ...fault }))).toBe(comparable(await check(inputs)));
    expect(spoiled).toBeGreaterThan(12);
  });

  test('a trigger whose reply is lost starts exactly one run', async () => {
    const { airflow, check, faultyAirflow } = await team(major);
    const fault = await faultyAirflow(when(TRIGGER, (_, forward) => forward().then(() => 'reset'), 1));
    expect((await check(fault)).verdict).toBe('unchanged');
    expect(airflow.triggered).toHaveLength(1);
  });

  test('pages that are cut short, shuffled and repeated lose no row', async () => {
    const { airflow, faultyAirflow } = await team(major);
    const inputs = { ...airflow.login, 'dag-id': 'trigger_rules' };
    let seed = 0;
    const fault = await faultyAirflow(
      when(LIST, async ({ json }, forward) => {
        const answer = await forward({ json: { ...json, page_offset: 0, page_limit: 1000 } });
        const rows = answer.body.task_instances;
        const [shuffled] = fc.sample(fc.shuffledSubarray(rows, { minLength: rows.length }), {
          seed: seed++,
          numRuns: 1,
        });
        answer.body.task_instances = shuffled!.slice(0, 5);
        return answer;
      }),
    );
    expect((await cliJson('trace', { ...inputs, ...fault })).tasks).toEqual((await cliJson('trace', inputs)).tasks);
  });
});

test('a row that never comes is a warning in a trace, and no verdict in a check', async () => {
  const { airflow, check, faultyAirflow } = await team();
  const dropRow = editing(
    (body) => (body.task_instances = body.task_instances.filter((row: any) => row.task_id !== 'load_orders')),
  );
  const fault = await faultyAirflow(when(LIST, dropRow));
  const { warnings } = await cliJson('trace', { ...airflow.login, ...fault, 'dag-id': 'nightly_orders' });
  expect(warnings).toEqual([expect.stringContaining('Rows are missing')]);
  expect(await check(fault)).toMatchObject({ status: 2, verdict: 'error' });
});

test('pages shrink after a timeout', async () => {
  const { check, faultyAirflow } = await team();
  const fault = await faultyAirflow(
    when(LIST, ({ json }, forward) => (json.page_limit > 300 ? { status: 504 } : forward())),
  );
  expect((await check(fault)).verdict).toBe('unchanged');
});

test('no request is sent before Retry-After has passed', async () => {
  const { check, faultyAirflow } = await team();
  const times: number[] = [];
  const busy: Fault = (_, forward) =>
    times.push(Date.now()) === 1 ? { status: 429, headers: { 'retry-after': '2' } } : forward();
  await check(await faultyAirflow(busy));
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(1990);
});

test('a 500 that never clears ends in one clear error', async () => {
  const { inputs, faultyAirflow } = await team();
  let tries = 0;
  const fault = await faultyAirflow(when(/nightly_orders$/, () => (tries++, { status: 500 })));
  expect(await cli('check', { ...inputs, ...fault })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^longpole: Airflow keeps answering 500.*\n$/),
  });
  expect(tries).toBe(6);
});

test('a token that lapses and a server that restarts during the wait are survived', async () => {
  const { airflow, inputs } = await team();
  airflow.holds = true;
  const { ended } = startCli('check', inputs);
  await until('a poll', () => airflow.server.requests.some(({ path }) => path.includes('longpole_pr')));
  airflow.tokens.clear();
  airflow.server.close();
  await once(airflow.server.server, 'close');
  setTimeout(() => airflow.server.server.listen(airflow.server.port, '127.0.0.1'), 1500);
  airflow.holds = false;
  expect(await ended).toMatchObject({ status: 0, stdout: expect.stringContaining('unchanged') });
  expect(airflow.triggered).toHaveLength(1);
});

test.each<[string, Fault]>([
  ['login page', () => ({ headers: { 'content-type': 'text/html' }, body: '<!doctype html><title>Sign in</title>' })],
  ['login page', () => ({ status: 302, headers: { location: '/login?next=x' } })],
  ['over the limit of 64 MiB', () => ({ body: Buffer.alloc(65 * 2 ** 20, ' ') })],
  [
    "over Longpole's limit of 200000",
    when(
      EITHER_LIST,
      editing((body) => (body.total_entries = 1e9)),
    ),
  ],
  [
    'is not what Airflow sends',
    when(
      EITHER_LIST,
      editing((body) => body.task_instances.forEach((row: any) => (row.start_date = 'soon'))),
    ),
  ],
])('a reply is refused as: %s', async (cause, fault) => {
  const { inputs, faultyAirflow } = await team();
  const env = { NODE_OPTIONS: '--max-old-space-size=128' };
  const { status, stderr } = await cli(
    'check',
    { ...inputs, trigger: false, ...(await faultyAirflow(fault)) },
    { env },
  );
  expect([status, stderr.split('\n')]).toEqual([2, [expect.stringContaining(cause), '']]);
});

test('a green run with a failed task, or with no task, is failed', async () => {
  const { check } = await team();
  expect(await check({ trigger: false, 'dag-id': 'green_with_failure' })).toMatchObject({
    status: 1,
    verdict: 'failed',
  });
  expect(await check({ trigger: false, 'dag-run-id': 'too_early' })).toMatchObject({ status: 1, verdict: 'failed' });
});

describe('a link to another DAG', () => {
  const follow = async (dagId: string, end: string, fault: Fault) => {
    const { airflow, faultyAirflow } = await team();
    const result = await cliJson('trace', {
      ...airflow.login,
      ...(await faultyAirflow(fault)),
      'dag-id': dagId,
      'end-task-id': end,
      external: true,
    });
    return { warnings: result.warnings, path: result.critical_path.map((step: any) => step.task_id) };
  };

  test('is marked as a guess when the log is gone', async () => {
    const { path, warnings } = await follow(
      'downstream',
      'one_task',
      when(/\/logs\//, () => ({ status: 404 })),
    );
    expect([path, warnings]).toEqual([['early', 'load.slow', 'one_task'], [expect.stringContaining('is a guess')]]);
  });

  const dropsFields = when(
    /one_task$/,
    editing((body) => (body.rendered_fields = {})),
  );

  test('is read from the log when Airflow has dropped the rendered fields', async () => {
    const { path, warnings } = await follow('downstream', 'one_task', dropsFields);
    expect([path, warnings]).toEqual([['early', 'load.slow', 'one_task'], []]);
  });

  test('is a warning when the log is gone as well', async () => {
    const { path, warnings } = await follow('downstream', 'one_task', (request, forward) =>
      request.path.includes('/logs/') ? { status: 404 } : dropsFields(request, forward),
    );
    expect([path, warnings]).toEqual([['one_task'], [expect.stringContaining('not followed past one_task')]]);
  });

  test('stops at the limit in an endless chain', async () => {
    const { airflow, faultyAirflow } = await team();
    const real = airflow.runs('consumer')[0].dag_run_id;
    let links = 0;
    const fault = await faultyAirflow(async ({ path, json }, forward) => {
      const asked = /link_\d+/.exec(path + JSON.stringify(json))?.[0] ?? real;
      const swap = (value: unknown, from: string, to: string) =>
        value && JSON.parse(JSON.stringify(value).replaceAll(from, to));
      const answer = await forward({
        path: path.replace(/link_\d+/, encodeURIComponent(real)),
        json: swap(json, asked, real),
      });
      const source = { source_dag_id: 'consumer', source_task_id: 'consume', source_run_id: `link_${links}` };
      if (answer.body.asset_events && ++links) Object.assign(answer.body.asset_events[0], source);
      return { ...answer, body: swap(answer.body, real, asked) };
    });
    const env = { NODE_OPTIONS: '--max-old-space-size=128' };
    const { warnings } = await cliJson(
      'trace',
      { ...airflow.login, ...fault, 'dag-id': 'consumer', external: true },
      { env },
    );
    // One more is read for the earlier runs that the chain is set beside.
    expect([links, warnings]).toEqual([51, [expect.stringContaining('limit of 50 links')]]);
  });

  test('ends, though it leads back to itself', async () => {
    const selfTriggered = editing((body, { path }) => {
      if (path.endsWith('/run_child')) body.rendered_fields.trigger_dag_id = 'parent';
      if (path.includes('xcomEntries')) body.value = 'example';
    });
    expect((await follow('parent', 'run_child', selfTriggered)).path).toEqual(['prepare', 'run_child']);
  });
});
