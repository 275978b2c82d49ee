import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../src/settings/config.js';
import { parseSettings } from '../../src/settings/schema.js';
import { pythonOf } from '../python/parser-run.js';
import { shop } from '../python/shop.js';
import { act, USES, yamlIn } from '../support/act.js';
import { GitHub } from '../support/github.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { folder } from '../support/programs.js';
import { PASSWORD } from '../support/recorded-airflow.js';
import { repositoryAt } from '../support/repository.js';
import { team } from '../support/story.js';
import { before, dueOf } from '../support/watching.js';

const [README] = yamlIn('README.md') as [string];
const [START_CONFIG, ...START_WORKFLOWS] = yamlIn('docs/start.md');
/** A recipe that shows only steps goes into the smallest workflow around them. */
const asWorkflow = (text: string) =>
  text.startsWith('- ')
    ? `on: push\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n${text.replace(/^(?=.)/gm, '      ')}`
    : text;
const workflows = [
  ...['README.md', 'docs/recipes.md', 'docs/review.md'].flatMap(yamlIn).map(asWorkflow),
  ...START_WORKFLOWS,
];

const own = readdirSync('.github/workflows').map((name) => readFileSync(`.github/workflows/${name}`, 'utf8'));

/** GitHub's own reader. It imports JSON in a way that only a bundler allows. */
const parser = buildSync({
  stdin: { contents: "export * from '@actions/workflow-parser'", resolveDir: '.' },
  bundle: true,
  format: 'esm',
  platform: 'node',
  write: false,
  banner: { js: `import { createRequire } from 'node:module'; const require = createRequire('/');` },
}).outputFiles[0]!.text;
const { convertWorkflowTemplate, NoOperationTraceWriter, parseWorkflow } = await import(
  `data:text/javascript;base64,${Buffer.from(parser).toString('base64')}`
);

async function errorsIn(content: string): Promise<string[]> {
  const { context, value } = parseWorkflow({ name: 'example.yml', content }, new NoOperationTraceWriter());
  if (value) await convertWorkflowTemplate(context, value);
  return context.errors.getErrors().map(({ message }: Error) => message);
}

test.each([...workflows, ...own])("workflow %# is read by GitHub's parser", async (text) => {
  expect(await errorsIn(text)).toEqual([]);
  expect(await errorsIn(text.replace('runs-on:', 'runs-in:'))).not.toEqual([]);
});

test.each([...workflows, ...own])('workflow %# passes actionlint, inputs and outputs included', (text) => {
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
});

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

function checkoutOf(files: Record<string, string>, ms?: number) {
  const repo = repositoryAt(folder(files));
  for (const script of Object.keys(files).filter((path) => path.endsWith('.sh')))
    chmodSync(join(repo.root, script), 0o755);
  repo.git('remote', 'add', 'origin', 'http://github.localhost/acme/pipelines');
  repo.commit({}, 'Start', ms);
  return repo;
}

test("the README's workflow runs under act: a push records, and a slower pull request fails", async () => {
  const { airflow, github } = await team();
  const source = airflow.replies['/dagSources/nightly_orders'];
  const staging = folder({ 'nightly_orders.py': source.content });
  const { root, git, commit } = checkoutOf({
    // This Airflow stores a graph at once.
    '.github/workflows/longpole.yml': `${README.trimEnd()}\n          code-settle: 0\n`,
    'dags/nightly_orders.py': source.content,
    'deploy-to-staging.sh': `cp dags/*.py ${staging}`,
  });
  Object.defineProperty(source, 'content', { get: () => readFileSync(join(staging, 'nightly_orders.py'), 'utf8') });
  const given = {
    vars: { AIRFLOW_URL: airflow.url },
    secrets: { AIRFLOW_USERNAME: 'admin', AIRFLOW_PASSWORD: PASSWORD },
  };

  const push = await act(github, root, 'push', given);
  expect(push.status, push.stdout + push.stderr).toBe(0);
  expect(github.stored().nightly_orders).toHaveLength(1);
  const baseSha = git('rev-parse', 'HEAD');
  github.headSha = commit({ 'dags/customers.sql': 'select *' });
  // The push's run was the first, and then the change and the base take turns.
  airflow.plays('usual', 'slow');
  const { status, stdout } = await act(github, root, 'pull_request', { ...given, baseSha });
  expect([status, stdout]).toEqual([1, expect.stringContaining('Success - Post')]);
  expect(github.comments.map(({ body }) => body)).toEqual([
    expect.stringMatching(/`enrich_customers` went from .* in turn/),
  ]);
});

/** There is no network, so it puts a Python that has Airflow on the PATH, with a `pip` that checks the pinned version. */
function setupPython() {
  const pip = `#!/bin/sh\ncase "$*" in *"apache-airflow==$(python3 -c 'import importlib.metadata as m; print(m.version("apache-airflow"))')"*) ;; *) exit 1;; esac\n`;
  const bin = folder({ pip });
  chmodSync(join(bin, 'pip'), 0o755);
  const run = `printf '%s\\n' ${dirname(pythonOf(3))} ${bin} >>"$GITHUB_PATH"`;
  const runs = { using: 'composite', steps: [{ shell: 'bash', run }] };
  return folder({
    'action.yml': JSON.stringify({
      name: 'Python',
      description: 'Python',
      inputs: { 'python-version': { description: 'Any' } },
      runs,
    }),
  });
}

test("the start page's workflows run under act: watch names the merge, and plan prices a pull request on its history", async () => {
  const [airflow, github] = await Promise.all([MadeUpAirflow.start(), GitHub.start()]);
  for (let night = 0; night < 13; night++) {
    const fields = { run_type: 'scheduled', start_date: new Date(dueOf(night, 13)).toISOString() };
    airflow.addRun('shop', { sales: { seconds: night < 10 ? 600 : 900 }, stock: { seconds: 300 } }, night, fields);
  }
  // act refuses this one key, which GitHub's parser has checked above.
  const [watchWorkflow, planWorkflow] = START_WORKFLOWS.map((text) => text.replace(', deployment: false', '')) as [
    string,
    string,
  ];
  const files = { '.github/workflows/watch.yml': watchWorkflow, '.github/workflows/plan.yml': planWorkflow };
  const repo = checkoutOf({ ...files, 'dags/shop.py': shop(), 'requirements.txt': '' }, dueOf(-100));
  const sales = 'bash_command="sleep 1"';
  const merge = (pull: number, text: string, ms: number) => {
    const sha = repo.commit({ 'dags/shop.py': text }, 'A change', ms);
    github.merges.unshift({ sha, date: new Date(ms).toISOString(), message: 'A change', files: [], pull });
    return sha;
  };
  // Only loading the DAGs can tell that the second merge touched no task.
  merge(41, shop({ sales }), before(10, 13));
  const baseSha = merge(42, shop({ sales, dag: 'schedule=None, tags=["shop"]' }), before(10, 13) + 60_000);
  const given = {
    vars: { PRODUCTION_URL: airflow.url },
    secrets: { PRODUCTION_USERNAME: 'admin', PRODUCTION_PASSWORD: PASSWORD },
    actions: { 'actions/setup-python@v6': setupPython() },
  };

  const watched = await act(github, repo.root, 'schedule', given);
  expect([watched.status, github.commentsOn(42)], watched.stdout + watched.stderr).toEqual([1, []]);
  expect(github.commentsOn(41), watched.stdout).toMatchObject([
    { body: expect.stringContaining('This change touched it, and no other') },
  ]);

  github.headSha = repo.commit({ 'dags/shop.py': shop({ sales, end: 'sales >> stock' }) });
  const planned = await act(github, repo.root, 'pull_request', { ...given, baseSha });
  expect(planned.status, planned.stdout + planned.stderr).toBe(0);
  expect(github.commentsOn(7)).toMatchObject([{ body: expect.stringMatching(/🔴[^]*`stock` now waits for `sales`/) }]);
});
