import { group } from 'd3-array';
import picomatch from 'picomatch';
import { findDag, listDags, listImportErrors } from '../airflow/dags.js';
import type { Session } from '../airflow/session.js';
import { sameFiles } from '../checkout/sources.js';
import type { ChangedFile } from '../model/change.js';
import { LongpoleError } from '../model/errors.js';
import type { Dag } from '../model/run.js';
import { suggest } from '../model/suggest.js';
import { someOf } from '../model/wording.js';
import { isGlob, settingsFor, type Config, type DagSettings } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';

export interface Target extends DagSettings {
  dagId: string;
  /** Absent if Airflow does not know the id. */
  dag?: Dag;
}

export interface Selection {
  targets: Target[];
  warnings: string[];
}

/** The DAGs that dag-id and changed-only choose. */
export async function selectDags(
  session: Session,
  settings: Settings,
  config: Config = {},
  changedFiles?: () => Promise<ChangedFile[] | undefined>,
): Promise<Selection> {
  const patterns = settings.dagId ?? (settings.changedOnly ? ['*'] : []);
  if (patterns.length === 0) throw new LongpoleError('dag-id is not set. Name a DAG, or give a glob such as sales_*.');
  const needsList = patterns.length > 1 || patterns.some(isGlob) || settings.changedOnly;
  const dags = needsList ? await listDags(session) : [(await findDag(session, patterns[0]!)) ?? []].flat();
  const known = new Map(dags.map((dag) => [dag.dagId, dag]));
  let targets = expand(patterns, [...known.keys()]).map((dagId): Target => ({
    dagId,
    dag: known.get(dagId),
    ...settingsFor(dagId, settings, config),
  }));

  const warnings: string[] = [];
  const changed = settings.changedOnly ? await changedFiles?.() : undefined;
  if (changed) {
    const broken = (await listImportErrors(session)).map(({ file }) => file);
    const files = [...dags.map((dag) => dag.file), ...broken];
    const touched = new Set(
      changed.flatMap(({ path, isRemoved }) => (path.endsWith('.py') && !isRemoved ? sameFiles(path, files) : [])),
    );
    targets = targets.filter(({ dag, paths }) => !dag || touched.has(dag.file) || changed.some(matcherOf(paths)));
    const unknown = broken.filter((file) => touched.has(file) && !dags.some((dag) => dag.file === file));
    if (unknown.length > 0 && patterns.some(isGlob)) {
      throw new LongpoleError(
        `Airflow cannot import the new ${someOf(unknown)}, so its DAGs are unknown. Fix the import error that Airflow's home page shows.`,
      );
    }
  } else if (settings.changedOnly)
    warnings.push('The changed files are not known for this event, so every DAG was checked.');

  for (const [key, sharing] of group(targets, (target) => target.baselineKey)) {
    if (sharing.length === 1) continue;
    const ids = someOf(sharing.map((target) => target.dagId));
    throw new LongpoleError(`${ids} would share the baseline-key "${key}". Set it for each DAG in the config file.`);
  }
  return { targets, warnings };
}

/** A folder stands for all that is in it. */
function matcherOf(paths: readonly string[]): (file: ChangedFile) => boolean {
  const globs = paths
    .map((path) => path.replace(/^\.?\//, '').replace(/\/$/, ''))
    .flatMap((path) => [path || '**', `${path}/**`]);
  const matches = picomatch(globs, { dot: true });
  return ({ path }) => matches(path);
}

function expand(patterns: readonly string[], ids: readonly string[]): string[] {
  const excluded = picomatch(
    patterns.filter((pattern) => /^!./.test(pattern)).map((pattern) => pattern.slice(1)),
    { dot: true },
  );
  const included = patterns.filter((pattern) => !pattern.startsWith('!'));
  const chosen = (included.length > 0 ? included : ['*']).flatMap((pattern) => {
    if (!isGlob(pattern)) return pattern;
    const matched = ids.filter((id) => picomatch.isMatch(id, pattern, { dot: true }));
    if (matched.length === 0)
      throw new LongpoleError(`No DAG matches "${pattern}". Check dag-id.${suggest(pattern, ids)}`);
    return matched.sort();
  });
  const kept = [...new Set(chosen)].filter((id) => !excluded(id));
  if (kept.length === 0)
    throw new LongpoleError('dag-id excludes every DAG that it names. Check its patterns that start with !.');
  return kept;
}

/** The DAG, or an error that says why Airflow may lack it. */
export async function requireDag(session: Session, dagId: string, dag: Dag | undefined): Promise<Dag> {
  if (dag) return dag;
  const [dags, errors] = await Promise.all([listDags(session), listImportErrors(session)]);
  const hint = suggest(
    dagId,
    dags.map((other) => other.dagId),
  );
  const broken = errors.map(({ file, error }) => `${file} (${error.split('\n').at(-1)})`);
  const hidden = broken.length > 0 ? ` It may be in a file that fails to import: ${someOf(broken, 2)}.` : '';
  throw new LongpoleError(`Airflow has no DAG "${dagId}".${hint || ' Check dag-id.'}${hidden}`);
}

/** For the commands that show one DAG. */
export async function selectOne(session: Session, settings: Settings): Promise<Target & { dag: Dag }> {
  const { targets } = await selectDags(session, settings);
  if (targets.length !== 1) {
    throw new LongpoleError(
      `This command shows one DAG, and dag-id names ${someOf(targets.map(({ dagId }) => dagId))}. Choose one.`,
    );
  }
  return { ...targets[0]!, dag: await requireDag(session, targets[0]!.dagId, targets[0]!.dag) };
}
