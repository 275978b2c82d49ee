import { copyFileSync, existsSync, lstatSync, mkdirSync, statSync } from 'node:fs';
import { cp, lstat, mkdir, readdir, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { LongpoleError } from '../model/errors.js';
import { isWithin } from '../model/paths.js';
import { gitLines, gitPaths, gitWith, requireUsableGit, untrackedFiles } from './git.js';
import { isCheckedOut, submodulesAt } from './submodules.js';

// DAG files are loaded from copies, so that whatever they write leaves the work tree as it was.

/** The checkout as it is now, with the files that Git does not track yet. */
export async function copyCheckout(root: string, copy: string, isPrepared: boolean): Promise<void> {
  const tracked = await gitPaths(root, 'ls-files', '-z', '--cached');
  if (!tracked) {
    await requireUsableGit(root);
    throw new LongpoleError(`python needs a Git checkout, and ${root} is not one. Check out the repository first.`);
  }
  await mkdir(copy, { recursive: true });
  // A dbt project has thousands of small files, and a trip to another thread costs more than copying one.
  for (const path of new Set([...tracked, ...(await untrackedFiles(root))])) {
    const [from, to] = [join(root, path), join(copy, path)];
    const entry =
      existsSync(dirname(from)) && statSync(dirname(from)).isDirectory() && lstatSync(from, { throwIfNoEntry: false });
    if (entry && entry.isFile()) {
      mkdirSync(dirname(to), { recursive: true });
      copyFileSync(from, to);
    } else if (entry) await copyEntry(from, to);
  }
  await finishCopy(root, copy, isPrepared);
}

export async function copyCommit(root: string, commit: string, copy: string, isPrepared: boolean): Promise<void> {
  if (!(await checkOut(root, commit, copy, `${copy}.index`))) {
    throw new LongpoleError(
      `The files of the base commit ${commit.slice(0, 7)} cannot be read. Check out with fetch-depth: 0.`,
    );
  }
  await finishCopy(root, copy, isPrepared);
}

/** Returns whether it could. An index of its own keeps the checkout's untouched. */
async function checkOut(repository: string, commit: string, copy: string, index: string): Promise<boolean> {
  const env = { GIT_INDEX_FILE: index, GIT_LFS_SKIP_SMUDGE: '1' };
  await mkdir(copy, { recursive: true });
  await rm(index, { force: true });
  if ((await gitWith(env, repository, 'read-tree', commit)) === undefined) return false;
  if ((await gitWith(env, repository, 'checkout-index', '--all', `--prefix=${copy}/`)) === undefined) return false;
  for (const [path, pinned] of await submodulesAt(repository, commit)) {
    const [from, to] = [join(repository, path), join(copy, path)];
    // Without its old commit the submodule stays a changed file that nothing explains, so it cannot pass.
    if ((await isCheckedOut(from)) && !(await checkOut(from, pinned, to, index))) await copyEntry(from, to);
  }
  return true;
}

function copyEntry(from: string, to: string): Promise<void> {
  return cp(from, to, { recursive: true, verbatimSymlinks: true, filter: (path) => basename(path) !== '.git' });
}

async function finishCopy(root: string, copy: string, isPrepared: boolean): Promise<void> {
  const ignored = await gitPaths(root, 'ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory');
  const shared: string[] = [];
  for (const entry of ignored ?? []) {
    const path = entry.replace(/\/$/, '');
    const isThere = await lstat(join(copy, path)).catch(() => undefined);
    if (isThere || /__pycache__|\.pyc$/.test(path)) continue;
    const isLink = (await lstat(join(root, path))).isSymbolicLink();
    // A local dbt package is a link, which must lead into the copy. With `prepare`, a side gets only what was installed.
    if (isLink || basename(path) === 'dbt_packages') await copyEntry(join(root, path), join(copy, path));
    else if (!isPrepared || (await isInstalled(join(root, path)))) shared.push(path);
  }
  await turnLinks(root, copy);
  await startRepository(root, copy);
  for (const path of shared) {
    if (shared.some((other) => isWithin(path, other))) continue;
    if (await lstat(join(copy, path)).catch(() => undefined)) continue;
    await mkdir(dirname(join(copy, path)), { recursive: true });
    await symlink(join(root, path), join(copy, path));
  }
}

/** DAG files ask Git for the commit or the root. Both sides get the checkout's commit, which is then no change. */
async function startRepository(root: string, copy: string): Promise<void> {
  const [objects, commit] = (await gitLines(root, 'rev-parse', '--git-path', 'objects', 'HEAD')) ?? [];
  if (!objects || !commit) return;
  await mkdir(join(copy, '.git/objects/info'), { recursive: true });
  await mkdir(join(copy, '.git/refs'));
  await writeFile(join(copy, '.git/objects/info/alternates'), `${resolve(root, objects)}\n`);
  await writeFile(join(copy, '.git/HEAD'), `${commit}\n`);
}

async function isInstalled(path: string): Promise<boolean> {
  return basename(path) === 'node_modules' || (await lstat(join(path, 'pyvenv.cfg')).catch(() => false)) !== false;
}

/** A link into the checkout must lead into the copy, and one that leaves it must still lead there. */
async function turnLinks(root: string, copy: string): Promise<void> {
  for (const entry of await readdir(copy, { recursive: true, withFileTypes: true })) {
    if (!entry.isSymbolicLink()) continue;
    const link = join(entry.parentPath, entry.name);
    const folder = join(root, relative(copy, entry.parentPath));
    const target = resolve(folder, await readlink(link));
    await rm(link);
    await symlink(target === root || isWithin(target, root) ? relative(folder, target) || '.' : target, link);
  }
}
