import { hasRun, type Plan, type Profile, type ProfileTask } from '../model/profile.js';
import { maxBy, quantile, sum } from '../model/statistics.js';
import { levelOf, type Level } from './series.js';

/** The base branch as it stands today. */
export interface Reference {
  /** The newest graph and limits, with each task's usual work. */
  plan: Plan;
  levels: Map<string, Level>;
  /** Each baseline run's noise, played on today's graph and levels. */
  samples: Plan[];
  /** One figure for a task's work, however many instances it has. */
  sizeOf(task: ProfileTask): number;
}

export function referenceOf(history: readonly Profile[], current: Plan): Reference {
  const shape = likeliestShape(history, current);
  const { maxActiveTasks, poolSlots } = shape.limits;
  const sizeOf = (task: ProfileTask): number => {
    if (task.workSeconds.length === 1) return Number(task.workSeconds[0]);
    const work = task.workSeconds.map(Number);
    const lanes = Math.min(maxActiveTasks ?? Infinity, (poolSlots.get(task.pool) ?? Infinity) / task.slots || 1);
    return Math.max(quantile(work, 1), sum(work) / Math.max(1, lanes));
  };
  const scaled = (task: ProfileTask, seconds: number): ProfileTask['workSeconds'] => {
    const size = sizeOf(task);
    return task.workSeconds.map((work) =>
      work === null ? null : Math.max(0, size > 0 ? (work * seconds) / size : seconds),
    );
  };

  const byId = (plan: Plan): Map<string, ProfileTask> =>
    new Map(plan.tasks.filter(hasRun).map((task) => [task.id, task]));
  const runs = history.map(byId);
  const now = byId(current);
  const levels = new Map<string, Level>();
  const samples = history.map(() => ({ limits: shape.limits, tasks: [] as ProfileTask[] }));

  const tasks = shape.tasks.map((task) => {
    if (!hasRun(task)) {
      for (const sample of samples) sample.tasks.push(task);
      return task;
    }
    const seen = runs.flatMap((run) => run.get(task.id) ?? []);
    const sizes = seen.map(sizeOf);
    const level = levelOf(sizes, sizeOf(now.get(task.id) ?? task));
    levels.set(task.id, level);
    const typical = maxBy(seen.slice(-level.support).reverse(), (other) => -Math.abs(sizeOf(other) - level.seconds))!;
    const usual = { ...task, workSeconds: scaled(typical, level.seconds) };
    let index = 0;
    runs.forEach((run, position) => {
      const own = run.get(task.id);
      if (!own) return void samples[position]!.tasks.push(usual);
      const seconds = level.seconds + sizes[index]! - level.expected[index++]!;
      const basis = own.workSeconds.length === typical.workSeconds.length ? own : typical;
      samples[position]!.tasks.push({ ...task, workSeconds: scaled(basis, seconds) });
    });
    return usual;
  });
  return { plan: { tasks, limits: shape.limits }, levels, samples, sizeOf };
}

/** The newest run or, in a DAG that branches, the newest of the same tasks that took the same branches. */
function likeliestShape(history: readonly Profile[], current: Plan): Plan {
  const newest = history.at(-1)!;
  const ids = (tasks: readonly ProfileTask[]): string => JSON.stringify(tasks.map((task) => task.id).sort());
  const taken = ids(current.tasks.filter(hasRun));
  const twin = history.findLast(
    (run) => ids(run.tasks.filter(hasRun)) === taken && ids(run.tasks) === ids(newest.tasks),
  );
  return twin ? { tasks: twin.tasks, limits: newest.limits } : newest;
}
