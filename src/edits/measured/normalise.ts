import { group } from 'd3-array';
import type { Rules } from '../../model/comparison.js';
import { byId, hasRun, idle, inDependencyOrder } from '../../model/workload.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import { median } from '../../statistics/summary.js';
import { secondsOf } from '../../replay/replay.js';
import { watchedBy } from '../../replay/waits.js';
import { withCurrentNames } from '../../history/renames.js';

/** A task's own limit shows in most runs, but a crowded hour can hide it in one or two. */
const RUNS_THAT_MAY_HIDE_A_LIMIT = 3;

export interface Sides {
  runs: Profile[];
  history: Profile[];
}

/** Puts the judged runs and their history in the same terms, so that what differs is real. */
export function alike(judged: readonly Profile[], stored: readonly Profile[], rules: Rules): Sides {
  const runs = withAgreedLimits(judged.map((run) => withoutIgnored(run, rules)));
  const counted = stored.map((run) => withoutIgnored(run, rules));
  const history = withUnseenLimits(withCurrentNames(counted, runs[0]!), runs[0]!);
  const watches = watchesOf(runs, history);
  return {
    runs: runs.map((run) => withWatches(run, watches)),
    history: history.map((run) => withWatches(run, watches)),
  };
}

/** An ignored task takes no time, in the replay or on the clock. */
export function withoutIgnored(run: Profile, { ignores, endTaskId }: Rules): Profile {
  if (!ignores) return run;
  const tasks = run.tasks.map((task) =>
    ignores(task.id) ? { ...idle(task), sensorSeconds: 0, retrySeconds: 0 } : task,
  );
  const savedSeconds = secondsOf(run, endTaskId) - secondsOf({ ...run, tasks }, endTaskId);
  return { ...run, tasks, wallSeconds: run.wallSeconds - savedSeconds };
}

/** Gives a history the judged run's limits wherever it could not have shown its own, so that those are no change. */
function withUnseenLimits(history: readonly Profile[], judged: Profile): Profile[] {
  const limited = byId(judged.tasks.filter(({ maxActive }) => maxActive !== null));
  const newest = history.slice(-RUNS_THAT_MAY_HIDE_A_LIMIT).flatMap(({ tasks }) => tasks);
  const seenLately = byId(newest.filter(({ maxActive }) => maxActive !== null));

  return history.map((run) => {
    const withOwnLimit = (task: ProfileTask): ProfileTask => {
      const maxActive = limited.get(task.id)?.maxActive;
      if (maxActive == null || task.maxActive !== null) return task;
      // Format 1, which has no start date, did not keep these limits.
      const couldNotShow = run.startMs === null || task.workSeconds.length <= maxActive;
      return { ...task, maxActive: couldNotShow ? maxActive : (seenLately.get(task.id)?.maxActive ?? null) };
    };
    const poolSlots = new Map([...judged.limits.poolSlots, ...run.limits.poolSlots]);
    const limits = { ...run.limits, poolSlots, deferredPools: judged.limits.deferredPools };
    return { ...run, limits, tasks: limited.size > 0 ? run.tasks.map(withOwnLimit) : run.tasks };
  });
}

/** A task's own limit is read from dates, which other runs can mimic, so it counts only if every judged run shows it. */
function withAgreedLimits(runs: Profile[]): Profile[] {
  const limited = group(
    runs.flatMap(({ tasks }) => tasks.filter(({ maxActive }) => maxActive !== null)),
    (task) => task.id,
  );
  if (limited.size === 0) return runs;
  const agreed = (id: string): number | null => {
    const seen = limited.get(id) ?? [];
    return seen.length === runs.length ? Math.max(...seen.map(({ maxActive }) => maxActive!)) : null;
  };
  return runs.map((run) => ({ ...run, tasks: run.tasks.map((task) => ({ ...task, maxActive: agreed(task.id) })) }));
}

/**
 * The sensors that wait for a task of their own DAG, and that task. Each followed the same task in every
 * judged run and most earlier ones: either promptly, or by waiting longer than usual until that task had ended.
 */
function watchesOf(runs: readonly Profile[], history: readonly Profile[]): Map<string, string> {
  const sensorsIn = (profiles: readonly Profile[]): Map<string, ProfileTask[]> =>
    group(
      profiles.flatMap(({ tasks }) => tasks.filter((task) => task.mode === 'sensor' && hasRun(task))),
      (task) => task.id,
    );
  const earlierSensors = sensorsIn(history);
  const watches = new Map<string, string>();
  for (const [id, sensors] of sensorsIn(runs)) {
    const watchedId = sensors[0]!.follows?.taskId;
    const earlier = earlierSensors.get(id) ?? [];
    const usualSeconds = earlier.length > 0 ? median(earlier.map(({ sensorSeconds }) => sensorSeconds)) : Infinity;
    const followsIt = ({ follows }: ProfileTask): boolean => follows?.taskId === watchedId;
    const waitedForIt = (sensor: ProfileTask): boolean =>
      watchedBy(sensor) !== undefined || sensor.sensorSeconds - sensor.follows!.lagSeconds > usualSeconds;
    // Format 1 did not keep what a sensor followed.
    const telling = earlier.filter(({ sensorEndSeconds }) => sensorEndSeconds !== undefined);
    if (watchedId === undefined || !sensors.every(followsIt) || 2 * telling.filter(followsIt).length < telling.length)
      continue;
    if (sensors.every(waitedForIt)) watches.set(id, watchedId);
  }
  return watches;
}

/** Makes each such wait a dependency. Only those sensors still `follow` anything. */
function withWatches(run: Profile, watches: ReadonlyMap<string, string>): Profile {
  if (watches.size === 0 && !run.tasks.some(({ follows }) => follows)) return run;
  const known = byId(run.tasks);
  const tasks = run.tasks.map((task): ProfileTask => {
    const taskId = watches.get(task.id);
    if (taskId === undefined || !known.has(taskId)) return task.follows ? { ...task, follows: undefined } : task;
    return { ...task, after: [...new Set([...task.after, taskId])], follows: { taskId, lagSeconds: 0 } };
  });
  return { ...run, tasks: inDependencyOrder(tasks) };
}
