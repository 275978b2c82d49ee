import { describe, expect, test } from 'vitest';
import { editing, type Fault, when } from '../support/proxy.js';
import { changed, ORDERS } from '../support/scenes.js';
import { production } from '../support/scheduled-job.js';
import { dueOf } from '../support/watching.js';

/** A slowdown that no merge explains stands in the issue. */
async function slowed() {
  const scene = await production();
  scene.pass(450, 450, 450);
  await scene.watch();
  expect(scene.github.issues).toMatchObject([{ state: 'open' }]);
  return { ...scene, issue: scene.github.issues[0], memory: () => JSON.parse(scene.github.baselineText()).watch };
}

describe('a history that was not loaded', () => {
  test.each<[string, () => Fault]>([
    ['the list of artifacts fails', () => when(/GET .*\/artifacts\?/, () => ({ status: 502 }), 4)],
    ['the newest download fails', () => when(/\/zip/, () => ({ status: 503 }), 4)],
    ['a listed artifact is not found', () => when(/\/zip/, () => ({ status: 404 }))],
    ['the run of a listed artifact is not found', () => when(/actions\/runs/, () => ({ status: 404 }))],
  ])('is left as it is if %s at the start', async (_, fault) => {
    const { github, watch, faulty, issue } = await slowed();
    await watch();
    const [artifacts, body] = [github.artifacts.length, issue.body];
    const { status, log } = await watch({}, await faulty(fault()));
    expect([status, log]).toEqual([2, expect.stringContaining('the history is as it was')]);
    expect([github.artifacts.length, issue.body]).toEqual([artifacts, body]);
    expect((await watch()).outputs).toMatchObject({ findings: '1', 'new-findings': '0' });
  });

  test('keeps its findings if the first list wrongly lacks it', async () => {
    const { watch, faulty, memory } = await slowed();
    const kept = memory();
    const empty = editing((body) => Object.assign(body, { artifacts: [], total_count: 0 }));
    const { summary } = await watch({}, await faulty(when(/GET .*\/artifacts\?/, empty, 1)));
    expect([memory().dags, summary]).toEqual([kept.dags, expect.stringContaining('had not loaded')]);
  });
});

test('a re-run that fails to replace its artifact loses nothing', async () => {
  const { github, pass, watch, faulty } = await production();
  pass(450, 450, 450);
  const { run } = await watch({ accept: 'orders' });
  let creates = 0;
  const refusal = { status: 400, body: { code: 'internal', msg: 'No' } };
  // The first finds the name taken, and the second makes the spare.
  const fault = when(/CreateArtifact/, (_, forward) => (++creates === 3 ? refusal : forward()));
  expect((await watch({}, { run, ...(await faulty(fault)) })).status).toBe(2);
  expect(github.artifacts.map(({ meta }) => meta.name)).toEqual(['longpole-spare-production-main']);
  expect((await watch()).report).toMatchObject({ history: 'loaded', findings: [], closed: [{ state: 'accepted' }] });
});

test('a lost history is said to be lost, and its finding stays in the issue until a person accepts it', async () => {
  const { airflow, github, pass, watch, issue } = await slowed();
  pass(...Array(7).fill(450));
  // Airflow has cleaned up the runs from before the slowdown.
  airflow.runs('orders').splice(10);
  github.artifacts.length = 0;
  const lost = await watch();
  expect(lost.summary).toMatch(/^\*\*⚠️ Production's history is lost/);
  expect(lost.report).toMatchObject({
    history: 'lost',
    unaccounted: [{ kind: 'slower', dag_id: 'orders', task_id: 'load' }],
  });

  expect((await watch()).summary).toMatch(/^\*\*⚠️ 1 earlier finding may still stand/);
  expect(issue).toMatchObject({ state: 'open', body: expect.stringMatching(/`orders` got slower.*`load`.*is lost/) });
  expect((await watch({ accept: 'orders:load' })).summary).toMatch(/^\*\*✅/);
  expect([issue.state, (await watch()).report.unaccounted]).toEqual(['closed', []]);
});

test('a lost history is noticed from a comment on a pull request', async () => {
  const { airflow, github, pass, merge, watch } = await production();
  merge(42);
  pass(450, 450, 450);
  await watch();
  pass(...Array(7).fill(450));
  airflow.runs('orders').splice(10);
  github.artifacts.length = 0;
  expect((await watch()).report).toMatchObject({ history: 'lost', unaccounted: [{ task_id: 'load' }] });
  expect(github.issues).toMatchObject([{ state: 'open' }]);
});

test('there is no all-clear while the issue cannot be read', async () => {
  const { watch, faulty } = await production();
  const { summary } = await watch({}, await faulty(when(/GET .*\/issues\?/, () => ({ status: 502 }))));
  expect(summary).toMatch(/^\*\*⚠️ GitHub did not give the earlier findings/);
});

test('a job without the deadline does not take a miss for over', async () => {
  const { github, watch } = await production();
  await watch({ deadline: '00:01' });
  expect((await watch()).report.unaccounted).toMatchObject([
    { kind: 'late', description: expect.stringContaining('has no deadline') },
  ]);
  expect(github.issues[0].state).toBe('open');
  expect((await watch({ deadline: '00:01' })).outputs).toMatchObject({ findings: '1', 'new-findings': '0' });
});

test('a slow task that is renamed has not cleared, though a run shows both names', async () => {
  const { airflow, pass, watch, issue } = await slowed();
  const renamed = JSON.parse(JSON.stringify(ORDERS).replaceAll('"load"', '"load_v2"'));
  const night = (count: number) => {
    const fields = { run_type: 'scheduled', start_date: new Date(dueOf(count)).toISOString() };
    airflow.addRun('orders', changed({ load_v2: { seconds: 450 } }, renamed), count, fields);
  };
  // The night before the rename is read after it.
  pass(450);
  for (let count = 14; count < 24; count++) night(count);
  await watch();
  expect((await watch()).report.findings).toMatchObject([{ kind: 'slower', task_id: 'load_v2' }]);
  expect(issue.state).toBe('open');
});

test("a bot's label accepts nothing", async () => {
  const { github, watch, issue } = await slowed();
  github.labeller = 'labeler[bot]';
  issue.labels = [{ name: 'longpole-accept' }];
  expect((await watch()).outputs.findings).toBe('1');
});

test('an acceptance that comes while a job runs is not undone', async () => {
  const { github, pass, watch, faulty, issue } = await slowed();
  pass(450);
  const closing = editing(() => github.closeIssue('octocat', 'not_planned'));
  await watch({}, await faulty(when(/GET .*\/issues\?/, closing, 1)));
  expect([issue.state, (await watch()).outputs.findings]).toEqual(['closed', '0']);
});

test('what a person writes below the issue is kept', async () => {
  const { github, pass, watch, issue } = await slowed();
  issue.body += '\r\n\r\nThe warehouse team knows.';
  pass(450);
  await watch({ deadline: '00:09' });
  expect([github.issues.length, issue.body]).toEqual([1, expect.stringMatching(/missed its 00:09[^]*team knows\.$/)]);
});

test("a job on another branch leaves the default branch's issue alone", async () => {
  const { watch, issue } = await slowed();
  const { body } = issue;
  await watch({ threshold: '90%' }, { env: { GITHUB_REF: 'refs/heads/trial' } });
  expect(issue).toMatchObject({ state: 'open', body });
});

test('a slow DAG that is renamed has not cleared', async () => {
  const { airflow, github, watch, issue } = await slowed();
  for (const [path, reply] of Object.entries(airflow.replies).filter(([key]) => key.startsWith('/dags/orders'))) {
    airflow.replies[path.replace('orders', 'orders_v2')] = JSON.parse(
      JSON.stringify(reply).replaceAll('"orders"', '"orders_v2"'),
    );
    delete airflow.replies[path];
  }
  airflow.runs('orders_v2').splice(2);
  const renamed = { 'dag-id': 'orders*' };
  expect((await watch(renamed)).summary).toMatch(/^\*\*⚠️ 1 earlier finding may still stand/);
  expect(issue).toMatchObject({ state: 'open', body: expect.stringContaining('no longer watched') });

  github.closeIssue('octocat', 'not_planned');
  for (const day of [1, 2])
    expect([day, (await watch(renamed)).report.unaccounted, issue.state]).toEqual([day, [], 'closed']);
});

test.each([
  ['a stale bot', 'github-actions[bot]', 'not_planned', []],
  ["a stale bot with a person's token", 'octocat', 'not_planned', [{ name: 'Stale' }]],
  ['"Fixes #N"', 'octocat', 'completed', []],
] as const)('an issue that %s closed accepts nothing, and opens again', async (_, login, reason, labels) => {
  const { github, watch, issue, texts } = await slowed();
  issue.labels = labels;
  github.closeIssue(login, reason);
  expect((await watch()).outputs).toMatchObject({ findings: '1', 'new-findings': '0' });
  expect([issue.state, texts(issue.number)]).toEqual(['open', [expect.stringContaining('close it as “not planned”')]]);
});

test('an issue that a fix closed stays closed once the runs show the fix', async () => {
  const { github, pass, watch, issue, texts } = await slowed();
  github.closeIssue('octocat', 'completed');
  pass(300, 300, 300);
  await watch();
  expect([(await watch()).report.unaccounted, issue.state, texts(issue.number)]).toEqual([[], 'closed', []]);
});

test('the label accepts what the issue lists, and nothing that comes later', async () => {
  const { pass, watch, issue } = await slowed();
  issue.labels = [{ name: 'data' }, { name: 'longpole-accept' }];
  expect((await watch()).outputs.findings).toBe('0');
  expect(issue).toMatchObject({ state: 'closed', labels: [{ name: 'data' }] });
  pass(900, 900, 900);
  await watch();
  expect([(await watch()).outputs.findings, issue.state]).toEqual(['1', 'open']);
});
