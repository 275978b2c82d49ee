import { group } from 'd3-array';
import { findDag, listDags, lookUpDag } from '../airflow/dags.js';
import { listImportErrors } from '../airflow/import-errors.js';
import type { Session } from '../airflow/session.js';
import type { Addition } from '../store/store.js';
import { LongpoleError } from '../model/errors.js';
import type { DagChange } from '../model/parse.js';
import { nameMatcher } from '../model/paths.js';
import type { Dag } from '../model/run.js';
import { suggest } from '../model/suggest.js';
import { someOf } from '../model/wording.js';
import { isGlob, settingsFor, type Config, type DagSettings } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';

export interface Target extends DagSettings {
  dagId: string;
  /** Absent if Airflow does not know the id. */
  dag?: Dag;
  /** The changed files that reach it, or may. Absent if the change is not known. */
  changedFiles?: string[];
  /** What the parse shows of it. */
  declared?: DagChange;
  /** The parse had a base, so its touched tasks are all that were touched. */
  isCompared?: boolean;
  /** The tasks that the change reaches. Absent if that is not known. */
  reached?: ReadonlySet<string>;
  /** Tasks whose change its runs cannot show. */
  untimedIds?: readonly string[];
}

export function patternsOf({ dagId, changedOnly }: Pick<Settings, 'dagId' | 'changedOnly'>): string[] {
  const patterns = dagId ?? (changedOnly ? ['*'] : []);
  if (patterns.length === 0) throw new LongpoleError('dag-id is not set. Name a DAG, or give a glob such as sales_*.');
  return patterns;
}

/** One id costs one request, where anything else takes the whole list. */
export async function dagsFor(session: Session, patterns: readonly string[], find = findDag): Promise<Dag[]> {
  if (patterns.length > 1 || patterns.some(isGlob)) return listDags(session);
  const dag = await find(session, patterns[0]!);
  return dag ? [dag] : [];
}

/** The DAGs that dag-id names, among `ids`. A plain id counts even if it is not there. */
export function targetsAmong(
  ids: readonly string[],
  dags: readonly Dag[],
  settings: Settings,
  config: Config,
): Target[] {
  const known = new Map(dags.map((dag) => [dag.dagId, dag]));
  return expand(patternsOf(settings), ids).map((dagId) => ({
    dagId,
    dag: known.get(dagId),
    ...settingsFor(dagId, settings, config),
  }));
}

export function requireOwnKeys(targets: readonly Target[]): void {
  for (const [key, sharing] of group(targets, (target) => target.baselineKey)) {
    if (sharing.length === 1) continue;
    const ids = someOf(sharing.map((target) => target.dagId));
    throw new LongpoleError(`${ids} would share the baseline-key "${key}". Set it for each DAG in the config file.`);
  }
}

function expand(patterns: readonly string[], ids: readonly string[]): string[] {
  const isKept = nameMatcher(['**', ...patterns.filter((pattern) => pattern.startsWith('!'))]);
  const included = patterns.filter((pattern) => !pattern.startsWith('!'));
  const chosen = (included.length > 0 ? included : ['*']).flatMap((pattern) => {
    if (!isGlob(pattern)) return pattern;
    const matched = ids.filter(nameMatcher([pattern]));
    if (matched.length === 0 && pattern !== '*')
      throw new LongpoleError(`No DAG matches "${pattern}". Check dag-id.${suggest(pattern, ids)}`);
    return matched.sort();
  });
  const kept = [...new Set(chosen)].filter((id) => isKept(id) || !ids.includes(id));
  if (kept.length === 0 && chosen.length > 0) {
    throw new LongpoleError('dag-id excludes every DAG that it names. Check its patterns that start with !.');
  }
  return kept;
}

/** The DAG, or an error that says why Airflow may lack it. */
export async function requireDag(session: Session, dagId: string, dag: Dag | undefined): Promise<Dag> {
  if (dag) return dag;
  const [dags, { errors }] = await Promise.all([listDags(session), listImportErrors(session)]);
  const ids = dags.map((other) => other.dagId);
  const broken = errors.map(({ file, error }) => `${file} (${error.split('\n').at(-1)})`);
  const hidden = broken.length > 0 ? ` It may be in a file that fails to import: ${someOf(broken, 2)}.` : '';
  throw new LongpoleError(`Airflow has no DAG "${dagId}".${suggest(dagId, ids) || ' Check dag-id.'}${hidden}`);
}

/** For the commands that show one DAG. */
export async function selectOne(
  session: Session,
  settings: Settings,
  config: Config = {},
): Promise<Target & { dag: Dag }> {
  const dags = await dagsFor(session, patternsOf(settings), lookUpDag);
  const target = onlyOne(
    targetsAmong(
      dags.map(({ dagId }) => dagId),
      dags,
      settings,
      config,
    ),
  );
  return { ...target, dag: await requireDag(session, target.dagId, target.dag) };
}

export function onlyOne(targets: readonly Target[]): Target {
  if (targets.length === 1) return targets[0]!;
  throw new LongpoleError(
    `This command shows one DAG, and dag-id names ${someOf(targets.map(({ dagId }) => dagId)) || 'none'}. Choose one.`,
  );
}

/** For a baseline that is full: tells the keys of the DAGs that Airflow has. */
export function liveKeysFinder(session: Session, settings: Settings, config: Config): Addition['findLiveKeys'] {
  return async () => {
    const dags = await listDags(session).catch(() => undefined);
    return dags && new Set(dags.flatMap(({ dagId }) => [dagId, settingsFor(dagId, settings, config).baselineKey]));
  };
}
