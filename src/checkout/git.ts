import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CAPS } from '../model/caps.js';
import { isSameCommit, type ChangedFile, type Lineage } from '../model/git.js';
import { LongpoleError } from '../model/errors.js';

/** A baseline's oldest run is seldom more commits back than this. */
const MOST_ANCESTORS = 20_000;

/** A fetch of one commit takes seconds. One that takes this long is stuck. */
const TIMEOUT_MS = 5 * 60_000;

/** Undefined if the command fails, as it does outside a repository. */
export async function gitWith(more: NodeJS.ProcessEnv, folder: string, ...args: string[]): Promise<string | undefined> {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', ...more };
  const options = { cwd: folder, env, maxBuffer: CAPS.replyBytes, timeout: TIMEOUT_MS };
  const result = await promisify(execFile)('git', args, options).catch(() => undefined);
  return result?.stdout;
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
  if (!tracked)
    throw new LongpoleError(`The checkout cannot be compared with ${commit}. Fetch that commit, or set base-ref.`);
  return [
    ...tracked,
    ...(await untrackedFiles(root)).map((path) => ({ path, isAdded: true, isRemoved: false, isUntracked: true })),
  ];
}
