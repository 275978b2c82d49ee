import type { Profile, ProfileTask } from '../model/profile.js';
import { groupBy } from '../model/statistics.js';

export interface Repeat {
  kind: 'sensor_wait' | 'retry';
  seconds: number;
}

/** A sensor that finds its condition met still takes a moment to start and poke. */
const NO_WAIT_SECONDS = 3;
const PARTS = [
  ['sensor_wait', 'sensorSeconds', NO_WAIT_SECONDS],
  ['retry', 'retrySeconds', 0],
] as const;

/** Waits and retries that all of several runs show, and the baseline does not, are the change's doing. */
export function repeatedDelays(runs: readonly Profile[], history: readonly Profile[]): Map<string, Repeat> {
  const repeats = new Map<string, Repeat>();
  if (runs.length < 2) return repeats;
  for (const [kind, part, none] of PARTS) {
    const delayed = (profiles: readonly Profile[]): Map<string, ProfileTask[]> =>
      groupBy(
        profiles.flatMap((run) => run.tasks.filter((task) => task[part] > none)),
        (task) => task.id,
      );
    const [before, newest] = [delayed(history), delayed(history.slice(-1))];
    // One old run in a long history may have been unlucky. In the newest, the delay may have been merged.
    const allowed = history.length >= 5 ? 1 : 0;
    for (const [id, tasks] of delayed(runs)) {
      if (tasks.length < runs.length || newest.has(id) || (before.get(id)?.length ?? 0) > allowed) continue;
      const seconds = Math.min(...tasks.map((task) => task[part]));
      repeats.set(id, { kind: repeats.get(id)?.kind ?? kind, seconds: seconds + (repeats.get(id)?.seconds ?? 0) });
    }
  }
  return repeats;
}

export function withDelay(task: ProfileTask, repeat: Repeat | undefined): ProfileTask {
  if (!repeat) return task;
  // The delay is that of the slowest instance, so only one instance is charged with it.
  const charged = task.workSeconds.findIndex((seconds) => seconds !== null);
  return {
    ...task,
    workSeconds: task.workSeconds.map((work, item) => (item === charged ? work! + repeat.seconds : work)),
  };
}
