import { isAlike } from '../edits/declared/waiting.js';
import type { Gap } from '../model/comparison.js';
import { type Edit, editsOf, type Modification } from '../model/edit.js';
import type { History, Production } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { Change, DagChange } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import { DEFAULT_POOL } from '../model/run.js';
import { DAY_MS } from '../model/time.js';
import { byId, hasRun, upstreamsOf, type WorkloadTask } from '../model/workload.js';

/** What a history cannot price of some modifications. `base` is the graph before them. */
export function historyGaps(
  modifications: readonly Modification[],
  base: readonly WorkloadTask[],
  history: History,
  rules: Rules,
  change?: DagChange,
): Gap[] {
  const edits = editsOf(modifications);
  const gaps = [...taskGaps(edits, base, history, rules), ...poolGaps(edits, history)];
  return [...gaps, ...skipGaps(mayRunMoreOften(modifications, base, change), history, rules)];
}

/** The tasks that a skip may no longer reach, and those that were seen to run where they did not before. */
function mayRunMoreOften(
  modifications: readonly Modification[],
  base: readonly WorkloadTask[],
  change: DagChange | undefined,
): Set<string> {
  const ids = new Set<string>();
  const removed = new Set<string>();
  for (const { cause } of modifications) {
    if (cause?.step) continue;
    if (cause?.taskId && (cause.kind === 'newly_run' || cause.kind === 'trigger_rule')) ids.add(cause.taskId);
    if (cause?.taskId && cause.kind === 'removed') removed.add(cause.taskId);
  }
  for (const edit of editsOf(modifications)) if (edit.kind === 'drop-dependency') ids.add(edit.taskId);
  for (const task of base) if (upstreamsOf(task).some((id) => removed.has(id))) ids.add(task.id);

  const before = byId(change?.base?.tasks ?? []);
  for (const { id, triggerRule } of change?.head.tasks ?? []) {
    const old = before.get(id)?.triggerRule;
    if (old && old !== triggerRule) ids.add(id);
  }
  for (const id of removed) ids.delete(id);
  return ids;
}

/** A replay skips what each run skipped, whatever the edits. */
function skipGaps(ids: ReadonlySet<string>, { runs, environment }: History, { ignores }: Rules): Gap[] {
  const skipped = new Set<string>();
  for (const { profile } of ids.size > 0 ? runs : []) {
    for (const task of profile.tasks) {
      if (ids.has(task.id) && task.workSeconds.length > 0 && !hasRun(task) && !ignores?.(task.id)) skipped.add(task.id);
    }
  }
  return skipped.size > 0 ? [{ kind: 'skips', taskIds: [...skipped], environment }] : [];
}

/** The tasks that the edits lean on, that the base has, and that the history never ran. `base` is the graph before them. */
export function taskGaps(edits: readonly Edit[], base: readonly WorkloadTask[], history: History, rules: Rules): Gap[] {
  const concerned = new Set<string>();
  for (const edit of edits) {
    if (edit.kind === 'add-dependency') concerned.add(edit.upstreamId);
    if (edit.kind === 'add-dependency' || edit.kind === 'scale' || edit.kind === 'lengthen') concerned.add(edit.taskId);
  }
  for (const edit of edits) if (edit.kind === 'set-work') concerned.delete(edit.taskId);
  const taskIds = base
    .filter(
      ({ id, mode }) => concerned.has(id) && mode !== 'marker' && !history.timedIds.has(id) && !rules.ignores?.(id),
    )
    .map(({ id }) => id);
  return taskIds.length > 0 ? [{ kind: 'tasks', taskIds, environment: history.environment }] : [];
}

/** The pools that the edits put tasks in, and whose sizes the history does not know. The default one is seldom the limit. */
function poolGaps(edits: readonly Edit[], history: History): Gap[] {
  const { poolSlots } = lastOf(history.runs).quiet.limits;
  const pools = new Set<string>();
  for (const edit of edits) {
    const pool = edit.kind === 'add' ? edit.task.pool : edit.kind === 'configure' && edit.settings.pool;
    if (pool && pool !== DEFAULT_POOL && !poolSlots.has(pool)) pools.add(pool);
  }
  for (const edit of edits) if (edit.kind === 'pool-size') pools.delete(edit.pool);
  return pools.size > 0 ? [{ kind: 'pools', pools: [...pools], environment: history.environment }] : [];
}

/** A run shows what these do, though a replay does not. */
const SHOWN_BY_A_RUN = /^params\.|\.expand$|_callback$/;

/** What the code changes that no history can price. With `isMeasured`, only what a run in staging cannot time either. */
export function declaredGaps(change: DagChange | undefined, isMeasured: boolean): Gap[] {
  if (!change) return [];
  const { changes, unexplained, untaken } = change;
  const gaps: Gap[] = [];
  const schedule = changes.find(({ name }) => name === 'schedule');
  // A timetable's code may change and give the same dates for as far as it was asked.
  const isUnseen = (each: Change): boolean => each === schedule && isAlike(change.base?.schedule, change.head.schedule);
  // A DAG's zone is set through its start_date.
  const movedMs = Math.abs((change.head.dates?.startMs ?? NaN) - (change.base?.dates?.startMs ?? NaN));
  const isNewZone = ({ name }: Change): boolean => schedule !== undefined && name === 'start_date' && movedMs < DAY_MS;
  const timing = changes.filter((each) => (each.bearing === 'timing' && !isNewZone(each)) || isUnseen(each));
  const names = [...new Set(timing.map(({ name }) => name))].filter(
    (name) => !(isMeasured && SHOWN_BY_A_RUN.test(name)),
  );
  const inputs = change.inputs.filter(({ answer }) => answer !== 'given');
  if (untaken.length > 0) gaps.push({ kind: 'untaken', places: untaken, inputs });
  const files = unexplained.filter((file) => !untaken.some((place) => place.startsWith(`${file}:`)));
  if (files.length > 0 && !isMeasured) gaps.push({ kind: 'unexplained', files, inputs });
  // The tasks that use a param are touched, which says more.
  const isSaid = (name: string): boolean => changes.some((each) => each.name === name && each.bearing === 'work');
  const unsaid = names.filter((name) => !isSaid(name));
  if (unsaid.length > 0) gaps.push({ kind: 'settings', names: unsaid });
  return gaps;
}

/** A change that may cost time cannot be held to a deadline without the DAG's runs in production. */
export function deadlineGaps(
  modifications: readonly Modification[],
  { deadline }: Rules,
  production: Production | undefined,
): Gap[] {
  const isUnchecked = deadline !== undefined && production !== undefined && !production.records;
  return isUnchecked && modifications.some(({ isTentative }) => !isTentative) ? [{ kind: 'deadline' }] : [];
}
