import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CAPS } from '../model/caps.js';
import { isSameCommit, type ChangedFile, type Lineage } from '../model/change.js';
import { LongpoleError } from '../model/errors.js';

/** A baseline's oldest run is seldom more commits back than this. */
const MOST_ANCESTORS = 20_000;

/** Undefined if the command fails, as it does outside a repository. */
export async function git(folder: string, ...args: string[]): Promise<string | undefined> {
  const options = { cwd: folder, maxBuffer: CAPS.replyBytes };
  const result = await promisify(execFile)('git', args, options).catch(() => undefined);
  return result?.stdout;
}

async function gitLines(folder: string, ...args: string[]): Promise<string[] | undefined> {
  return (await git(folder, ...args))?.split('\n').filter((line) => line !== '');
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

export async function filesChangedSince(folder: string, ref: string): Promise<ChangedFile[]> {
  const names = await git(
    folder,
    'diff',
    '--name-status',
    '--no-renames',
    '-z',
    '--merge-base',
    '--end-of-options',
    ref,
    '--',
  );
  if (names === undefined) {
    throw new LongpoleError(
      `changed-only cannot compare the checkout with ${ref}. Fetch that ref and its history, or set base-ref.`,
    );
  }
  return [...names.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path]) => ({
    path: path!,
    isRemoved: status === 'D',
  }));
}
