import type { Workload, WorkloadTask } from '../model/workload.js';
import { Replayer } from './replay.js';

export type Makespan = (task: WorkloadTask) => number;

const ALONE = { after: [], afterItem: [], release: 'all', mode: 'worker', priority: 0 } as const;

/**
 * One figure for a task's work, however many instances it has: how long they take with the workload's
 * limits to themselves. One function serves every run, so that a changed limit is not taken for changed work.
 */
export function makespanUnder({ tasks, limits, hopSeconds }: Workload): Makespan {
  const ownLimits = new Map<string, number>();
  for (const { id, maxActive } of tasks) if (maxActive !== null) ownLimits.set(id, maxActive);
  const replayer = new Replayer(undefined);

  return ({ id, pool, slots, workSeconds, iterations }) => {
    if (workSeconds.length === 1) return workSeconds[0] ?? 0;
    const task = { ...ALONE, id, pool, slots, workSeconds, iterations, maxActive: ownLimits.get(id) ?? null };
    return Math.max(0, replayer.secondsOf({ tasks: [task], limits, hopSeconds, markerSeconds: 0 }) - hopSeconds);
  };
}
