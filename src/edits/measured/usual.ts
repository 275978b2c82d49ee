import { least, min } from 'd3-array';
import { type TaskTime, timingsOf } from '../../history/timings.js';
import { isNonEmpty, lastOf, mapEach, newestOf, type NonEmpty } from '../../model/lists.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import { byId, doesWork, hasRun, idle, type Workload, type WorkloadTask } from '../../model/workload.js';
import { type Makespan, makespanUnder } from '../../replay/makespan.js';
import { hasOtherCode } from '../../statistics/change-points.js';
import { type Level, levelsOf, type Series } from '../../statistics/levels.js';
import { median } from '../../statistics/summary.js';
import { LASTING_RUNS, RECENT_RUNS, SAMPLED_RUNS } from '../../statistics/tuning.js';
import type { Sides } from './normalise.js';
import { withoutOutliers } from './outliers.js';

/** The base branch as it stands today, on the branch that the judged runs took. */
export interface Usual {
  /** The newest graph and limits, with each task's usual work. */
  workload: Workload;
  /** The tasks that run in it. */
  tasks: UsualTask[];
  /** The runs that were neither cold nor busy, oldest first. */
  runs: NonEmpty<Profile>;
  /** The newest of those, on today's graph. Where a task was at another level then, it has its usual work. */
  samples: NonEmpty<Workload>;
  /** The judged runs' timings, measured as the levels are. */
  judged: Map<string, NonEmpty<TaskTime>>;
  makespanOf: Makespan;
}

export interface UsualTask {
  task: WorkloadTask;
  level: Level<TaskTime>;
  /** Its times in all recent runs of its present code, the cold and busy ones too. */
  recent: NonEmpty<TaskTime>;
}

/** `touchesAll` says that a change is known to reach every task, so that no task can show what the load was. */
export function usualOf({ history, runs: judgedRuns }: Sides, touchesAll = false): Usual {
  const recent = newestOf(history, RECENT_RUNS);
  const newest = lastOf(recent);
  const frame = { limits: newest.limits, ...quickestHops(recent, judgedRuns) };
  const makespanOf = makespanUnder({ ...frame, tasks: newest.tasks });
  const all = timingsOf([...recent, ...judgedRuns], makespanOf);
  const runs = withoutOutliers(recent, judgedRuns, all, touchesAll ? 1 : LASTING_RUNS);
  const judged = timingsOf(judgedRuns, makespanOf);

  const calm = new Set(runs);
  const series: Series<TaskTime>[] = [];
  for (const { id } of newest.tasks) {
    const ofTask = (all.get(id) ?? []).filter(({ run }) => !judgedRuns.includes(run));
    if (!isNonEmpty(ofTask)) continue;
    const inCalm = ofTask.filter(({ run }) => calm.has(run));
    // A task, or its newest code, may have run only on slow workers.
    const isSeenInCalm = inCalm.some(({ fingerprint }) => fingerprint === lastOf(ofTask).fingerprint);
    const points = isSeenInCalm && isNonEmpty(inCalm) ? inCalm : ofTask;
    const judgedValue = min(judged.get(id) ?? [], ({ value }) => value);
    series.push({ id, points, isTypical: doesWork(lastOf(points).task), judgedValue });
  }
  const levels = levelsOf(series);

  const takes = branchesOf(recent, judgedRuns, judged);
  const inJudged = byId(judgedRuns[0].tasks);
  const running: UsualTask[] = [];
  const tasks = newest.tasks.map((profileTask) => {
    const level = levels.get(profileTask.id);
    if (!level || !takes(profileTask))
      return { ...idle(profileTask), skippedBy: profileTask.skippedBy ?? inJudged.get(profileTask.id)?.skippedBy };
    const task = atLevel(profileTask, level);
    const code = lastOf(level.all);
    const timings = (all.get(profileTask.id) ?? []).filter(
      (timing) => !judgedRuns.includes(timing.run) && !hasOtherCode(timing, code),
    );
    running.push({ task, level, recent: isNonEmpty(timings) ? timings : level.all });
    return task;
  });
  const samples = mapEach(samplesOf(tasks, levels, newestOf(runs, SAMPLED_RUNS)), (workloadTasks) => ({
    ...frame,
    tasks: workloadTasks,
  }));
  return { workload: { ...frame, tasks }, tasks: running, runs, samples, judged, makespanOf };
}

/** If the baseline is from a busier hour, the judged runs know better what a hop takes. */
function quickestHops(
  history: readonly Profile[],
  judged: readonly Profile[],
): Pick<Workload, 'hopSeconds' | 'markerSeconds'> {
  const quickest = (part: 'hopSeconds' | 'markerSeconds'): number =>
    Math.min(median(history.map((run) => run[part])), ...judged.map((run) => run[part]));
  return { hopSeconds: quickest('hopSeconds'), markerSeconds: quickest('markerSeconds') };
}

/** Which tasks run in the usual workload. Where the base has gone both ways, it goes the way that the judged runs did. */
function branchesOf(
  history: readonly Profile[],
  judgedRuns: NonEmpty<Profile>,
  judged: ReadonlyMap<string, readonly TaskTime[]>,
): (task: ProfileTask) => boolean {
  const everSkipped = new Set<string>();
  for (const { tasks } of history) for (const task of tasks) if (!hasRun(task)) everSkipped.add(task.id);
  const present = byId(judgedRuns[0].tasks);
  return (task) => {
    if (!everSkipped.has(task.id) || !present.has(task.id)) return hasRun(task);
    return judged.get(task.id)?.length === judgedRuns.length;
  };
}

/** The task in today's place, with the instances of its most typical run, scaled to its usual time. */
function atLevel(task: ProfileTask, { current, seconds }: Level<TaskTime>): WorkloadTask {
  const typical = least(current.toReversed(), (timing) => Math.abs(timing.seconds - seconds)) ?? current[0];
  const scale = typical.seconds > 0 ? seconds / typical.seconds : 0;
  const workSeconds = typical.task.workSeconds.map((work) => work && work * scale);
  const { iterations } = typical.task;
  const { id, after, afterItem, release, pool, priority, maxActive, holdsSlot } = task;
  // A skipped task does not show how it would have run.
  const { mode, slots } = hasRun(task) ? task : lastOf(current).task;
  return { id, after, afterItem, release, mode, pool, slots, priority, maxActive, holdsSlot, workSeconds, iterations };
}

function samplesOf(
  tasks: readonly WorkloadTask[],
  levels: ReadonlyMap<string, Level<TaskTime>>,
  runs: NonEmpty<Profile>,
): NonEmpty<WorkloadTask[]> {
  const samples = mapEach(runs, () => [...tasks]);
  const byRun = new Map(runs.map((run, index) => [run, samples[index]]));
  for (const [index, task] of tasks.entries()) {
    if (!hasRun(task)) continue;
    for (const { run, task: inRun } of levels.get(task.id)?.current ?? []) {
      const sample = byRun.get(run);
      if (sample) sample[index] = { ...task, workSeconds: inRun.workSeconds, iterations: inRun.iterations };
    }
  }
  return samples;
}
