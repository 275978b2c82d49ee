import { readFile } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { greatest } from 'd3-array';
import { glob } from 'tinyglobby';
import type { Cause } from '../model/cause.js';
import type { DagChange } from '../model/parse.js';
import { isWithin } from '../model/paths.js';
import { withDownstreams } from '../model/workload.js';
import { lineOfTask } from './sources.js';

/** Where to annotate a regression: on the changed file that its culprit depends on. */
export async function placeOfCause(
  root: string,
  change: DagChange,
  cause: Cause | undefined,
): Promise<{ file: string; line?: number }> {
  const taskId = cause?.taskId ?? undefined;
  const ofNode = change.models?.get(taskId ?? '')?.changed.find(({ node }) => node.name === cause?.step?.name)?.files;
  const candidates = ofNode?.length ? ofNode : taskId === undefined ? change.files : filesBehind(taskId, change);
  // A file named after the task is the likeliest, and the DAG's own file, which every task depends on, the least.
  const likelihood = (path: string): number =>
    Number(taskId?.includes(basename(path, extname(path)))) - Number(path === change.file);
  const file = greatest(candidates, likelihood) ?? change.file;
  const text = await readFile(join(root, file), 'utf8').catch(() => undefined);
  if (text === undefined) return { file: change.file };
  return { file, line: taskId === undefined ? undefined : lineOfTask({ path: file, text }, taskId) };
}

/** The file of the dbt model, seed, snapshot or test that explains a regression, if the checkout has just one. */
export async function placeOfNode(
  root: string,
  cause: Cause | undefined,
  changedFiles: readonly string[] = [],
): Promise<{ file: string } | undefined> {
  const step = cause?.step ?? cause?.leadingSteps?.[0];
  if (!step || step.kind === 'group' || !/^\w+$/.test(step.name)) return undefined;
  const ignore = ['**/{node_modules,site-packages,target,dbt_packages}'];
  const find = (pattern: string): Promise<string[]> => glob(pattern, { cwd: root, ignore, followSymbolicLinks: false });
  const [projects, named] = await Promise.all([find('**/dbt_project.yml'), find(`**/${step.name}.{sql,py,csv}`)]);
  const folders = projects.map((path) => path.split('/').slice(0, -1).join('/'));
  const inProject = named.filter((path) => folders.some((folder) => isWithin(path, folder)));
  const choices = [
    named.filter((path) => changedFiles.includes(path)),
    inProject,
    named.filter((path) => path.includes(`${step.kind}s/`)),
  ];
  const [file] = choices.find((files) => files.length === 1) ?? [];
  return file === undefined ? undefined : { file };
}

/** A task that was not touched itself may be slower for what an upstream now gives it. */
function filesBehind(taskId: string, { touched, head, files }: DagChange): string[] {
  const ofTask = touched.get(taskId) ?? [];
  if (ofTask.length > 0) return ofTask;
  const upstream = [...touched].findLast(([id]) => withDownstreams([id], head.tasks).has(taskId));
  return upstream?.[1] ?? files;
}
