import type { Edit } from '../model/edit.js';
import { NO_WAIT_SECONDS, type Profile } from '../model/profile.js';
import type { Workload } from '../model/workload.js';
import { applyEdits } from './edits.js';

/**
 * A run with the waits that it really had: its failed tries, and sensors that end when their data came.
 * A sensor that has the task that it follows among its upstreams waits for that task, and for nothing else.
 */
export function withItsWaits(run: Profile): Workload {
  if (run.tasks.every(({ sensorSeconds, retrySeconds }) => sensorSeconds + retrySeconds === 0)) return run;
  const edits: Edit[] = [];
  for (const { id: taskId, after, follows, retrySeconds, sensorSeconds, sensorEndSeconds } of run.tasks) {
    if (retrySeconds > 0) edits.push({ kind: 'lengthen', taskId, seconds: retrySeconds });
    if (sensorSeconds === 0 || (follows && after.includes(follows.taskId))) continue;
    if (sensorEndSeconds !== undefined && sensorSeconds > NO_WAIT_SECONDS) {
      edits.push({ kind: 'not-before', taskId, seconds: sensorEndSeconds });
    } else {
      edits.push({ kind: 'lengthen', taskId, seconds: sensorSeconds });
    }
  }
  return applyEdits(run, edits);
}
