import { least } from 'd3-array';
import type { Finding } from '../../model/edit.js';
import { byId, hasRun, type WorkloadTask } from '../../model/workload.js';
import type { WorkerLoad } from './worker-load.js';
import type { Usual } from './usual.js';

/** The tasks that the base runs, and that are gone or skipped in every judged run. */
export function findGone({ workload, judged, levels }: Usual, tasks: readonly WorkloadTask[]): Finding[] {
  const present = byId(tasks);
  return workload.tasks
    .filter((task) => hasRun(task) && !judged.has(task.id))
    .map(({ id: taskId }) => ({
      edits: [{ kind: 'remove', taskId }],
      cause: { kind: present.has(taskId) ? 'skipped' : 'removed', taskId, from: levels.get(taskId)!.seconds },
    }));
}

/** The tasks that every judged run has and the base never ran, or ran as a marker. Each counts at its quickest. */
export function findNew({ workload, judged, makespanOf }: Usual, loads: readonly WorkerLoad[]): Finding[] {
  const known = byId(workload.tasks);
  const findings: Finding[] = [];
  for (const [taskId, timings] of judged) {
    const old = known.get(taskId);
    const wasEmpty = !old || !hasRun(old) || (old.mode === 'marker' && timings[0]!.task.mode !== 'marker');
    if (!wasEmpty || timings.length < loads.length) continue;
    const tries = timings.map(({ task }, run) => withoutLoad(task, loads[run]!));
    const task = least(tries, (other) => makespanOf(other))!;
    const kind = old && !hasRun(old) ? 'newly_run' : 'new';
    findings.push({
      edits: [{ kind: 'set-work', taskId, workSeconds: task.workSeconds }],
      cause: { kind, taskId, to: makespanOf(task) },
    });
  }
  return findings.sort((a, b) => b.cause!.to! - a.cause!.to!);
}

/** The task as a host that was not unusually slow would have run it. */
export function withoutLoad<Task extends WorkloadTask>(task: Task, { factor, isUnusual }: WorkerLoad): Task {
  if (!isUnusual || factor <= 1) return task;
  return { ...task, workSeconds: task.workSeconds.map((seconds) => seconds && seconds / factor) };
}
