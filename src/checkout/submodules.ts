import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import type { ChangedFile } from '../model/git.js';
import { filesChangedSince, git, gitPaths } from './git.js';

/** Each submodule's path, with the commit that it is pinned to. */
export async function submodulesAt(repository: string, commit: string): Promise<Map<string, string>> {
  const submodules = new Map<string, string>();
  for (const entry of (await gitPaths(repository, 'ls-tree', '-r', '-z', commit)) ?? []) {
    const [, pinned, path] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    if (pinned && path) submodules.set(path, pinned);
  }
  return submodules;
}

export async function isCheckedOut(submodule: string): Promise<boolean> {
  return (await lstat(join(submodule, '.git')).catch(() => undefined)) !== undefined;
}

/** From a commit to the work tree, with a changed submodule as the files that changed in it. */
export async function changesWithinSubmodules(root: string, commit: string): Promise<ChangedFile[]> {
  const submodules = await submodulesAt(root, commit);
  const changes: ChangedFile[] = [];
  for (const change of await filesChangedSince(root, commit)) {
    const pinned = submodules.get(change.path);
    const folder = join(root, change.path);
    if (pinned === undefined || !(await isCheckedOut(folder)) || !(await hasCommit(folder, pinned))) {
      changes.push(change);
      continue;
    }
    for (const inner of await changesWithinSubmodules(folder, pinned))
      changes.push({ ...inner, path: `${change.path}/${inner.path}` });
  }
  return changes;
}

/** Fetches it if need be, as a job clones only the commit that a submodule is pinned to now. */
async function hasCommit(submodule: string, commit: string): Promise<boolean> {
  const isThere = async (): Promise<boolean> => (await git(submodule, 'cat-file', '-e', commit)) !== undefined;
  if (await isThere()) return true;
  await git(submodule, 'fetch', '--quiet', '--no-tags', 'origin', commit);
  return isThere();
}

export async function emptySubmodulesOf(root: string): Promise<string[]> {
  const empty: string[] = [];
  for (const path of (await submodulesAt(root, 'HEAD')).keys())
    if (!(await isCheckedOut(join(root, path)))) empty.push(path);
  return empty;
}
