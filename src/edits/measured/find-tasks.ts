import { byRise, type Modification } from '../../model/edit.js';
import { leastOf, mapEach } from '../../model/lists.js';
import { byId, hasRun, type WorkloadTask } from '../../model/workload.js';
import { readingsOf } from './suspects.js';
import type { Usual } from './usual.js';
import { type Loads, withoutLoad } from './worker-load.js';

/** The tasks that the base runs, and that are gone or skipped in every judged run. */
export function findGone({ tasks, judged }: Usual, now: readonly WorkloadTask[]): Modification[] {
  const present = byId(now);
  return tasks
    .filter(({ task }) => !judged.has(task.id))
    .map(({ task: { id: taskId }, level }) => ({
      edits: [{ kind: 'remove', taskId }],
      cause: { kind: present.has(taskId) ? 'skipped' : 'removed', taskId, from: level.seconds },
    }));
}

/** The tasks that every judged run has and the base never ran, or ran as a marker. Each counts at its quickest. */
export function findNew({ workload, judged, makespanOf }: Usual, loads: Loads): Modification[] {
  const known = byId(workload.tasks);
  const modifications: Modification[] = [];
  for (const [taskId, timings] of judged) {
    const old = known.get(taskId);
    const wasEmpty = !old || !hasRun(old) || (old.mode === 'marker' && timings[0].task.mode !== 'marker');
    const readings = wasEmpty && readingsOf(timings, loads);
    if (!readings) continue;
    const tries = mapEach(readings, ({ timing, load }) => withoutLoad(timing.task, load));
    const task = leastOf(tries, makespanOf);
    const kind = old && !hasRun(old) ? 'newly_run' : 'new';
    modifications.push({
      edits: [{ kind: 'set-work', taskId, workSeconds: task.workSeconds, iterations: task.iterations }],
      cause: { kind, taskId, to: makespanOf(task) },
    });
  }
  return modifications.sort(byRise);
}
