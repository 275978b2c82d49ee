import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type GitHub, JOB_TOKEN } from './github.js';
import { folder, jobFor, launch } from './programs.js';

export const USES = 'your-org/longpole@main';

export const yamlIn = (file: string) =>
  [...readFileSync(file, 'utf8').matchAll(/^```yaml\n(.*?)^```/gms)].map((match) => match[1]!);

interface Given {
  vars?: Record<string, string>;
  secrets?: Record<string, string>;
  /** The folders that stand in for other people's actions. */
  actions?: Record<string, string>;
  headSha?: string;
  baseSha?: string;
}

/** Runs the workflows of a checkout for an event, with the shipped Action. */
export function act(github: GitHub, cwd: string, event: string, { vars, secrets, actions, ...commits }: Given = {}) {
  // act opens a socket toward a public address at start-up.
  expect(process.env.LONGPOLE_ISOLATED, 'Run this through test/tools/isolated.sh').toBe('1');
  const release = folder({ 'action.yml': readFileSync('action.yml') });
  cpSync('dist/action', join(release, 'dist/action'), { recursive: true });
  const { env } = jobFor(github, event, commits);
  const passed = Object.entries(env).filter(([name]) => /_URL$|RUNTIME_TOKEN|RUN_ID|REPOSITORY/.test(name));
  const each = (flag: string, values: object = {}) => Object.entries(values).flatMap((pair) => [flag, pair.join('=')]);
  const args = [
    ...`${event} -P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server`.split(' '),
    ...'--container-daemon-socket - --artifact-server-addr 127.0.0.1'.split(' '),
    ...['-e', env.GITHUB_EVENT_PATH],
    ...each('--local-repository', { [USES]: release, ...actions }),
    ...each('--var', vars),
    ...each('-s', { GITHUB_TOKEN: JOB_TOKEN, ...secrets }),
    ...each('--env', Object.fromEntries(passed)),
  ];
  return launch('act', args, cwd, { HOME: folder(), ACT_DISABLE_VERSION_CHECK: '1' }).ended;
}
