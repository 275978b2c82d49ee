import { readFile } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { greatest } from 'd3-array';
import { culpritOf, type Comparison } from '../model/comparison.js';
import type { DagChange } from '../model/parse.js';
import { withDownstreams } from '../model/plan.js';
import { lineOfTask } from './sources.js';

/** Where to annotate a regression: on the changed file that its culprit depends on. */
export async function placeOfCause(
  root: string,
  change: DagChange,
  comparison: Comparison,
): Promise<{ file: string; line?: number }> {
  const taskId = culpritOf(comparison);
  const candidates = taskId === undefined ? change.files : filesBehind(taskId, change);
  // A file named after the task is the likeliest, and the DAG's own file, which every task depends on, the least.
  const likelihood = (path: string): number =>
    Number(taskId?.includes(basename(path, extname(path)))) - Number(path === change.file);
  const file = greatest(candidates, likelihood) ?? change.file;
  const text = await readFile(join(root, file), 'utf8').catch(() => undefined);
  if (text === undefined) return { file: change.file };
  return { file, line: taskId === undefined ? undefined : lineOfTask({ path: file, text }, taskId) };
}

/** A task that was not touched itself may be slower for what an upstream now gives it. */
function filesBehind(taskId: string, { touched, head, files }: DagChange): string[] {
  const own = touched.get(taskId) ?? [];
  if (own.length > 0) return own;
  const upstream = [...touched].findLast(([id]) => withDownstreams([id], head.tasks).has(taskId));
  return upstream?.[1] ?? files;
}
