import { max } from 'd3-array';
import { dependencyOrder } from './order.js';
import { upstreamsOf, type Wiring, withDownstreams } from './workload.js';

/** Which iteration of a loop each of a task's instances belongs to. They count from 1, and stand in order. */
export interface Iterations {
  loopId: string;
  numbers: readonly number[];
}

export interface MayLoop extends Wiring {
  iterations?: Iterations;
}

/** A task by itself, or the tasks of one loop. */
export interface Unit<Task> {
  isLoop: boolean;
  tasks: Task[];
}

export function iterationOf({ iterations }: Pick<MayLoop, 'iterations'>, item: number): number {
  return iterations?.numbers[item] ?? 1;
}

/** Their dates then overlap, and say nothing of what waits for what. */
export function areInOneLoop(a: MayLoop, b: MayLoop): boolean {
  return a.iterations !== undefined && a.iterations.loopId === b.iterations?.loopId;
}

/** Gathers each loop's tasks, and keeps the dependency order that `tasks` have. */
export function unitsOf<Task extends MayLoop>(tasks: readonly Task[]): Unit<Task>[] {
  const unitsByTask = new Map<string, Unit<Task>>();
  for (const loopId of new Set(tasks.flatMap(({ iterations }) => iterations?.loopId ?? []))) {
    const members = operandsOf(loopId, tasks).filter(({ id }) => !unitsByTask.has(id));
    const unit = { isLoop: true, tasks: members };
    for (const { id } of members) unitsByTask.set(id, unit);
  }
  const units = new Set<Unit<Task>>();
  for (const task of tasks) {
    const unit = unitsByTask.get(task.id) ?? { isLoop: false, tasks: [task] };
    unitsByTask.set(task.id, unit);
    units.add(unit);
  }
  return dependencyOrder([...units], (unit) =>
    unit.tasks
      .flatMap(upstreamsOf)
      .flatMap((id) => unitsByTask.get(id) ?? [])
      .filter((upstream) => upstream !== unit),
  );
}

/** A task that has never run has no iterations. If it lies between two tasks of a loop, it is in that loop. */
function operandsOf<Task extends MayLoop>(loopId: string, tasks: readonly Task[]): Task[] {
  const known = tasks.filter(({ iterations }) => iterations?.loopId === loopId).map(({ id }) => id);
  const after = withDownstreams(known, tasks);
  const before = new Set(known);
  for (const task of tasks.toReversed()) {
    if (before.has(task.id)) for (const id of upstreamsOf(task)) before.add(id);
  }
  return tasks.filter(({ id }) => after.has(id) && before.has(id));
}

/** How many iterations a run made of a loop. */
export function iterationsIn(tasks: readonly Pick<MayLoop, 'iterations'>[], loopId: string): number {
  return max(tasks, ({ iterations }) => (iterations?.loopId === loopId ? iterations.numbers.at(-1) : undefined)) ?? 0;
}
