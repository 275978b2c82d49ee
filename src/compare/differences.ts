import { hasRun, idle, type Plan, type ProfileTask } from '../model/profile.js';
import type { Limits } from '../model/run.js';
import type { Reference } from './reference.js';
import { withDelay, type Repeat } from './repeats.js';
import type { Cause } from './result.js';
import { noiseBound } from './series.js';

/** A plan being turned from the baseline's into the run's. */
export interface Draft {
  tasks: Map<string, ProfileTask>;
  limits: Limits;
}

export interface Difference {
  /** Absent for a difference that is not worth naming. */
  cause?: Omit<Cause, 'seconds'>;
  /** The most that it could matter, in seconds. */
  weight: number;
  /** Too large, or of a kind, to be chance. */
  certain: boolean;
  apply(draft: Draft): void;
}

const TASK_SIGMAS = 3.5;
const NAMED_SIGMAS = 1.5;

const edit =
  (id: string, fields: Partial<ProfileTask>) =>
  (draft: Draft): void => {
    draft.tasks.set(id, { ...draft.tasks.get(id)!, ...fields });
  };

/**
 * Every difference between the baseline and a run, in an order that keeps the graph free of
 * cycles and charges each effect to its source: noise, gains, shape, limits, then added work.
 */
export function differences(reference: Reference, run: Plan, repeats: Map<string, Repeat>, runs: number): Difference[] {
  const before = new Map(reference.plan.tasks.map((task) => [task.id, task]));
  const present = new Set(run.tasks.map((task) => task.id));
  const lists = { noise: [], gains: [], shape: [], losses: [] } as Record<
    'noise' | 'gains' | 'shape' | 'losses',
    Difference[]
  >;

  for (const task of reference.plan.tasks.filter(({ id }) => !present.has(id))) {
    const from = reference.sizeOf(task);
    const cause = { kind: 'removed', taskId: task.id, from } as const;
    lists.gains.push({ cause, weight: from + 1, certain: true, apply: edit(task.id, idle(task)) });
  }
  for (const task of run.tasks) {
    const old = before.get(task.id);
    const work = workDifference(reference, old, task, runs);
    (work.cause ? (/faster|skipped/.test(work.cause.kind) ? lists.gains : lists.losses) : lists.noise).push(work);
    lists.shape.push(...shapeDifferences(old, task, before, reference));
    const repeat = repeats.get(task.id);
    if (repeat) {
      const cause = { kind: repeat.kind, taskId: task.id, to: repeat.seconds };
      const apply = (draft: Draft): void => void draft.tasks.set(task.id, withDelay(task, repeat));
      lists.losses.push({ cause, weight: repeat.seconds, certain: true, apply });
    }
  }
  const isDelay = ({ cause }: Difference): number => Number(cause?.kind === 'retry' || cause?.kind === 'sensor_wait');
  lists.losses.sort((a, b) => isDelay(a) - isDelay(b) || Number(b.certain) - Number(a.certain) || b.weight - a.weight);
  return [
    ...lists.noise,
    ...lists.gains,
    ...lists.shape,
    ...limitDifferences(reference.plan.limits, run.limits),
    ...lists.losses,
  ];
}

function workDifference(
  reference: Reference,
  old: ProfileTask | undefined,
  task: ProfileTask,
  runs: number,
): Difference {
  const { id: taskId, workSeconds, slots } = task;
  const level = reference.levels.get(taskId);
  const [from, to] = [level?.seconds, hasRun(task) ? reference.sizeOf(task) : undefined];
  const weight = Math.abs((to ?? -1) - (from ?? -1));
  const apply = edit(taskId, old?.slots && slots ? { workSeconds } : { workSeconds, slots });
  if (!level || to === undefined) {
    const kind = level ? 'skipped' : old?.workSeconds.length ? 'newly_run' : 'new';
    return { cause: weight > 0 ? { kind, taskId, from, to } : undefined, weight, certain: true, apply };
  }
  const counts = [old!.workSeconds.length, workSeconds.length] as const;
  const instances = counts[0] === counts[1] ? undefined : counts;
  const cause = { kind: to > level.seconds ? 'slower' : 'faster', taskId, from, to, instances } as const;
  return {
    cause: weight > noiseBound(level, NAMED_SIGMAS, 1) || instances ? cause : undefined,
    weight,
    certain: weight > noiseBound(level, TASK_SIGMAS, runs),
    apply,
  };
}

function shapeDifferences(
  old: ProfileTask | undefined,
  task: ProfileTask,
  before: ReadonlyMap<string, ProfileTask>,
  reference: Reference,
): Difference[] {
  const { id: taskId, after, afterItem, release, pool, slots, priority } = task;
  const wiring = edit(taskId, { after, afterItem, release, priority });
  if (!old) return [{ weight: 0, certain: false, apply: wiring }];

  const missing = (from: ProfileTask, other: ProfileTask): string[] => {
    const [all, byItem] = [new Set(other.after), new Set(other.afterItem)];
    return [
      ...from.after.filter((id) => !all.has(id)),
      ...from.afterItem.filter((id) => !byItem.has(id) && !all.has(id)),
    ];
  };
  const [added, dropped] = [missing(task, old), missing(old, task)];
  const weight = Math.max(1, reference.sizeOf(task), reference.sizeOf(before.get(added[0] ?? taskId) ?? task));
  let cause: Difference['cause'];
  if (release !== old.release) cause = { kind: 'trigger_rule', taskId };
  else if (added.length > 0) cause = { kind: 'new_dependency', taskId, others: added };
  else if (dropped.length > 0) cause = { kind: 'dropped_dependency', taskId, others: dropped };

  const list: Difference[] = [{ cause, weight, certain: cause !== undefined, apply: wiring }];
  if (pool !== old.pool || (slots !== old.slots && slots > 0 && old.slots > 0)) {
    const moved = { kind: 'pool', taskId, others: [pool], to: slots } as const;
    list.push({ cause: moved, weight, certain: true, apply: edit(taskId, { pool, slots }) });
  }
  return list;
}

function limitDifferences(before: Limits, after: Limits): Difference[] {
  const list: Difference[] = [];
  const add = (cause: NonNullable<Difference['cause']>, change: (limits: Limits) => Limits): void => {
    const apply = (draft: Draft): void => void (draft.limits = change(draft.limits));
    // A limit that one side could not read is unknown, not changed.
    const known = cause.from !== undefined && cause.to !== undefined;
    if (cause.from !== cause.to)
      list.push({ cause: known ? cause : undefined, weight: Infinity, certain: known, apply });
  };
  const { maxActiveTasks } = after;
  add(
    { kind: 'concurrency', taskId: null, from: before.maxActiveTasks ?? undefined, to: maxActiveTasks ?? undefined },
    (limits) => ({
      ...limits,
      maxActiveTasks,
    }),
  );
  for (const [pool, to] of after.poolSlots) {
    const from = before.poolSlots.get(pool);
    if (from === undefined) continue;
    add({ kind: 'pool_size', taskId: null, others: [pool], from, to }, (limits) => ({
      ...limits,
      poolSlots: new Map(limits.poolSlots).set(pool, to),
    }));
  }
  return list;
}
