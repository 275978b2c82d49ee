import { hasRun, withDownstreams, type WorkloadTask } from '../../model/workload.js';
import { doesWork } from './timings.js';

export interface Roles {
  /** The tasks that the change could have slowed. */
  suspects: WorkloadTask[];
  /** The tasks that show what the host was like. */
  controlTasks: WorkloadTask[];
}

/** One task alone is too easily slow by itself to speak for the load, unless the change is known to have spared it. */
const FEWEST_WITNESSES = 2;

/** `touched` is undefined if it is not known what the change reaches. `wiring` is the graph after the change. */
export function rolesOf(
  tasks: readonly WorkloadTask[],
  wiring: readonly WorkloadTask[],
  touched: ReadonlySet<string> | undefined,
): Roles {
  const working = tasks.filter((task) => hasRun(task) && doesWork(task));
  if (!touched) return { suspects: working, controlTasks: working.length >= FEWEST_WITNESSES ? working : [] };
  const reached = withDownstreams(touched, wiring);
  const beyondReach = working.filter(({ id }) => !reached.has(id));
  return {
    suspects: working.filter(({ id }) => reached.has(id)),
    controlTasks: beyondReach.length >= FEWEST_WITNESSES ? beyondReach : working.filter(({ id }) => !touched.has(id)),
  };
}
