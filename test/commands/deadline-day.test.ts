import { describe, expect, test } from 'vitest';
import type { Profile } from '../../src/model/profile.js';
import { DAY_MS, HOUR_MS } from '../../src/model/time.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cronLine, deadlinesFile, moved, scheduledNight } from '../support/night.js';
import { baselineFile, LAST_MIDNIGHT_MS } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { causesIn, loading, project } from '../support/watching.js';

const iso = (ms: number) => new Date(ms).toISOString();

/** Runs of `orders`, which takes under eight minutes, on a cron line in UTC. */
function ordersAt(dues: number[], expression: string): Profile[] {
  return loading(() => 300, dues.length).map((run, index) => ({
    ...moved(run, dues[index]! - run.dueMs),
    setup: { ...run.setup!, timetable: cronLine(expression) },
  }));
}

/** One for each hour given, on the days up to yesterday. */
const lately = (hours: number[]) =>
  hours.map((hour, index) => LAST_MIDNIGHT_MS - (hours.length - 1 - index) * DAY_MS + hour * HOUR_MS);

const inputsFor = (dags: Record<string, Profile[]>, deadline = '07:00') => ({
  'production-file': baselineFile(dags),
  config: deadlinesFile(`orders: { deadline: "${deadline}" }`),
});

describe('a chain that a person starts on the last day, for a deadline of 04:00', () => {
  function byHand(dags: Record<string, Profile[]>, laterHours: number) {
    for (const dagId of ['ingest', 'model', 'board']) {
      const run = moved(scheduledNight()[dagId]!.at(-1)!, laterHours * HOUR_MS);
      const links = run.links.map((link) => ({ ...link, runId: 'by_hand' }));
      dags[dagId]!.push({ ...run, runId: 'by_hand', links, runType: dagId === 'board' ? run.runType : 'manual' });
    }
    return project().watch(dags, { config: deadlinesFile() });
  }

  test('is late for the night that failed', async () => {
    const result = await byHand(scheduledNight([9]), 6);
    expect(result).toMatchObject({ status: 1, deadlines: [{ runs: 10, met: 9 }] });
    expect(result.deadlines[0].newest_margin_seconds / 3600).toBeCloseTo(-5.62, 1);
    expect(causesIn(result)).toEqual(['ingest:load failed']);
  });

  test('is late for its very first night', async () => {
    const dags = scheduledNight([9]);
    for (const [dagId, runs] of Object.entries(dags)) dags[dagId] = dagId === 'ingest' ? runs.slice(-1) : [];
    const { ingest, model, board } = dags;
    model!.push({ ...scheduledNight().model!.at(-1)!, isUnfit: true, hasFailed: true });
    expect(causesIn(await byHand({ ingest: ingest!, model: model!, board: board! }, 6))).toEqual([
      'ingest:load failed',
    ]);
  });

  test('is not made up for by the last DAG alone', async () => {
    const dags = scheduledNight([9]);
    dags.board!.push({ ...scheduledNight().board!.at(-1)!, runId: 'alone', runType: 'manual', links: [] });
    expect(causesIn(await byHand(dags, 6))).toEqual(['ingest:load failed']);
    const inputs = { 'production-file': baselineFile(dags), config: deadlinesFile(), 'dag-id': 'board' };
    expect((await cliJson('what-if', inputs)).deadline).toMatchObject({ runs: 10, met_before: 9 });
  });

  test('is late in a forecast too, if it was the last DAG that failed', async () => {
    const dags = scheduledNight();
    dags.board!.push({ ...dags.board!.pop()!, isUnfit: true, hasFailed: true });
    expect((await byHand(dags, 6)).deadlines).toMatchObject([{ runs: 10, met: 9 }]);
    const inputs = { 'production-file': baselineFile(dags), config: deadlinesFile(), 'dag-id': 'board' };
    expect((await cliJson('what-if', inputs)).deadline).toMatchObject({ runs: 10, met_before: 9 });
  });

  test('is late for a night with no run', async () => {
    const dags = scheduledNight();
    for (const runs of Object.values(dags)) runs.pop();
    expect(causesIn(await byHand(dags, 6))).toEqual(['it had to be started by hand']);
  });

  test.each([
    ['saves the night if it ends in time', [9], 0.25],
    ['is held to no deadline after a good night', [], 1.75],
  ])('%s', async (_, broken, laterHours) => {
    const result = await byHand(scheduledNight(broken), laterHours);
    expect(result).toMatchObject({ status: 0, findings: [], deadlines: [{ runs: 10, met: 10 }] });
  });
});

test.each([
  ['failed', -3600],
  ['success', 23 * 3600],
])('trace holds a run by hand to the right day, after a night in the state %s', async (state, margin) => {
  const airflow = await MadeUpAirflow.start();
  const add = (seed: number, hour: number, fields: object) => {
    const start_date = iso(LAST_MIDNIGHT_MS + hour * HOUR_MS);
    airflow.addRun('orders', { load: { seconds: 1799 } }, seed, { start_date, ...fields }, { jitter: 0 });
  };
  add(0, 2, { run_type: 'scheduled', state });
  add(1, 7.5, { run_type: 'manual' });
  const { review } = await cliJson('trace', { ...airflow.login, 'dag-id': 'orders', deadline: '07:00' });
  expect(review.deadline_margin_seconds).toBe(margin);
});

describe('a forecast holds older runs to the deadline as it is today', () => {
  const summer = Array.from({ length: 20 }, (_, day) => Date.parse('2026-03-12T04:30Z') + day * DAY_MS);

  test.each([
    ['after the clocks have changed', summer, '30 4', '55 4', '07:00 Europe/Berlin'],
    ['after the schedule has moved to before it', lately([...Array(18).fill(8), 6, 6]), '0 6', '55 6', '07:00'],
  ])('%s', async (_, dues, from, to, deadline) => {
    const inputs = inputsFor({ orders: ordersAt(dues, `${from} * * *`) }, deadline);
    const report = await cliJson('what-if', { ...inputs, 'dag-id': 'orders', schedule: `orders=${to} * * *` });
    expect(report.deadline).toMatchObject({ runs: 20, met_before: 20, met_after: 0 });
  });

  test('and watch puts a miss down to the clocks', async () => {
    const result = await cliJson('watch', inputsFor({ orders: ordersAt(summer, '30 4 * * *') }, '06:00 Europe/Berlin'));
    expect(causesIn(result)).toEqual(Array(3).fill('the schedule starts after the deadline'));
    const tight = await cliJson('watch', inputsFor({ orders: ordersAt(summer, '30 4 * * *') }, '06:35 Europe/Berlin'));
    expect(causesIn(tight)).toEqual(Array(3).fill(expect.stringContaining('left it less time than before')));
  });
});

describe('watch is not green', () => {
  const other = ordersAt(lately(Array(12).fill(5)), '0 5 * * *');
  const opening = async (dags: Record<string, Profile[]>) =>
    (await cli('watch', inputsFor({ other, ...dags }), { cwd: folder() })).stdout;

  test.each([
    ['starts soon after the deadline', Array(12).fill(8), '0 8 * * *', /^🔴 .*\n.*set deadline-window/],
    ['has moved by over half a day', [...Array(9).fill(2), 15, 15, 15], '0 15 * * *', /^🔴 .*\nIt never began/],
    ['starts in the evening, unless that is all', Array(12).fill(18), '0 18 * * *', /^✅/],
  ])('for a DAG that %s', async (_, hours, cron, expected) => {
    expect(await opening({ orders: ordersAt(lately(hours), cron) })).toMatch(expected);
  });

  test('for a deadline whose DAG has no run', async () => {
    expect(await opening({})).toMatch(/^⚠️ The history has no recent run of orders/);
  });

  test('for a new DAG that has stopped', async () => {
    const orders = ordersAt(lately([2, 2, 2, 2]).slice(0, 2), '0 2 * * *');
    expect(await opening({ orders })).toMatch(/^🔴 orders has not run[^]*missed its 07:00 deadline/);
  });

  test('for a chain that has failed, and whose deadline is still to come', async () => {
    const inputs = {
      'production-file': baselineFile({ ...scheduledNight([9]), model: scheduledNight().model! }),
      config: deadlinesFile('board: { deadline: "12:00" }'),
    };
    expect((await cli('watch', inputs, { cwd: folder() })).stdout).toMatch(/^⚠️ The newest run of ingest failed/);
  });

  test('for a deadline whose first run is stuck', async () => {
    const airflow = await MadeUpAirflow.start();
    const parts = { load: { seconds: 60 } };
    airflow.addRun('other', parts, 0);
    airflow.addRun('orders', parts, 0, { run_type: 'scheduled', state: 'running', end_date: null });
    const inputs = { ...airflow.login, ...inputsFor({ other }), 'dag-id': 'other,orders' };
    expect((await cli('watch', inputs, { cwd: folder() })).stdout).toMatch(/^🔴 orders has been stuck since/);
  });
});

test.each([
  ['is left', [], null],
  ['is run again after the deadline', [6], expect.closeTo(4060, -2)],
])("an outside scheduler's failed run that %s is one miss", async (_, laterHours, late_seconds) => {
  const runs = ordersAt(lately(Array(12).fill(2)), '').map((run): Profile => ({
    ...run,
    runType: 'manual',
    setup: undefined,
  }));
  const last = runs.pop()!;
  const again = laterHours.map((hours) => ({ ...moved(last, hours * HOUR_MS), runId: 'again' }));
  const orders = [...runs, { ...last, isUnfit: true as const, hasFailed: true as const }, ...again];
  const other = ordersAt(lately(Array(12).fill(9)), '0 9 * * *');
  expect(await cliJson('watch', inputsFor({ orders, other }), { cwd: folder() })).toMatchObject({
    findings: [{ since_run_id: last.runId, misses: [{ late_seconds }] }],
    deadlines: [{ runs: 12, met: 11 }],
  });
});

test('an hourly DAG that skips a run has missed no time of day', async () => {
  const dues = Array.from({ length: 80 }, (_, hour) => LAST_MIDNIGHT_MS - (79 - hour) * HOUR_MS);
  const orders = ordersAt(dues.toSpliced(46, 1), '0 * * * *');
  expect((await cliJson('watch', inputsFor({ orders }), { cwd: folder() })).findings).toEqual([]);
});

test('a DAG that waits for two assets is on time, whichever comes last', async () => {
  const head = (expression: string, hour: number) => ordersAt(lately(Array(12).fill(hour)), expression);
  const [sales, rates] = [head('0 2 * * *', 2), head('0 3 * * *', 3)];
  const orders = ordersAt(lately([...Array(9).fill(3.2), 2.5, 2.5, 2.5]), '').map((run, night): Profile => {
    const origin = (dagId: string, age = 0) =>
      ({ kind: 'origin', taskId: null, dagId, runId: `run_${night - age}`, otherTaskId: 'join' }) as const;
    const links = night < 9 ? [origin('rates'), origin('sales')] : [origin('sales'), origin('rates', 1)];
    return { ...run, runType: 'asset_triggered', setup: { ...run.setup!, timetable: null }, links };
  });
  const { deadlines } = await cliJson('watch', inputsFor({ sales, rates, orders }, '03:30'), { cwd: folder() });
  expect(deadlines[0].occurrences.map(({ status }: any) => status)).toEqual(Array(12).fill('met'));
});
