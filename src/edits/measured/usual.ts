import { least } from 'd3-array';
import { byId, hasRun, idle, type Workload, type WorkloadTask } from '../../model/workload.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import { median } from '../../statistics/summary.js';
import { withoutOutliers, LASTING_RUNS } from './outliers.js';
import { levelsOf, type Level } from '../../statistics/levels.js';
import { makespanUnder, type Makespan } from '../../replay/makespan.js';
import { timingsOf, type Timing } from './timings.js';

/** The base branch as it stands today. */
export interface Usual {
  /** The newest graph and limits, with each task's usual work. */
  workload: Workload;
  /** The runs that were neither cold nor busy, oldest first. */
  runs: readonly Profile[];
  /** The newest of those, on today's graph. Where a task was at another level then, it has its usual work. */
  samples: Workload[];
  levels: Map<string, Level>;
  /** The judged runs' timings, measured as the levels are. */
  judged: Map<string, Timing[]>;
  makespanOf: Makespan;
}

/** Older runs count only toward drift. */
export const RECENT_RUNS = 20;
/** Noise cancels in a price, so more runs than this barely move it, and each costs two replays. */
const SAMPLED_RUNS = 10;

/**
 * The first step of judging. `history` is in the order of its commits. `touchesAll` says that a change
 * is known to reach every task, so that no task can show what the host was like.
 */
export function usualOf(history: readonly Profile[], judgedRuns: readonly Profile[] = [], touchesAll = false): Usual {
  const recent = history.slice(-RECENT_RUNS);
  const newest = recent.at(-1)!;
  const frame = { limits: newest.limits, ...quickestHops(recent, judgedRuns) };
  const makespanOf = makespanUnder({ ...frame, tasks: newest.tasks });
  const all = timingsOf([...recent, ...judgedRuns], makespanOf);
  const runs = withoutOutliers(recent, judgedRuns, all, touchesAll ? 1 : LASTING_RUNS);

  const calm = new Set(runs);
  const earlier = new Map<string, Timing[]>();
  for (const task of newest.tasks) {
    const own = (all.get(task.id) ?? []).filter(({ run }) => !judgedRuns.includes(run));
    const inCalm = own.filter(({ run }) => calm.has(run));
    // A task, or its newest code, may have run only on a slow load.
    const isSeenInCalm = inCalm.some(({ fingerprint }) => fingerprint === own.at(-1)!.fingerprint);
    if (own.length > 0) earlier.set(task.id, isSeenInCalm ? inCalm : own);
  }
  const judged = timingsOf(judgedRuns, makespanOf);
  const levels = levelsOf(earlier, judged);

  const takes = branchesOf(recent, judgedRuns, judged);
  const tasks = newest.tasks.map((task) => {
    const level = levels.get(task.id);
    return level && takes(task) ? atLevel(task, level) : idle(task);
  });
  const sampled = runs.slice(-SAMPLED_RUNS);
  const samples =
    judgedRuns.length > 0 ? samplesOf(tasks, levels, sampled) : samplesOnOwnBranches(newest.tasks, levels, sampled);
  return {
    workload: { ...frame, tasks },
    runs,
    samples: samples.map((sample) => ({ ...frame, tasks: sample })),
    levels,
    judged,
    makespanOf,
  };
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
  judgedRuns: readonly Profile[],
  judged: ReadonlyMap<string, Timing[]>,
): (task: ProfileTask) => boolean {
  const everSkipped = new Set<string>();
  for (const { tasks } of history) for (const task of tasks) if (!hasRun(task)) everSkipped.add(task.id);
  const present = byId(judgedRuns[0]?.tasks ?? []);
  return (task) => {
    if (!everSkipped.has(task.id) || !present.has(task.id)) return hasRun(task);
    return judged.get(task.id)?.length === judgedRuns.length;
  };
}

/** The task in today's place, with the instances of its most typical run, scaled to its usual time. */
function atLevel(task: ProfileTask, { current, seconds }: Level): WorkloadTask {
  const typical = least(current.toReversed(), (timing) => Math.abs(timing.seconds - seconds))!;
  const scale = typical.seconds > 0 ? seconds / typical.seconds : 0;
  const workSeconds = typical.task.workSeconds.map((work) => work && work * scale);
  const { id, after, afterItem, release, pool, priority, maxActive } = task;
  // A skipped task does not show how it would have run.
  const { mode, slots } = hasRun(task) ? task : current.at(-1)!.task;
  return { id, after, afterItem, release, mode, pool, slots, priority, maxActive, workSeconds };
}

function samplesOf(
  tasks: readonly WorkloadTask[],
  levels: ReadonlyMap<string, Level>,
  runs: readonly Profile[],
): WorkloadTask[][] {
  const samples = new Map(runs.map((run) => [run, [...tasks]]));
  for (const [index, task] of tasks.entries()) {
    if (!hasRun(task)) continue;
    for (const { run, task: own } of levels.get(task.id)!.current) {
      const sample = samples.get(run);
      if (sample) sample[index] = { ...task, workSeconds: own.workSeconds };
    }
  }
  return [...samples.values()];
}

/** With no judged run to follow, each sample takes the branch that its own run took. */
function samplesOnOwnBranches(
  shape: readonly ProfileTask[],
  levels: ReadonlyMap<string, Level>,
  runs: readonly Profile[],
): WorkloadTask[][] {
  const tasks = shape.map((task) => (levels.has(task.id) ? atLevel(task, levels.get(task.id)!) : idle(task)));
  return samplesOf(tasks, levels, runs).map((sample, index) => {
    const skipped = byId(runs[index]!.tasks.filter((task) => !hasRun(task)));
    return sample.map((task) => (skipped.has(task.id) ? idle(task) : task));
  });
}
