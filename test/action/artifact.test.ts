import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { ARTIFACT, team } from '../support/story.js';

const MEBIBYTE = 2 ** 20;

test("the first pull request is judged against Airflow's history, without earlier pull requests' runs", async () => {
  const { airflow, pullRequest } = await team();
  airflow.plays('slow');
  for (let round = 0; round < 2; round++) {
    const { report } = await pullRequest({ 'confirm-runs': 5 });
    expect(report.dags[0]).toMatchObject({ verdict: 'regression', baseline: { source: 'airflow', runs: 10 } });
    expect(report.warnings).toEqual([expect.stringContaining('no baseline artifact yet')]);
  }
});

test("newer artifacts from a fork's main, a pull request or another branch are ignored", async () => {
  const { airflow, github, push, pullRequest } = await team();
  await push({ runs: 2 });
  const runs = [
    github.newRun('pull_request', 'main', 2),
    github.newRun('push', 'main', 2),
    github.newRun('pull_request', 'main'),
    github.newRun('push', 'next'),
  ];
  for (const run of runs) github.addArtifact(ARTIFACT, run, 'not a baseline');
  github.addArtifact(ARTIFACT, runs[0]!, 'not a baseline').workflow_run = null;
  for (let count = 0; count < 120; count++) github.addArtifact(ARTIFACT, runs[0]!, 'not a baseline');
  airflow.plays('slow');
  expect((await pullRequest()).report.dags[0]).toMatchObject({
    verdict: 'regression',
    baseline: { source: 'artifact', runs: 10, runs_from_airflow: 8 },
  });
});

test('once a slowdown is merged, the next pull request is not blamed for it', async () => {
  const { airflow, push, pullRequest } = await team();
  await push({ runs: 5 });
  airflow.plays('slow');
  const merge = { env: { GITHUB_SHA: 'd'.repeat(40) } };
  expect((await push({ 'confirm-runs': 0 }, merge)).outputs.verdict).toBe('regression');
  expect((await pullRequest()).outputs.verdict).toBe('unchanged');
});

test('a failed run and a tag stay out of the baseline', async () => {
  const { airflow, github, push } = await team();
  await push({}, { env: { GITHUB_REF: 'refs/tags/main' } });
  airflow.plays(airflow.recording('failing', 'example'));
  expect((await push({ 'dag-id': 'failing' })).status).toBe(1);
  expect(github.artifacts).toEqual([]);
});

test('two pushes at once lose no run', async () => {
  const { airflow, github, push, faultyGitHub } = await team();
  // Neither job may upload until both have read the history.
  let release: (value?: unknown) => void;
  const both = new Promise((resolve) => (release = resolve));
  let waiting = 0;
  const options = await faultyGitHub(
    when(/CreateArtifact/, (_, forward) => (++waiting === 2 && release(), both.then(() => forward()))),
  );
  await Promise.all([push({}, options), push({}, options)]);
  expect([github.stored(0), github.stored(1)].map((stored) => stored.nightly_orders!.length)).toEqual([1, 1]);
  await push();
  expect(github.stored().nightly_orders!.sort()).toEqual(airflow.triggered.map((run) => run.dag_run_id).sort());
});

test('a re-run meets a 409, and keeps the history of its first attempt and of DAGs that it did not run', async () => {
  const { airflow, github, push } = await team();
  airflow.copy('other');
  await push({ 'dag-id': 'other' });
  const { run } = await push();
  expect((await push({}, { run })).log).not.toContain('::warning');
  expect(github.artifacts).toHaveLength(2);
  expect(Object.values(github.stored()).map((ids) => ids.length)).toEqual([2, 1]);
});

test.each([
  ['has expired', (artifact: any) => (artifact.expired = true)],
  ['has lost its run', (artifact: any) => (artifact.workflow_run.id = 1)],
])('an artifact that %s gives way to the one before, then to Airflow', async (_, spoil) => {
  const { github, push, pullRequest } = await team();
  await push();
  await push();
  for (const [index, baseline] of [
    [1, { source: 'artifact', runs: 10, runs_from_airflow: 9 }],
    [0, { source: 'airflow' }],
  ] as const) {
    spoil(github.artifacts[index]!.meta);
    const { report } = await pullRequest();
    expect(report).toMatchObject({ dags: [{ baseline }], warnings: [expect.stringContaining('expired or vanished')] });
  }
});

test('an artifact that vanishes after the list falls back', async () => {
  const { push, pullRequest, faultyGitHub } = await team();
  await push();
  const { report } = await pullRequest({}, await faultyGitHub(when(/\/zip/, () => ({ status: 410, body: {} }))));
  expect(report).toMatchObject({
    dags: [{ baseline: { source: 'airflow' } }],
    warnings: [expect.stringContaining('vanished')],
  });
});

test('without actions: read it falls back, names the permission and hides no history', async () => {
  const { github, push } = await team();
  await push();
  github.may.readActions = false;
  const { status, log } = await push();
  expect([status, github.artifacts.length]).toEqual([0, 1]);
  expect(log).toMatch(/::warning::.*actions: read/);
});

test.each([
  ['is corrupt', () => '{"format":1,"dags":[{'],
  ['is in the newer format 5', () => '{"format":5}'],
  ['is not a zip file', () => Buffer.from('<html>')],
  ['over the limit of 32 MiB packed', () => Buffer.alloc(33 * MEBIBYTE)],
  [
    'over the limit of 64 MiB unpacked',
    () => Buffer.from(zipSync({ 'baseline.json': new Uint8Array(65 * MEBIBYTE) }, { level: 1 })),
  ],
])('an artifact is refused by name and not replaced: %s', async (why, content) => {
  const { airflow, github, push } = await team();
  github.addArtifact(ARTIFACT, github.newRun('push', 'main'), content());
  const { status, log } = await push({}, { env: { NODE_OPTIONS: '--max-old-space-size=128' } });
  expect([status, github.artifacts.length, airflow.triggered]).toEqual([2, 1, []]);
  expect(log).toMatch(new RegExp(`::error::.*${ARTIFACT}.*${why}`));
});

test('on GitHub Enterprise Server the artifact gives way to baseline-file', async () => {
  const { github, push, pullRequest } = await team();
  const options = { workspace: folder(), env: { GITHUB_SERVER_URL: 'https://git.example.com' } };
  expect((await push({}, options)).log).toMatch(/::warning::.*Set baseline-file/);
  const file = { 'baseline-file': '.longpole/baseline.json' };
  await push(file, options);
  const before = readFileSync(join(options.workspace, file['baseline-file']), 'utf8');
  expect((await pullRequest(file, options)).report.dags[0].baseline).toMatchObject({
    source: 'file',
    runs: 10,
    runs_from_airflow: 9,
  });
  expect(readFileSync(join(options.workspace, file['baseline-file']), 'utf8')).toBe(before);
  expect(github.artifacts).toEqual([]);
});

test('an artifact that GitHub fails to send gives way to the one before, and is not hidden by a new one', async () => {
  const { github, push, faultyGitHub } = await team();
  await push();
  await push();
  const fault = when(new RegExp(`/${github.artifacts[1]!.meta.id}/zip`), () => ({ status: 400, body: {} }));
  const { report } = await push({}, await faultyGitHub(fault));
  expect(report.dags[0].baseline).toMatchObject({ source: 'artifact', runs: 10, runs_from_airflow: 9 });
  expect([github.artifacts.length, report.warnings[1]]).toEqual([2, expect.stringContaining('not added')]);
});
