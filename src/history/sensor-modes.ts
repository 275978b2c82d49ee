import { mapEach, type NonEmpty } from '../model/lists.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import type { WorkloadTask } from '../model/workload.js';

/** A run shows a sensor's mode only if it waited. The others get that of the newest run that did, or else the code's. */
export function withSensorModes(runs: NonEmpty<Profile>, declared: readonly WorkloadTask[] = []): NonEmpty<Profile> {
  const modes = new Map<string, boolean>();
  for (const tasks of [declared, ...runs.map((run) => run.tasks)]) {
    for (const { id, holdsSlot } of tasks) if (holdsSlot !== undefined) modes.set(id, holdsSlot);
  }
  if (modes.size === 0) return runs;
  const lacksMode = ({ id, holdsSlot }: ProfileTask): boolean => holdsSlot === undefined && modes.has(id);
  return mapEach(runs, (run) => {
    if (!run.tasks.some(lacksMode)) return run;
    return {
      ...run,
      tasks: run.tasks.map((task) => (lacksMode(task) ? { ...task, holdsSlot: modes.get(task.id) } : task)),
    };
  });
}
