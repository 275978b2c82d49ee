import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { type ChangedFile, isSameCommit, type Lineage } from '../model/git.js';

/** A baseline's oldest run is seldom more commits back than this. */
const MOST_ANCESTORS = 20_000;

/** A fetch of one commit takes seconds. One that takes this long is stuck. */
const TIMEOUT_MS = 5 * 60_000;

export interface GitRun {
  /** Absent if it failed. */
  output?: string;
  /** What it wrote to its standard error. Absent if it could not be started. */
  complaint?: string;
}

export async function runGit(more: NodeJS.ProcessEnv, folder: string, args: readonly string[]): Promise<GitRun> {
  // Its complaints are read, so they must be in English.
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', LANGUAGE: 'en', ...more };
  const options = { cwd: folder, env, maxBuffer: CAPS.replyBytes, timeout: TIMEOUT_MS };
  return promisify(execFile)('git', args, options).then(
    ({ stdout }) => ({ output: stdout }),
    ({ code, stderr }: { code?: unknown; stderr?: string }) => (code === 'ENOENT' ? {} : { complaint: stderr ?? '' }),
  );
}

/** Undefined if the command fails, as it does outside a repository. */
export async function gitWith(more: NodeJS.ProcessEnv, folder: string, ...args: string[]): Promise<string | undefined> {
  return (await runGit(more, folder, args)).output;
}

/** For when Git has given no answer: fails with the reason, if that is that Git cannot work in this checkout at all. */
export async function requireUsableGit(folder: string): Promise<void> {
  const { output, complaint } = await runGit({}, folder, ['rev-parse', '--git-dir']);
  if (output !== undefined) return;
  if (complaint === undefined)
    throw new LongpoleError('Git is not installed. In a container job, install it before the checkout step.');
  if (/dubious ownership|unsafe repository/.test(complaint)) {
    throw new LongpoleError(
      'Git refuses the checkout for its "dubious ownership": another user owns it. Run git config --global --add safe.directory "$PWD" at its root first.',
    );
  }
}

export function git(folder: string, ...args: string[]): Promise<string | undefined> {
  return gitWith({}, folder, ...args);
}

export async function gitLines(folder: string, ...args: string[]): Promise<string[] | undefined> {
  return (await git(folder, ...args))?.split('\n').filter((line) => line !== '');
}

/** For commands that are given `-z`. */
export async function gitPaths(folder: string, ...args: string[]): Promise<string[] | undefined> {
  return (await git(folder, ...args))?.split('\0').filter((path) => path !== '');
}

/** A file as a commit has it. Undefined if that lacks it. */
export function textAt(root: string, commit: string, path: string): Promise<string | undefined> {
  return git(root, 'cat-file', 'blob', `${commit}:${path}`);
}

/** The top of the repository that a folder is in, or else the folder itself. */
export async function rootOf(folder: string): Promise<string> {
  return (await gitLines(folder, 'rev-parse', '--show-toplevel'))?.[0] ?? folder;
}

export async function checkedOutCommit(folder: string): Promise<string | undefined> {
  return (await gitLines(folder, 'rev-parse', 'HEAD'))?.[0];
}

export async function isShallow(folder: string): Promise<boolean> {
  return (await gitLines(folder, 'rev-parse', '--is-shallow-repository'))?.[0] === 'true';
}

/** Where a commit stands, and which of `others` it lacks. Undefined if the checkout does not have it. */
export async function lineageInCheckout(
  folder: string,
  commit: string,
  others: readonly string[],
): Promise<Lineage | undefined> {
  const ancestors = await gitLines(folder, 'rev-list', '--topo-order', `--max-count=${MOST_ANCESTORS}`, commit, '--');
  if (!ancestors) return undefined;
  // A list that is cut short proves nothing of the commits that it leaves out.
  if (ancestors.length === MOST_ANCESTORS || (await isShallow(folder))) return { ancestors, lacked: [] };
  const unlisted = others.filter((other) => !ancestors.some((ancestor) => isSameCommit(ancestor, other)));
  const lacked =
    unlisted.length > 0 ? await gitLines(folder, 'rev-list', '--no-walk', '--ignore-missing', ...unlisted, '--') : [];
  return { ancestors, lacked: lacked ?? [] };
}

/** Without what a job installs or Python leaves in the work tree. */
export async function untrackedFiles(root: string): Promise<string[]> {
  const paths = (await gitPaths(root, 'ls-files', '-z', '--others', '--exclude-standard')) ?? [];
  return paths.filter((path) => !/(^|\/)(site-packages|node_modules|__pycache__)\//.test(path));
}

/** The tracked files that differ between two commits, or between one and the work tree. Undefined if Git cannot tell. */
export async function filesChanged(root: string, ...commits: string[]): Promise<ChangedFile[] | undefined> {
  const names = await git(root, 'diff', '--name-status', '--no-renames', '-z', ...commits, '--');
  if (names === undefined) return undefined;
  return [...names.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path]) => ({
    path: path!,
    isAdded: status === 'A',
    isRemoved: status === 'D',
  }));
}

/** From a commit to the work tree. */
export async function filesChangedSince(root: string, commit: string): Promise<ChangedFile[]> {
  const tracked = await filesChanged(root, commit);
  if (!tracked) {
    await requireUsableGit(root);
    throw new LongpoleError(`The checkout cannot be compared with ${commit}. Fetch that commit, or set base-ref.`);
  }
  return [
    ...tracked,
    ...(await untrackedFiles(root)).map((path) => ({ path, isAdded: true, isRemoved: false, isUntracked: true })),
  ];
}
