import TinyQueue from 'tinyqueue';
import type { Workload, WorkloadTask } from '../model/workload.js';

export type Makespan = (task: WorkloadTask) => number;

/**
 * One figure for a task's work, however many instances it has: how long they take with the workload's
 * limits to themselves. One function serves every run, so that a changed limit is not taken for changed work.
 */
export function makespanUnder({ tasks, limits, hopSeconds }: Workload): Makespan {
  const ownLimits = new Map<string, number>();
  for (const { id, maxActive } of tasks) if (maxActive !== null) ownLimits.set(id, maxActive);

  return ({ id, pool, slots, workSeconds }) => {
    if (workSeconds.length === 1) return workSeconds[0] ?? 0;
    const inPool = Math.floor((limits.poolSlots.get(pool) ?? Infinity) / Math.max(1, slots));
    const lanes = Math.max(1, Math.min(inPool, limits.maxActiveTasks ?? Infinity, ownLimits.get(id) ?? Infinity));
    const laneEnds = new TinyQueue<number>();
    let lastEnd = 0;
    for (const seconds of workSeconds) {
      if (seconds === null) continue;
      const freedAt = laneEnds.length < lanes ? undefined : laneEnds.pop();
      const end = freedAt === undefined ? seconds : freedAt + hopSeconds + seconds;
      laneEnds.push(end);
      lastEnd = Math.max(lastEnd, end);
    }
    return lastEnd;
  };
}
