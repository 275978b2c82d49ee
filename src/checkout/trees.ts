import { cp, lstat, mkdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { LongpoleError } from '../model/errors.js';
import { gitPaths, gitWith, untrackedFiles } from './git.js';

// DAG files are loaded from copies, so that whatever they write leaves the work tree as it was.

/** Enough to keep a disk busy, and far from the limit on open files. */
const FILES_AT_ONCE = 16;

/** The checkout as it is now, with the files that Git does not track yet. */
export async function copyCheckout(root: string, copy: string): Promise<void> {
  const tracked = await gitPaths(root, 'ls-files', '-z', '--cached');
  if (!tracked)
    throw new LongpoleError(`python needs a Git checkout, and ${root} is not one. Check out the repository first.`);
  await mkdir(copy);
  await pLimit(FILES_AT_ONCE).map(new Set([...tracked, ...(await untrackedFiles(root))]), async (path) => {
    const exists = await lstat(join(root, path)).catch(() => undefined);
    if (exists) await cp(join(root, path), join(copy, path), { recursive: true, verbatimSymlinks: true });
  });
  await linkIgnored(root, copy);
}

export async function copyCommit(root: string, commit: string, copy: string): Promise<void> {
  // An index of its own keeps the checkout's untouched.
  const env = { GIT_INDEX_FILE: `${copy}.index`, GIT_LFS_SKIP_SMUDGE: '1' };
  await mkdir(copy);
  const wasRead = (await gitWith(env, root, 'read-tree', commit)) !== undefined;
  if (!wasRead || (await gitWith(env, root, 'checkout-index', '--all', `--prefix=${copy}/`)) === undefined) {
    throw new LongpoleError(
      `The files of the base commit ${commit.slice(0, 7)} cannot be read. Check out with fetch-depth: 0.`,
    );
  }
  for (const entry of (await gitPaths(root, 'ls-files', '-z', '--stage')) ?? []) {
    const submodule = /^160000 .*?\t(.*)$/s.exec(entry)?.[1];
    if (submodule) await cp(join(root, submodule), join(copy, submodule), { recursive: true, verbatimSymlinks: true });
  }
  await linkIgnored(root, copy);
}

/** What a build step made, such as dbt's packages, serves both sides. */
async function linkIgnored(root: string, copy: string): Promise<void> {
  const ignored = await gitPaths(root, 'ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory');
  for (const entry of ignored ?? []) {
    const path = entry.replace(/\/$/, '');
    const isThere = await lstat(join(copy, path)).catch(() => undefined);
    if (isThere || /__pycache__|\.pyc$/.test(path)) continue;
    await mkdir(dirname(join(copy, path)), { recursive: true });
    await symlink(join(root, path), join(copy, path));
  }
}
