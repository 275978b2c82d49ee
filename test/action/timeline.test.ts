import { readFileSync } from 'node:fs';
import { strFromU8, unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { MODEL } from '../support/building.js';
import { folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { team } from '../support/story.js';

test("the comment links to the uploaded timeline, and the annotation is on the slow model's file", async () => {
  const { github, pullRequest } = await team();
  const workspace = folder({
    'dags/building.py': 'dbt_build("dbt_build")',
    'dags/lifetime/dbt_project.yml': '',
    [`dags/${MODEL}`]: '',
    'dags/lifetime/target/run/customer_ltv.sql': '',
    'reports/customer_ltv.sql': '',
  });
  const { log, outputs, run } = await pullRequest({ 'dag-id': 'building', trigger: false }, { workspace });
  expect(log).toMatch(new RegExp(`^::error .*file=dags/${MODEL}`, 'm'));
  const [{ meta, zip: unzipped }, { meta: zipMeta, zip }] = github.timelines as [any, any];
  expect([meta.name, zipMeta.name]).toEqual(['longpole-timeline.html', 'longpole-timeline']);
  const url = `http://github.localhost/acme/pipelines/actions/runs/${run.id}/artifacts/${meta.id}`;
  expect([outputs['timeline-url'], github.comments[0].body]).toEqual([
    url,
    expect.stringContaining(`[Open the whole timeline](${url})`),
  ]);
  const page = strFromU8(unzipSync(zip)['timeline.html']!);
  expect(page).toContain('"name":"customer_ltv"');
  expect([readFileSync(outputs['timeline-file']!, 'utf8'), unzipped.toString()]).toEqual([page, page]);
});

test('where GitHub takes only a zip, the comment links to that', async () => {
  const { github, pullRequest, faultyGitHub } = await team();
  const options = await faultyGitHub(({ json }, forward) =>
    json?.name?.endsWith('.html') ? { status: 400, body: { msg: 'invalid mime type' } } : forward(),
  );
  const { outputs } = await pullRequest({}, options);
  const [{ meta }] = github.timelines as [any];
  expect([meta.name, outputs['timeline-url']]).toEqual(['longpole-timeline', expect.stringMatching(`/${meta.id}$`)]);
});

test('a timeline that cannot be uploaded costs only the link', async () => {
  const { github, pullRequest, faultyGitHub } = await team();
  const options = await faultyGitHub(
    when(/CreateArtifact/, () => ({ status: 403, body: { msg: 'Storage quota has been hit' } })),
  );
  expect(await pullRequest({}, options)).toMatchObject({
    status: 0,
    outputs: { verdict: 'unchanged', 'timeline-url': '' },
  });
  expect(github.comments[0].body).not.toContain('whole timeline');
});

test('a push stores the steps of its longest tasks', async () => {
  const { github, push } = await team();
  await push({ 'dag-id': 'building', trigger: false });
  expect(github.baselineText()).toContain('"name":"customer_ltv"');
});
