import type { Edit } from '../model/edit.js';
import type { Workload } from '../model/workload.js';
import { isPrompt, NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../model/profile.js';
import { applyEdits } from './edits.js';

/** The task of its own DAG that a sensor seems to have waited for, going by one run. */
export function watchedBy({ follows, sensorSeconds }: ProfileTask): string | undefined {
  return follows && isPrompt(follows.lagSeconds, sensorSeconds) ? follows.taskId : undefined;
}

/** A run with the waits that it really had: its failed tries, and sensors that end when their data came. */
export function withItsWaits(run: Profile): Workload {
  const edits: Edit[] = [];
  const tasks = run.tasks.map((task): ProfileTask => {
    const { id: taskId, retrySeconds, sensorSeconds, sensorEndSeconds } = task;
    const upstreamId = watchedBy(task);
    if (retrySeconds > 0) edits.push({ kind: 'lengthen', taskId, seconds: retrySeconds });
    if (upstreamId !== undefined) edits.push({ kind: 'add-dependency', taskId, upstreamId });
    else if (sensorEndSeconds !== undefined && sensorSeconds > NO_WAIT_SECONDS)
      return { ...task, notBeforeSeconds: sensorEndSeconds };
    // It did not have to wait, or format 1 kept only how long it did.
    else if (sensorSeconds > 0) edits.push({ kind: 'lengthen', taskId, seconds: sensorSeconds });
    return task;
  });
  return applyEdits({ ...run, tasks }, edits);
}
