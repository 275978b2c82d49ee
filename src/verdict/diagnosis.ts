import { usualSecondsByTask } from '../history/timings.js';
import type { Diagnosis } from '../model/forecast.js';
import type { History } from '../model/history.js';
import { leastOf } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';
import { type PathStep, splitOf } from '../model/trace.js';
import { marginOf } from '../replay/deadlines.js';
import { median } from '../statistics/summary.js';

type Oddity = NonNullable<Diagnosis['oddity']>;

/** Sets a run beside the runs before it. `steps` are those of its path that are in its own DAG. */
export function diagnose(
  run: Profile,
  steps: readonly PathStep[],
  history: History | undefined,
  rules: Rules,
  isFinished: boolean,
): Diagnosis {
  const earlier = history?.runs ?? [];
  const lateStartOf = ({ startMs, dueMs }: Profile): number => Math.max(0, startMs - dueMs) / 1000;
  const excessOf = (valueOf: (own: Profile) => number): number =>
    valueOf(run) - median(earlier.map(({ profile }) => valueOf(profile)));
  const onPath = new Set(steps.map(({ instance }) => instance.taskId));
  const usualByTask = history ? usualSecondsByTask(history, onPath) : new Map<string, number>();

  const oddities: [Oddity, ...Oddity[]] = [
    { kind: 'start', seconds: excessOf(lateStartOf) },
    { kind: 'slot', seconds: excessOf(({ delaySeconds }) => delaySeconds.slot) },
    { kind: 'scheduler', seconds: excessOf(({ delaySeconds }) => delaySeconds.scheduler) },
  ];
  for (const step of steps) {
    const { taskId } = step.instance;
    const { work, sensor, retry } = splitOf(step);
    const seconds = work + sensor - (usualByTask.get(taskId) ?? 0);
    oddities.push({ kind: 'retry', taskId, seconds: retry });
    oddities.push({ kind: sensor > 0 ? 'sensor' : 'work', taskId, seconds });
  }
  const usualSeconds = median(earlier.map(({ seconds }) => seconds));
  const worst = leastOf(oddities, ({ seconds }) => -seconds);
  // Half of what would fail a pull request is already worth a sentence.
  const isNotable = history !== undefined && worst.seconds > toleranceOf(rules, usualSeconds) / 2;

  const { deadline } = rules;
  const margin =
    deadline && isFinished && kindOfRun(run) !== 'backfill'
      ? { deadline, seconds: marginOf({ profile: run, finishSeconds: run.wallSeconds }, deadline) }
      : undefined;
  return {
    runs: earlier.length,
    usualSeconds,
    usualByTask,
    lateStartSeconds: lateStartOf(run),
    oddity: isNotable ? worst : undefined,
    margin,
  };
}
