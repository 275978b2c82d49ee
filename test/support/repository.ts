import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A Git repository on `main`. */
export function repositoryAt(root: string) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  const git = (...args: string[]) =>
    execFileSync('git', [...identity, ...args], { cwd: root, encoding: 'utf8' }).trim();
  /** Null removes a file. */
  const write = (files: Record<string, string | null>) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      if (text === null) rmSync(join(root, path));
      else writeFileSync(join(root, path), text);
    }
  };
  /** Runs Git as if at some time. */
  const gitAt = (ms: number, ...args: string[]) => {
    const env = { ...process.env, GIT_COMMITTER_DATE: new Date(ms).toISOString() };
    execFileSync('git', [...identity, ...args], { cwd: root, env });
    return git('rev-parse', 'HEAD');
  };
  const commit = (files: Record<string, string | null> = {}, message = 'Change', ms = Date.now()) => {
    write(files);
    git('add', '--all');
    return gitAt(ms, 'commit', '-q', '--allow-empty', '-m', message);
  };
  git('init', '-q', '-b', 'main');
  return { root, git, gitAt, write, commit };
}
