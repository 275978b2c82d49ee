import { greatest, group } from 'd3-array';
import { toleranceOf, type Rules } from '../model/comparison.js';
import { deadlineMsOf } from '../model/deadline.js';
import type { Diagnosis } from '../model/forecast.js';
import { hasRun } from '../model/workload.js';
import type { Profile } from '../model/profile.js';
import { median } from '../statistics/summary.js';
import { splitOf, type PathStep } from '../model/trace.js';
import { nightOf } from '../replay/recorded-run.js';
import { withCurrentNames } from '../history/renames.js';
import { makespanUnder } from '../replay/makespan.js';

type Oddity = NonNullable<Diagnosis['oddity']>;

/** Sets a run beside the runs before it. `steps` are those of its path that are in its own DAG. */
export function diagnose(
  run: Profile,
  steps: readonly PathStep[],
  earlier: readonly Profile[],
  rules: Rules,
  isFinished: boolean,
): Diagnosis {
  const history = withCurrentNames(earlier, run);
  const lateStartOf = (own: Profile): number => Math.max(0, nightOf(own).startMs - nightOf(own).dueMs) / 1000;
  const usualOf = (valueOf: (own: Profile) => number): number => median(history.map(valueOf));
  const usualByTask = usualSecondsOf(history, new Set(steps.map(({ instance }) => instance.taskId)));

  const oddities: Oddity[] = [
    { kind: 'start', seconds: lateStartOf(run) - usualOf(lateStartOf) },
    { kind: 'slot', seconds: run.delaySeconds.slot - usualOf(({ delaySeconds }) => delaySeconds.slot) },
    { kind: 'scheduler', seconds: run.delaySeconds.scheduler - usualOf(({ delaySeconds }) => delaySeconds.scheduler) },
  ];
  for (const step of steps) {
    const { taskId } = step.instance;
    const { work, sensor, retry } = splitOf(step);
    oddities.push({ kind: 'retry', taskId, seconds: retry });
    oddities.push({
      kind: sensor > 0 ? 'sensor' : 'work',
      taskId,
      seconds: work + sensor - (usualByTask.get(taskId) ?? 0),
    });
  }
  const usualSeconds = usualOf(({ wallSeconds }) => wallSeconds);
  const worst = greatest(oddities, ({ seconds }) => seconds)!;
  // Half of what would fail a pull request is already worth a sentence.
  const isNotable = history.length > 0 && worst.seconds > toleranceOf(rules, usualSeconds) / 2;

  const { deadline } = rules;
  const { dueMs, startMs } = nightOf(run);
  const margin =
    deadline && isFinished
      ? { deadline, seconds: (deadlineMsOf(deadline, dueMs) - startMs) / 1000 - run.wallSeconds }
      : undefined;
  return {
    runs: history.length,
    usualSeconds,
    usualByTask,
    lateStartSeconds: lateStartOf(run),
    oddity: isNotable ? worst : undefined,
    margin,
  };
}

/** The median of each task's longest instance, or of a sensor's wait. */
function usualSecondsOf(history: readonly Profile[], ids: ReadonlySet<string>): Map<string, number> {
  const longestOf = makespanUnder({
    tasks: [],
    hopSeconds: 0,
    markerSeconds: 0,
    limits: { maxActiveTasks: null, poolSlots: new Map(), deferredPools: [] },
  });
  const ran = history.flatMap(({ tasks }) => tasks.filter((task) => ids.has(task.id) && hasRun(task)));
  const usual = new Map<string, number>();
  for (const [id, tasks] of group(ran, (task) => task.id))
    usual.set(id, median(tasks.map((task) => longestOf(task) + task.sensorSeconds)));
  return usual;
}
