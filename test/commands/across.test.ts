import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Profile } from '../../src/model/profile.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cronLine, deadlinesFile, night, nightFile } from '../support/night.js';
import { factsIn, nightsOf } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { at } from '../support/records.js';
import { type Part, type Parts, recordOf, stoppedAt } from '../support/scenes.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const iso = (ms: number) => new Date(ms).toISOString();
const moved = (runs: Profile[], ms: number) =>
  runs.map((run) => ({ ...run, dueMs: run.dueMs + ms, startMs: run.startMs + ms, endMs: run.endMs + ms }));

describe('what-if across the chain', () => {
  const whatIf = (flags: string[], dags = night(), more = {}) =>
    cli(['what-if', ...flags], {
      'production-file': nightFile(dags),
      'dag-id': 'board',
      config: deadlinesFile(),
      format: 'json',
      ...more,
    });
  const priced = async (...args: Parameters<typeof whatIf>) => JSON.parse((await whatIf(...args)).stdout);

  test.each<[string[], number, number]>([
    [['--scale', 'model:sales=50%'], -1200, 10],
    [['--scale', 'ingest:load=4x'], 3600, 0],
    [['--scale', 'ingest:archive=4x'], 0, 10],
    [['--add-dependency', 'model:sales:stock'], 1801, 0],
    [['--add-dependency', 'model:sales >> model:stock'], 1801, 0],
    [['--schedule', 'audit=0 2 * * *'], 4800, 0],
    [['--schedule', 'audit=0 3 * * * Africa/Lagos'], 4800, 0],
    [['--schedule', 'audit=0 2 * * *', '--pool', 'warehouse=4'], 0, 10],
  ])('%j moves the finish by %i s', async (flags, change_seconds, met_after) => {
    expect(await priced(flags)).toMatchObject({ change_seconds, deadline: { met_before: 10, met_after } });
  });

  test.each([
    [['--scale', 'modle:sales=50%'], 'Did you mean "model"?'],
    [['--scale', 'model:sale=50%'], 'Did you mean "sales"?'],
    [['--schedule', 'audit=0 25 * * *'], 'is no cron line'],
    [['--schedule', 'audit=02:00'], 'a DAG and a cron line'],
    [['--add-dependency', 'ingest:load >> model:sales'], 'two tasks of one DAG'],
  ])('%j is refused', async (flags, message) => {
    expect(await whatIf(flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });

  test.each([
    [['--schedule', 'audit=0 6 * * 1'], 'audit would run more or less often'],
    [['--remove', 'ingest:load'], 'The sensor model:loaded waits for load, which ingest would not have'],
    [['--remove', 'model:publish'], 'board is started by an asset of model:publish'],
    [['--remove', 'send'], 'board would no longer trigger it'],
    [['--pool', 'warehouse=1'], 'audit:scan takes 2 slots of the pool warehouse, which has 1'],
  ])('%j comes with a warning', async (flags, words) => {
    expect((await priced(flags)).warnings).toEqual([expect.stringContaining(words)]);
  });

  test('a sensor that would no longer wait is no bottleneck', async () => {
    const board = nightsOf({ wait: { seconds: 1800, sensor: true }, work: { seconds: 600, after: ['wait'] } });
    expect((await priced([], { board })).bottleneck).toMatchObject({ name: 'wait' });
    expect((await priced(['--schedule', 'board=0 2 * * *'], { board })).bottleneck).toMatchObject({ name: 'work' });
  });

  test('looks upstream, and never offers to drop a sensor', async () => {
    const { suggestions, bottleneck } = await priced([], night(), { 'dag-id': 'model', 'end-task-id': 'publish' });
    expect(suggestions.map(({ flags }: any) => flags.join(' '))).toContain('--scale ingest:load=50%');
    expect(JSON.stringify(suggestions)).not.toContain('loaded');
    expect(bottleneck).toMatchObject({ name: 'sales' });
  });

  test('offers to move a neighbour out of the way, with flags that give the same figure', async () => {
    const dags = {
      audit: moved(night().audit!, -6 * HOUR_MS - 600_000),
      board: nightsOf({ render: { seconds: 900, queue: 4801 } }, undefined, { poolSlots: 2 }),
    };
    const { suggestions } = await priced([], dags);
    const move = suggestions.find(({ flags }: any) => flags[0] === '--schedule');
    expect(move).toMatchObject({ description: 'Move audit from 23:50 to 00:20 UTC.', change_seconds: -4801 });
    expect((await priced(move.flags, dags)).change_seconds).toBe(-4801);
  });

  test.each([
    ['scheduled', 500],
    ['manual', 100],
  ])('%s runs in a row that each take 100 s more are usually %i s late', async (runType, seconds) => {
    const setup = { timetable: null, maxActiveRuns: 1, parallelism: null, sharesMaxActiveTasks: false };
    const runs = nightsOf({ render: { seconds: 100 } }, Array(9).fill(0));
    const board = runs.flatMap((run, turn) => moved([{ ...run, runType, setup }], -turn * (DAY_MS - 101_000)));
    expect((await priced(['--scale', 'render=2x'], { board })).change_seconds).toBe(seconds);
  });

  test('a failed run holds its slots too', async () => {
    const { board, audit } = {
      board: nightsOf(
        { prepare: { seconds: 60, pool: 'other' }, render: { seconds: 900, after: ['prepare'] } },
        undefined,
        { poolSlots: 2 },
      ),
      audit: night().audit!,
    };
    const failed = moved(audit, -5 * HOUR_MS).map((run): Profile => ({ ...run, isUnfit: true }));
    expect((await priced(['--scale', 'prepare=100x'], { board, audit: failed })).change_seconds).toBe(3600 + 5401 - 61);
  });

  test('older nights are put on the schedule that the DAG has now', async () => {
    const setup = {
      timetable: cronLine('0 3 * * *'),
      maxActiveRuns: 1,
      parallelism: null,
      sharesMaxActiveTasks: false,
    };
    const runs = nightsOf({ render: { seconds: 4000 } }).map((run) => ({ ...run, setup, runType: 'scheduled' }));
    const board = [...moved(runs.slice(0, 8), HOUR_MS), ...moved(runs.slice(8), 3 * HOUR_MS)];
    expect((await priced(['--scale', 'render=50%'], { board })).deadline).toMatchObject({
      met_before: 0,
      met_after: 10,
    });
    expect((await priced([], { board })).deadline).toMatchObject({ met_before: 0 });
  });

  test('parallelism is taken from the setting, or from a history that shows it', async () => {
    const wide = nightsOf({
      a: { seconds: 100 },
      b: { seconds: 100 },
      c: { seconds: 100, queue: 101 },
      d: { seconds: 100, queue: 101 },
    });
    expect((await priced(['--split', 'a=4'], { board: wide })).change_seconds).toBe(3);
    const idle = { board: nightsOf({ a: { seconds: 100 } }) };
    expect((await priced(['--split', 'a=4'], idle)).change_seconds).toBe(-75);
    expect((await priced(['--split', 'a=4'], idle, { parallelism: 2 })).change_seconds).toBe(-49);
  });

  describe('tasks of one priority, which Airflow lets in in any order', () => {
    const [first, late, last] = [0, 101, 202].map((queue) => ({ seconds: 100, queue })) as [Part, Part, Part];
    const inPool = (parts: Parts) => nightsOf(parts, undefined, { poolSlots: 2 });
    const board = inPool({ a: late, b: late, c: first, d: first, e: last });

    test.each([
      [['--pool', 'warehouse=3'], -101],
      [['--pool', 'warehouse=5'], -202],
      [['--priority', 'e=9', '--remove', 'a'], -101],
    ])('lose their wait with %j', async (flags, seconds) => {
      expect((await priced(flags, { board })).change_seconds).toBe(seconds);
    });

    test('lose it too if it was behind another DAG that was due at the same time', async () => {
      for (const otherId of ['audit', 'other']) {
        const dags = { board: inPool({ a: late }), [otherId]: inPool({ c: first, d: first }) };
        expect((await priced(['--pool', 'warehouse=3'], dags)).change_seconds, otherId).toBe(-101);
      }
    });
  });

  test('recorded links that form a cycle give a message', async () => {
    const waiting = (dagId: string) =>
      nightsOf({ wait: { seconds: 60, sensor: true }, work: { seconds: 60, after: ['wait'] } }).map((run): Profile => {
        return { ...run, links: [{ kind: 'sensor', taskId: 'wait', dagId, runId: run.runId, otherTaskId: null }] };
      });
    expect(await priced(['--scale', 'work=2x'], { board: waiting('other'), other: waiting('board') })).toMatchObject({
      change_seconds: 60,
      warnings: [expect.stringContaining('wait for one another in a cycle')],
    });
  });

  test('an older history says what it lacks', async () => {
    const report = await priced(['--scale', 'model:sales=50%'], undefined, {
      'production-file': nightFile(night(), { format: 2 }),
    });
    expect(report).toMatchObject({ change_seconds: -1200, warnings: [expect.stringContaining('older format')] });
  });
});

/** `source` runs at 02:00 on each of six days and gives the asset that starts `board`. */
async function fedByAsset(
  last: {
    seconds?: number;
    tailSeconds?: number;
    queueMs?: number;
    movedMs?: number;
    state?: 'going' | 'failed';
    build?: string;
  } = {},
) {
  const airflow = await MadeUpAirflow.start();
  const { seconds = 3600, tailSeconds = 0, queueMs = 0, movedMs = 0, state } = last;
  const lastDueMs = state ? Date.now() - 600_000 : Math.floor(Date.now() / DAY_MS) * DAY_MS - DAY_MS + 2 * HOUR_MS;
  for (let day = 0; day < 6; day++) {
    const isLast = day === 5;
    const dueMs = lastDueMs - (5 - day) * DAY_MS + (isLast ? movedMs : 0);
    const parts: Parts = { fetch: { seconds: 60 }, build: { seconds: isLast ? seconds : 3600, after: ['fetch'] } };
    if (tailSeconds > 0) parts.docs = { seconds: tailSeconds, after: ['build'] };
    const whole = recordOf(parts, day, { jitter: 0 });
    const fields = { run_type: 'scheduled', start_date: iso(dueMs) };
    if (isLast && state) {
      const ending = state === 'going' ? { state: 'running', end_date: null } : { state: 'failed' };
      const record = stoppedAt(whole, at(600));
      if (last.build) record.instances.at(-1)!.state = last.build;
      airflow.addRecord('source', record, day, {
        ...fields,
        ...ending,
        end_date: state === 'going' ? null : iso(Date.now()),
      });
      break;
    }
    const { run } = airflow.addRecord('source', whole, day, fields);
    const builtMs = Date.parse(run.end_date) - (tailSeconds && 1000 * (tailSeconds + 1));
    const start_date = iso(builtMs + (isLast ? queueMs : 0));
    airflow.addRun(
      'board',
      { render: { seconds: 1799 } },
      day,
      { run_type: 'asset_triggered', start_date },
      { jitter: 0 },
    );
    const event = {
      uri: 'marts',
      source_dag_id: 'source',
      source_run_id: run.dag_run_id,
      source_task_id: 'build',
      timestamp: iso(builtMs),
    };
    airflow.replies[`/dags/board/dagRuns/run_${day}/upstreamAssetEvents`] = { asset_events: [event] };
  }
  const trace = (more: object) => cliJson('trace', { ...airflow.login, 'dag-id': 'board', ...more });
  const recorded = async (dagId: string) => {
    const file = join(folder(), 'runs.json');
    await cli('record', { ...airflow.login, 'dag-id': dagId, external: true, 'baseline-file': file });
    return file;
  };
  return { airflow, trace, recorded, lastDueMs };
}

describe('a deadline stays put', () => {
  test.each([
    ['a run that starts after it has missed it', { seconds: 5.5 * 3600 - 62 }, '07:00', -3600],
    ['a schedule that has moved past it has missed it', { seconds: 3538, movedMs: 6 * HOUR_MS }, '07:00', -9000],
    ['a span counts from the event', { queueMs: 2 * HOUR_MS }, '1h', -5400],
  ])('%s, in every command', async (_, last, deadline, margin) => {
    const { trace, recorded } = await fedByAsset(last);
    expect((await trace({ deadline })).review.deadline_margin_seconds).toBe(margin);
    for (const dagId of ['board,source', 'board']) {
      const report = await cliJson('what-if', {
        'production-file': await recorded(dagId),
        'dag-id': 'board',
        deadline,
      });
      expect(report.deadline, dagId).toMatchObject({ runs: 6, met_before: 5 });
    }
  });
});

test.each([
  ['max_active_tasks', { 'max-active-tasks': 1 }],
  ['the pool warehouse', { split: 'sales=6' }],
  ['parallelism', { pool: 'warehouse=9', split: 'sales=6', parallelism: 2 }],
])('a wait for %s behind another DAG is put down to that limit', async (limit, flags) => {
  const inputs = { 'production-file': nightFile(), 'dag-id': 'model', ...flags };
  expect((await cli('what-if', inputs)).stdout).toContain(`The next bottleneck is ${limit},`);
});

describe('on call', () => {
  test('a retry that every run has is not unusual', async () => {
    const airflow = await MadeUpAirflow.start();
    for (let day = 0; day < 4; day++)
      airflow.addRecord('flaky', recordOf({ a: { seconds: 10, retry: 100 } }), day, { withTries: true });
    const { review } = await cliJson('trace', { ...airflow.login, 'dag-id': 'flaky' });
    expect(review.unusual).toBe('No one thing in it was unusual.');
  });

  test('trace blames the task upstream, and sets chain beside chain', async () => {
    const { review, critical_path } = await (await fedByAsset({ seconds: 7200 })).trace({ external: true });
    expect(review).toMatchObject({
      usual_seconds: 5462,
      unusual: 'What was unusual: source:build took 1h 00m longer than it usually does.',
    });
    expect(critical_path.map((step: any) => step.usual_seconds)).toEqual([60, 3600, 1799]);
  });

  test('a DAG that has not started ends after the runs before it', async () => {
    const { trace, lastDueMs } = await fedByAsset({ state: 'going' });
    const { review } = await trace({ running: true, deadline: '31m' });
    expect((Date.parse(review.expected.finish_date) - lastDueMs) / 1000).toBeCloseTo(5462, -1);
    expect(review).toMatchObject({
      expected: { deadline_chance: 1 },
      waits: [{ description: 'board waits for source:build to start it.' }],
    });
  });

  test('a run that outlasted the one that it started is not taken for the next night', async () => {
    const { airflow, trace, lastDueMs } = await fedByAsset({ tailSeconds: 7200 });
    const nextMs = lastDueMs + 3 * DAY_MS;
    airflow.replies['/dags/source'].next_dagrun_run_after = iso(nextMs);
    const { review } = await trace({ running: true });
    expect((Date.parse(review.expected.finish_date) - nextMs) / 1000).toBeCloseTo(5462, -1);
  });

  test('and has no finish if one of those has failed', async () => {
    const { review } = await (await fedByAsset({ state: 'failed' })).trace({ running: true });
    expect(review).toMatchObject({
      expected: null,
      waits: [{ dag_id: 'board', other_dag_id: 'source', stuck: 'failed' }],
    });
  });

  test.each([
    ['skipped', 'skipped'],
    ['upstream_failed', 'failed'],
  ])('or if the task that it waits for is %s', async (build, stuck) => {
    const { review } = await (await fedByAsset({ state: 'going', build })).trace({ running: true });
    expect(review).toMatchObject({ expected: null, waits: [{ stuck }] });
  });
});

test('record keeps every run of the last 14 days, in bulk, and then reads only what is new', async () => {
  const airflow = await MadeUpAirflow.start();
  const add = (turn: number) => {
    const fields = {
      run_type: 'scheduled',
      start_date: iso(at(turn * 7200)),
      state: turn % 10 === 5 ? 'failed' : 'success',
    };
    airflow.addRun('often', { work: { seconds: 1 } }, turn, fields);
  };
  for (let turn = 0; turn < 240; turn++) add(turn);
  const file = join(folder(), 'runs.json');
  const record = async () => {
    airflow.server.requests.length = 0;
    await cli('record', { ...airflow.login, 'dag-id': 'often', external: true, 'baseline-file': file });
    const { profiles: runs } = factsIn(file, 'often');
    const lists = airflow.server.requests.filter(({ url }) => /dagRuns$|list$/.test(url.pathname)).length;
    return { runs: runs.length, failed: runs.filter((run) => run.isUnfit).length, lists };
  };
  expect(await record()).toEqual({ runs: 168, failed: 17, lists: 5 });
  add(240);
  add(241);
  expect(await record()).toEqual({ runs: 168, failed: 17, lists: 4 });
});
