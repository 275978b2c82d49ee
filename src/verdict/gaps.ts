import type { Gap } from '../model/comparison.js';
import type { Edit, Finding } from '../model/edit.js';
import type { History, Production } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import type { WorkloadTask } from '../model/workload.js';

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
export function poolGaps(edits: readonly Edit[], history: History): Gap[] {
  const { poolSlots } = lastOf(history.runs).quiet.limits;
  const pools = new Set<string>();
  for (const edit of edits) {
    const pool = edit.kind === 'add' ? edit.task.pool : edit.kind === 'configure' && edit.settings.pool;
    if (pool && pool !== 'default_pool' && !poolSlots.has(pool)) pools.add(pool);
  }
  return pools.size > 0 ? [{ kind: 'pools', pools: [...pools], environment: history.environment }] : [];
}

export function scheduleGaps(change: DagChange | undefined): Gap[] {
  if (!change?.base || change.base.schedule === change.head.schedule) return [];
  return [{ kind: 'schedule', from: change.base.schedule, to: change.head.schedule }];
}

/** A change that may cost time cannot be held to a deadline without the DAG's runs in production. */
export function deadlineGaps(
  findings: readonly Finding[],
  { deadline }: Rules,
  production: Production | undefined,
): Gap[] {
  const isUnchecked = deadline !== undefined && production !== undefined && !production.records;
  return isUnchecked && findings.some(({ isTentative }) => !isTentative) ? [{ kind: 'deadline' }] : [];
}
