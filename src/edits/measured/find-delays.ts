import { group, min, sum } from 'd3-array';
import type { Finding } from '../../model/edit.js';
import { NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../../model/profile.js';
import { median } from '../../statistics/summary.js';
import type { WorkerLoad } from './worker-load.js';

/** In a history this long, one old run may have been unlucky. */
const LONG_HISTORY = 5;
/** A smaller rise in the time to start is within what the scheduler and a worker do by themselves. */
const LEAST_LAUNCH_RISE_SECONDS = 2;
/** Slow code or a slow image delays each start by about the same, and a queue does not. It takes this many to tell. */
const FEWEST_LAUNCHES = 3;
const STEADY_RATIO = 1.25;

/** Waits and retries that all of several runs show, and the baseline does not, are the change's doing. */
export function findRepeats(runs: readonly Profile[], history: readonly Profile[]): Finding[] {
  if (runs.length < 2) return [];
  const waitSeconds = (task: ProfileTask): number =>
    task.sensorSeconds > NO_WAIT_SECONDS && !task.follows ? task.sensorSeconds : 0;
  return [
    ...repeated('sensor_wait', waitSeconds, runs, history),
    ...repeated('retry', (task) => task.retrySeconds, runs, history),
  ];
}

function repeated(
  kind: 'sensor_wait' | 'retry',
  delayOf: (task: ProfileTask) => number,
  runs: readonly Profile[],
  history: readonly Profile[],
): Finding[] {
  const delayedIn = (profiles: readonly Profile[]): Map<string, ProfileTask[]> =>
    group(
      profiles.flatMap((run) => run.tasks.filter((task) => delayOf(task) > 0)),
      (task) => task.id,
    );
  const before = delayedIn(history);
  // In the newest run, the delay may have been merged.
  const newest = delayedIn(history.slice(-1));
  const forgiven = history.length >= LONG_HISTORY ? 1 : 0;

  const findings: Finding[] = [];
  for (const [taskId, tasks] of delayedIn(runs)) {
    if (tasks.length < runs.length || newest.has(taskId) || (before.get(taskId)?.length ?? 0) > forgiven) continue;
    const seconds = min(tasks, delayOf)!;
    findings.push({ edits: [{ kind: 'lengthen', taskId, seconds }], cause: { kind, taskId, to: seconds } });
  }
  return findings;
}

/** Every task of every run took about equally longer from queued to start, on a host that was not busy. */
export function findLaunch(
  runs: readonly Profile[],
  history: readonly Profile[],
  loads: readonly WorkerLoad[],
): Finding[] {
  const launches = runs.flatMap(({ launch }) => launch ?? []);
  const isBusy = loads.some(({ isUnusual, factor }) => isUnusual && factor > STEADY_RATIO);
  if (isBusy || launches.length < runs.length || sum(launches, ({ count }) => count) < FEWEST_LAUNCHES) return [];

  // Format 1 kept only the whole hop.
  const earlier = history.map((run) => run.launch?.medianSeconds ?? run.hopSeconds - run.markerSeconds);
  const from = Math.max(median(earlier), earlier.at(-1)!);
  const least = min(launches, ({ leastSeconds }) => leastSeconds)!;
  const isSteady = launches.every(({ medianSeconds }) => medianSeconds <= STEADY_RATIO * least);
  if (!isSteady || least < Math.max(from + LEAST_LAUNCH_RISE_SECONDS, STEADY_RATIO * from)) return [];

  const to = min(launches, ({ medianSeconds }) => medianSeconds)!;
  return [{ edits: [{ kind: 'launch', seconds: to - from }], cause: { kind: 'launch', taskId: null, from, to } }];
}
