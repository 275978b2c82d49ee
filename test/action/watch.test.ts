import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/model/time.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { cli, cliJson, folder, type Inputs } from '../support/programs.js';
import { factsIn } from '../support/production.js';
import { proxy } from '../support/proxy.js';
import { changed } from '../support/scenes.js';
import { production } from '../support/scheduled-job.js';
import { before, brief, dueOf, project } from '../support/watching.js';

test('a slow merge is told once, beside what was said before it, until it is fixed', async () => {
  const { airflow, github, pass, merge, watch, texts } = await production();
  expect(await watch()).toMatchObject({
    status: 0,
    summary: expect.stringMatching(/^\*\*✅ No findings/),
    outputs: { message: '' },
  });
  merge(41, 'README.md');
  merge(42);
  github.addComment('github-actions[bot]', '**⚪ `orders` has 1 changed task**\n\n<!-- longpole:plan -->', 42);
  github.addComment('stranger', '**Forged**\n\n<!-- longpole -->', 42);
  pass(450, 450, 450);

  const first = await watch({ deadline: '00:09' });
  expect([first.status, brief(first.report)]).toEqual([
    1,
    ['slower orders load run_10 #42', 'late orders load run_10 #42'],
  ]);
  expect(first.outputs).toMatchObject({
    findings: '2',
    'new-findings': '2',
    message: expect.stringMatching(/^🔴 orders takes 2m .* after #42\. orders missed[^\n]*$/),
  });
  expect(texts(42)[2]).toMatch(
    /^\*\*🔴 Since this was merged, `orders` takes 2m ..s longer in production[^]*for 3 runs[^]*missed its 00:09 deadline on the last 3 runs[^]*said: “`orders` has 1 changed task”/,
  );
  expect([texts(41), github.issues]).toEqual([[], []]);

  const writes = github.written.length;
  expect(await watch({ deadline: '00:09' })).toMatchObject({ status: 0, outputs: { findings: '2', message: '' } });
  github.artifacts.length = 0;
  expect(await watch({ deadline: '00:09' })).toMatchObject({ status: 0, outputs: { findings: '2', message: '' } });
  expect(github.written).toHaveLength(writes);

  merge(43);
  pass(300, 300, 300);
  const fixed = await watch();
  expect([fixed.status, brief(fixed.report)]).toEqual([0, ['faster orders load run_13 #43']]);
  expect(texts(42).slice(2)).toEqual([expect.stringMatching(/^\*\*✅ `orders` is back at its usual time/)]);
  expect(texts(43)).toEqual([expect.stringMatching(/^\*\*🟢 Since this was merged, `orders` takes 2m ..s less/)]);
  const writing = airflow.server.requests.filter(
    ({ method, path }) => method !== 'GET' && !/list$|auth\/token/.test(path),
  );
  expect(writing).toEqual([]);
});

test('what one run said is taken back, and the label accepts what stands', async () => {
  const { github, pass, merge, watch, texts } = await production();
  merge(42, 'sql/load.sql');
  pass(900);
  expect([(await watch()).status, texts(42)]).toEqual([1, [expect.stringContaining('rests on one run')]]);
  pass(300);
  expect([(await watch()).report.findings, texts(42)]).toEqual([[], [expect.stringMatching(/^\*\*⚪ Taken back/)]]);

  pass(300, 300);
  merge(43);
  pass(500, 500, 500);
  expect((await watch()).status).toBe(1);
  github.mergedLabels.set(43, ['Longpole-Accept']);
  expect((await watch()).report).toMatchObject({
    findings: [],
    closed: expect.arrayContaining([expect.objectContaining({ state: 'accepted' })]),
  });
  expect(texts(43)).toEqual([expect.stringContaining('(accepted)')]);
});

test('findings with no pull request share one issue, which closes when they clear, and accepts them if a person declines it', async () => {
  const { github, pass, watch } = await production();
  pass(450, 450, 450);
  await watch();
  expect(github.issues).toMatchObject([{ state: 'open', body: expect.stringContaining('The code did not change') }]);
  pass(300, 300, 300);
  await watch();
  expect(github.issues).toMatchObject([{ state: 'closed', body: expect.stringContaining('has cleared') }]);

  pass(900, 900, 900);
  expect((await watch()).status).toBe(1);
  expect(github.issues).toMatchObject([{ state: 'open' }]);
  github.closeIssue('octocat', 'not_planned');
  expect((await watch()).outputs.findings).toBe('0');
  github.artifacts.length = 0;
  expect(await watch()).toMatchObject({ status: 0, outputs: { findings: '0' } });
  expect(github.issues).toMatchObject([{ state: 'closed' }]);
});

test('without permissions the summary serves alone, and the next job catches up', async () => {
  const { github, pass, merge, watch, texts } = await production();
  merge(42);
  pass(450, 450, 450);
  Object.assign(github.may, { writeComments: false, useIssues: false });
  const refused = await watch();
  expect([refused.status, texts(42), github.stored().orders!.length]).toEqual([1, [], 13]);
  expect(refused.summary).toMatch(/after #42[^]*pull-requests: write[^]*issues: write/);

  Object.assign(github.may, { writeComments: true, useIssues: true });
  expect([(await watch()).status, texts(42).length]).toEqual([0, 1]);
});

test('what was read before Airflow failed is kept, and the rest is not called well', async () => {
  const { airflow, github, watch } = await production();
  airflow.copy('other');
  const failing = await proxy(airflow.url, ({ path }, forward) =>
    path.includes('/dags/other/') ? { status: 500 } : forward(),
  );
  const inputs = { 'dag-id': 'orders,other' };
  const partial = await watch({ ...inputs, 'airflow-url': failing.url });
  expect([partial.status, Object.keys(github.stored())]).toEqual([2, ['orders']]);
  expect(partial.summary).toMatch(/^\*\*⚠️ Airflow did not give the new runs of `other`/);
  await watch(inputs);
  expect(Object.keys(github.stored())).toEqual(['orders', 'other']);
});

test('a slow level stands long after the runs before it are gone, in watch, trace and trends, until it is accepted', async () => {
  const airflow = await MadeUpAirflow.start();
  const repo = project();
  const days = 130;
  repo.merge('dags/orders.py', 'Load more (#42)', before(10, days));
  const file = join(folder(), 'production.json');
  const inputs = { ...airflow.login, 'dag-id': 'orders', 'production-file': file };
  const watch = (more: Inputs = {}) => cliJson('watch', { ...inputs, ...more }, { cwd: repo.root });
  const statuses = [];
  for (let night = 0; night < days; night++) {
    const fields = { run_type: 'scheduled', start_date: new Date(dueOf(night, days)).toISOString() };
    airflow.addRun('orders', changed({ load: { seconds: night < 10 ? 300 : 450 } }), night, fields);
    airflow.nowMs = dueOf(night, days) + DAY_MS / 4;
    if (night % 26 === 25) statuses.push((await watch()).status);
  }
  expect(statuses).toEqual([1, 0, 0, 0, 0]);
  const stored = () => JSON.parse(readFileSync(file, 'utf8'));
  const kept = stored().watch;
  expect([
    factsIn(file, 'orders').profiles.length,
    (kept.dags[0].days.at(-1)[0] - kept.dags[0].days[0][0]) / (DAY_MS / 1000),
  ]).toEqual([30, 99]);

  airflow.addRun('orders', changed({ load: { seconds: 450 } }), days, {
    run_type: 'scheduled',
    start_date: new Date(dueOf(days, days)).toISOString(),
  });
  airflow.nowMs! += DAY_MS;
  await cli('record', { ...airflow.login, 'dag-id': 'orders', 'baseline-file': file });
  expect(stored().watch).toEqual(kept);
  expect((await cli('trace', inputs)).stdout).toMatch(
    /orders has been slower since \d+ \w+, after #42\. load went from 5m/,
  );
  expect((await cli('trends', inputs)).stdout).toMatch(/orders takes 2m ..s longer since \d+ \w+, after #42/);

  expect((await watch({ accept: 'orders:load' })).findings).toEqual([]);
  expect((await watch()).findings).toEqual([]);
  expect((await cli('trace', inputs)).stdout).toContain('No one thing in it was unusual');
});

test('a run that should have ended and has not is a missed deadline', async () => {
  const { airflow, pass, watch } = await production();
  pass(...Array(8).fill(300));
  airflow.replies['/dags/orders/details'] = { timetable_summary: '0 0 * * *', timezone: 'UTC' };
  airflow.nowMs! += DAY_MS;
  const { status, report } = await watch({ deadline: '1h' });
  expect([status, report.findings]).toMatchObject([
    1,
    [{ kind: 'late', description: expect.stringContaining('Airflow made no run') }, { kind: 'stopped' }],
  ]);
});

test('watch starts nothing, and keeps production apart', async () => {
  const { watch } = await production();
  expect(await watch({ trigger: true })).toMatchObject({ status: 2, log: expect.stringContaining('starts nothing') });
  expect(await watch({ key: '' })).toMatchObject({ status: 2, log: expect.stringContaining('needs a key') });
});

test('what was accepted does not cover a later and larger slowdown, nor a far later finish', async () => {
  const { pass, merge, watch } = await production();
  merge(41, 'sql/load.sql');
  pass(600);
  expect(await watch({ deadline: '00:12', accept: 'orders' })).toMatchObject({
    status: 0,
    report: { findings: [] },
  });
  merge(42, 'sql/load.sql');
  pass(3000, 3000);
  const { status, report } = await watch({ deadline: '00:12' });
  expect([status, brief(report)]).toEqual([1, ['slower orders load run_11 #42', 'late orders load run_11 #42']]);
  expect(report.findings[0].from_seconds).toBeCloseTo(600, -2);
});

test('a weekend does not pass for a fix', async () => {
  const { pass, merge, watch } = await production();
  merge(42);
  pass(900, 900, 900);
  await watch();
  pass(300, 300);
  expect(brief((await watch()).report)).toEqual(['slower orders load run_10 #42']);
});

test('the production page is uploaded without a zip, and the summary links to it', async () => {
  const { github, pass, merge, watch } = await production();
  merge(42);
  pass(450, 450, 450);
  const { outputs, summary } = await watch();
  const [{ meta, zip: bytes }] = github.timelines as [any];
  expect([github.timelines.length, meta.name]).toEqual([1, 'longpole-timeline-watch-production.html']);
  expect(bytes.toString()).toMatch(/^<!doctype html>[^]*data-pull="42"[^]*data-repository="http:.*acme\/pipelines"/);
  expect(summary).toContain(`[Open the production page](${outputs['timeline-url']})`);
});
