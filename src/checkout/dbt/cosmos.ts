import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isFaultOfCode, whyUnparsed } from '../../model/dbt-faults.js';
import type { ParsedFile } from '../../model/parse.js';
import { gitPaths } from '../git.js';
import { DbtError, exists } from './program.js';
import type { DbtCopy } from './side.js';

/**
 * Gives each side a manifest of its own, where Cosmos reads one that Git does not have. Returns the projects that parse
 * only at the base, by their folders, which get no manifest at the head. After any other failure the copies stay as they
 * are, and the parse reports a manifest that is missing or shared.
 */
export async function addManifests(root: string, copies: readonly DbtCopy[]): Promise<Map<string, DbtError>> {
  const [head] = copies;
  const broken = new Map<string, DbtError>();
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
    const parse = async (copy: DbtCopy): Promise<Buffer | undefined> =>
      (await exists(join(copy.root, folder))) ? (await copy.parse(folder)).bytes : undefined;
    const outcomes = await Promise.allSettled(copies.map(parse));
    const manifests = outcomes.map((outcome) => {
      if (outcome.status === 'fulfilled') return outcome.value;
      if (!(outcome.reason instanceof DbtError)) throw outcome.reason;
      return outcome.reason;
    });
    const [atHead, atBase] = manifests;
    if (atHead instanceof DbtError && (atBase instanceof Buffer || copies.length === 1)) broken.set(folder, atHead);
    else if (manifests.some((manifest) => manifest instanceof DbtError)) continue;
    for (const [index, copy] of copies.entries()) {
      const manifest = manifests[index];
      if (!manifest) continue;
      const isLink = (await lstat(targetIn(copy)).catch(() => undefined))?.isSymbolicLink();
      // What Git ignores is a link into the real checkout, where nothing may be written.
      await rm(isLink ? targetIn(copy) : join(targetIn(copy), 'manifest.json'), { force: true });
      await mkdir(targetIn(copy), { recursive: true });
      if (manifest instanceof Buffer) await writeFile(join(targetIn(copy), 'manifest.json'), manifest);
    }
  }
  return broken;
}

/** A file that lacks such a project's manifest fails for dbt's reason. */
export function withDbtFault(file: ParsedFile, broken: ReadonlyMap<string, DbtError>): ParsedFile {
  const [problem] = file.problems;
  for (const [folder, { fault, said }] of broken) {
    if (problem?.kind !== 'file' || fault === 'missing') continue;
    if (problem.names[0] !== join(folder, 'target/manifest.json')) continue;
    return {
      ...file,
      status: isFaultOfCode(fault) ? 'import-error' : 'unread',
      error: `dbt could not parse the project, so Cosmos has no manifest. ${whyUnparsed(fault, said)}`,
      problems: [{ ...problem, kind: 'manifest', names: [folder] }],
    };
  }
  return file;
}
