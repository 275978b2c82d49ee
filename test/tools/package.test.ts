import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../support/programs.js';

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

/** The words of the docs' command, up to its URL. */
const INSTALL = /^npm (install .*) git\+/m.exec(readFileSync('docs/start.md', 'utf8'))![1]!.split(' ');

function packed() {
  const target = folder();
  return join(target, run('.', 'npm', 'pack', '--silent', '--pack-destination', target));
}

function repository() {
  const root = folder();
  for (const path of ['package.json', 'package-lock.json', 'dist']) cpSync(path, join(root, path), { recursive: true });
  for (const line of ['init -q', 'add .', 'commit -qm Release'])
    run(root, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...line.split(' '));
  return `git+file://${root}`;
}

test.each([
  ['npm pack', packed],
  ['a git URL', repository],
])('longpole demo works when installed from %s', (_, source) => {
  const prefix = folder();
  run(prefix, process.env.LONGPOLE_NPM ?? 'npm', ...INSTALL, '--prefix', prefix, '--offline', '--no-audit', source());
  expect(run(prefix, join(prefix, 'bin/longpole'), 'demo')).toContain('enrich_customers went from');
});
