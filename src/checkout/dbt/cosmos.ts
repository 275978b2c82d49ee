import { copyFile, lstat, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cleanPath, isWithin } from '../../model/paths.js';
import { gitPaths } from '../git.js';
import { DbtError, type DbtOrder, exists, runDbt } from './program.js';
import type { DbtCopy } from './side.js';

/**
 * Gives each side a manifest of its own, where Cosmos reads one that Git does not have. If dbt cannot make one,
 * the copies stay as they are, and the parse reports a manifest that is missing or shared.
 */
export async function addManifests(
  root: string,
  copies: readonly DbtCopy[],
  changed: readonly string[],
  scratch: string,
  order: DbtOrder,
): Promise<void> {
  const [head] = copies;
  const users = await gitPaths(
    root,
    'grep',
    '-z',
    '-l',
    '--untracked',
    '-e',
    'manifest_path',
    '-e',
    'manifest.json',
    '--',
    '*.py',
    '*.yml',
    '*.yaml',
  );
  const usesCosmos =
    users?.length &&
    (await gitPaths(root, 'grep', '-z', '-l', '--untracked', 'cosmos', '--', '*.py', '*.yml', '*.yaml'))?.length;
  for (const folder of head && usesCosmos ? await head.foldersWith('dbt_project.yml') : []) {
    const targetIn = (copy: DbtCopy): string => join(copy.root, folder, 'target');
    if (
      await gitPaths(root, 'ls-files', '-z', '--', join(folder, 'target/manifest.json')).then((paths) => paths?.length)
    )
      continue;
    const parse = async (copy: DbtCopy): Promise<string | undefined> => {
      if (!(await exists(join(copy.root, folder)))) return undefined;
      const output = await mkdtemp(join(scratch, 'dbt-'));
      const profiles = await copy.profilesFor(folder);
      await runDbt(
        order,
        { project: join(copy.root, folder), profiles: profiles && join(copy.root, profiles), output },
        ['parse'],
      );
      return join(output, 'manifest.json');
    };
    const isChanged = changed.some((path) => isWithin(path, cleanPath(folder)));
    const outcomes = await Promise.allSettled((isChanged ? copies : copies.slice(0, 1)).map(parse));
    const manifests = outcomes.map((outcome) => {
      if (outcome.status === 'fulfilled') return outcome.value;
      if (!(outcome.reason instanceof DbtError)) throw outcome.reason;
      return null;
    });
    for (const [index, copy] of manifests.includes(null) ? [] : copies.entries()) {
      const manifest = manifests[isChanged ? index : 0];
      if (!manifest) continue;
      const isLink = (await lstat(targetIn(copy)).catch(() => undefined))?.isSymbolicLink();
      // What Git ignores is a link into the real checkout, where nothing may be written.
      await rm(isLink ? targetIn(copy) : join(targetIn(copy), 'manifest.json'), { force: true });
      await mkdir(targetIn(copy), { recursive: true });
      await copyFile(manifest, join(targetIn(copy), 'manifest.json'));
    }
  }
}
