import { least } from 'd3-array';
import type { Finding } from '../model/edit.js';
import { byId, hasRun, type PlanTask } from '../model/plan.js';
import type { HostEffect } from './control.js';
import type { Usual } from './usual.js';

/** The tasks that the base runs, and that are gone or skipped in every judged run. */
export function findGone({ plan, judged, levels }: Usual, tasks: readonly PlanTask[]): Finding[] {
  const present = byId(tasks);
  return plan.tasks
    .filter((task) => hasRun(task) && !judged.has(task.id))
    .map(({ id: taskId }) => ({
      edits: [{ kind: 'remove', taskId }],
      cause: { kind: present.has(taskId) ? 'skipped' : 'removed', taskId, from: levels.get(taskId)!.seconds },
    }));
}

/** The tasks that every judged run has and the base never ran, or ran as a marker. Each counts at its quickest. */
export function findNew({ plan, judged, sizeOf }: Usual, hosts: readonly HostEffect[]): Finding[] {
  const known = byId(plan.tasks);
  const findings: Finding[] = [];
  for (const [taskId, timings] of judged) {
    const old = known.get(taskId);
    const wasEmpty = !old || !hasRun(old) || (old.mode === 'marker' && timings[0]!.task.mode !== 'marker');
    if (!wasEmpty || timings.length < hosts.length) continue;
    const tries = timings.map(({ task }, run) => withoutHost(task, hosts[run]!));
    const task = least(tries, (other) => sizeOf(other))!;
    const kind = old && !hasRun(old) ? 'newly_run' : 'new';
    findings.push({
      edits: [{ kind: 'set-work', taskId, workSeconds: task.workSeconds }],
      cause: { kind, taskId, to: sizeOf(task) },
    });
  }
  return findings.sort((a, b) => b.cause!.to! - a.cause!.to!);
}

/** The task as a host that was not unusually slow would have run it. */
export function withoutHost<Task extends PlanTask>(task: Task, { factor, isUnusual }: HostEffect): Task {
  if (!isUnusual || factor <= 1) return task;
  return { ...task, workSeconds: task.workSeconds.map((seconds) => seconds && seconds / factor) };
}
