import { group, max, rollup, sum } from 'd3-array';
import type { History } from '../model/history.js';
import type { NonEmpty } from '../model/lists.js';
import { iterationOf } from '../model/loops.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import { hasRun } from '../model/workload.js';
import type { Point } from '../statistics/change-points.js';
import { toLog } from '../statistics/noise.js';
import { median } from '../statistics/summary.js';

/** One task in one run. */
export interface TaskTime extends Point {
  run: Profile;
  task: ProfileTask;
  seconds: number;
}

/** Each task's timings, in the order of the runs. A run in which a task did not run gives it none. */
export function timingsOf(
  runs: readonly Profile[],
  secondsIn: (task: ProfileTask) => number,
): Map<string, NonEmpty<TaskTime>> {
  const timings = new Map<string, [TaskTime, ...TaskTime[]]>();
  for (const run of runs) {
    for (const task of run.tasks) {
      if (!hasRun(task)) continue;
      const seconds = secondsIn(task);
      const timing = { run, task, seconds, value: toLog(seconds), commit: run.commit, fingerprint: task.fingerprint };
      const known = timings.get(task.id);
      if (known) known.push(timing);
      else timings.set(task.id, [timing]);
    }
  }
  return timings;
}

/** How long a task ran, as its page in Airflow shows it: its longest instance, or a sensor's wait. */
export function runningSecondsOf({ workSeconds, sensorSeconds }: ProfileTask): number {
  return (max(workSeconds, (seconds) => seconds) ?? 0) + sensorSeconds;
}

/** The same for a task in a loop, over all of its iterations. */
export function totalRunningSecondsOf(task: ProfileTask): number {
  if (!task.iterations) return runningSecondsOf(task);
  const iterations = group(task.workSeconds.entries(), ([item]) => iterationOf(task, item));
  return sum(iterations.values(), (items) => max(items, ([, seconds]) => seconds));
}

/** The median running time of each of some tasks. */
export function usualSecondsByTask({ runs }: History, ids: ReadonlySet<string>): Map<string, number> {
  const ran = runs.flatMap(({ profile }) => profile.tasks.filter((task) => ids.has(task.id) && hasRun(task)));
  return rollup(
    ran,
    (tasks) => median(tasks.map(runningSecondsOf)),
    (task) => task.id,
  );
}
