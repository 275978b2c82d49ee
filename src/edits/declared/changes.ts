import type { BrokenFile, DagChange, Declared, Parse, ParsedDag, ParsedFile } from '../../model/parse.js';
import { isEnvironmentFile, isWithin } from '../../model/paths.js';
import { lastLineOf, someOf } from '../../model/wording.js';
import { byId } from '../../model/workload.js';
import { findShape } from '../find-shape.js';
import { parseTimeWarning } from '../parse-time.js';

export interface Reach {
  dagsFolder: string;
  /** Whether the config file's `paths` give a file to a DAG. */
  isListedFor: (dagId: string) => (path: string) => boolean;
}

/** Which DAGs and tasks a change touches, from their parses at the base and in the checkout. */
export function declaredBy({ head, base }: Parse, { dagsFolder, isListedFor }: Reach): Declared {
  const changed = base?.changed.map(({ path }) => path) ?? [];
  // A job may itself download constraints or write a lock file.
  const tracked = base?.changed.filter(({ isUntracked }) => !isUntracked).map(({ path }) => path) ?? [];
  const environment = tracked.filter((path) => isEnvironmentFile(path, dagsFolder));
  const oldFiles = new Map(base?.files.map((file) => [file.file, file]));
  const oldDags = new Map(base?.files.flatMap((file) => file.dags.map((dag) => [dag.dagId, { dag, file }] as const)));
  const claimed = new Set(environment);
  const dags = new Map<string, DagChange>();

  for (const file of [...head, ...oldFiles.values()])
    for (const path of changedAmong(usedBy(file), changed)) claimed.add(path);
  for (const file of head) {
    const isAsAtBase = !oldFiles.has(file.file) && !changed.includes(file.file);
    for (const dag of file.dags) {
      const listed = changed.filter(isListedFor(dag.dagId));
      for (const path of listed) claimed.add(path);
      const old = oldDags.get(dag.dagId) ?? (isAsAtBase ? { dag, file } : undefined);
      dags.set(dag.dagId, changeOf({ dag, file }, old, changed, [...environment, ...listed]));
    }
  }

  const failing = head.filter(({ status }) => status !== 'ok');
  const broken = failing.flatMap((file) => brokenBy(file, oldFiles.get(file.file), changed) ?? []);
  const brokenIds = new Set(broken.flatMap(({ dagIds }) => dagIds));
  const warnings = failing
    .filter(({ file }) => !broken.some((other) => other.file === file))
    .map(
      ({ file, error }) =>
        `The DAGs in ${file} were not read, which is not this change's doing: ${lastLineOf(error ?? '')}`,
    );
  if (environment.length > 0) warnings.unshift(`${someOf(environment)} changed, which may reach every task.`);
  return {
    dags,
    removedDagIds: [...oldDags.keys()].filter((id) => !dags.has(id) && !brokenIds.has(id)),
    broken,
    unclaimed: changed.filter((path) => isWithin(path, dagsFolder) && !claimed.has(path)),
    warnings,
  };
}

interface Found {
  dag: ParsedDag;
  file: ParsedFile;
}

/** `reachingAll` are the changed files that may reach any of its tasks. */
function changeOf(
  { dag, file }: Found,
  old: Found | undefined,
  changed: readonly string[],
  reachingAll: readonly string[],
): DagChange {
  const oldTasks = byId(old?.dag.tasks ?? []);
  const loaded = changedAmong([...file.files, ...(old?.file.files ?? [])], changed);
  const touched = new Map<string, string[]>();
  for (const { id, fingerprint, files } of dag.tasks) {
    const before = oldTasks.get(id);
    const own =
      before?.fingerprint === fingerprint ? undefined : changedAmong([...files, ...(before?.files ?? [])], changed);
    // Two parses of the same files can differ, as when a DAG reads the clock. That is no change.
    const reasons = [...(own?.length === 0 ? loaded : (own ?? [])), ...reachingAll];
    if (reasons.length > 0 || !before) touched.set(id, [...new Set(reasons)]);
  }

  const slowerParse = old && loaded.length > 0 && parseTimeWarning(file.file, file.seconds, old.file.seconds);
  const warnings = slowerParse ? [slowerParse] : [];
  const isReshaped = !old || warnings.length > 0 || hasOtherShape(old.dag, dag);
  const files = new Set([...(isReshaped ? loaded : []), ...[...touched.values()].flat()]);
  if (!old && files.size === 0) files.add(file.file);
  return { head: dag, file: file.file, base: old?.dag, touched, files: [...files], warnings };
}

function hasOtherShape(base: ParsedDag, head: ParsedDag): boolean {
  if (base === head) return false;
  const rules = new Map(base.tasks.map(({ id, triggerRule }) => [id, triggerRule]));
  const hasOtherRules = head.tasks.some(({ id, triggerRule }) => rules.get(id) !== triggerRule);
  return (
    hasOtherRules ||
    base.schedule !== head.schedule ||
    base.tasks.length !== head.tasks.length ||
    findShape(base, head).length > 0
  );
}

function brokenBy(file: ParsedFile, old: ParsedFile | undefined, changed: readonly string[]): BrokenFile | undefined {
  const wasSound = old === undefined ? changed.includes(file.file) : old.status === 'ok';
  if (!wasSound && changedAmong([file.file, ...file.files], changed).length === 0) return undefined;
  return {
    file: file.file,
    error: file.error ?? '',
    isBlamed: wasSound && file.status === 'import-error',
    dagIds: old?.dags.map(({ dagId }) => dagId) ?? [],
  };
}

function usedBy({ file, files, dags }: ParsedFile): Set<string> {
  return new Set([file, ...files, ...dags.flatMap(({ tasks }) => tasks.flatMap((task) => task.files))]);
}

function changedAmong(used: Iterable<string>, changed: readonly string[]): string[] {
  const files = new Set(used);
  const folders = [...files].filter((path) => path.endsWith('/'));
  return changed.filter((path) => files.has(path) || folders.some((folder) => path.startsWith(folder)));
}
