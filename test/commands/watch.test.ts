import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Profile } from '../../src/model/profile.js';
import { DAY_MS, HOUR_MS } from '../../src/model/time.js';
import { dbtNights, WAREHOUSE } from '../support/dbt.js';
import { deadlinesFile, night } from '../support/night.js';
import { baselineFile } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { changed, ORDERS, type Parts } from '../support/scenes.js';
import { before, brief, dueOf, loading, nights, project } from '../support/watching.js';

const slowFrom = (first: number, seconds = 450) => loading((night) => (night >= first ? seconds : 300));
const scaled = (factor: number): Parts =>
  Object.fromEntries(Object.entries(ORDERS).map(([id, part]) => [id, { ...part, seconds: part.seconds * factor }]));

describe('steps', () => {
  test('a slow merge is named among harmless ones, priced, and fails the job', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Earlier (#40)', before(12));
    repo.merge('README.md', 'Docs (#41)', before(17) - 1000);
    const commit = repo.merge('dags/orders.py', 'Load more (#42)', before(17));
    repo.merge('dags/other.py', 'Another DAG (#43)', before(17) + 1000);
    repo.merge('dags/orders.py', 'Later (#44)', before(19));
    const { status, findings } = await repo.watch(slowFrom(17));
    expect([status, findings]).toMatchObject([
      1,
      [
        {
          kind: 'slower',
          dag_id: 'orders',
          task_id: 'load',
          step: null,
          since_run_id: 'run_17',
          from_seconds: expect.closeTo(300, -1.3),
          to_seconds: expect.closeTo(450, -1.3),
          change_seconds: expect.closeTo(150, -1.4),
          commits: [commit],
          pull_requests: [42],
          is_new: true,
          description: expect.stringContaining('coarser'),
        },
      ],
    ]);
    expect((await repo.watch(slowFrom(17), { 'fail-on': 'never' })).status).toBe(0);
    expect((await repo.watch(slowFrom(17), { threshold: '50%' })).findings).toEqual([]);
  });

  test.each<[string, () => Profile[]]>([
    ['steady nights', () => loading(() => 300)],
    ['one wild night', () => loading((night) => (night === 17 ? 900 : 300))],
    ['two wild nights with a usual one between', () => loading((night) => ([17, 19].includes(night) ? 420 : 300))],
    ['a busy cluster', () => nights((night) => scaled(night >= 17 ? 1.6 : 1))],
    ['three slow nights each week', () => loading((night) => ((night + 4) % 7 < 3 ? 600 : 300))],
    ['such a week for only the second time', () => loading((night) => ((night + 4) % 7 < 3 ? 600 : 300)).slice(-12)],
    ['a task that has the slack', () => nights((night) => changed({ enrich: { seconds: night >= 17 ? 280 : 200 } }))],
    ['a slow spell that has ended', () => loading((night) => (night >= 10 && night < 14 ? 600 : 300))],
    ['a slow creep', () => loading((night) => 300 + 6 * night)],
  ])('%s: nothing is found, though the DAG was edited each day', async (_, runs) => {
    const repo = project();
    for (let night = 8; night < 20; night++) repo.merge('dags/orders.py', `Edit (#${night})`, before(night));
    expect(await repo.watch(runs())).toMatchObject({ status: 0, findings: [] });
  });

  test('a step is seen through a weekly pattern, and through a busy cluster', async () => {
    const weekly = loading((night) => ((night + 2) % 7 < 2 ? 150 : 300) * (night >= 25 ? 1.6 : 1), 30);
    const busy = nights((night) =>
      changed({ load: { seconds: night >= 17 ? 1000 : 300 } }, scaled(night >= 17 ? 1.4 : 1)),
    );
    expect(brief(await project().watch({ weekly, busy })).sort()).toEqual([
      'slower busy load run_17',
      'slower weekly load run_25',
    ]);
  });

  test('an hourly DAG is not slower for its busy hours', async () => {
    const hourly = (factorOf: (hour: number) => number) =>
      loading((hour) => (hour % 24 >= 9 && hour % 24 < 17 ? 500 : 300) * factorOf(hour), 110).map((run, hour) => {
        const dueMs = dueOf(10) + hour * HOUR_MS;
        return { ...run, dueMs, startMs: dueMs, endMs: dueMs + 1000 * run.wallSeconds };
      });
    const dags = {
      steady: hourly(() => 1),
      afternoon: hourly((hour) => (hour >= 106 ? 2 : 1)),
      stepped: hourly((hour) => (hour >= 84 ? 2 : 1)),
    };
    expect(brief(await project().watch(dags))).toEqual(['slower stepped load run_84']);
  });

  test('a pattern that begins at a merge is a step of that merge', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Load more on weekdays (#42)', before(16, 30));
    const runs = loading((night) => (night >= 16 && (night - 16) % 7 < 5 ? 900 : 300), 30);
    expect(brief(await repo.watch(runs))).toEqual(['slower orders load run_16 #42']);
  });

  test('a slowdown that comes again is put down to the newer merge', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Slow (#1)', before(12, 24));
    repo.merge('dags/orders.py', 'Slow again (#3)', before(20, 24));
    const runs = loading((night) => (night >= 20 || (night >= 12 && night < 17) ? 420 : 300), 24);
    expect(brief(await repo.watch(runs))).toEqual(['slower orders load run_20 #3']);
  });

  test('a partial fix leaves one slowdown, with what is left of it', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Slow (#1)', before(12, 26));
    const { findings } = await repo.watch(loading((night) => (night >= 17 ? 750 : night >= 12 ? 1800 : 300), 26));
    expect(findings.filter(({ kind }: any) => kind === 'slower')).toMatchObject([
      { task_id: 'load', description: expect.stringContaining('and now takes 12m') },
    ]);
  });

  test('a misspelt accept is told', async () => {
    const { warnings } = await project().watch(slowFrom(12), { accept: 'orders:lod' });
    expect(warnings).toEqual([expect.stringMatching(/orders:lod, which has no finding.*orders:load/)]);
  });

  test('one run speaks only if the step is large and a merge changed that very task', async () => {
    const repo = project();
    const waiting = await repo.watch(slowFrom(19, 900));
    expect([waiting.findings, waiting.pending.length]).toEqual([[], 1]);
    const coarse = project();
    coarse.merge('dags/orders.py', 'Add a tag (#41)', before(19));
    expect((await coarse.watch(slowFrom(19, 900))).findings).toEqual([]);
    repo.merge('sql/load.sql', 'Load more (#42)', before(19));
    expect((await repo.watch(slowFrom(19, 380))).findings).toEqual([]);
    const { findings } = await repo.watch(slowFrom(19, 900));
    expect(findings).toMatchObject([{ pull_requests: [42], description: expect.stringContaining('rests on one run') }]);
  });

  test('a gain is told, and fails nothing', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Load less (#42)', before(16));
    const result = await repo.watch(slowFrom(16, 100));
    // It stops at `enrich`, which takes 200 s beside it.
    expect([result.status, brief(result), result.findings[0].change_seconds]).toEqual([
      0,
      ['faster orders load run_16 #42'],
      expect.closeTo(-100, -1.3),
    ]);
  });

  test('a slowdown that was only partly fixed stands', async () => {
    const runs = loading((night) => (night >= 16 ? 450 : night >= 10 ? 900 : 300));
    expect(brief(await project().watch(runs))).toContain('slower orders load run_10');
  });

  test('a whole run that stays slow for two weeks is a step after all', async () => {
    const runs = nights((night) => scaled(night >= 14 ? 1.6 : 1), 30);
    expect(brief(await project().watch(runs))).toEqual(['slower orders run_14']);
  });

  test.each<[string, Parts, string, string, number]>([
    ['a new dependency', changed({ enrich: { after: ['load'] } }), 'enrich', 'new_dependency', 200],
    ['a new task', { ...ORDERS, audit: { seconds: 120, after: ['join'] } }, 'audit', 'new', 120],
  ])('%s is one finding', async (_, parts, task_id, shape, seconds) => {
    const repo = project();
    repo.merge('dags/orders.py', 'Rewire (#42)', before(16));
    const { findings } = await repo.watch(nights((night) => (night >= 16 ? parts : ORDERS)));
    expect(findings).toMatchObject([
      { kind: 'slower', task_id, shape, change_seconds: expect.closeTo(seconds, -1.3), pull_requests: [42] },
    ]);
  });

  test("a dbt model is named, and goes by its own file among the project's", async () => {
    const repo = project({ '.github/longpole.yml': 'dags:\n  orders: { paths: [transform] }\n' });
    repo.merge('transform/models/zones.sql', 'Zones (#41)', before(16));
    repo.merge('transform/models/fares.sql', 'Fares (#42)', before(16) + 1000);
    const slow = {
      ...WAREHOUSE,
      fares: [360, 1800],
      not_null_fares_day: [2160, 30],
      report: [2190, 60],
      'transform.on-run-end.0': [2250, 20],
    };
    const result = await repo.watch(dbtNights((night) => (night >= 16 ? (slow as any) : WAREHOUSE), 2, 20));
    expect([brief(result), result.findings[0].change_seconds]).toEqual([
      ['slower orders dbt_build fares run_16 #42'],
      900,
    ]);
    const offThePath = dbtNights((night) => ({ ...WAREHOUSE, zones: [360, night >= 16 ? 600 : 179] }), 2, 20);
    expect((await repo.watch(offThePath)).findings).toEqual([]);
  });
});

describe('attribution', () => {
  test('several merges are all listed, and none is said to be the one', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'One (#41)', before(17));
    repo.merge('dags/orders.py', 'Two (#42)', before(17) + 1000);
    const { findings } = await repo.watch(slowFrom(17));
    expect(findings).toMatchObject([
      { pull_requests: [41, 42], description: expect.stringContaining('cannot tell them apart') },
    ]);
  });

  test('with no merge the code did not change, and with no repository that is not known', async () => {
    const repo = project();
    repo.merge('README.md', 'Docs (#41)', before(17));
    expect((await repo.watch(slowFrom(17))).findings).toMatchObject([
      { commits: [], description: expect.stringContaining('code did not change') },
    ]);
    expect((await repo.watch(slowFrom(17), {}, folder())).findings[0].description).toMatch(
      /not known whether.*No Git history/,
    );
  });

  test('a merge commit counts from when it was merged, and a change that was reverted does not count', async () => {
    const repo = project();
    repo.git('checkout', '-q', '-b', 'feature');
    repo.merge('dags/orders.py', 'Written long before', before(3));
    repo.git('checkout', '-q', 'main');
    const merged = repo.gitAt(
      before(17),
      'merge',
      '-q',
      '--no-ff',
      '-m',
      'Merge pull request #42 from acme/feature',
      'feature',
    );
    const slip = repo.merge('dags/orders.py', 'A slip (#43)', before(17) + 1000);
    repo.gitAt(before(17) + 2000, 'revert', '--no-edit', slip);
    expect((await repo.watch(slowFrom(17))).findings).toMatchObject([{ commits: [merged], pull_requests: [42] }]);
  });

  test('deploy-delay reaches back for a merge that the last usual run may have missed', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Load more (#42)', dueOf(16) - 3 * HOUR_MS);
    expect(brief(await repo.watch(slowFrom(17)))).toEqual(['slower orders load run_17']);
    expect(brief(await repo.watch(slowFrom(17), { 'deploy-delay': '4h' }))).toEqual(['slower orders load run_17 #42']);
  });

  test("the runs' own commits go before any date", async () => {
    const repo = project();
    const old = repo.git('rev-parse', 'HEAD');
    const deployed = repo.merge('dags/orders.py', 'Released a week later (#42)', before(10));
    repo.merge('dags/orders.py', 'Not yet released (#43)', before(17));
    const runs = slowFrom(17).map((run, night) => ({ ...run, commit: night < 17 ? old : deployed }));
    expect((await repo.watch(runs)).findings).toMatchObject([{ pull_requests: [42], attribution: { by: 'bundle' } }]);
  });

  test('a shallow clone is deepened, and one that cannot be says so', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Load more (#42)', before(17));
    repo.merge('README.md', 'Docs (#43)', before(19));
    const [clone, cut] = [join(folder(), 'clone'), join(folder(), 'clone')];
    for (const path of [clone, cut]) repo.git('clone', '-q', '--depth=1', `file://${repo.root}`, path);
    repo.git('-C', cut, 'remote', 'remove', 'origin');
    expect(brief(await repo.watch(slowFrom(17), {}, clone))).toEqual(['slower orders load run_17 #42']);
    expect((await repo.watch(slowFrom(17), {}, cut)).findings[0].description).toMatch(/not known whether.*fetch-depth/);
  });

  test("an older history's DAG is found in the checkout, and not in a DAG that waits for it", async () => {
    const repo = project({
      'dags/orders.py': '',
      'dags/shop.py': 'DAG("sales")',
      'dags/after.py': 'Sensor(external_dag_id="sales")',
    });
    repo.commit({ 'dags/after.py': 'Sensor(external_dag_id="sales") ' }, 'After (#41)', before(17));
    repo.commit({ 'dags/shop.py': 'DAG("sales") ' }, 'Shop (#42)', before(17));
    const sales = slowFrom(17).map((run) => ({ ...run, setup: undefined }));
    expect(brief(await repo.watch({ sales }))).toEqual(['slower sales load run_17 #42']);
  });
});

describe('deadlines', () => {
  test('each miss has its cause, and a row of them is one finding behind its merge', async () => {
    const repo = project();
    repo.merge('dags/orders.py', 'Load more (#42)', before(17));
    const runs = nights((night) =>
      changed({ load: { seconds: night >= 17 ? 450 : 300 }, extract: { retry: night === 14 ? 400 : 0 } }),
    );
    const result = await repo.watch(runs, { deadline: '00:09' });
    expect(brief(result)).toEqual([
      'slower orders load run_17 #42',
      'late orders load run_17 #42',
      'late orders extract run_14',
    ]);
    expect(result.findings.slice(1).map(({ misses }: any) => misses.map(({ cause }: any) => cause))).toEqual([
      Array(3).fill(expect.stringMatching(/^load took 2m .* longer/)),
      [expect.stringMatching(/^extract lost 6m 4.s to failed tries/)],
    ]);
  });

  test('a failed run has missed its deadline', async () => {
    const runs = loading(() => 300).map((run, night) =>
      night === 19 ? { ...run, isUnfit: true, hasFailed: true } : run,
    );
    const { status, findings } = await project().watch(runs as Profile[], { deadline: '01:00' });
    expect([status, findings]).toMatchObject([
      1,
      [{ kind: 'late', misses: [{ run_id: 'run_19', late_seconds: null }] }],
    ]);
  });

  test('a step is priced through the chain, and a miss is traced up it', async () => {
    const dags = night((index) => (index >= 7 ? 1800 : 0));
    const result = await project().watch(dags, { config: deadlinesFile() });
    expect(brief(result)).toEqual(['slower ingest load run_7', 'late board run_7']);
    expect(result.findings[0].delays).toContainEqual({ dag_id: 'board', change_seconds: expect.closeTo(1800, -2) });
    expect(result.findings[1].misses[0].cause).toMatch(/^ingest:load took 30m 00s longer/);
  });

  test('steady growth gets the date on which it uses the margin up', async () => {
    const runs = loading((night) => 300 + 4 * night, 30);
    const { status, findings } = await project().watch(runs, { deadline: '00:11' });
    expect([status, findings]).toMatchObject([0, [{ kind: 'growing', task_id: 'load' }]]);
    // The run takes 463 s on the first night, and 660 s on the fiftieth.
    expect((Date.parse(findings[0].used_up_date) - dueOf(0, 30)) / DAY_MS).toBeCloseTo(49, -1);
    expect((await project().watch(runs, { deadline: '07:00' })).findings).toEqual([]);
    const stepped = loading((night) => (night >= 15 ? 335 : 300), 30);
    expect((await project().watch(stepped, { deadline: '00:09' })).findings).toEqual([]);
  });
});

test('too few runs are not green, and a missing history is an error', async () => {
  const file = baselineFile({ orders: loading(() => 300, 4) });
  expect((await cli('watch', { 'production-file': file })).stdout).toMatch(/^⚪ Production has too few runs/);
  expect(await cli('watch', { 'production-file': 'none.json' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('none.json'),
  });
  expect(await cli('watch', { 'production-file': file, 'dag-id': 'order' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('orders'),
  });
  expect((await cli('watch')).stderr).toContain('needs an Airflow or a history');
});

test('trends shows the steps that watch finds', async () => {
  const { steps, tasks } = await cliJson('trends', { 'production-file': baselineFile({ orders: slowFrom(16) }) });
  expect([steps, tasks.find(({ task_id }: any) => task_id === 'load').moves]).toMatchObject([
    [{ kind: 'slower', task_id: 'load', since_run_id: 'run_16' }],
    [{ run_id: 'run_16' }],
  ]);
});

test('a miss on the oldest recorded night has its cause too', async () => {
  const runs = loading((night) => (night === 0 ? 900 : 300), 5);
  const { findings } = await project().watch(runs, { deadline: '10m' });
  expect(findings).toMatchObject([{ kind: 'late', task_id: 'load' }]);
});

test('a DAG that is still late is not green, though that was accepted', async () => {
  const file = baselineFile({ orders: loading(() => 300) });
  const { status, stdout } = await cli('watch', { 'production-file': file, deadline: '5m', accept: 'orders' });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^⚪[^]*Still late/)]);
});
