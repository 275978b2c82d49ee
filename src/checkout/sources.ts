import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { nameParts } from '../model/paths.js';
import { gitPaths } from './git.js';

/**
 * The files among `candidates` that `path` most likely is, where one side is a path on Airflow's
 * server and the other a path in the repository: those that share the longest tail with it.
 */
export function sameFiles(path: string, candidates: readonly string[]): string[] {
  const tail = (file: string): string[] => file.split('/').reverse();
  const pathTail = tail(path);
  const scored = [...new Set(candidates)].map((file) => {
    const other = tail(file);
    const differs = other.findIndex((segment, index) => segment !== pathTail[index]);
    const shared = differs < 0 ? other.length : differs;
    const atRoot = [pathTail, other].some((segments) => shared === segments.length || segments[shared] === 'dags');
    return { file, shared, atRoot };
  });
  const most = scored.reduce((best, { shared }) => Math.max(best, shared), 1);
  const best = scored.filter(({ shared }) => shared === most);
  // Many folders may each hold a dag.py. Then a shared name alone is not enough.
  return best.filter(({ atRoot }) => atRoot || best.length === 1).map(({ file }) => file);
}

export interface SourceFile {
  path: string;
  text: string;
}

/** The repository's Python and YAML files, if it is checked out. */
export class Sources {
  private paths?: Promise<string[]>;

  /** `textOf` gives a file as it was deployed, where that is not as it is checked out. */
  constructor(
    private readonly root: string,
    private readonly textOf = (path: string): Promise<string> => readFile(join(root, path), 'utf8'),
  ) {}

  /** The files that may be the one that Airflow calls `serverPath`, the nearest to the root first. */
  async find(serverPath: string): Promise<SourceFile[]> {
    const ignore = ['**/node_modules', '**/site-packages'];
    this.paths ??= glob('**/*.{py,yaml,yml}', { cwd: this.root, ignore, followSymbolicLinks: false });
    const paths = sameFiles(serverPath, await this.paths).sort((a, b) => a.length - b.length);
    return Promise.all(paths.map(async (path) => ({ path, text: await this.textOf(path) })));
  }
}

/** The line that names a task, in quotes or as a function. A group's prefix is not in the source. */
export function lineOfTask({ text }: SourceFile, taskId: string): number | undefined {
  const lines = text.split('\n');
  const spellings = [taskId, taskId.slice(taskId.lastIndexOf('.') + 1)].flatMap((id) => [
    [`task_id="${id}"`, `task_id='${id}'`, `def ${id}(`, ` id: ${id}\n`],
    [`"${id}"`, `'${id}'`],
  ]);
  const found = spellings.map(
    (group) => lines.findIndex((line) => group.some((spelling) => `${line.trimEnd()}\n`.includes(spelling))) + 1,
  );
  return found.find((line) => line > 0);
}

/** A YAML DAG, as of Airflow 3.4, declares a schema under this address. */
export const YAML_DAG_SCHEMA = 'airflow.apache.org/schemas/dag/';

/** Whether a file builds a DAG, going by its text. Airflow loads only Python that holds both "airflow" and "dag". */
export async function dagLikeness(root: string, path: string): Promise<'sure' | 'possible' | 'no'> {
  if (!/\.(py|ya?ml)$/.test(path)) return 'no';
  const text = await readFile(join(root, path), 'utf8').catch(() => undefined);
  if (!path.endsWith('.py')) return text?.includes(YAML_DAG_SCHEMA) ? 'sure' : 'no';
  // Without a checkout, only the path is known.
  if (text === undefined) return 'possible';
  if (!/airflow/i.test(text) || !/dag/i.test(text)) return 'no';
  return /^(with .*DAG\(|\w+ = \w*(DAG|Dag)\(|@dag\b)/m.test(text) ? 'sure' : 'possible';
}

/** For a history that does not name a DAG's file: the tracked files that are named after it, or else that spell its id. */
export async function filesDefining(root: string, dagId: string): Promise<string[]> {
  const sources = ['--', '*.py', '*.yml', '*.yaml', ':!.github', ':!tests', ':!test'];
  const named = (await gitPaths(root, 'ls-files', '-z', ...sources))?.filter((path) => nameParts(path).stem === dagId);
  const spellings = [`"${dagId}"`, `'${dagId}'`, `def ${dagId}(`].flatMap((spelt) => ['-e', spelt]);
  // A sensor, a trigger or a task of that name spells it too.
  const others = ['external_dag_id', 'trigger_dag_id', 'task_id'].flatMap((word) => ['--and', '--not', '-e', word]);
  if (named?.some((path) => path.endsWith('.py'))) return named;
  return (await gitPaths(root, 'grep', '-z', '-l', '-F', '(', ...spellings, ')', ...others, ...sources)) ?? named ?? [];
}
