import { group } from 'd3-array';
import type { Change } from '../model/parse.js';
import type { DagResult } from '../model/result.js';
import { plural } from '../model/wording.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { materializedPhrase } from './touched.js';
import { bullets, type MaybeBlock } from './view.js';

const MOST_LINES = 15;
/** A longer value is cut to the part that differs, with a few characters on either side. */
const LONGEST_VALUE = 70;
const CONTEXT = 20;

type Owned = Change & { dagId?: string };

/** The same for one edit wherever it lands. A task's id and its wiring are its own. */
export function keyOf(change: Change): string {
  const { taskId, step, name, from, to, replaces } = change;
  if (replaces !== undefined) return JSON.stringify([name, replaces, to]);
  if (name === 'task_id' && (from === null || to === null)) return JSON.stringify([name, from === null]);
  if (comesOrGoes(change)) return JSON.stringify([name, from === null, taskId]);
  return JSON.stringify([name, from, to, taskId === null, step]);
}

/** Such a change of a dbt node is named for the node's kind. */
function comesOrGoes({ step, name }: Change): boolean {
  return step !== undefined && name !== 'depends_on' && name !== 'materialized';
}

/** One line for each edit, however many tasks it reaches. */
export function changeLines(changes: readonly Owned[]): Phrase[] {
  const added = new Set(changes.filter(({ name, from }) => name === 'task_id' && from === null).map(({ to }) => to));
  const replaced = new Set(changes.flatMap(({ replaces }) => replaces ?? []));
  const said = changes.filter(({ taskId, name }) => {
    if (name === 'task_id' && replaced.has(taskId ?? '')) return false;
    // A DAG's param is said once, with the tasks that use it.
    const isRepeated = taskId === null && changes.some((other) => other.name === name && other.taskId !== null);
    return !(name.startsWith('params.') && isRepeated) && !(name === 'upstream_task_ids' && added.has(taskId));
  });
  return [...group(said, keyOf).values()].flatMap((alike) => (alike[0] ? [lineOf(alike[0], alike)] : []));
}

export function changeList(changes: readonly Owned[], most = MOST_LINES): MaybeBlock {
  const lines = changeLines(changes);
  const more = lines.length > most && say`The JSON report has ${plural(lines.length - most, 'more change')}.`;
  return bullets([...lines.slice(0, most), more]);
}

/** Splits off the edits that reach several DAGs, so that each is said once. */
export function sharedChanges(dags: readonly DagResult[]): { shared: Owned[]; isShared: (change: Change) => boolean } {
  const all = dags.flatMap(({ dagId, changes = [] }) => changes.map((change) => ({ ...change, dagId })));
  const edits = all.filter(({ name }) => name !== 'task_id' && name !== 'upstream_task_ids');
  const keys = new Set<string>();
  for (const [key, alike] of group(edits, keyOf)) if (new Set(alike.map(({ dagId }) => dagId)).size > 1) keys.add(key);
  const isShared = (change: Change): boolean => keys.has(keyOf(change));
  return { shared: all.filter(isShared), isShared };
}

function lineOf(change: Change, alike: readonly Owned[]): Phrase {
  const { step, name, from, to } = change;
  const owning = alike.flatMap(({ taskId }) => taskId ?? []);
  const taskIds = step === undefined ? owning : [...new Set(owning)];
  const dagIds = [...new Set(alike.flatMap(({ dagId }) => dagId ?? []))];
  const tasks = someNames([...new Set(taskIds)]);
  if (name === 'task_id') {
    if (change.replaces !== undefined) return say`${code(change.replaces)} is replaced by ${tasks}.`;
    if (from !== null && to !== null) return say`${code(from)} is renamed to ${code(to)}.`;
    return say`${tasks} ${taskIds.length > 1 ? 'are' : 'is'} ${from === null ? 'new' : 'removed'}.`;
  }
  if (comesOrGoes(change)) {
    const steps = [...new Set(alike.flatMap((similar) => similar.step ?? []))];
    return say`${tasks} ${from === null ? 'now runs' : 'no longer runs'} the ${name}${steps.length > 1 ? 's' : ''} ${someNames(steps)}.`;
  }
  if (step !== undefined && name === 'materialized')
    return say`${code(step)} ${materializedPhrase(from ?? '', to ?? '')}.`;
  if (step !== undefined) return edgeLine(code(step), from?.split(', ') ?? [], to?.split(', ') ?? []);
  if (name === 'upstream_task_ids') return edgeLine(tasks, from?.split(', ') ?? [], to?.split(', ') ?? []);

  const inDags =
    taskIds.length > 0
      ? say`${taskIds.length > 1 ? plural(taskIds.length, 'task') : tasks} of ${someNames(dagIds)}`
      : someNames(dagIds);
  const owners = dagIds.length > 0 ? inDags : tasks;
  const where = owners.length > 0 ? say`, for ${owners}` : '';
  if (name === 'code') return say`${code(to ?? '')} changed${where}.`;
  if (from === to) return say`${code(name)} changed${where}.`;
  const [before, after] = aroundDifference(from ?? '', to ?? '');
  return say`${code(name)}: ${from === null ? 'none' : code(before)} → ${to === null ? 'none' : code(after)}${where}.`;
}

function edgeLine(tasks: Phrase, before: readonly string[], after: readonly string[]): Phrase {
  const gained = after.filter((id) => !before.includes(id));
  const lost = before.filter((id) => !after.includes(id));
  const edits = [
    gained.length > 0 && say`now waits for ${someNames(gained)}`,
    lost.length > 0 && say`no longer waits for ${someNames(lost)}`,
  ];
  return say`${tasks} ${joined(edits, ', and ')}.`;
}

function aroundDifference(from: string, to: string): [string, string] {
  const [before, after] = [from.replace(/\s+/g, ' '), to.replace(/\s+/g, ' ')];
  let start = 0;
  while (start < before.length && before[start] === after[start]) start++;
  const first = Math.max(before.length, after.length) > LONGEST_VALUE ? Math.max(0, start - CONTEXT) : 0;
  const cut = (text: string): string => {
    const end = first + LONGEST_VALUE;
    return `${first > 0 ? '…' : ''}${text.slice(first, end)}${text.length > end ? '…' : ''}` || '""';
  };
  return [cut(before), cut(after)];
}
