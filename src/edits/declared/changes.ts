import type { BrokenFile, DagChange, Declared, Parse, ParsedFile } from '../../model/parse.js';
import { changedAmong, isEnvironmentFile } from '../../model/paths.js';
import type { Harmless, Reading, Unread } from '../../model/reading.js';
import { messageIn } from '../../model/quoting.js';
import { type Effect, effectOn, type Found } from './dag-change.js';
import { lostRefWarnings } from './dbt-change.js';
import { addDoubts, partlyExplained, untakenBranches } from './doubts.js';
import { brokenBy, droppedBy, duplicatesIn } from './losses.js';
import { readingOf } from './reading.js';

export interface Reach {
  dagsFolder: string;
  /** Whether the config file's `paths` give a file to a DAG. */
  isListedFor: (dagId: string) => (path: string) => boolean;
}

type Base = NonNullable<Parse['base']>;

const NO_BASE: Base = {
  commit: '',
  changed: [],
  files: [],
  harmless: new Map(),
  unproven: [],
  spareFunctions: [],
  withHiddenEdits: [],
  packages: [],
  generated: [],
  preparedFrom: [],
};

/** Accounts for every changed file: a DAG claims it, or it is harmless, or it is unexplained. */
export function declaredBy(parse: Parse, reach: Reach): Declared {
  const { head, base = NO_BASE, pools, dbt } = parse;
  const open = base.changed.filter(({ path }) => !base.harmless.has(path));
  const changed = [...open.map(({ path }) => path), ...base.generated];
  // A job may itself download constraints or write a lock file.
  const environment = open
    .filter(({ path, isUntracked }) => !isUntracked && isEnvironmentFile(path, reach.dagsFolder))
    .map(({ path }) => path);

  const effects = effectsOf(parse, base, [...changed, ...base.unproven], environment, reach);
  const dags = new Map(effects.map(({ change }) => [change.head.dagId, change]));
  const { broken, removedDagIds } = lossesOf(head, base, changed, dags);
  const gone = base.files.filter((file) => file.dags.some(({ dagId }) => !dags.has(dagId)));
  const claimed = new Set([
    ...environment,
    ...effects.flatMap((effect) => effect.claimed),
    ...changedAmong([...gone, ...head.filter(({ status }) => status !== 'ok')].flatMap(usedBy), changed),
  ]);
  if (base.generated.some((path) => claimed.has(path))) for (const path of base.preparedFrom) claimed.add(path);

  const harmless = new Map<string, Harmless>(base.harmless);
  // A file that was not read may have a task that runs any model.
  const isAllRead = head.every(({ status }) => status === 'ok');
  for (const path of isAllRead ? effects.flatMap(({ inGraphs }) => inGraphs) : [])
    if (!claimed.has(path)) harmless.set(path, 'unrun');
  for (const path of effects.flatMap(({ relabelled }) => relabelled))
    if (!claimed.has(path) && harmless.get(path) !== 'unrun') harmless.set(path, 'label');
  const isResized = [...(pools?.base ?? [])].some(([pool, slots]) => pools?.head.get(pool) !== slots);
  if (pools?.file && changed.includes(pools.file) && !claimed.has(pools.file) && !isResized)
    harmless.set(pools.file, 'new-pools');
  const inPart = partlyExplained(head, base);
  const unexplained = open
    .map(({ path }) => path)
    .filter((path) => inPart.includes(path) || !(claimed.has(path) || harmless.has(path)));
  const unclaimed = unexplained.filter(
    (path) => !claimed.has(path) && !effects.some(({ used }) => used.includes(path)),
  );

  const untaken = untakenBranches(head, base);
  for (const effect of effects) {
    const sides = [head, base.files].flatMap((files) => files.filter(({ file }) => file === effect.change.file));
    addDoubts(effect, sides, { unexplained, untaken, unclaimed, changed });
  }
  for (const path of effects.flatMap(({ change }) => change.files)) harmless.delete(path);

  const packages = base.packages.filter(({ file }) =>
    environment.length > 0 ? environment.includes(file) : harmless.get(file) === 'tooling',
  );
  const reading = { ...readingOf(parse, reach.dagsFolder), harmless, environment, packages };
  const unread = unreadOf(reading, [...unexplained, ...environment], removedDagIds);
  const removedDags = base.files.flatMap((file) => file.dags.filter(({ dagId }) => removedDagIds.includes(dagId)));
  const removedFiles = base.changed.filter(({ isRemoved }) => isRemoved).map(({ path }) => path);
  const warnings = lostRefWarnings(dbt);
  return { dags, removedDagIds, removedDags, removedFiles, dbt, pools, broken, unclaimed, reading, unread, warnings };
}

function effectsOf(
  { head, dbt, pools }: Parse,
  base: Base,
  changed: readonly string[],
  environment: readonly string[],
  { isListedFor }: Reach,
): Effect[] {
  const oldFiles = new Map(base.files.map((file) => [file.file, file]));
  const oldDags = new Map(base.files.flatMap((file) => file.dags.map((dag) => [dag.dagId, { dag, file }] as const)));
  const seen = changedAmong([...head, ...base.files].flatMap(usedBy), changed);
  const unseen = changed.filter((path) => !seen.includes(path) && !environment.includes(path));
  // What the config file gives to a DAG counts whatever kind of file it is.
  const listable = base.changed.map(({ path }) => path).filter((path) => base.harmless.get(path) !== 'layout');
  const reformatted = [...base.harmless].filter(([, why]) => why === 'layout').map(([path]) => path);

  const effects = new Map<string, Effect>();
  for (const file of head) {
    const oldFile = oldFiles.get(file.file);
    for (const dag of file.dags) {
      const inOldFile = oldFile?.dags.find(({ dagId }) => dagId === dag.dagId);
      const isAsAtBase = !oldFile && !changed.includes(file.file);
      let old: Found | undefined = inOldFile && oldFile ? { dag: inOldFile, file: oldFile } : oldDags.get(dag.dagId);
      if (isAsAtBase) old = { dag, file };
      const listed = listable.filter(isListedFor(dag.dagId));
      const isBaseUnread = !old && oldFile !== undefined && oldFile.status !== 'ok';
      const sides = withPools({ dag, file }, old, pools);
      const effect = effectOn(...sides, {
        changed,
        unseen,
        environment,
        listed,
        reformatted,
        poolsFile: pools?.file,
        isBaseUnread,
        dbt: dbt?.get(dag.dagId),
      });
      effect.claimed.push(...listed);
      if (isBaseUnread) effect.change.warnings.push({ kind: 'base-unread', why: messageIn(oldFile.error ?? '') });
      // Of two files that give the same DAG, the one that shows the change speaks for it.
      if (!effects.get(dag.dagId)?.change.files.length) effects.set(dag.dagId, effect);
    }
  }
  return [...effects.values()];
}

function withPools(now: Found, old: Found | undefined, pools: Parse['pools']): [Found, Found | undefined] {
  if (!pools) return [now, old];
  return [
    { ...now, dag: { ...now.dag, pools: pools.head } },
    old && { ...old, dag: { ...old.dag, pools: pools.base } },
  ];
}

function lossesOf(
  head: readonly ParsedFile[],
  base: Base,
  changed: readonly string[],
  dags: Map<string, DagChange>,
): { broken: BrokenFile[]; removedDagIds: string[] } {
  const oldFiles = new Map(base.files.map((file) => [file.file, file]));
  const broken = head.flatMap((file) =>
    file.status === 'ok' ? [] : brokenBy(file, oldFiles.get(file.file), changed, base.packages),
  );

  for (const [dagId, files] of duplicatesIn(head)) {
    const hadIt = (file: string): boolean =>
      oldFiles.get(file)?.dags.some((dag) => dag.dagId === dagId) ?? !changed.includes(file);
    const isNew = (file: string): boolean => !hadIt(file) && (oldFiles.get(file)?.status ?? 'ok') === 'ok';
    const copy = files.find(isNew);
    const change = dags.get(dagId);
    if (copy !== undefined) {
      const error = `The dag_id ${dagId} is in both ${files.join(' and ')}, and Airflow keeps only one.`;
      broken.push({ file: copy, error, isBlamed: true, dagIds: [dagId] });
      dags.delete(dagId);
    } else if (change) change.unread = { kind: 'duplicate', files };
  }

  const removedDagIds: string[] = [];
  for (const old of base.files) {
    const file = head.find((other) => other.file === old.file);
    for (const { dagId } of old.dags) {
      if (dags.has(dagId) || broken.some(({ dagIds }) => dagIds.includes(dagId))) continue;
      const dropped = droppedBy(dagId, old, file, base.changed);
      broken.push(...dropped);
      if (dropped.length === 0) removedDagIds.push(dagId);
    }
  }
  return { broken, removedDagIds };
}

function unreadOf(reading: Reading, unexplained: string[], removedDagIds: readonly string[]): Unread | undefined {
  if (reading.dagCount === 0 && removedDagIds.length === 0) return { kind: 'no-dags', reading };
  const mayBeMissed = reading.filesUnread.length > 0 && unexplained.length > 0;
  return mayBeMissed ? { kind: 'files', changed: unexplained, reading } : undefined;
}

function usedBy({ files, dags }: ParsedFile): string[] {
  return [...files, ...dags.flatMap(({ tasks }) => tasks.flatMap((task) => task.files))];
}
