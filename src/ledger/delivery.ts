import { max } from 'd3-array';
import type { Run, TaskFinish } from '../model/facts.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { hasRun, withDownstreams } from '../model/workload.js';
import { replay } from '../replay/replay.js';
import { withItsWaits } from '../replay/waits.js';

export interface Delivery {
  /** Absent if it has not delivered. */
  finishMs?: number;
  /** It may have delivered earlier. */
  isLatest?: boolean;
  isSkipped?: boolean;
}

/**
 * When a run first gave what its deadline is for: the end task, or else all the tasks that are not ignored.
 * `nameOf` gives today's id for one that a task had.
 */
export function deliveryOf(
  run: Run,
  profile: () => Profile | undefined,
  { endTaskId, ignores }: Rules,
  nameOf: (taskId: string) => string,
): Delivery {
  const whole = { finishMs: run.finishMs, isLatest: run.mayHaveFinishedEarlier };
  if (endTaskId === undefined && !ignores) return whole;
  const finishes = run.taskFinishes ?? taskFinishesOf(profile());
  if (!finishes) return { ...whole, isLatest: true };

  if (endTaskId === undefined) {
    const counted = [...finishes].filter(([id]) => !ignores?.(id)).map(([, finish]) => finish);
    if (counted.includes(null)) return {};
    return { ...whole, finishMs: max(counted.filter((finish) => typeof finish === 'number')) ?? run.finishMs };
  }
  const id = finishes.has(endTaskId)
    ? endTaskId
    : [...finishes.keys()].find((other) => nameOf(other) === nameOf(endTaskId));
  if (id === undefined) return whole;
  const finish = finishes.get(id);
  return typeof finish === 'number' ? { ...whole, finishMs: finish } : { isSkipped: finish === 'skipped' };
}

/** For a run that was recorded before its deadline had an end task. An older history has no dates, and a replay stands in. */
function taskFinishesOf(profile: Profile | undefined): Map<string, TaskFinish> | undefined {
  const failedIds = profile?.tasks.filter(({ failedItems }) => failedItems).map(({ id }) => id) ?? [];
  if (!profile || (profile.isUnfit && failedIds.length === 0)) return undefined;
  const { tasks, startMs, wallSeconds, endTaskId } = profile;
  const blockedIds = withDownstreams(failedIds, tasks);
  const ends = new Map(tasks.map(({ id, endedSeconds = [] }) => [id, max(endedSeconds, (seconds) => seconds)]));
  if (tasks.every(({ endedSeconds }) => !endedSeconds)) {
    const { bookings, seconds } = replay(withItsWaits(profile), endTaskId);
    for (const { task, endSeconds } of bookings)
      ends.set(task.id, Math.max(ends.get(task.id) ?? 0, (endSeconds * wallSeconds) / (seconds || 1)));
  }
  return new Map(
    tasks.map((task): [string, TaskFinish] => {
      if (blockedIds.has(task.id)) return [task.id, null];
      return [task.id, hasRun(task) ? startMs + Math.round(1000 * (ends.get(task.id) ?? 0)) : 'skipped'];
    }),
  );
}
