import { editsOf, type Edit, type Finding } from '../model/edit.js';
import { byId, hasRun, upstreamsOf, type Workload } from '../model/workload.js';
import type { Profile } from '../model/profile.js';
import { median } from '../statistics/summary.js';
import { makespanUnder } from '../replay/makespan.js';
import { doesWork } from './measured/timings.js';
import type { Supposition } from '../verdict/forecast.js';

/** Most real queries, slowed and timed on a part of their data, cost at most this many times what their ratio foretold. */
const MOST_GROWTH = 2.5;
/** A task's start-up varies by this much, and as a ratio of a short task that would grow into minutes. */
const LEAST_CARRIED_SECONDS = 0.5;

export interface Carried extends Supposition {
  /** Tasks that staging found something in, and that production has not run. */
  lacking: string[];
}

/**
 * What findings from staging mean for production. Shape carries over exactly. Work carries over as a
 * ratio, and lies between staging's own extra seconds and several times what the ratio gives.
 */
export function scaleToProduction(
  findings: readonly Finding[],
  staging: Workload,
  production: readonly Profile[],
): Carried {
  const newest = byId(production.at(-1)!.tasks);
  const everRan = new Set(production.flatMap(({ tasks }) => tasks.filter(hasRun).map(({ id }) => id)));
  const stagingSeconds = secondsByTask(staging);
  const growth = dataGrowthOf(stagingSeconds, secondsByTask(production.at(-1)!));
  const lacking = new Set<string>();
  const [likely, low, high]: [Finding[], Finding[], Finding[]] = [[], [], []];

  for (const { edits, cause } of findings) {
    // Staging's pools are not production's.
    if (cause?.kind === 'pool_size') continue;
    const isTooSmall =
      (cause?.kind === 'slower' || cause?.kind === 'faster') &&
      Math.abs(cause.to! - cause.from!) < LEAST_CARRIED_SECONDS;
    if (isTooSmall) continue;
    const kept = edits
      .flatMap((edit) => withItsPlace(edit, staging, newest))
      .filter((edit) => {
        if (edit.kind === 'add') return !newest.has(edit.task.id);
        if (edit.kind === 'set-work') return !everRan.has(edit.taskId) || newest.get(edit.taskId)?.mode === 'marker';
        return true;
      });
    for (const id of kept.flatMap(tasksIn)) if (stagingSeconds.has(id) && !everRan.has(id)) lacking.add(id);
    const ranges = kept.map((edit) =>
      rangeOf(cause?.kind === 'slower' ? asRatio(edit, cause.from!) : edit, stagingSeconds, growth),
    );
    likely.push({ cause, edits: ranges.map((range) => range[1]) });
    low.push({ edits: ranges.map((range) => range[0]) });
    high.push({ edits: ranges.map((range) => range[2]) });
  }
  const isEstimate = editsOf(likely).some(({ kind }) => kind === 'scale' || kind === 'set-work' || kind === 'lengthen');
  return { findings: likely, bounds: isEstimate ? [editsOf(low), editsOf(high)] : [], lacking: [...lacking] };
}

/** Airflow shows old runs on today's graph, so staging's base may hold a new task already, idle. Production does not. */
function withItsPlace(edit: Edit, staging: Workload, production: ReadonlyMap<string, unknown>): Edit[] {
  const task =
    edit.kind === 'set-work' && !production.has(edit.taskId) && staging.tasks.find(({ id }) => id === edit.taskId);
  if (!task) return [edit];
  const waiters = staging.tasks.filter((other) => upstreamsOf(other).includes(task.id));
  return [
    { kind: 'add', task },
    ...waiters.map(({ id }): Edit => ({ kind: 'add-dependency', taskId: id, upstreamId: task.id })),
    edit,
  ];
}

function tasksIn(edit: Edit): string[] {
  if (edit.kind === 'add-dependency') return [edit.taskId, edit.upstreamId];
  return 'taskId' in edit && edit.kind !== 'remove' && edit.kind !== 'configure' ? [edit.taskId] : [];
}

/** Staging prices a task of under a second by its extra seconds, which says nothing of a long one. */
function asRatio(edit: Edit, fromSeconds: number): Edit {
  if (edit.kind !== 'lengthen') return edit;
  return {
    kind: 'scale',
    taskId: edit.taskId,
    factor: 1 + edit.seconds / Math.max(fromSeconds, LEAST_CARRIED_SECONDS),
  };
}

/** The least, the likeliest and the most that an edit comes to. */
function rangeOf(edit: Edit, stagingSeconds: ReadonlyMap<string, number>, growth: number): [Edit, Edit, Edit] {
  if (edit.kind === 'scale') {
    const { taskId, factor } = edit;
    const added: Edit = { kind: 'lengthen', taskId, seconds: (factor - 1) * (stagingSeconds.get(taskId) ?? 0) };
    return [added, edit, { ...edit, factor: factor > 1 ? 1 + MOST_GROWTH * (factor - 1) : factor ** MOST_GROWTH }];
  }
  if (edit.kind === 'set-work') {
    const times = (factor: number): Edit => ({
      ...edit,
      workSeconds: edit.workSeconds.map((seconds) => seconds && seconds * factor),
    });
    return [edit, times(growth), times(MOST_GROWTH * growth)];
  }
  return [edit, edit, edit];
}

function secondsByTask(plan: Workload): Map<string, number> {
  const sizeOf = makespanUnder(plan);
  return new Map(plan.tasks.filter((task) => hasRun(task) && doesWork(task)).map((task) => [task.id, sizeOf(task)]));
}

/** A new task has no ratio of its own, so it grows with the data as its DAG's tasks typically do. */
function dataGrowthOf(staging: ReadonlyMap<string, number>, production: ReadonlyMap<string, number>): number {
  const shared = [...staging].filter(([id, seconds]) => seconds > 0 && production.has(id));
  return Math.max(1, median(shared.map(([id, seconds]) => production.get(id)! / seconds)));
}
