import type { Point } from '../../statistics/level.js';
import { hasRun } from '../../model/workload.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import { toLog } from '../../statistics/noise.js';
import type { Makespan } from '../../replay/makespan.js';

/** One task in one run. */
export interface Timing extends Point {
  run: Profile;
  task: ProfileTask;
  seconds: number;
}

/** Each task's timings, in the order of the runs. A run in which a task did not run gives it none. */
export function timingsOf(runs: readonly Profile[], makespanOf: Makespan): Map<string, Timing[]> {
  const timings = new Map<string, Timing[]>();
  for (const run of runs) {
    for (const task of run.tasks) {
      if (!hasRun(task)) continue;
      const seconds = makespanOf(task);
      const timing = { run, task, seconds, value: toLog(seconds), commit: run.commit, fingerprint: task.fingerprint };
      const known = timings.get(task.id);
      if (known) known.push(timing);
      else timings.set(task.id, [timing]);
    }
  }
  return timings;
}

/** Markers and sensors do no work, so they say nothing of how fast the workers are. */
export function doesWork({ mode }: Pick<ProfileTask, 'mode'>): boolean {
  return mode === 'worker' || mode === 'deferred';
}
