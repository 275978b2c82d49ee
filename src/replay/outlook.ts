import { bisectRight, group } from 'd3-array';
import { nextDeadlineMsOf } from '../model/deadline.js';
import type { Outlook } from '../model/forecast.js';
import type { History, RecordedRun } from '../model/history.js';
import { mapEach, type NonEmpty } from '../model/lists.js';
import { iterationsIn } from '../model/loops.js';
import { type DagLink, hasOrigin, type Progress } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { byId, hasRun, type Work, type Workload, type WorkloadTask } from '../model/workload.js';
import { median, quantile } from '../statistics/summary.js';
import { lastNodeOf } from './outcome.js';
import type { Play } from './play.js';
import { RANGE_TAIL } from './price.js';
import { Replayer, replayTogether, secondsOf } from './replay.js';

/** One DAG's run that is still going, or has yet to start. */
export interface OpenRun {
  key: string;
  history: History;
  run: Pick<Workload, 'tasks' | 'limits'>;
  progress: Progress;
  dueMs: number;
  hasStarted: boolean;
  /** What it has still to wait for in other DAGs. One that has no open run has done its part. */
  links: readonly Omit<DagLink, 'runId'>[];
}

/** What is left of a chain. The first is the run that was asked about. */
export interface Tonight {
  openRuns: NonEmpty<OpenRun>;
  nowMs: number;
  /** When a deadline that is a time of day falls for it. */
  deadlineMs?: number;
}

/** An earlier run, as one way in which the rest may go. */
interface Precedent {
  run: RecordedRun;
  index: number;
  tasks: Map<string, WorkloadTask>;
}

/** A task that has outlasted every earlier run may be about to end, or may need up to this share of its time again. */
const MOST_OVERRUN = 0.25;

/** Replays what is left of a chain once for each earlier run, with that night's times and waits. */
export function outlookOf({ openRuns, nowMs, deadlineMs }: Tonight, { endTaskId, deadline }: Rules): Outlook {
  const [asked] = openRuns;
  const precedents = mapEach(openRuns, (openRun) =>
    withAsManyIterations(onSameBranch(openRun.history.runs, openRun.progress), openRun).map(
      (run, index): Precedent => ({
        run,
        index,
        tasks: byId(run.workload.tasks),
      }),
    ),
  );
  const replayer = new Replayer(endTaskId);
  const nights = precedents[0].map((_, night) => {
    // The histories end on the same night, and may begin on different ones.
    const chosen = precedents.map((all) => all.at((night - precedents[0].length) % all.length) ?? all[0]!);
    const plays = openRuns.map((openRun, index) => playOf(openRun, chosen[index]!, precedents[index] ?? [], nowMs));
    link(openRuns, plays);
    const [played] = replayTogether(plays).runs;
    const { workload, seconds } = chosen[0]!.run;
    // The earlier run's waiting for other runs' slots is likely to come again, in proportion.
    const stretch = asked.hasStarted ? Math.max(1, seconds / (replayer.secondsOf(workload) || Infinity)) : 1;
    const endSeconds = (played && lastNodeOf(played, { endTaskId })?.endSeconds) ?? 0;
    const crowdedSeconds = (stretch - 1) * replayer.secondsOf(plays[0]!.workload);
    const dueMs = hasOrigin(asked) ? nowMs + 1000 * (played?.askedSeconds ?? 0) : asked.dueMs;
    return { dueMs, finishMs: nowMs + 1000 * (endSeconds + crowdedSeconds) };
  });
  const finishes = nights.map(({ finishMs }) => finishMs);

  // A new value falls below the k-th of n earlier ones k times in n + 1, so a short history's range reaches further out.
  const tail = Math.max(0, (RANGE_TAIL * (finishes.length + 1) - 1) / Math.max(1, finishes.length - 1));
  const outlook: Outlook = {
    runs: finishes.length,
    finishMs: median(finishes),
    earliestMs: quantile(finishes, tail),
    latestMs: quantile(finishes, 1 - tail),
  };
  if (!deadline) return outlook;
  const deadlineAfter = (dueMs: number): number =>
    (deadline.kind === 'time' && deadlineMs) || nextDeadlineMsOf(deadline, dueMs);
  const atMs = deadlineAfter(median(nights.map(({ dueMs }) => dueMs)));
  const met = nights.filter(({ dueMs, finishMs }) => finishMs <= deadlineAfter(dueMs));
  return { ...outlook, deadline: { deadline, atMs, chance: met.length / nights.length, hasPassed: nowMs > atMs } };
}

/** On a clock that counts from now. A run that has yet to start loses as much time as the earlier one did. */
function playOf(openRun: OpenRun, precedent: Precedent, all: readonly Precedent[], nowMs: number): Play {
  const { workload, profile, seconds } = precedent.run;
  const linked = new Set(openRun.links.map(({ taskId }) => taskId));
  const openLoops = openLoopsOf(openRun);
  const tasks = openRun.run.tasks.map((task) => {
    const made = task.iterations && openLoops.get(task.iterations.loopId);
    const known = remainderOf(task, { ...openRun, nowMs }, precedent, all);
    const remainder = made === undefined ? known : withLaterIterations(known, made, precedent.tasks.get(task.id));
    return linked.has(task.id) ? { ...remainder, notBeforeSeconds: undefined } : remainder;
  });
  const play = { dagId: openRun.key, workload: { ...workload, limits: openRun.run.limits, tasks }, originSeconds: 0 };
  if (openRun.hasStarted) return { ...play, asked: { atSeconds: 0 } };
  const startSeconds = Math.max(
    0,
    (profile.startMs - profile.dueMs) / 1000 + seconds - secondsOf(workload, profile.endTaskId),
  );
  const asked = { atSeconds: linked.has(null) ? 0 : Math.max(0, (openRun.dueMs - nowMs) / 1000) };
  return { ...play, asked, delays: { startSeconds, endSeconds: 0, byTask: new Map() } };
}

function link(openRuns: readonly OpenRun[], plays: readonly Play[]): void {
  for (const [index, play] of plays.entries()) {
    for (const [taskId, links] of group(openRuns[index]?.links ?? [], (link) => link.taskId)) {
      const all = links.flatMap(({ dagId, otherTaskId }) =>
        plays.filter((other) => other.dagId === dagId).map((other) => ({ play: other, taskId: otherTaskId })),
      );
      if (all.length === 0) continue;
      if (taskId === null) play.asked = { all };
      else (play.awaited ??= new Map()).set(taskId, { all });
    }
  }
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

/** A run whose loop had ended by this iteration says nothing of how many are left. */
function withAsManyIterations(runs: readonly RecordedRun[], openRun: OpenRun): readonly RecordedRun[] {
  const open = [...openLoopsOf(openRun)];
  const asLong = runs.filter(({ workload }) => open.every(([id, made]) => iterationsIn(workload.tasks, id) >= made));
  return asLong.length > 0 ? asLong : runs;
}

function remainderOf(
  task: WorkloadTask,
  going: OpenRun & { nowMs: number },
  precedent: Precedent,
  all: readonly Precedent[],
): WorkloadTask {
  const { profile, workload } = precedent.run;
  const items = going.progress.get(task.id) ?? [];
  const earlier = precedent.tasks.get(task.id);
  const work = earlier?.workSeconds.length ? earlier.workSeconds : [0];
  const base: WorkloadTask = {
    ...task,
    mode: earlier?.mode ?? task.mode,
    holdsSlot: undefined,
    maxActive: earlier?.maxActive ?? task.maxActive,
  };
  if (earlier?.notBeforeSeconds !== undefined) {
    // A sensor's data comes as long after the run was due as it did then.
    const cameMs = profile.startMs + 1000 * earlier.notBeforeSeconds - profile.dueMs;
    base.notBeforeSeconds = (going.dueMs + cameMs - going.nowMs) / 1000;
  }

  const isReleased = task.release === 'first' && task.after.some((id) => going.progress.get(id)?.includes('done'));
  // A mapped task has one instance until it is expanded.
  const isUntouched = items.length <= 1 && (items[0] ?? 'waiting') === 'waiting';
  if (isUntouched) {
    return {
      ...base,
      after: isReleased ? [] : task.after,
      workSeconds: work,
      iterations: earlier?.iterations,
      failedTries: earlier?.failedTries,
      skippedBy: earlier?.skippedBy,
    };
  }
  const workSeconds = items.map((state, item) => {
    if (state === 'done' || state === 'skipped') return null;
    const itemOf = (work: Work | undefined): number => work?.[item % work.length] ?? 0;
    if (state === 'waiting') return itemOf(work);
    const times = all.map(({ tasks }) => itemOf(tasks.get(task.id)?.workSeconds));
    const restSeconds = task.mode === 'sensor' ? 0 : restOf(state.runningSeconds, times, precedent.index);
    // The replay adds a hop, which a running task has behind it.
    return restSeconds - workload.hopSeconds;
  });
  const isRunning = items.some((state) => typeof state === 'object');
  // A loop's later iterations still follow its graph.
  const after = task.iterations ? task.after : [];
  return { ...base, after, workSeconds, priority: isRunning ? Number.MAX_SAFE_INTEGER : task.priority };
}

/** The newest iteration of each loop that has not ended. */
function openLoopsOf({ run, progress }: OpenRun): Map<string, number> {
  const open = new Map<string, number>();
  for (const { id, iterations } of run.tasks) {
    const isOpen = progress.get(id)?.some((item) => item !== 'done' && item !== 'skipped');
    if (iterations && isOpen) open.set(iterations.loopId, iterations.numbers.at(-1) ?? 1);
  }
  return open;
}

/** Airflow makes an iteration only when the one before it has ended, so the rest are those of the earlier run. */
function withLaterIterations(task: WorkloadTask, made: number, earlier: WorkloadTask | undefined): WorkloadTask {
  if (!task.iterations || !earlier?.iterations) return task;
  const known = Math.max(made, task.iterations.numbers.at(-1) ?? 1);
  const first = bisectRight(earlier.iterations.numbers, known);
  return {
    ...task,
    workSeconds: [...task.workSeconds, ...earlier.workSeconds.slice(first)],
    iterations: {
      ...task.iterations,
      numbers: [...task.iterations.numbers, ...earlier.iterations.numbers.slice(first)],
    },
  };
}

/** How much longer a task runs that has run so long: as in this earlier run or, if that was over by now, in another. */
function restOf(runningSeconds: number, earlier: readonly number[], index: number): number {
  const longer = earlier.filter((seconds) => seconds >= runningSeconds);
  const earlierSeconds = earlier[index] ?? 0;
  const seconds = earlierSeconds >= runningSeconds ? earlierSeconds : longer[index % longer.length];
  if (seconds !== undefined) return seconds - runningSeconds;
  return (MOST_OVERRUN * runningSeconds * index) / Math.max(1, earlier.length - 1);
}
