import { greatest, group, max } from 'd3-array';
import type { Profile, ProfileTask } from '../model/profile.js';
import { byId, hasRun, inDependencyOrder, withDownstreams } from '../model/workload.js';
import { quantile } from '../statistics/summary.js';
import { AT_ONCE_SECONDS, WATCH_RATE } from '../statistics/tuning.js';

/** A sensor as it went in one run. */
type Sighting = ProfileTask;

/**
 * The sensors that wait for a task of their own DAG, as in Cosmos's watcher mode, and that task.
 * Any sensor ends soon after some task, so following one is not enough: chance must be ruled out.
 */
export function sensedTasksOf(history: readonly Profile[], judged: readonly Profile[]): Map<string, string> {
  const earlier = sightingsIn(history);
  const now = sightingsIn(judged);
  const sensedTasks = new Map<string, string>();
  for (const id of new Set([...earlier.keys(), ...now.keys()])) {
    const before = earlier.get(id) ?? [];
    const sensedId = shownByJudged(now.get(id) ?? [], before) ?? shownByHistory(before);
    if (sensedId !== undefined) sensedTasks.set(id, sensedId);
  }
  return sensedTasks;
}

/** Makes each such wait a dependency. Only those sensors still `follow` anything. */
export function withSensedTasks(run: Profile, sensedTasks: ReadonlyMap<string, string>): Profile {
  if (sensedTasks.size === 0 && !run.tasks.some(({ follows }) => follows)) return run;
  const known = byId(run.tasks);
  const tasks = run.tasks.map((task): ProfileTask => {
    const taskId = sensedTasks.get(task.id);
    // A change may since have put the watched task behind its sensor.
    if (taskId === undefined || !known.has(taskId) || withDownstreams([task.id], run.tasks).has(taskId)) {
      return task.follows ? { ...task, follows: undefined } : task;
    }
    return { ...task, after: [...new Set([...task.after, taskId])], follows: { taskId, lagSeconds: 0 } };
  });
  return { ...run, tasks: inDependencyOrder(tasks) };
}

function sightingsIn(runs: readonly Profile[]): Map<string, Sighting[]> {
  const sightings = runs.flatMap(({ tasks }) => tasks.filter((task) => task.mode === 'sensor' && hasRun(task)));
  return group(sightings, (sensor) => sensor.id);
}

/** In every judged run it ended at once after the task, or waited longer than usual until the task had ended. */
function shownByJudged(judged: readonly Sighting[], earlier: readonly Sighting[]): string | undefined {
  const sensedId = judged[0]?.follows?.taskId;
  const dated = earlier.filter(isDated);
  if (sensedId === undefined || 2 * following(dated, sensedId).length < dated.length) return undefined;
  const longestUsual = max(earlier, (sensor) => sensor.sensorSeconds) ?? Infinity;
  const waitedForIt = ({ follows, sensorSeconds }: Sighting): boolean =>
    follows?.taskId === sensedId &&
    ((follows.lagSeconds <= AT_ONCE_SECONDS && dated.length === 0) ||
      sensorSeconds - follows.lagSeconds > longestUsual);
  return judged.every(waitedForIt) ? sensedId : undefined;
}

/** In most runs it followed one task: at once, or wherever that task's end happened to fall. */
function shownByHistory(sightings: readonly Sighting[]): string | undefined {
  const dated = sightings.filter(isDated);
  const byTask = group(dated, (sensor) => sensor.follows?.taskId);
  byTask.delete(undefined);
  const [sensedId, followers = []] = greatest(byTask, ([, tasks]) => tasks.length) ?? [];
  if (sensedId === undefined || 2 * followers.length <= dated.length) return undefined;

  const lags = followers.map((sensor) => sensor.follows?.lagSeconds ?? Infinity);
  if (quantile(lags, 0.75) <= AT_ONCE_SECONDS) return sensedId;
  return chanceOfFollowing(followers, lags, dated.length) < WATCH_RATE ? sensedId : undefined;
}

/**
 * The chance that a sensor which waits for something else follows a task so often. Pairing its end in one run with
 * the task's end in another shows how often that happens by itself, and Chernoff's bound gives the binomial tail.
 */
function chanceOfFollowing(followers: readonly Sighting[], lags: readonly number[], runs: number): number {
  const longestLag = Math.max(...lags) + AT_ONCE_SECONDS;
  const sensorEnds = followers.map((sensor) => sensor.sensorEndSeconds ?? 0);
  let matches = 0;
  for (const sensor of followers) {
    const taskEnd = (sensor.sensorEndSeconds ?? 0) - (sensor.follows?.lagSeconds ?? 0);
    matches += sensorEnds.filter((end) => end >= taskEnd && end <= taskEnd + longestLag).length;
  }
  const byChance = matches / followers.length ** 2;
  const seen = followers.length / runs;
  if (seen <= byChance) return 1;
  const missed = seen < 1 ? (1 - seen) * Math.log((1 - seen) / (1 - byChance)) : 0;
  return Math.exp(-runs * (seen * Math.log(seen / byChance) + missed));
}

function following(sightings: readonly Sighting[], taskId: string): Sighting[] {
  return sightings.filter((sensor) => sensor.follows?.taskId === taskId);
}

/** Without its end, a run cannot show what a sensor followed. */
function isDated(sensor: Sighting): boolean {
  return sensor.sensorEndSeconds !== undefined;
}
