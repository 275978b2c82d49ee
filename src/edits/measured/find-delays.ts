import { group, mean, sum } from 'd3-array';
import type { Edit, Modification } from '../../model/edit.js';
import { lastOf, type NonEmpty } from '../../model/lists.js';
import { NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../../model/profile.js';
import { median } from '../../statistics/summary.js';
import {
  FEWEST_LAUNCHES,
  LEAST_LAUNCH_RISE_SECONDS,
  LONG_HISTORY,
  MOST_FAILED_WORK,
  SHORTEST_SCALED_SECONDS,
  STEADY_RATIO,
} from '../../statistics/tuning.js';
import { secondsOfWork } from '../total-work.js';
import type { Loads } from './worker-load.js';

/** Waits and retries that all of several runs show, and the baseline does not, are the change's doing. */
export function findRepeats(runs: readonly Profile[], history: readonly Profile[]): Modification[] {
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
): Modification[] {
  const delayedIn = (profiles: readonly Profile[]): Map<string, ProfileTask[]> =>
    group(
      profiles.flatMap((run) => run.tasks.filter((task) => delayOf(task) > 0)),
      (task) => task.id,
    );
  const before = delayedIn(history);
  // In the newest run, the delay may have been merged.
  const newest = delayedIn(history.slice(-1));
  const forgiven = history.length >= LONG_HISTORY ? 1 : 0;

  const modifications: Modification[] = [];
  for (const [taskId, tasks] of delayedIn(runs)) {
    if (tasks.length < runs.length || newest.has(taskId) || (before.get(taskId)?.length ?? 0) > forgiven) continue;
    const seconds = Math.min(...tasks.map(delayOf));
    const edits: Edit[] =
      kind === 'retry' ? retryEdits(taskId, seconds, tasks) : [{ kind: 'lengthen', taskId, seconds }];
    modifications.push({ edits, cause: { kind, taskId, to: seconds } });
  }
  return modifications;
}

/** The work of a failed try grows with the data, and the delay before the next one does not. */
function retryEdits(taskId: string, seconds: number, tasks: readonly ProfileTask[]): Edit[] {
  const workSeconds = mean(tasks, secondsOfWork) ?? 0;
  const failedSeconds = Math.min(seconds, ...tasks.map(({ failedWorkSeconds = 0 }) => failedWorkSeconds));
  if (workSeconds < SHORTEST_SCALED_SECONDS || failedSeconds === 0) return [{ kind: 'lengthen', taskId, seconds }];
  // A try that hangs for longer than the task takes is waiting, and not at work.
  const tries = Math.min(failedSeconds / workSeconds, MOST_FAILED_WORK);
  return [
    { kind: 'scale', taskId, factor: 1 + tries },
    { kind: 'lengthen', taskId, seconds: seconds - tries * workSeconds },
  ];
}

/** Every task of every run took about equally longer from queued to start, on workers that were not busy. */
export function findLaunch(runs: readonly Profile[], history: NonEmpty<Profile>, loads: Loads): Modification[] {
  const launches = runs.flatMap(({ launch }) => launch ?? []);
  const isBusy = loads.some(({ isUnusual, factor }) => isUnusual && factor > STEADY_RATIO);
  if (isBusy || launches.length < runs.length || sum(launches, ({ count }) => count) < FEWEST_LAUNCHES) return [];

  // Where the time to start is not known, it is the part of a hop that is not the scheduler's.
  const launchOf = (run: Profile): number => run.launch?.medianSeconds ?? run.hopSeconds - run.markerSeconds;
  const from = Math.max(median(history.map(launchOf)), launchOf(lastOf(history)));
  const least = Math.min(...launches.map(({ leastSeconds }) => leastSeconds));
  const isSteady = launches.every(({ medianSeconds }) => medianSeconds <= STEADY_RATIO * least);
  if (!isSteady || least < Math.max(from + LEAST_LAUNCH_RISE_SECONDS, STEADY_RATIO * from)) return [];

  const to = Math.min(...launches.map(({ medianSeconds }) => medianSeconds));
  return [{ edits: [{ kind: 'launch', seconds: to - from }], cause: { kind: 'launch', taskId: null, from, to } }];
}
