import { LongpoleError } from '../model/errors.js';
import { git, gitLines, isShallow } from './git.js';

/** Where a change starts: at a commit, or where the checkout left a branch. */
export interface BaseRef {
  ref: string;
  isExact: boolean;
}

/** Few branches are further than this from their base. */
const FETCHED_COMMITS = 200;

/** The commit that the checkout is to be compared with, fetched if the clone lacks it. */
export async function findBase(root: string, { ref, isExact }: BaseRef): Promise<string> {
  const tip = (await commitOf(root, ref)) ?? (await fetched(root, ref));
  const base = tip !== undefined && !isExact ? await forkPoint(root, tip) : tip;
  if (base !== undefined) return base;
  throw new LongpoleError(
    `The checkout cannot be compared with ${ref}. Fetch that ref and its history, as with fetch-depth: 0, or set base-ref.`,
  );
}

/** As the commit itself lists them, since Git shows no parents at the edge of a shallow clone. */
export async function parentsOf(root: string, commit: string): Promise<string[]> {
  const header = (await git(root, 'cat-file', 'commit', commit))?.split('\n\n')[0] ?? '';
  return header.match(/(?<=^parent )\w+$/gm) ?? [];
}

async function commitOf(root: string, ref: string): Promise<string | undefined> {
  return (await gitLines(root, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`))?.[0];
}

async function fetched(root: string, ref: string): Promise<string | undefined> {
  const commit = await remoteCommitOf(root, ref);
  if (commit === undefined) return undefined;
  // A depth would make a whole clone shallow.
  await fetchCommits(root, (await isShallow(root)) ? ['--depth=1'] : [], commit);
  return commitOf(root, commit);
}

async function remoteCommitOf(root: string, ref: string): Promise<string | undefined> {
  if (/^([\da-f]{40}|[\da-f]{64})$/.test(ref)) return ref;
  if (/^HEAD[~^]1?$/.test(ref)) return (await parentsOf(root, 'HEAD'))[0];
  const name = ref.replace(/^(refs\/remotes\/)?origin\//, '');
  const names = name === 'HEAD' ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`];
  return (await gitLines(root, 'ls-remote', 'origin', ...names))?.[0]?.split('\t')[0];
}

async function forkPoint(root: string, tip: string): Promise<string | undefined> {
  const mergeBase = async (): Promise<string | undefined> => (await gitLines(root, 'merge-base', 'HEAD', tip))?.[0];
  const known = await mergeBase();
  if (known !== undefined || !(await isShallow(root))) return known;
  if ((await parentsOf(root, 'HEAD')).includes(tip)) return tip;
  const head = await commitOf(root, 'HEAD');
  if (head === undefined) return undefined;
  await fetchCommits(root, [`--depth=${FETCHED_COMMITS}`], tip, head);
  return mergeBase();
}

export async function fetchCommits(root: string, options: string[], ...commits: string[]): Promise<void> {
  await git(root, 'fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...options, 'origin', ...commits);
}
