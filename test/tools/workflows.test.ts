import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../src/settings/config.js';
import { parseSettings } from '../../src/settings/schema.js';
import { JOB_TOKEN } from '../support/github.js';
import { folder, jobFor, launch } from '../support/programs.js';
import { PASSWORD } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';

const USES = 'your-org/longpole@main';
const yamlIn = (file: string) =>
  [...readFileSync(file, 'utf8').matchAll(/^```yaml\n(.*?)^```/gms)].map((match) => match[1]!);
const [README] = yamlIn('README.md') as [string];
const [START_CONFIG, ...START_WORKFLOWS] = yamlIn('docs/start.md');
/** A recipe that shows only steps goes into the smallest workflow around them. */
const asWorkflow = (text: string) =>
  text.startsWith('- ')
    ? `on: push\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n${text.replace(/^(?=.)/gm, '      ')}`
    : text;
const workflows = [
  ...['README.md', 'docs/recipes.md', 'docs/hosts.md', 'docs/watch.md'].flatMap(yamlIn).map(asWorkflow),
  ...START_WORKFLOWS,
];

test.each([...workflows, readFileSync('.github/workflows/ci.yml', 'utf8')])(
  'workflow %# passes actionlint, inputs and outputs included',
  (text) => {
    // actionlint reads the inputs of a local action only.
    const cwd = folder({
      '.git/HEAD': '',
      '.github/workflows/example.yml': text.replaceAll(USES, './'),
      'action.yml': readFileSync('action.yml'),
      'dist/action/index.js': '',
    });
    // actionlint does not know GitHub's `concurrency.queue` yet.
    const flags = ['-no-color', '-ignore', 'unexpected key "queue" for "concurrency"'];
    expect(spawnSync('actionlint', flags, { cwd, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
  },
);

test.each(workflows)('workflow %# has settings that Longpole accepts', (text) => {
  const steps = Object.values<any>(parse(text).jobs).flatMap((job) =>
    job.steps.filter((step: any) => step.uses === USES),
  );
  expect(steps).not.toEqual([]);
  const filled = (value: unknown) =>
    `${value ?? ''}`.replace(/^\$\{\{ vars\.\w+_URL \}\}/, 'http://localhost').replace(/\$\{\{.*?\}\}/g, '5');
  for (const step of steps) {
    const { airflowUrl, productionKey } = parseSettings((_, { name }) => filled(step.with[name]));
    expect(airflowUrl ?? productionKey).toBeDefined();
  }
});

test.each([yamlIn('docs/config.md')[0]!, START_CONFIG!])('config file %# is valid', (text) => {
  expect(Object.keys(parseConfig(text, 'example'))).not.toEqual([]);
});

test("the README's workflow runs under act: a push records, and a slower pull request fails", async () => {
  expect(process.env.LONGPOLE_ISOLATED, 'Run this with `npm run test:tools`').toBe('1');
  const { airflow, github } = await team();
  const cwd = folder({
    '.github/workflows/longpole.yml': README,
    'dags/nightly_orders.py': airflow.replies['/dagSources/nightly_orders'].content,
    'deploy-to-staging.sh': 'true',
  });
  chmodSync(join(cwd, 'deploy-to-staging.sh'), 0o755);
  for (const line of [
    'init -q -b main',
    'remote add origin http://github.localhost/acme/pipelines',
    'add .',
    'commit -qm Start',
  ]) {
    spawnSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...line.split(' ')], { cwd });
  }
  const release = folder({ 'action.yml': readFileSync('action.yml') });
  cpSync('dist/action', join(release, 'dist/action'), { recursive: true });
  const act = (event: string) => {
    const { env } = jobFor(github, event);
    const passed = Object.entries(env).filter(([name]) => /_URL$|RUNTIME_TOKEN|RUN_ID|REPOSITORY/.test(name));
    const args = [
      ...`${event} -P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server --container-daemon-socket -`.split(
        ' ',
      ),
      ...[
        '--artifact-server-addr',
        '127.0.0.1',
        '--local-repository',
        `${USES}=${release}`,
        '-e',
        env.GITHUB_EVENT_PATH,
      ],
      ...[
        '--var',
        `AIRFLOW_URL=${airflow.url}`,
        '-s',
        'AIRFLOW_USERNAME=admin',
        '-s',
        `AIRFLOW_PASSWORD=${PASSWORD}`,
        '-s',
        `GITHUB_TOKEN=${JOB_TOKEN}`,
      ],
      ...passed.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ];
    return launch('act', args, cwd, { HOME: folder(), ACT_DISABLE_VERSION_CHECK: '1' }).ended;
  };

  const push = await act('push');
  expect(push.status, push.stdout + push.stderr).toBe(0);
  expect(github.stored().nightly_orders).toHaveLength(1);
  airflow.plays('slow');
  const { status, stdout } = await act('pull_request');
  expect([status, stdout]).toEqual([1, expect.stringContaining('Success - Post')]);
  expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('`enrich_customers` went from')]);
});
