import { deadlineMsOf } from '../model/deadline.js';
import type { Outlook } from '../model/forecast.js';
import type { History, RecordedRun } from '../model/history.js';
import type { Progress } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { byId, hasRun, type Work, type Workload, type WorkloadTask } from '../model/workload.js';
import { median, quantile } from '../statistics/summary.js';
import { RANGE_TAIL } from './price.js';
import { Replayer } from './replay.js';

/** A run that is still going. */
export interface Going {
  run: Pick<Workload, 'tasks' | 'limits'>;
  progress: Progress;
  dueMs: number;
  nowMs: number;
}

/** An earlier run, as one way in which the rest may go. */
interface Precedent {
  run: RecordedRun;
  index: number;
  tasks: Map<string, WorkloadTask>;
}

/** A task that has outlasted every earlier run may be about to end, or may need up to this share of its time again. */
const MOST_OVERRUN = 0.25;

/** Replays what is left of a run once for each earlier run, with that run's times and waits. */
export function outlookOf(going: Going, history: History, { endTaskId, deadline }: Rules): Outlook {
  const precedents = onSameBranch(history.runs, going.progress).map((run, index): Precedent => {
    return { run, index, tasks: byId(run.workload.tasks) };
  });
  const replayer = new Replayer(endTaskId);
  const finishes = precedents.map((precedent) => {
    const { workload, seconds } = precedent.run;
    const tasks = going.run.tasks.map((task) => remainderOf(task, going, precedent, precedents));
    // The earlier run's waiting for other runs' slots is likely to come again, in proportion.
    const stretch = Math.max(1, seconds / (replayer.secondsOf(workload) || Infinity));
    return going.nowMs + 1000 * stretch * replayer.secondsOf({ ...workload, limits: going.run.limits, tasks });
  });

  // A new value falls below the k-th of n earlier ones k times in n + 1, so a short history's range reaches further out.
  const tail = Math.max(0, (RANGE_TAIL * (finishes.length + 1) - 1) / Math.max(1, finishes.length - 1));
  const outlook: Outlook = {
    runs: finishes.length,
    finishMs: median(finishes),
    earliestMs: quantile(finishes, tail),
    latestMs: quantile(finishes, 1 - tail),
  };
  if (!deadline) return outlook;
  const atMs = deadlineMsOf(deadline, going.dueMs);
  const chance = finishes.filter((ms) => ms <= atMs).length / finishes.length;
  return { ...outlook, deadline: { deadline, atMs, chance, hasPassed: going.nowMs > atMs } };
}

function onSameBranch(runs: readonly RecordedRun[], progress: Progress): readonly RecordedRun[] {
  const agrees = (task: WorkloadTask): boolean => {
    const items = progress.get(task.id) ?? [];
    const isUndecided = items.every((item) => item === 'waiting');
    return isUndecided || hasRun(task) === items.some((item) => item !== 'skipped');
  };
  const agreeing = runs.filter(({ workload }) => workload.tasks.every(agrees));
  return agreeing.length > 0 ? agreeing : runs;
}

function remainderOf(task: WorkloadTask, going: Going, precedent: Precedent, all: readonly Precedent[]): WorkloadTask {
  const { profile, workload } = precedent.run;
  const items = going.progress.get(task.id) ?? [];
  const earlier = precedent.tasks.get(task.id);
  const work = earlier?.workSeconds.length ? earlier.workSeconds : [0];
  const base: WorkloadTask = {
    ...task,
    mode: earlier?.mode ?? task.mode,
    maxActive: earlier?.maxActive ?? task.maxActive,
  };
  if (earlier?.notBeforeSeconds !== undefined) {
    // A sensor's data comes as long after the run was due as it did then.
    const cameMs = profile.startMs + 1000 * earlier.notBeforeSeconds - profile.dueMs;
    base.notBeforeSeconds = (going.dueMs + cameMs - going.nowMs) / 1000;
  }

  const isReleased = task.release === 'first' && task.after.some((id) => going.progress.get(id)?.includes('done'));
  // A mapped task has one instance until it is expanded.
  if (items.length <= 1 && items[0] !== 'done' && items[0] !== 'skipped' && typeof items[0] !== 'object') {
    return { ...base, after: isReleased ? [] : task.after, workSeconds: work };
  }
  const workSeconds = items.map((state, item) => {
    if (state === 'done' || state === 'skipped') return null;
    const itemOf = (own: Work | undefined): number => own?.[item % own.length] ?? 0;
    if (state === 'waiting') return itemOf(work);
    const times = all.map(({ tasks }) => itemOf(tasks.get(task.id)?.workSeconds));
    const restSeconds = task.mode === 'sensor' ? 0 : restOf(state.runningSeconds, times, precedent.index);
    // The replay adds a hop, which a running task has behind it.
    return restSeconds - workload.hopSeconds;
  });
  const isRunning = items.some((state) => typeof state === 'object');
  return { ...base, after: [], workSeconds, priority: isRunning ? Number.MAX_SAFE_INTEGER : task.priority };
}

/** How much longer a task runs that has run so long: as in this earlier run or, if that was over by now, in another. */
function restOf(runningSeconds: number, earlier: readonly number[], index: number): number {
  const longer = earlier.filter((seconds) => seconds >= runningSeconds);
  const own = earlier[index] ?? 0;
  const seconds = own >= runningSeconds ? own : longer[index % longer.length];
  if (seconds !== undefined) return seconds - runningSeconds;
  return (MOST_OVERRUN * runningSeconds * index) / Math.max(1, earlier.length - 1);
}
