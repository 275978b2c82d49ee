import type { Rules } from '../model/comparison.js';
import { deadlineMsOf } from '../model/deadline.js';
import type { Outlook } from '../model/forecast.js';
import { byId, hasRun, type Workload, type WorkloadTask } from '../model/workload.js';
import type { Profile, Progress } from '../model/profile.js';
import { median, quantile } from '../statistics/summary.js';
import { RANGE_TAIL } from './price.js';
import { secondsOf } from './replay.js';
import { nightOf, realSecondsOf, type RecordedRun } from './recorded-run.js';

/** A run that is still going. */
export interface Going {
  run: Pick<Profile, 'tasks' | 'limits'>;
  progress: Progress;
  dueMs: number;
  nowMs: number;
}

/** A task that has outlasted every earlier run may be about to end, or may need up to this share of its time again. */
const MOST_OVERRUN = 0.25;

/** Replays what is left of a run once for each earlier run, with that run's times and waits. */
export function outlookOf(going: Going, history: readonly Profile[], { endTaskId, deadline }: Rules): Outlook {
  const nights = onSameBranch(history, going.progress).map(nightOf);
  const timed = nights.map(({ workload }) => byId(workload.tasks));
  const finishes = nights.map((night, index) => {
    const tasks = going.run.tasks.map((task) => remainderOf(task, going, night, index, timed));
    const rest: Workload = { ...night.workload, limits: going.run.limits, tasks };
    // The earlier run's waiting for other runs' slots is likely to come again, in proportion.
    const stretch = Math.max(1, realSecondsOf(night, undefined) / (secondsOf(night.workload) || Infinity));
    return going.nowMs + 1000 * stretch * secondsOf(rest, endTaskId);
  });

  // A new value falls below the k-th of n earlier ones k times in n + 1, so a short history's range reaches further out.
  const tail = Math.max(0, (RANGE_TAIL * (finishes.length + 1) - 1) / Math.max(1, finishes.length - 1));
  const atMs = deadline && deadlineMsOf(deadline, going.dueMs);
  return {
    runs: finishes.length,
    finishMs: median(finishes),
    earliestMs: quantile(finishes, tail),
    latestMs: quantile(finishes, 1 - tail),
    deadline: deadline && {
      deadline,
      atMs: atMs!,
      chance: finishes.filter((ms) => ms <= atMs!).length / finishes.length,
    },
  };
}

function onSameBranch(history: readonly Profile[], progress: Progress): readonly Profile[] {
  const agrees = (task: WorkloadTask): boolean => {
    const items = progress.get(task.id) ?? [];
    const isUndecided = items.every((item) => item === 'waiting');
    return isUndecided || hasRun(task) === items.some((item) => item !== 'skipped');
  };
  const alike = history.filter(({ tasks }) => tasks.every(agrees));
  return alike.length > 0 ? alike : history;
}

function remainderOf(
  task: WorkloadTask,
  going: Going,
  night: RecordedRun,
  index: number,
  timed: readonly Map<string, WorkloadTask>[],
): WorkloadTask {
  const items = going.progress.get(task.id) ?? [];
  const earlier = timed[index]!.get(task.id) ?? timed.findLast((tasks) => tasks.has(task.id))?.get(task.id);
  const work = earlier?.workSeconds.length ? earlier.workSeconds : [0];
  // A sensor's data comes as long after the run was due as it did then.
  const cameMs =
    earlier?.notBeforeSeconds === undefined ? undefined : night.startMs + 1000 * earlier.notBeforeSeconds - night.dueMs;
  const notBeforeSeconds = cameMs === undefined ? undefined : (going.dueMs + cameMs - going.nowMs) / 1000;
  const base = {
    ...task,
    mode: earlier?.mode ?? task.mode,
    maxActive: earlier?.maxActive ?? task.maxActive,
    notBeforeSeconds,
  };

  const isReleased = task.release === 'first' && task.after.some((id) => going.progress.get(id)?.includes('done'));
  // A mapped task has one instance until it is expanded.
  if (items.length <= 1 && items[0] !== 'done' && items[0] !== 'skipped' && typeof items[0] !== 'object') {
    return { ...base, after: isReleased ? [] : task.after, workSeconds: work };
  }
  const workSeconds = items.map((state, item) => {
    if (state === 'done' || state === 'skipped') return null;
    const itemOf = (own: WorkloadTask['workSeconds'] | undefined): number => own?.[item % own.length] ?? 0;
    if (state === 'waiting') return itemOf(work);
    const all = timed.map((tasks) => itemOf(tasks.get(task.id)?.workSeconds));
    const restSeconds = task.mode === 'sensor' ? 0 : restOf(state.runningSeconds, all, index);
    // The replay adds a hop, which a running task has behind it.
    return restSeconds - night.workload.hopSeconds;
  });
  const isRunning = items.some((state) => typeof state === 'object');
  return { ...base, after: [], workSeconds, priority: isRunning ? Number.MAX_SAFE_INTEGER : task.priority };
}

/** How much longer a task runs that has run so long: as in this earlier run or, if that was over by now, in another. */
function restOf(runningSeconds: number, earlier: readonly number[], index: number): number {
  if (earlier[index]! >= runningSeconds) return earlier[index]! - runningSeconds;
  const longer = earlier.filter((seconds) => seconds >= runningSeconds);
  if (longer.length > 0) return longer[index % longer.length]! - runningSeconds;
  return (MOST_OVERRUN * runningSeconds * index) / Math.max(1, earlier.length - 1);
}
