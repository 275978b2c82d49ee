import { group } from 'd3-array';
import type { ChangedFile } from '../../model/git.js';
import type { BrokenFile, ParsedFile } from '../../model/parse.js';
import type { PackageChange } from '../../model/reading.js';
import { changedAmong, nameParts } from '../../model/paths.js';

// The ways in which a checkout can lose a DAG without saying so.

/** A file that does not load, if the change reaches it. */
export function brokenBy(
  file: ParsedFile,
  old: ParsedFile | undefined,
  changed: readonly string[],
  packages: readonly PackageChange[],
): BrokenFile[] {
  const wasSound = old === undefined ? changed.includes(file.file) : old.status === 'ok';
  if (!wasSound && changedAmong(file.files, changed).length === 0) return [];
  // The job may not have installed a package that the change adds, or the version that it asks for.
  const kind = file.problems[0]?.kind;
  const mayLackPackage = packages.some(({ from }) => kind === 'library' || (kind === 'module' && from === null));
  const isBlamed = wasSound && file.status === 'import-error' && !mayLackPackage;
  return [{ file: file.file, error: file.error ?? '', isBlamed, dagIds: old?.dags.map(({ dagId }) => dagId) ?? [] }];
}

/** The files of each DAG id that has several. One that only imports the DAG from another does not count. */
export function duplicatesIn(files: readonly ParsedFile[]): Map<string, string[]> {
  const made = files.flatMap((file) => file.dags.map(({ dagId }) => ({ dagId, file })));
  const duplicates = new Map<string, string[]>();
  for (const [dagId, copies] of group(made, (each) => each.dagId)) {
    const imports = (file: ParsedFile, other: ParsedFile): boolean => file !== other && file.files.includes(other.file);
    const makers = copies.filter(({ file }) => !copies.some((other) => imports(file, other.file)));
    if (makers.length > 1)
      duplicates.set(
        dagId,
        makers.map(({ file }) => file.file),
      );
  }
  return duplicates;
}

/** A DAG that its factory no longer makes, though the config that it was made from is still there. */
export function droppedBy(
  dagId: string,
  old: ParsedFile,
  file: ParsedFile | undefined,
  changed: readonly ChangedFile[],
): BrokenFile[] {
  if (file?.status !== 'ok') return [];
  const read = changed.filter(({ path }) => old.files.includes(path));
  const kept = read.filter(({ isRemoved }) => !isRemoved).map(({ path }) => path);
  const isItsConfig = (path: string): boolean => {
    const { stem, extension } = nameParts(path);
    const isOneOfMany = old.files.filter((other) => other.endsWith(extension)).length > 1;
    const mayBeForIt = dagId.includes(stem) || (isOneOfMany && kept.length === read.length);
    return extension !== '.py' && mayBeForIt;
  };
  const logged = old.logged === null ? file.logged : null;
  const goneStems = read
    .filter(({ path, isRemoved }) => isRemoved && !path.endsWith('.py'))
    .map(({ path }) => nameParts(path).stem);
  const renamed = changed.filter(({ path, isAdded }) => isAdded && goneStems.includes(nameParts(path).stem));
  const configs = [...(logged === null ? kept.filter(isItsConfig) : kept), ...renamed.map(({ path }) => path)];
  if (configs.length === 0) return [];
  const unread = { kind: 'dropped', changed: configs, logged } as const;
  return [{ file: file.file, error: '', isBlamed: false, dagIds: [dagId], unread }];
}
