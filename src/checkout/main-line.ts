import { LongpoleError } from '../model/errors.js';
import { type Commit, type MainLine, pullNumberIn } from '../model/git.js';
import { parentsOf } from './base.js';
import { checkedOutCommit, filesChanged, gitPaths, isShallow, requireUsableGit } from './git.js';
import { Remote } from './remote.js';

/** A month of a busy repository, and then a year of it. */
const DEPTHS = [300, 3000];

/** The first-parent history of the checked-out commit. A shallow clone is deepened as far as it must be. */
export function mainLineOf(root: string): MainLine {
  let known: Promise<Commit[]> | undefined;
  const remote = new Remote(root);
  const depths = [...DEPTHS];
  return {
    commits: async (isEnough) => {
      known ??= readLine(root);
      while (depths.length > 0 && !isEnough(await known) && (await isShallow(root))) {
        await remote.fetch([`--deepen=${depths.shift()}`], (await checkedOutCommit(root)) ?? 'HEAD');
        known = readLine(root);
      }
      if (remote.refusal && !isEnough(await known)) throw new LongpoleError(remote.refusal);
      return known;
    },
    filesOf: ({ id, parent }) => (parent === undefined ? Promise.resolve([]) : filesChanged(root, parent, id)),
    pullNumberOf: (commit) => Promise.resolve(pullNumberIn(commit)),
  };
}

async function readLine(root: string): Promise<Commit[]> {
  const most = `--max-count=${Math.max(...DEPTHS)}`;
  const records = await gitPaths(
    root,
    'log',
    '--first-parent',
    '--no-show-signature',
    '-z',
    most,
    '--format=%H %ct %P%n%B',
  );
  if (!records) await requireUsableGit(root);
  const commits = (records ?? []).map((record): Commit => {
    const [header = '', ...lines] = record.split('\n');
    const [id = '', seconds, parent] = header.split(' ');
    return { id, atMs: 1000 * Number(seconds), parent: parent || undefined, message: lines.join('\n') };
  });
  const oldest = commits.at(-1);
  if (oldest) oldest.parent = (await parentsOf(root, oldest.id))[0];
  return commits;
}
