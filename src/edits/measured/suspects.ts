import { sum } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { mapEach, type NonEmpty } from '../../model/lists.js';
import { doesWork, withDownstreams, type WorkloadTask } from '../../model/workload.js';
import { FALSE_ALARM_RATE, FEWEST_GAUGES } from '../../statistics/tuning.js';
import type { Usual, UsualTask } from './usual.js';
import { loadIn, type Loads, type WorkerLoad } from './worker-load.js';

export interface Roles {
  /** The tasks that the change could have slowed. */
  suspects: UsualTask[];
  /** The tasks that show what the workers' load was. */
  gauges: UsualTask[];
  /** The tasks that the change is not known to reach. */
  peers: UsualTask[];
}

/** A task that the change could have slowed, with what the judged runs show of it. */
export interface Suspect extends UsualTask {
  /** One for each judged run. */
  readings: NonEmpty<Reading>;
  /** Its share of the false-alarm rate. */
  rate: number;
}

export interface Reading {
  timing: TaskTime;
  load: WorkerLoad;
}

/** `touched` is undefined if it is not known what the change reaches. `wiring` is the graph after the change. */
export function rolesOf(
  tasks: readonly UsualTask[],
  wiring: readonly WorkloadTask[],
  touched: ReadonlySet<string> | undefined,
): Roles {
  const working = tasks.filter(({ task }) => doesWork(task));
  if (!touched) {
    return {
      suspects: working,
      gauges: working.length >= FEWEST_GAUGES ? working : [],
      peers: working,
    };
  }
  const reached = withDownstreams(touched, wiring);
  const beyondReach = working.filter(({ task }) => !reached.has(task.id));
  const untouched = working.filter(({ task }) => !touched.has(task.id));
  return {
    suspects: working.filter(({ task }) => reached.has(task.id)),
    gauges: beyondReach.length >= FEWEST_GAUGES ? beyondReach : untouched,
    peers: beyondReach,
  };
}

/** A long task gets more of the rate: it takes a much larger ratio in a short one to matter. */
export function suspectsOf(usual: Usual, tasks: readonly UsualTask[], loads: Loads): Suspect[] {
  const timed = tasks.flatMap((usualTask) => {
    const readings = readingsOf(usual.judged.get(usualTask.task.id), loads);
    return readings ? [{ ...usualTask, readings }] : [];
  });
  const weightOf = ({ level }: UsualTask): number => Math.exp(level.centre);
  const totalWeight = sum(timed, weightOf);
  return timed.map((suspect) => ({ ...suspect, rate: (FALSE_ALARM_RATE * weightOf(suspect)) / totalWeight }));
}

/** Undefined unless every judged run ran the task. */
export function readingsOf(timings: NonEmpty<TaskTime> | undefined, loads: Loads): NonEmpty<Reading> | undefined {
  if (timings?.length !== loads.length) return undefined;
  return mapEach(timings, (timing) => ({ timing, load: loadIn(loads, timing.run) }));
}
