import { maxIndex } from 'd3-array';
import { NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../model/profile.js';
import type { FailedTry, Workload } from '../model/workload.js';

/**
 * A run with the waits that it really had: its failed tries, and sensors that end when their data came.
 * A sensor that has the task that it follows among its upstreams waits for that task, and for nothing else.
 */
export function withItsWaits(run: Profile): Workload {
  const hasWaits = ({ sensorSeconds, retrySeconds, tries }: ProfileTask): boolean =>
    sensorSeconds + retrySeconds > 0 || tries !== undefined;
  if (!run.tasks.some(hasWaits)) return run;
  const tasks = run.tasks.map((task) =>
    hasWaits(task) ? { ...withItsData(task), failedTries: failedTriesOf(task, run.hopSeconds) } : task,
  );
  return { ...run, tasks };
}

function withItsData(task: ProfileTask): ProfileTask {
  const { after, follows, sensorSeconds, sensorEndSeconds, workSeconds } = task;
  if (sensorSeconds === 0 || (follows && after.includes(follows.taskId))) return task;
  if (sensorEndSeconds !== undefined && sensorSeconds > NO_WAIT_SECONDS) {
    return { ...task, notBeforeSeconds: sensorEndSeconds };
  }
  const item = maxIndex(workSeconds);
  return item < 0 ? task : { ...task, workSeconds: workSeconds.with(item, (workSeconds[item] ?? 0) + sensorSeconds) };
}

/** A replay adds a hop to each try. An older history has only the time that was lost, which then counts as one pause. */
function failedTriesOf({ tries, retrySeconds, workSeconds }: ProfileTask, hopSeconds: number): FailedTry[] | undefined {
  const lost =
    retrySeconds > 0 ? [{ item: maxIndex(workSeconds), workSeconds: 0, pauseSeconds: retrySeconds }] : undefined;
  return (tries ?? lost)?.map((attempt) => ({
    ...attempt,
    pauseSeconds: Math.max(0, attempt.pauseSeconds - hopSeconds),
  }));
}
