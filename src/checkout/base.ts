import { LongpoleError } from '../model/errors.js';
import { git, gitLines, isShallow, requireUsableGit } from './git.js';
import { Remote } from './remote.js';

/** Where a change starts: at a commit, or where the checkout left a branch. */
export interface BaseRef {
  ref: string;
  isExact: boolean;
}

/** Few branches are further than this from their base. */
const FETCHED_COMMITS = 200;

/** The commit that the checkout is to be compared with, fetched if the clone lacks it. */
export async function findBase(root: string, { ref, isExact }: BaseRef): Promise<string> {
  const remote = new Remote(root);
  const tip = (await commitOf(root, ref)) ?? (await fetched(root, remote, ref));
  const base = tip !== undefined && !isExact ? await forkPoint(root, remote, tip) : tip;
  if (base !== undefined) return base;
  await requireUsableGit(root);
  const cure = remote.refusal ?? 'Fetch that ref and its history, as with fetch-depth: 0, or set base-ref.';
  throw new LongpoleError(`The checkout cannot be compared with ${ref}. ${cure}`);
}

/** As the commit itself lists them, since Git shows no parents at the edge of a shallow clone. */
export async function parentsOf(root: string, commit: string): Promise<string[]> {
  const header = (await git(root, 'cat-file', 'commit', commit))?.split('\n\n')[0] ?? '';
  return header.match(/(?<=^parent )\w+$/gm) ?? [];
}

async function commitOf(root: string, ref: string): Promise<string | undefined> {
  return (await gitLines(root, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`))?.[0];
}

async function fetched(root: string, remote: Remote, ref: string): Promise<string | undefined> {
  const commit = await remoteCommitOf(root, remote, ref);
  if (commit === undefined) return undefined;
  // A depth would make a whole clone shallow.
  await remote.fetch((await isShallow(root)) ? ['--depth=1'] : [], commit);
  return commitOf(root, commit);
}

async function remoteCommitOf(root: string, remote: Remote, ref: string): Promise<string | undefined> {
  if (/^([\da-f]{40}|[\da-f]{64})$/.test(ref)) return ref;
  if (/^HEAD[~^]1?$/.test(ref)) return (await parentsOf(root, 'HEAD'))[0];
  const name = ref.replace(/^(refs\/remotes\/)?origin\//, '');
  const names = name === 'HEAD' ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`];
  return remote.commitOf(names);
}

async function forkPoint(root: string, remote: Remote, tip: string): Promise<string | undefined> {
  const mergeBase = async (): Promise<string | undefined> => (await gitLines(root, 'merge-base', 'HEAD', tip))?.[0];
  const known = await mergeBase();
  if (known !== undefined || !(await isShallow(root))) return known;
  if ((await parentsOf(root, 'HEAD')).includes(tip)) return tip;
  const head = await commitOf(root, 'HEAD');
  if (head === undefined) return undefined;
  await remote.fetch([`--depth=${FETCHED_COMMITS}`], tip, head);
  return mergeBase();
}
