import { expect, test } from 'vitest';
import { PERSONAL_TOKEN } from '../support/github.js';
import { folder, startAction } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { MAJORS } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

const MARKER = '<!-- longpole -->';

test.each(MAJORS)('on Airflow %i a slowdown fails with its cause, and a fix rewrites the comment', async (major) => {
  const { airflow, github, push, pullRequest } = await team(major);
  expect((await push({ runs: 3 })).status).toBe(0);

  airflow.plays('slow');
  const workspace = folder({ 'dags/nightly_orders.py': 'x = 1\nenrich = sleep("enrich_customers", 14)\n' });
  const slow = await pullRequest({}, { workspace });
  expect(slow).toMatchObject({ status: 1, outputs: { verdict: 'regression' } });
  expect(slow.report.dags[0]).toMatchObject({
    baseline: { source: 'artifact', runs: 10, runs_from_airflow: 7 },
    run_id: slow.outputs['dag-run-id'],
  });
  expect(Number(slow.outputs['change-seconds'])).toBeCloseTo(9, -0.5);
  expect(slow.log).toMatch(/^::error .*file=dags\/nightly_orders.py,line=2::nightly_orders is .* slower/m);
  const [first, second] = github.comments[0].body.split('\n');
  expect(first).toMatch(/^\*\*🔴 `nightly_orders` is .*s slower in staging \(\+\d+%\)\*\*/);
  expect(second).toMatch(/^`enrich_customers` went from .* now holds up `join` in place of `load_orders`\.$/);
  expect(slow.summary).toContain(second);
  expect(github.artifacts).toHaveLength(1);

  airflow.plays('usual');
  expect(await pullRequest()).toMatchObject({ status: 0, outputs: { verdict: 'unchanged' } });
  expect(github.comments).toEqual([expect.objectContaining({ body: expect.stringContaining('is unchanged') })]);
  expect(airflow.triggered).toHaveLength(3 + 2 + 1);
});

test('on-change is silent on a clean pull request, and clears an old alarm', async () => {
  const { airflow, github, pullRequest } = await team();
  await pullRequest({ comment: 'on-change' });
  expect(github.written).toEqual([]);
  airflow.plays('slow');
  await pullRequest({ comment: 'on-change' });
  expect(github.comments[0].body).toContain('slower');
  airflow.plays('usual');
  await pullRequest({ comment: 'on-change' });
  expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('is unchanged')]);
});

test('report only: comment never and fail-on never leave just the summary', async () => {
  const { airflow, github, pullRequest } = await team();
  airflow.plays('slow');
  const { status, outputs, summary, log } = await pullRequest({ comment: 'never', 'fail-on': 'never' });
  expect([status, outputs.verdict, github.written]).toEqual([0, 'regression', []]);
  expect(summary).toContain('slower');
  expect(log).not.toContain('::error');
});

test('while the run goes on, the comment says so in place of the old verdict', async () => {
  const { airflow, github, inputs } = await team();
  const old = github.addComment('github-actions[bot]', `All is well\n\n${MARKER}`);
  airflow.holds = true;
  const job = startAction(github, 'pull_request', inputs);
  await until('a link to the run', () => old.body.includes(`${airflow.url}/dags/nightly_orders/runs/longpole_pr__`));
  expect(old.body).toMatch(/^\*\*⏳ Longpole is running/);
  airflow.holds = false;
  await job.ended;
  expect(old.body).toContain('is unchanged');
});

test('a job that a newer commit overtook leaves the newer comment alone', async () => {
  const { github, pullRequest } = await team();
  github.addComment('github-actions[bot]', `The newer verdict\n\n${MARKER}`);
  expect((await pullRequest({}, { headSha: 'd'.repeat(40) })).outputs.verdict).toBe('unchanged');
  expect(github.written).toEqual([]);
});

test('a mistake in a setting replaces the old verdict', async () => {
  const { github, pullRequest } = await team();
  const old = github.addComment('github-actions[bot]', `All is well\n\n${MARKER}`);
  const { status, log, outputs } = await pullRequest({ threshold: 'lots' });
  expect([status, outputs.verdict]).toEqual([2, 'error']);
  expect(log.match(/^::error.*/gm)).toEqual([expect.stringContaining('threshold must be a percentage')]);
  expect(old.body).toContain('could not check');
});

test('a label added after the event accepts a slowdown, but not a failure', async () => {
  const { airflow, github, on, pullRequest } = await team();
  github.labels = ['Longpole-Accept'];
  airflow.plays('slow');
  expect(await pullRequest()).toMatchObject({
    status: 0,
    report: { verdict: 'regression', accepted_by: 'Longpole-Accept' },
  });
  expect(github.comments[0].body).toContain('accepts the slowdown');
  expect(await on('merge_group')()).toMatchObject({ status: 0, outputs: { verdict: 'regression' } });
  airflow.plays(airflow.recording('failing', 'example'));
  expect((await pullRequest({ 'dag-id': 'failing' })).status).toBe(1);
});

test('a push comments on the pull request that it merged, and a merge group gets only the summary', async () => {
  const { airflow, github, on, push } = await team();
  airflow.plays('slow');
  expect(await on('merge_group')()).toMatchObject({ status: 1, summary: expect.stringContaining('slower') });
  expect([github.comments, github.artifacts]).toEqual([[], []]);
  github.isMerged = true;
  await push();
  expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('enrich_customers')]);
});

test('jobs with their own keys keep their own comments and artifacts', async () => {
  const { airflow, github, push, pullRequest } = await team();
  airflow.copy('other');
  const shards = [{ key: 'a', 'dag-id': 'other' }, { key: 'a/b --> c' }];
  const run = github.newRun('push', 'main');
  await Promise.all(shards.map((shard) => push(shard, { run })));
  expect([github.stored(0), github.stored(1)].flatMap(Object.keys).sort()).toEqual(['nightly_orders', 'other']);
  for (let round = 0; round < 2; round++) await Promise.all(shards.map((shard) => pullRequest(shard)));
  expect(github.comments.map(({ body }) => /`(\w+)` is unchanged/.exec(body)?.[1]).sort()).toEqual([
    'nightly_orders',
    'other',
  ]);
});

test('its comment is found behind 100 others, and a pasted marker is not taken for it', async () => {
  const { github, pullRequest } = await team();
  const pasted = github.addComment('contributor', `Look:\n${MARKER}`);
  for (let count = 0; count < 100; count++) github.addComment('contributor', 'A remark');
  await pullRequest();
  await pullRequest();
  expect(github.comments).toHaveLength(102);
  expect(pasted.body).toBe(`Look:\n${MARKER}`);
});

test('with a personal token it finds the comment of that user', async () => {
  const { github, pullRequest } = await team();
  await pullRequest({ 'github-token': PERSONAL_TOKEN });
  await pullRequest({ 'github-token': PERSONAL_TOKEN });
  expect(github.comments.map(({ user }) => user.login)).toEqual(['release-robot']);
});

test.each([
  ['after it was made', true],
  ['before it was made', false],
])('a 502 on the comment %s leaves exactly one', async (_, wasMade) => {
  const { github, pullRequest, faultyGitHub } = await team();
  const fault = when(/POST .*comments/, async (_, forward) => ({ ...(wasMade && (await forward())), status: 502 }), 1);
  await pullRequest({}, await faultyGitHub(fault));
  expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('is unchanged')]);
});

test('with a read-only token the verdict and the summary arrive, and the permission is named', async () => {
  const { airflow, github, pullRequest } = await team();
  github.may.writeComments = false;
  airflow.plays('slow');
  const { status, summary, log } = await pullRequest();
  expect(status).toBe(1);
  expect(summary).toContain('slower');
  expect(log.match(/^::warning::.*pull-requests: write/gm)).toHaveLength(1);
});

test.each([
  ['a fork', { fork: true }],
  ['Dependabot', { env: { GITHUB_ACTOR: 'dependabot[bot]' } }],
])('a pull request from %s with no credentials is skipped with a notice', async (_, options) => {
  const { airflow, pullRequest } = await team();
  const { status, outputs, log } = await pullRequest({ username: '', password: '' }, options);
  expect([status, outputs.verdict, airflow.server.requests]).toEqual([0, 'skipped', []]);
  expect(log).toMatch(/^::notice::.*skipped/m);
});

test("the team's own pull request with no credentials is an error", async () => {
  const { pullRequest } = await team();
  expect(await pullRequest({ password: '' })).toMatchObject({
    status: 2,
    log: expect.stringContaining('password is empty'),
  });
});

test('a fork whose token-command has no cloud login is skipped too', async () => {
  const { pullRequest } = await team();
  const inputs = { username: '', password: '', 'token-command': 'exit 1' };
  expect(await pullRequest(inputs, { fork: true })).toMatchObject({ status: 0, outputs: { verdict: 'skipped' } });
  expect((await pullRequest(inputs)).status).toBe(2);
});

test('a neighbour that holds the pool makes the verdict inconclusive, and is named', async () => {
  const { airflow, github, pullRequest } = await team();
  const later = (date: string) => new Date(Date.parse(date) + 60_000).toISOString();
  const held = structuredClone(airflow.recording('nightly_orders', airflow.runs('nightly_orders')[0].dag_run_id));
  const join = held.list.task_instances.find((row: any) => row.task_id === 'join');
  for (const field of ['queued_when', 'start_date', 'end_date']) join[field] = later(join[field]);
  join.pool = 'shared';
  held.run.end_date = later(held.run.end_date);
  const [hog] = airflow.recording('neighbour', 'example').list.task_instances;
  Object.assign(hog, {
    state: 'running',
    end_date: null,
    queued_when: '2020-01-01T00:00:00Z',
    start_date: '2020-01-01T00:00:00Z',
  });
  airflow.plays(held);
  expect(await pullRequest()).toMatchObject({ status: 0, outputs: { verdict: 'inconclusive' } });
  expect(airflow.triggered).toHaveLength(2);
  expect(github.comments[0].body).toMatch(
    /late in staging, but this change may not be why.*\nIt spent .* more than usual waiting for pool `shared`/,
  );
  expect(github.comments[0].body).toMatch(/Not counted: 1m 0[01]s waiting for pool `shared`\./);
  expect(github.comments[0].body).toContain('held by `neighbour:hog`');
});

test('in a merge queue, the label of a pull request ahead counts too', async () => {
  const { airflow, github, on } = await team();
  airflow.plays('slow');
  github.queued.set(5, []);
  expect((await on('merge_group')()).status).toBe(1);
  github.queued.set(6, ['longpole-accept']);
  expect(await on('merge_group')()).toMatchObject({
    status: 0,
    summary: expect.stringContaining('on pull request 6, ahead in the queue'),
  });
});

test('under fail-on: inconclusive that verdict fails the check, is explained, and can be accepted', async () => {
  const { github, pullRequest } = await team();
  const inputs = { 'production-file': 'missing.json', 'fail-on': 'inconclusive', comment: 'on-change' };
  expect(await pullRequest(inputs)).toMatchObject({
    status: 1,
    log: expect.stringMatching(/^::error .*missing\.json/m),
  });
  expect(github.comments[0].body).toContain('`missing.json` does not exist');
  github.labels = ['longpole-accept'];
  expect(await pullRequest(inputs)).toMatchObject({ status: 0, outputs: { verdict: 'inconclusive' } });
});

test("the verdict's annotation comes before any number of warnings", async () => {
  const { airflow, pullRequest } = await team();
  airflow.plays('slow');
  const strays = Array.from({ length: 12 }, (_, index) => `gone_${index}: {}`);
  const workspace = folder({ '.github/longpole.yml': `dags: {${strays.join(', ')}}` });
  const { log } = await pullRequest({ 'fail-on': 'never' }, { workspace });
  expect(log.match(/^::warning.*/gm)![0]).toContain('nightly_orders is');
});
