import { listDags } from '../airflow/dags.js';
import type { Session } from '../airflow/session.js';
import { dagLikeness, sameFiles } from '../checkout/sources.js';
import { reachedTasks } from '../edits/declared/modifications.js';
import { LongpoleError } from '../model/errors.js';
import type { ChangedFile } from '../model/git.js';
import type { Declared, Parse } from '../model/parse.js';
import { isWithin, mayBePipelineFile, nameMatcher, pathMatcher } from '../model/paths.js';
import type { Warning } from '../model/warning.js';
import { someOf } from '../model/wording.js';
import { type Config, isGlob, strayKeys } from '../settings/config.js';
import { type Settings, USUAL_CODE_WAIT_SECONDS } from '../settings/schema.js';
import { readDeclared } from './declared.js';
import type { Host } from './host.js';
import { type Listing, readListing, unknownAmong, waitForFiles } from './new-files.js';
import { dagsFor, patternsOf, requireOwnKeys, type Target, targetsAmong } from './select.js';

export interface Selection {
  targets: Target[];
  /** The files that the change broke, under the id of their DAG or else under their own path. */
  broken: { name: string; file: string; error: string }[];
  /** Changed files that a DAG may use, and that none was seen to. */
  unclaimed: string[];
  /** Absent if the DAG files were not loaded. */
  parsed?: Parsed;
  warnings: Warning[];
}

export type Parsed = Declared & Pick<Parse, 'base' | 'variables'>;

/** The DAGs that dag-id and changed-only choose for `check` and `record`, and what the change does to each. */
export async function select(
  session: Session,
  settings: Settings,
  host: Host,
  config: Config,
  known?: Parsed,
): Promise<Selection> {
  const patterns = patternsOf(settings);
  const parsed = known ?? (await parsedFor(settings, host, config));
  const changed = parsed?.base?.changed ?? (await changedFilesFor(settings, host));
  const isChosenByChange = settings.changedOnly && changed !== undefined;
  const listing: Listing = isChosenByChange
    ? await listingWithNewFiles(session, settings, host, changed, parsed)
    : { dags: await dagsFor(session, patterns), errors: [] };

  const removed = new Set(parsed?.removedDagIds);
  const touchedIds = [...(parsed?.base ? parsed.dags : [])]
    .filter(([, { files }]) => files.length > 0)
    .map(([id]) => id);
  const ids = [...new Set([...listing.dags.map(({ dagId }) => dagId), ...touchedIds])].filter((id) => !removed.has(id));
  const named = targetsAmong(ids, listing.dags, settings, config);
  const unclaimed = parsed?.base
    ? parsed.unclaimed
    : unclaimedAmong(changed ?? [], listing, named, settings.dagsFolder);
  const described = named.map((target) => withChange(target, changed, listing, parsed, unclaimed));

  const broken = isChosenByChange ? brokenAmong(changed, listing, settings, parsed) : [];
  const isReached = ({ dag, declared, changedFiles = [] }: Target): boolean =>
    (!dag && !declared) ||
    declared?.unread?.kind === 'shared' ||
    changedFiles.some((path) => !unclaimed.includes(path));
  const chosen = isChosenByChange ? described.filter(isReached) : described;
  const targets = chosen.filter(({ dagId }) => !broken.some(({ name }) => name === dagId));
  requireOwnKeys(targets);

  const warnings = [...(parsed?.warnings ?? []), ...(await strayKeyWarnings(session, config, ids))];
  if (listing.unread !== undefined) warnings.push({ kind: 'import-errors-unread', why: listing.unread });
  if (settings.changedOnly && !changed) warnings.push({ kind: 'changes-unknown' });
  return { targets, broken, unclaimed: settings.changedOnly || parsed ? unclaimed : [], parsed, warnings };
}

export async function parsedFor(settings: Settings, host: Host, config: Config): Promise<Parsed | undefined> {
  return settings.python === undefined ? undefined : readDeclared(settings, host, config, settings.changedOnly);
}

/** Proof of the code needs them too, but can do without. */
async function changedFilesFor({ changedOnly, waitForCode }: Settings, host: Host): Promise<ChangedFile[] | undefined> {
  if (changedOnly) return host.changedFiles();
  return waitForCode ? host.changedFiles().catch(() => undefined) : undefined;
}

/** Waits for changed files that look like DAG files and that neither Airflow nor the parse can name the DAGs of. */
async function listingWithNewFiles(
  session: Session,
  settings: Settings,
  host: Host,
  changed: readonly ChangedFile[],
  parsed: Parsed | undefined,
): Promise<Listing> {
  const listing = await readListing(session);
  if (!settings.trigger || !patternsOf(settings).some(isGlob)) return listing;
  const unread = parsed?.broken.filter(({ isBlamed }) => settings.waitForCode || !isBlamed).map(({ file }) => file);
  const sure: string[] = [];
  const possible: string[] = [];
  for (const { path, isRemoved, isAdded } of changed) {
    const isAmongDags = isWithin(path, settings.dagsFolder) || path.includes('/dags/');
    if (isRemoved || !isAmongDags || unknownAmong([path], listing).length === 0) continue;
    const likeness = unread ? (unread.includes(path) ? 'sure' : 'no') : await dagLikeness(host.root, path);
    if (likeness === 'sure') sure.push(path);
    if (likeness === 'possible' && isAdded && settings.waitForCode) possible.push(path);
  }
  const awaited = [...sure, ...possible];
  if (awaited.length === 0) return listing;

  host.log.info(`Waiting for Airflow to parse ${someOf(awaited)}.`);
  const later = await waitForFiles(session, awaited, settings.waitForCode || USUAL_CODE_WAIT_SECONDS, host.signal);
  const isNew = (path: string): boolean => changed.some((file) => file.path === path && file.isAdded);
  const missing = unknownAmong(sure, later).filter(isNew);
  if (missing.length === 0) return later;
  throw new LongpoleError(
    `Airflow has found no DAG in the new ${someOf(missing)}. Check the deploy, or raise wait-for-code.`,
  );
}

/** The changed paths that are this file on Airflow's server. */
function changedAs(file: string, changed: readonly ChangedFile[], { dags, errors }: Listing): string[] {
  const files = [file, ...[...dags, ...errors].map((other) => other.file)];
  const name = file.slice(file.lastIndexOf('/') + 1);
  return changed
    .filter(({ path, isRemoved }) => !isRemoved && path.endsWith(name) && sameFiles(path, files).includes(file))
    .map(({ path }) => path);
}

function unclaimedAmong(
  changed: readonly ChangedFile[],
  listing: Listing,
  targets: readonly Target[],
  dagsFolder: string,
): string[] {
  const isListed = pathMatcher(targets.flatMap(({ paths }) => paths).filter((path) => !path.startsWith('!')));
  const paths = changed
    .map(({ path }) => path)
    .filter((path) => mayBePipelineFile(path, dagsFolder) && !isListed(path));
  return unknownAmong(paths, listing);
}

function withChange(
  target: Target,
  changed: readonly ChangedFile[] | undefined,
  listing: Listing,
  parsed: Parsed | undefined,
  unclaimed: readonly string[],
): Target {
  const declared = parsed?.dags.get(target.dagId);
  if (!changed) return { ...target, declared };
  if (declared && parsed?.base) {
    const { base, head, touched, changes, files, unexplained, unread } = declared;
    const isExplained = unclaimed.length === 0 && unexplained.length === 0 && !unread;
    const rewired = changes.flatMap(({ taskId, isOfDbtGraph }) => (isOfDbtGraph && taskId) || []);
    const reached = base && isExplained ? reachedTasks(base, head, [...touched.keys(), ...rewired]) : undefined;
    return { ...target, declared, isCompared: true, reached, changedFiles: [...new Set([...files, ...unclaimed])] };
  }
  const dagFiles = target.dag ? changedAs(target.dag.file, changed, listing) : [];
  const listed = changed.map(({ path }) => path).filter(pathMatcher(target.paths));
  const isOwnFile = ({ file, dagIds }: Declared['broken'][number]): boolean =>
    dagIds.includes(target.dagId) || sameFiles(file, [target.dag?.file ?? '']).length > 0;
  const unread = parsed?.broken.filter(isOwnFile).map(({ file }) => file) ?? [];
  return { ...target, declared, changedFiles: [...new Set([...dagFiles, ...listed, ...unread, ...unclaimed])] };
}

/** With wait-for-code Airflow's own word is waited for, as the job may lack a package that the server has. */
function brokenAmong(
  changed: readonly ChangedFile[],
  listing: Listing,
  settings: Settings,
  parsed: Parsed | undefined,
): Selection['broken'] {
  const patterns = patternsOf(settings);
  const takesNewDags = patterns.some(isGlob);
  const broken: Selection['broken'] = [];
  for (const { file, error, isBlamed, dagIds } of settings.waitForCode ? [] : (parsed?.broken ?? [])) {
    const names = dagIds.length === 0 && takesNewDags ? [file] : dagIds.filter(nameMatcher(patterns));
    if (isBlamed) broken.push(...names.map((name) => ({ name, file, error })));
  }
  for (const { file, error } of takesNewDags ? listing.errors : []) {
    const [path] = changedAs(file, changed, listing);
    const isParsed = [...(parsed?.dags.values() ?? [])].some((dag) => dag.file === path);
    const isKnown =
      isParsed ||
      listing.dags.some((dag) => sameFiles(file, [dag.file]).length > 0) ||
      broken.some((other) => other.file === path);
    if (path !== undefined && !isKnown) broken.push({ name: path, file: path, error });
  }
  return broken;
}

async function strayKeyWarnings(session: Session, config: Config, ids: readonly string[]): Promise<Warning[]> {
  if (strayKeys(config, ids).length === 0) return [];
  // `ids` may be only the one DAG that was asked for.
  const all = await listDags(session).catch(() => undefined);
  return all ? strayKeys(config, [...ids, ...all.map(({ dagId }) => dagId)]) : [];
}
