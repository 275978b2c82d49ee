import { findRenames } from '../../history/renames.js';
import {
  type Change,
  type CodePiece,
  isSurelyOther,
  type ParsedDag,
  type ParsedTask,
  type Setting,
} from '../../model/parse.js';
import { byId, upstreamsOf } from '../../model/workload.js';
import { resizedPools } from './waiting.js';

type Settings = ReadonlyMap<string, Setting> | undefined;

/** All that differs between two parses of a DAG, as a reader would put it. `touched` has the files behind each task's change. */
export function changesBetween(
  base: ParsedDag,
  head: ParsedDag,
  touched: ReadonlyMap<string, readonly string[]>,
): Change[] {
  if (base === head) return [];
  const renames = findRenames(base, head);
  const nameOf = (id: string): string => renames.get(id) ?? id;
  const before = tasksBefore(base, head);
  const kept = new Set(before.values());
  const oldIds = new Map([...renames].map(([oldId, id]) => [id, oldId]));
  const changes = settingChanges(null, base.settings, head.settings);
  // A DAG's zone is in its schedule, and a new one moves its dates too.
  const isSaid = (name: string): boolean => name === 'timezone' && changes.some((other) => other.name === 'schedule');

  for (const { id } of base.tasks.filter((task) => !kept.has(task)))
    changes.push({ taskId: id, name: 'task_id', bearing: 'shape', from: id, to: null });
  for (const task of head.tasks) {
    const { id: taskId } = task;
    const old = before.get(taskId);
    const replaces = old ? undefined : oldIds.get(taskId);
    if (old?.id !== taskId)
      changes.push({ taskId, name: 'task_id', bearing: 'shape', from: old?.id ?? null, to: taskId, replaces });
    const [from, to] = [listed((old ? upstreamsOf(old) : []).map(nameOf)), listed(upstreamsOf(task))];
    if (from !== to) changes.push({ taskId, name: 'upstream_task_ids', bearing: 'shape', from, to });
    if (old) changes.push(...taskChanges(old, task, [base.taskDefaults, head.taskDefaults], touched.get(taskId) ?? []));
  }
  return changes.filter(({ name }) => !isSaid(name));
}

/** What each task was before, by its present id. One that stands in another's place with another operator is new. */
export function tasksBefore(base: ParsedDag, head: ParsedDag): Map<string, ParsedTask> {
  const [renames, present] = [findRenames(base, head), byId(head.tasks)];
  const operatorOf = ({ settings }: ParsedTask): string | undefined => settings?.get('operator')?.hash;
  const before = new Map<string, ParsedTask>();
  for (const old of base.tasks) {
    const task = present.get(renames.get(old.id) ?? old.id);
    if (task && (task.id === old.id || operatorOf(task) === operatorOf(old))) before.set(task.id, old);
  }
  return before;
}

/** The pools of a DAG's tasks to which the pools-file gives another size. */
export function poolChanges(base: ParsedDag, head: ParsedDag): Change[] {
  const sizeIn = ({ pools }: ParsedDag, pool: string): string | null =>
    pools?.get(pool)?.toString().replace('Infinity', '-1') ?? null;
  return resizedPools(base, head).map((pool) => {
    return { taskId: null, name: `pools.${pool}`, bearing: 'shape', from: sizeIn(base, pool), to: sizeIn(head, pool) };
  });
}

function listed(ids: readonly string[]): string | null {
  return ids.toSorted().join(', ') || null;
}

function taskChanges(old: ParsedTask, task: ParsedTask, defaults: Settings[], files: readonly string[]): Change[] {
  const all = settingChanges(task.id, old.settings, task.settings, defaults);
  // Another operator has other arguments altogether.
  if (all.some(({ name }) => name === 'operator'))
    return all.filter(({ name, bearing }) => name === 'operator' || bearing !== 'work');
  // An operator's private attributes mostly repeat its arguments.
  const hasArguments = all.some(({ name, bearing }) => bearing === 'work' && !name.startsWith('_'));
  const changes = all.filter(({ name }) => !(hasArguments && name.startsWith('_')));
  if (!isSurelyOther(old, task)) return changes;

  const pieces = changedCode(old, task).filter(({ file }) => files.includes(file));
  let places = pieces.map(({ file, name }) => (name ? `${name} in ${file}` : file));
  // Its code is the same, and reads another value.
  if (places.length === 0 && !changes.some(({ bearing }) => bearing === 'work')) places = [...files];
  const codeChange = (place: string): Change => ({
    taskId: task.id,
    name: 'code',
    bearing: 'work',
    from: place,
    to: place,
  });
  return [...changes, ...places.map(codeChange)];
}

function settingChanges(taskId: string | null, old: Settings, now: Settings, defaults: Settings[] = []): Change[] {
  const changes: Change[] = [];
  for (const name of [...new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])])].sort()) {
    if (old?.get(name)?.hash === now?.get(name)?.hash) continue;
    const [from, to] = [old?.get(name) ?? defaults[0]?.get(name), now?.get(name) ?? defaults[1]?.get(name)];
    const bearing = (to ?? from)?.bearing ?? 'timing';
    changes.push({ taskId, name, bearing, from: from?.text ?? null, to: to?.text ?? null });
  }
  return changes;
}

/** The functions and files that both versions of a task use and that differ, and the files that only one uses. */
export function changedCode(old: ParsedTask, task: ParsedTask): CodePiece[] {
  const keyOf = ({ file, name }: CodePiece): string => `${name} ${file}`;
  const hashesOf = ({ code = [] }: ParsedTask): Map<string, string> =>
    new Map(code.map((piece) => [keyOf(piece), piece.hash]));
  const [before, after] = [hashesOf(old), hashesOf(task)];
  const edited = (task.code ?? []).filter((piece) => (before.get(keyOf(piece)) ?? piece.hash) !== piece.hash);
  const isOnOneSide = (piece: CodePiece): boolean => before.has(keyOf(piece)) !== after.has(keyOf(piece));
  const files = [...(old.code ?? []), ...(task.code ?? [])].filter(({ name }) => name === '');
  return [...edited, ...files.filter(isOnOneSide)];
}
