import { group, sum, zip } from 'd3-array';
import { mapEach, type NonEmpty } from '../model/lists.js';
import type { ProfileTask } from '../model/profile.js';
import { hasInstances, type WorkloadTask } from '../model/workload.js';

type Task = WorkloadTask & Pick<ProfileTask, 'follows'>;
interface Graph {
  tasks: readonly Task[];
}

/** Each is compared with every other. A larger rewrite is not a matter of renames. */
const MOST_MOVED = 200;

/** Old id to new id, for tasks that have a like name or, failing that, that stand in the same place. */
export function findRenames(before: Graph, after: Graph): Map<string, string> {
  const isSame =
    before.tasks.length === after.tasks.length && before.tasks.every(({ id }, index) => id === after.tasks[index]?.id);
  if (isSame) return new Map();
  const ids = (workload: Graph): Set<string> => new Set(workload.tasks.map((task) => task.id));
  const [gone, added] = [placesOfStrangers(before, ids(after)), placesOfStrangers(after, ids(before))];
  const idsIn = (places: Map<string, Task[]>): string[] => [...places.values()].flat().map(({ id }) => id);
  const renames = movedAmong(idsIn(gone), idsIn(added));
  const taken = new Set(renames.values());
  for (const [place, all] of gone) {
    const olds = all.filter(({ id }) => !renames.has(id));
    const news = added.get(place)?.filter(({ id }) => !taken.has(id));
    if (news?.length !== olds.length) continue;
    for (const [old, renamed] of zip(olds, news)) if (old && renamed) renames.set(old.id, renamed.id);
  }
  return renames;
}

/** Tasks that were put into a group or taken out of one, or given a suffix such as `_v2`. */
function movedAmong(oldIds: readonly string[], newIds: readonly string[]): Map<string, string> {
  const moved = new Map<string, string>();
  if (oldIds.length > MOST_MOVED || newIds.length > MOST_MOVED) return moved;
  for (const oldId of oldIds) {
    const [newId, ...others] = newIds.filter((id) => isNamedAlike(oldId, id));
    const isOnlyMatch =
      newId !== undefined && others.length === 0 && oldIds.filter((id) => isNamedAlike(id, newId)).length === 1;
    if (isOnlyMatch) moved.set(oldId, newId);
  }
  return moved;
}

function isNamedAlike(id: string, otherId: string): boolean {
  const stem = id.slice(id.lastIndexOf('.') + 1);
  const otherStem = otherId.slice(otherId.lastIndexOf('.') + 1);
  const extendsStem = (long: string, short: string): boolean =>
    long.startsWith(`${short}_`) || long.endsWith(`_${short}`);
  return stem === otherStem || extendsStem(stem, otherStem) || extendsStem(otherStem, stem);
}

/** The tasks that the other workload lacks, grouped by their neighbours, the shortest first. */
function placesOfStrangers({ tasks }: Graph, known: ReadonlySet<string>): Map<string, Task[]> {
  const strangers = tasks.filter((task) => !known.has(task.id));
  const label = (id: string): string => (known.has(id) ? id : '');
  const neighbours = new Map(strangers.map((task): [string, string[]] => [task.id, []]));
  for (const task of strangers.length > 0 ? tasks : []) {
    for (const upstream of [...task.after, ...task.afterItem]) {
      neighbours.get(task.id)?.push(`<${label(upstream)}`);
      neighbours.get(upstream)?.push(`>${label(task.id)}`);
    }
  }
  const work = (task: Task): number => sum(task.workSeconds.map(Number));
  strangers.sort((a, b) => work(a) - work(b));
  return group(strangers, (task) => JSON.stringify(neighbours.get(task.id)?.sort()));
}

/** Gives every run of a history the names that `current` uses, through renames merged earlier too. */
export function withCurrentNames<Run extends Graph>(history: NonEmpty<Run>, current: Graph): NonEmpty<Run> {
  const renamed = new Map<Run, Run>();
  let next = current;
  for (const run of history.toReversed()) {
    const renamedRun = withNamesOf(next, run);
    renamed.set(run, renamedRun);
    next = renamedRun;
  }
  return mapEach(history, (run) => renamed.get(run) ?? run);
}

export function withNamesOf<Run extends Graph>(current: Graph, run: Run): Run {
  const renames = findRenames(asItRan(run, current), current);
  if (renames.size === 0) return run;
  const nameOf = (id: string): string => renames.get(id) ?? id;
  const newIds = new Set(renames.values());
  const rename = (task: Task): Task => ({
    ...task,
    id: nameOf(task.id),
    after: [...new Set(task.after.map(nameOf))],
    afterItem: [...new Set(task.afterItem.map(nameOf))],
    skippedBy: task.skippedBy && nameOf(task.skippedBy),
    follows: task.follows && { ...task.follows, taskId: nameOf(task.follows.taskId) },
  });
  return { ...run, tasks: run.tasks.filter(({ id }) => !newIds.has(id)).map(rename) };
}

/** A run that is read after a rename has the task twice: under its old name, and with no instance under its new one. */
function asItRan(run: Graph, current: Graph): Graph {
  if (run.tasks.every(hasInstances)) return run;
  const currentIds = new Set(current.tasks.map(({ id }) => id));
  if (!run.tasks.some((task) => hasInstances(task) && !currentIds.has(task.id))) return run;
  const later = new Set(run.tasks.filter((task) => !hasInstances(task) && currentIds.has(task.id)).map(({ id }) => id));
  const isThere = (id: string): boolean => !later.has(id);
  return {
    tasks: run.tasks.filter(({ id }) => isThere(id)).map((task) => ({ ...task, after: task.after.filter(isThere) })),
  };
}

const NO_RENAMES: ReadonlyMap<string, string> = new Map();

/** Old id to new id, between a run and the same run as `withNamesOf` gave it. */
export function renamesBetween(before: Graph, after: Graph): ReadonlyMap<string, string> {
  if (before.tasks === after.tasks) return NO_RENAMES;
  const renamed = after.tasks.filter(hasInstances);
  const pairs = before.tasks
    .filter(hasInstances)
    .map(({ id }, index): [string, string] => [id, renamed[index]?.id ?? id]);
  return new Map(pairs.filter(([oldId, newId]) => oldId !== newId));
}
