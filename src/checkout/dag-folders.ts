import { greatest, rollup } from 'd3-array';
import { gitPaths } from './git.js';
import { YAML_DAG_SCHEMA } from './sources.js';

const MAKES_A_DAG = String.raw`\bDAG\(|@dag\b|\bDbtDag\(|load_yaml_dags|create_dags?\(|${YAML_DAG_SCHEMA}`;
const NOT_DEPLOYED = /(^|\/)(tests?|docs?|examples?|\.[^/]+)\//;

/** The folder with most of what looks like DAG files, other than `tried`. It looks below `start`, and gives a path from the root, which is a dot. */
export async function likelyDagsFolder(start: string, tried: string): Promise<string | undefined> {
  const found =
    (await gitPaths(start, 'grep', '--full-name', '-lzE', MAKES_A_DAG, '--', '*.py', '*.yaml', '*.yml')) ?? [];
  const files = found.filter((path) => !NOT_DEPLOYED.test(path));
  const named = files.flatMap((path) => /^(.*\/)?dags(?=\/)/.exec(path)?.[0] ?? []).filter((path) => path !== tried);
  const counts = rollup(
    named,
    (paths) => paths.length,
    (path) => path,
  );
  const folder = greatest(counts, ([, count]) => count)?.[0] ?? commonFolderOf(files);
  return folder === (tried || '.') ? undefined : folder;
}

function commonFolderOf(files: readonly string[]): string | undefined {
  const [first, ...others] = files.map((path) => path.split('/').slice(0, -1));
  if (!first) return undefined;
  const parting = first.findIndex((segment, index) => others.some((other) => other[index] !== segment));
  return (parting < 0 ? first : first.slice(0, parting)).join('/') || '.';
}
