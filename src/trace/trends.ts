import { group } from 'd3-array';
import type { TaskTrend, Trends } from '../model/result.js';
import { median, quantile } from '../statistics/summary.js';
import { splitOf } from '../model/trace.js';
import type { Analysis } from './analysis.js';

/** `runs` come oldest first. */
export function trendsOf(dagId: string, runs: readonly Analysis[]): Trends {
  const tasks = new Map<string, Pick<TaskTrend, 'runsOnPath' | 'seconds'>>();
  runs.forEach(({ observation, trace: { steps } }, index) => {
    const onPath = new Map(steps.map((step) => [step.instance.taskId, splitOf(step).running]));
    const ran = observation.events.filter(({ timing }) => timing);
    for (const [taskId, events] of group(ran, (event) => event.instance!.taskId)) {
      const task = tasks.get(taskId) ?? { runsOnPath: 0, seconds: runs.map(() => null) };
      const lengths = events.map(({ timing }) => (timing!.endMs - timing!.startMs) / 1000);
      task.seconds[index] = Math.max(quantile(lengths, 1), onPath.get(taskId) ?? 0);
      if (onPath.has(taskId)) task.runsOnPath++;
      tasks.set(taskId, task);
    }
  });
  return {
    dagId,
    runs: runs.map(({ observation }) => observation.record.run),
    tasks: [...tasks]
      .map(([taskId, task]) => {
        const known = task.seconds.filter((seconds) => seconds !== null);
        return { taskId, ...task, changePoints: [], medianSeconds: median(known), p90Seconds: quantile(known, 0.9) };
      })
      .sort((a, b) => b.runsOnPath - a.runsOnPath || b.medianSeconds - a.medianSeconds),
    warnings: [...new Set(runs.flatMap(({ observation }) => observation.warnings))],
  };
}
