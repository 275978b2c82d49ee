import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/model/time.js';
import { when } from '../support/proxy.js';
import { production } from '../support/scheduled-job.js';
import { dueOf } from '../support/watching.js';

test('a finding that joins an open issue gets one comment, even if the edit fails', async () => {
  const { github, pass, watch, texts, faulty } = await production();
  pass(450, 450, 450);
  await watch();
  const [{ number }] = github.issues;
  await watch({ deadline: '00:09' }, await faulty(when(/^PATCH/, () => ({ status: 422, body: { message: 'No' } }))));
  await watch({ deadline: '00:09' });
  await watch({ deadline: '00:09' });
  expect(texts(number)).toEqual([expect.stringMatching(/^🔴 New: .* `orders` missed its 00:09 deadline/)]);
  expect(github.issues[0].body).toContain('missed its 00:09 deadline');
});

test("a miss that joins a pull request's comment gets a comment of its own", async () => {
  const { pass, merge, watch, texts } = await production();
  merge(42);
  pass(450, 450, 450);
  await watch();
  await watch({ deadline: '00:09' });
  await watch({ deadline: '00:09' });
  expect(texts(42)).toEqual([
    expect.stringMatching(/Since this was merged[^]*missed/),
    expect.stringMatching(/^🔴 New: .* `orders` missed/),
  ]);
});

test('the finding of a locked pull request is told in the issue, until that is unlocked', async () => {
  const { github, pass, merge, watch, texts } = await production();
  merge(42);
  pass(450, 450, 450);
  github.locked.add(42);
  const { summary } = await watch();
  expect(summary).toContain('conversation is locked');
  expect(summary).not.toContain('permission');
  await watch();
  expect(github.issues).toMatchObject([{ state: 'open', body: expect.stringContaining('after #42') }]);
  github.locked.clear();
  await watch();
  expect([texts(42).length, github.issues[0].state]).toEqual([1, 'closed']);
});

test.each([
  ['issues are turned off', { hasIssues: false }, 1, 0, 'issues are turned off'],
  ['the quota is full', { isQuotaFull: true }, 2, 1, 'storage quota is full'],
])('if %s, the job names the cure and still tells the finding', async (_, state, status, issues, cure) => {
  const { github, pass, watch } = await production();
  pass(450, 450, 450);
  Object.assign(github, state);
  const job = await watch();
  expect([job.status, github.issues.length, job.outputs['new-findings']]).toEqual([status, issues, '1']);
  expect(job.summary).toMatch(new RegExp(`takes 2m ..s longer[^]*${cure}`));
  expect(job.summary).not.toMatch(/Run the job again|permission/);
});

test('a token that GitHub does not know is no missing permission', async () => {
  const { watch } = await production();
  expect(await watch({ 'github-token': 'expired' })).toMatchObject({
    status: 2,
    log: expect.stringContaining('Check github-token'),
  });
});

test('a hundred findings with long ids fit the issue, and closing it accepts them all', async () => {
  const { airflow, github, watch } = await production();
  for (let dag = 0; dag < 100; dag++) {
    const dagId = `wide-${randomBytes(40).toString('hex').replace(/../g, '$&.-')}`;
    const fields = { run_type: 'scheduled', start_date: new Date(dueOf(9)).toISOString() };
    airflow.addRun(dagId, { load: { seconds: 600 } }, 0, fields);
  }
  const inputs = { 'dag-id': 'wide-*', deadline: '5m' };
  expect((await watch(inputs)).report).toMatchObject({ findings: { length: 100 }, warnings: [] });
  expect(github.issues).toHaveLength(1);
  github.closeIssue('octocat', 'not_planned');
  expect((await watch(inputs)).outputs.findings).toBe('0');
});

test('pages live a week, and old histories go once they fill 100 MB, but never the newest', async () => {
  const { github, watch } = await production();
  await watch();
  const text = github.baselineText();
  const [{ meta: first }] = github.artifacts.splice(0) as [any];
  for (let age = 25; age > 0; age--) {
    const meta = github.addArtifact(first.name, github.newRun('schedule', 'main'), text);
    Object.assign(meta, { size_in_bytes: 9e6, created_at: new Date(Date.now() - age * DAY_MS).toISOString() });
  }
  const ids = () => github.artifacts.map(({ meta }) => meta.id);
  const stored = ids();

  github.may.writeActions = false;
  expect((await watch()).summary).toMatch(/225 MB.*actions: write/);
  expect(ids()).toHaveLength(26);
  github.may.writeActions = true;
  expect((await watch()).report.warnings).toEqual([]);
  expect(ids().slice(0, -2)).toEqual(stored.slice(-11));

  const daysLeft = ({ meta }: any) => Math.round((Date.parse(meta.expires_at) - Date.now()) / DAY_MS);
  expect([daysLeft(github.artifacts.at(-1)), github.timelines.map(daysLeft)]).toEqual([90, [7, 7, 7]]);
});

test('a miss that could not be told is told by the next job, though it is over by then', async () => {
  const { github, pass, watch, faulty } = await production();
  await watch({ deadline: '00:09' });
  pass(900);
  await watch({ deadline: '00:09' }, await faulty(when(/^POST .*\/issues$/, () => ({ status: 502 }))));
  pass(300);
  await watch({ deadline: '00:09' });
  expect(github.issues).toMatchObject([{ body: expect.stringContaining('missed its 00:09 deadline') }]);
});

test('a comment is edited when its state changes, and not each day', async () => {
  const { github, pass, merge, watch, texts } = await production();
  merge(42);
  pass(450, 450, 450);
  await watch();
  const writes = github.written.length;
  for (const nights of [1, 4]) {
    pass(...Array(nights).fill(450));
    await watch();
  }
  expect(github.written).toHaveLength(writes);
  pass(300, 300, 300);
  await watch();
  expect(texts(42)).toEqual([expect.stringContaining('back at its usual time')]);
});

test.each([
  ['comment', [42], [1, 0]],
  ['open issue', [], [0, 1]],
])('two jobs at once leave one %s', async (_, pulls, counts) => {
  const { github, pass, merge, watch, faulty } = await production();
  for (const pull of pulls) merge(pull);
  pass(450, 450, 450);
  // Neither writes before both have read.
  const waiting: (() => void)[] = [];
  const together = when(/^POST .*\/(comments|issues)$/, async (_request, forward) => {
    await new Promise<void>((resolve) => waiting.push(resolve) >= 2 && waiting.forEach((release) => release()));
    return forward();
  });
  const options = await faulty(together);
  await Promise.all([watch({}, options), watch({}, options)]);
  expect([github.comments.length, github.issues.filter(({ state }) => state === 'open').length]).toEqual(counts);
});
