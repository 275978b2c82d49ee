import { least } from 'd3-array';
import { deadlineMsOf, type Deadline } from '../model/deadline.js';
import type { DeadlineCount } from '../model/forecast.js';
import { byId, type Workload } from '../model/workload.js';
import type { Profile } from '../model/profile.js';
import { median } from '../statistics/summary.js';
import { secondsOf } from './replay.js';
import { withItsWaits } from './waits.js';

/** One run as it really went, ready to be replayed with edits. */
export interface RecordedRun {
  run: Profile;
  workload: Workload;
  dueMs: number;
  startMs: number;
}

/** A history's runs on today's graph and limits, so that an edit of a task that came lately is priced on them all. */
export function nightsOf(runs: readonly Profile[]): RecordedRun[] {
  const newest = runs.at(-1);
  return newest ? runs.map((run) => nightOf(onGraphOf(newest, run))) : [];
}

export function nightOf(run: Profile): RecordedRun {
  // Format 1 kept neither date.
  const startMs = run.startMs ?? run.endMs - run.wallSeconds * 1000;
  return { run, workload: withItsWaits(run), startMs, dueMs: run.dueMs ?? startMs };
}

function onGraphOf(newest: Profile, run: Profile): Profile {
  const { limits } = newest;
  // Stored runs of one graph share its lists.
  const isSame =
    run.tasks.length === newest.tasks.length &&
    run.tasks.every(({ after }, index) => after === newest.tasks[index]!.after);
  if (isSame) return { ...run, limits };
  const own = byId(run.tasks);
  const tasks = newest.tasks.map((task) => {
    const { after, afterItem, release, pool, slots, priority } = task;
    return { ...(own.get(task.id) ?? { ...task, retrySeconds: 0 }), after, afterItem, release, pool, slots, priority };
  });
  return { ...run, tasks, limits };
}

/** From a run's start to the end of a task, or of them all. Waiting that the replay does not know is spread evenly. */
export function realSecondsOf({ run, workload }: RecordedRun, endTaskId: string | undefined): number {
  if (endTaskId === run.endTaskId) return run.wallSeconds;
  const replayed = secondsOf(workload, run.endTaskId);
  return replayed > 0 ? (run.wallSeconds * secondsOf(workload, endTaskId)) / replayed : run.wallSeconds;
}

/** `changes` are what each night would gain or lose, in seconds. A run still starts as late as it did. */
export function countAgainst(
  deadline: Deadline,
  nights: readonly RecordedRun[],
  changes: readonly number[],
  endTaskId: string | undefined,
): DeadlineCount {
  const before = nights.map(
    (night) => (deadlineMsOf(deadline, night.dueMs) - night.startMs) / 1000 - realSecondsOf(night, endTaskId),
  );
  const after = before.map((margin, index) => margin - changes[index]!);
  return {
    deadline,
    runs: nights.length,
    metBefore: before.filter((margin) => margin >= 0).length,
    metAfter: after.filter((margin) => margin >= 0).length,
    newlyLate: after.filter((margin, index) => margin < 0 && before[index]! >= 0).length,
    marginBeforeSeconds: median(before),
    marginAfterSeconds: median(after),
  };
}

/** The workload whose length is nearest the median, the newest among equals. */
export function typicalOf(plans: readonly Workload[], endTaskId: string | undefined): Workload {
  const usual = median(plans.map((workload) => secondsOf(workload, endTaskId)));
  return least(plans.toReversed(), (workload) => Math.abs(secondsOf(workload, endTaskId) - usual))!;
}
