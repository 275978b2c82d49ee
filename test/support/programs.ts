import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import { BUILT } from './build.js';
import { cleanUp } from './clean-up.js';
import { pull, type Run } from './github-replies.js';
import { JOB_TOKEN, PULL, type GitHub } from './github.js';

export type Inputs = Record<string, string | number | boolean | undefined>;
type Env = Record<string, string | undefined>;

/** A shipped program's path, or that of the same program built from the current source. */
const program = (shipped: string) => resolve(shipped.replace('dist', process.env.LONGPOLE_PROGRAMS ?? BUILT));

/** A folder with these files, until the test ends. */
export function folder(files: Record<string, string | Buffer> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'longpole-test-'));
  cleanUp(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

/** The child sees none of this process's environment, so no proxy or token leaks into a test. */
export function launch(path: string, args: string[], cwd: string, env: Env = {}) {
  const child = spawn(path, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, XDG_CACHE_HOME: resolve(BUILT, 'cache'), ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  cleanUp(() => void child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return {
    child,
    ended: ended.then(([[status], stdout, stderr]) => ({ status: status as number | null, stdout, stderr })),
  };
}

export function startCli(command: string | string[], inputs: Inputs = {}, { cwd = folder(), env = {} as Env } = {}) {
  const flags = Object.entries(inputs).flatMap(([name, value]) =>
    value === undefined ? [] : value === true ? `--${name}` : `--${name}=${value}`,
  );
  return launch(process.execPath, [program('dist/cli/index.js'), ...[command].flat(), ...flags], cwd, env);
}

export const cli = (...args: Parameters<typeof startCli>) => startCli(...args).ended;

/** Runs a command with `--format json`. */
export async function cliJson(command: string, inputs: Inputs, options?: Parameters<typeof startCli>[2]) {
  const { status, stdout, stderr } = await cli(command, { ...inputs, format: 'json' }, options);
  if (!stdout) throw new Error(stderr);
  return { status, stderr, ...JSON.parse(stdout) };
}

export interface JobOptions {
  run?: Run;
  fork?: boolean;
  /** The commit before a push. */
  before?: string;
  alwaysPost?: boolean;
  headSha?: string;
  baseSha?: string;
  workspace?: string;
  env?: Env;
}

/** What a runner gives an action for an event. */
export function jobFor(github: GitHub, event: string, options: JobOptions = {}) {
  const isPull = event === 'pull_request';
  const run = options.run ?? github.newRun(event, isPull ? 'feature' : 'main');
  const payload = {
    repository: { default_branch: 'main' },
    before: options.before ?? 'b'.repeat(40),
    pull_request: isPull
      ? pull(PULL, options.headSha ?? github.headSha, [], options.fork ? 2 : undefined, options.baseSha)
      : undefined,
    merge_group:
      event === 'merge_group'
        ? {
            head_ref: `refs/heads/gh-readonly-queue/main/pr-${PULL}-bbb`,
            base_ref: 'refs/heads/main',
            base_sha: 'b'.repeat(40),
          }
        : undefined,
  };
  const temp = folder({ 'event.json': JSON.stringify(payload), output: '', state: '', summary: '' });
  const claims = Buffer.from(JSON.stringify({ scp: `Actions.Results:${run.id}:job` })).toString('base64url');
  const env = {
    GITHUB_API_URL: github.server.url,
    GITHUB_GRAPHQL_URL: `${github.server.url}/graphql`,
    GITHUB_SERVER_URL: 'http://github.localhost',
    ACTIONS_RESULTS_URL: github.server.url,
    ACTIONS_RUNTIME_TOKEN: `e30.${claims}.signature`,
    GITHUB_REPOSITORY: 'acme/pipelines',
    GITHUB_RUN_ID: `${run.id}`,
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: join(temp, 'event.json'),
    GITHUB_REF: isPull ? `refs/pull/${PULL}/merge` : `refs/heads/${run.branch}`,
    GITHUB_SHA: 'c'.repeat(40),
    GITHUB_OUTPUT: join(temp, 'output'),
    GITHUB_STATE: join(temp, 'state'),
    GITHUB_STEP_SUMMARY: join(temp, 'summary'),
    GITHUB_WORKSPACE: options.workspace ?? folder(),
    RUNNER_TEMP: temp,
    ...options.env,
  };
  return { run, temp, env };
}

/** Starts the Action as a runner would, with the defaults of action.yml. `ended` also runs its post step. */
export function startAction(github: GitHub, event: string, inputs: Inputs, options: JobOptions = {}) {
  const { run, temp, env } = jobFor(github, event, options);
  const action = parse(readFileSync('action.yml', 'utf8'));
  const given = {
    ...Object.fromEntries(Object.entries<any>(action.inputs).map(([name, input]) => [name, input.default])),
    'github-token': JOB_TOKEN,
    ...inputs,
  };
  const withPrefix = (prefix: string, values: Inputs, name = (key: string) => key) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [prefix + name(key), `${value ?? ''}`]));
  const step = (file: string, more = {}) =>
    launch(process.execPath, [program(file)], env.GITHUB_WORKSPACE, {
      ...env,
      ...withPrefix('INPUT_', given, (key) => key.toUpperCase()),
      ...more,
    });
  const read = (file: string) => readFileSync(join(temp, file), 'utf8');
  const values = (file: string) =>
    Object.fromEntries([...read(file).matchAll(/^(.+)<<(.+)\n([^]*?)\n\2$/gm)].map((match) => [match[1], match[3]]));

  const main = step(action.runs.main);
  const ended = main.ended.then(async ({ status, stdout, stderr }) => {
    // The post step costs as much to start as the main one, so it is left out where it has nothing to do.
    const state = values('state');
    const hasChores = options.alwaysPost || state.running || state.side === 'base' || (state.undo ?? '[]') !== '[]';
    const post = hasChores
      ? await step(action.runs.post, withPrefix('STATE_', state)).ended
      : { stdout: '', stderr: '' };
    const outputs = values('output');
    const report = outputs['report-file'] && JSON.parse(readFileSync(outputs['report-file'], 'utf8'));
    // The runner takes these lines in, and never shows them.
    const log = (stdout + stderr + post.stdout + post.stderr).replace(/^::add-mask::.*\n/gm, '');
    return { status, log, outputs, report, summary: read('summary'), state: read('state'), run };
  });
  return { child: main.child, ended };
}

export const action = (...args: Parameters<typeof startAction>) => startAction(...args).ended;
