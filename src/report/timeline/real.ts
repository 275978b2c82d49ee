import { group, pairs } from 'd3-array';
import type { Cause } from '../../model/cause.js';
import { type Deadline, deadlineWithZone, nextDeadlineMsOf, zoneOf } from '../../model/deadline.js';
import type { InnerStep } from '../../model/inner.js';
import type { Profile } from '../../model/profile.js';
import { instanceKey, instanceName, isSensor, isSettled, type TaskInstance } from '../../model/run.js';
import type { Bar, Interval, Place, Timeline, Times } from '../../model/timeline.js';
import type { PathSegment, Trace } from '../../model/trace.js';
import type { Schedule } from '../../replay/schedule.js';
import { heldSpan } from '../../trace/slots.js';
import { MOST_SKEW_MS, skewWithin } from '../../trace/timing.js';
import { Canvas, DAG_LIMIT, rounded, spansOf } from './canvas.js';
import { pastOfRuns } from './pasts.js';

const MOST_HOLDERS = 100;

export interface Extras {
  usual?: Schedule;
  history: readonly Profile[];
  steps: ReadonlyMap<TaskInstance, InnerStep[]>;
  deadline?: Deadline;
  /** When it falls for this run, if that is not simply the next time. */
  deadlineMs?: number;
  cause?: Cause;
  /** Where the bars of tasks that are still running end. */
  nowMs: number;
}

/** A run as it went, with the runs of other DAGs that its path goes through. */
export function realTimeline(trace: Trace, extras: Extras): Timeline {
  const { run, segments } = trace;
  const { deadline } = extras;
  const originMs = run.startMs ?? segments[0]?.readyMs ?? run.queuedMs ?? extras.nowMs;
  const drawing = new RunDrawing(trace, originMs, extras);
  const runs = [trace, ...trace.linked].sort((a, b) => (a.run.endMs ?? extras.nowMs) - (b.run.endMs ?? extras.nowMs));
  for (const drawn of runs) drawing.addRun(drawn);
  const path = drawing.addPath();
  for (const segment of [...runs.flatMap(({ tasks }) => tasks.map((task) => task.segment)), ...segments])
    drawing.addHolders(segment);
  return {
    originMs,
    zone: zoneOf(deadline),
    path,
    pasts: [pastOfRuns(run.dagId, extras.history)],
    seconds: segments.length > 0 ? (segments.at(-1)!.endMs - segments[0]!.readyMs) / 1000 : 0,
    ...drawing.canvas.parts(),
    focus: drawing.focus,
    deadline: deadline && {
      name: deadlineWithZone(deadline),
      seconds: drawing.secondsAt(extras.deadlineMs ?? nextDeadlineMsOf(deadline, run.dueMs ?? originMs)),
    },
  };
}

class RunDrawing {
  readonly canvas = new Canvas();
  focus: Timeline['focus'];
  private readonly barIndexes = new Map<string, number>();

  constructor(
    private readonly subject: Trace,
    private readonly originMs: number,
    private readonly extras: Extras,
  ) {}

  secondsAt(ms: number): number {
    // Rounded twice, a run's length could differ from the report's in its last digit.
    return Math.round(ms - this.originMs) / 1000;
  }

  addRun(trace: Trace): void {
    const { canvas, extras } = this;
    const { dagId, runId, url } = trace.run;
    const isSubject = trace === this.subject;
    const indexes = canvas.addRun(
      { dagId, runId, url },
      trace.graph,
      isSubject ? spansOf(extras.usual?.bookings ?? []) : undefined,
    );
    if (isSubject) this.focus = canvas.markCause(indexes, extras.cause);
    const timed = new Map(trace.tasks.map((task) => [task.instance, task]));
    const sensorIds = new Set(trace.graph.filter(({ task }) => isSensor(task.kind)).map(({ id }) => id));
    for (const instance of trace.graph.flatMap(({ instances }) => instances)) {
      const { taskId, mapIndex, loop, state, pool } = instance;
      this.barIndexes.set(instanceKey(instance), canvas.drawn.bars.length);
      canvas.drawn.bars.push({
        task: indexes.get(taskId)!,
        mapIndex: mapIndex < 0 ? undefined : mapIndex,
        iteration: loop?.iteration,
        url: loop && instance.url,
        state: state === 'success' ? undefined : (state ?? 'not started'),
        pool,
        isSlotless: isSlotless(instance, timed.get(instance)?.segment, trace) || undefined,
        isSensor: sensorIds.has(taskId) || state === 'deferred' || undefined,
        steps: extras.steps.get(instance),
        ...this.timingOf(instance, timed.get(instance), isSubject),
      });
      this.holdSlots(instance, trace, isSubject);
    }
  }

  /** The path knows more than each instance alone: who held the slots that it waited for, and its savings across DAGs. */
  addPath(): Timeline['path'] {
    const { bars, tasks, links } = this.canvas.drawn;
    const path: Timeline['path'] = [];
    const holders = new Map<string, TaskInstance>();
    for (const { instance, readyMs, slotUntilMs, endMs, slotWait, savingSeconds } of this.subject.segments) {
      const index = this.barIndexes.get(instanceKey(instance))!;
      const bar = bars[index]!;
      const isFirstVisit = path.every((step) => step.bar !== index);
      bar.saving = rounded((savingSeconds ?? 0) + (isFirstVisit ? 0 : bar.saving!));
      bar.slack = 0;
      if (slotWait && bar.times)
        bar.times[1] = Math.min(bar.times[2], Math.max(bar.times[1], this.secondsAt(slotUntilMs)));
      path.push({ bar: index, span: [this.secondsAt(readyMs), this.secondsAt(endMs)] });
      for (const holder of slotWait?.holders ?? []) holders.set(instanceKey(holder), holder);
    }
    this.addOtherHolders([...holders].flatMap(([key, holder]) => (this.barIndexes.has(key) ? [] : holder)));

    const places = path.map(({ bar }): Place => ({ run: tasks[bars[bar]!.task]!.run, task: bars[bar]!.task }));
    for (const [from, to] of pairs(places)) if (from.run !== to.run) links.push({ from, to });
    return path;
  }

  /** Of a run that only held the path's slots, just those instances are drawn. */
  private addOtherHolders(holders: readonly TaskInstance[]): void {
    const { canvas } = this;
    for (const holder of holders) this.holdSlots(holder, this.subject, false);
    for (const ofRun of group(holders.slice(0, MOST_HOLDERS), ({ dagId, runId }) => `${dagId} ${runId}`).values()) {
      const { dagId, runId } = ofRun[0]!;
      const indexes = canvas.addLoneTasks({ dagId, runId }, new Set(ofRun.map(({ taskId }) => taskId)));
      for (const holder of ofRun) {
        const { taskId, mapIndex, pool, url, startMs } = holder;
        const [from, to] = [this.secondsAt(startMs ?? heldSpan(holder).startMs), this.secondsAt(this.endMsOf(holder))];
        this.barIndexes.set(instanceKey(holder), canvas.drawn.bars.length);
        const times: Times = [from, from, from, from, to];
        canvas.drawn.bars.push({
          task: indexes.get(taskId)!,
          mapIndex: mapIndex < 0 ? undefined : mapIndex,
          pool,
          url,
          times,
        });
      }
    }
  }

  addHolders({ instance, slotWait }: PathSegment): void {
    const bar = slotWait && this.canvas.drawn.bars[this.barIndexes.get(instanceKey(instance)) ?? -1];
    if (!bar) return;
    bar.isPoolFull = slotWait.kind === 'pool' || undefined;
    bar.holders = slotWait.holders.map(
      (holder) =>
        this.barIndexes.get(instanceKey(holder)) ?? {
          name: `${holder.dagId}:${instanceName(holder)}`,
          url: holder.url,
        },
    );
  }

  private timingOf(
    instance: TaskInstance,
    timed: Trace['tasks'][number] | undefined,
    isSubject: boolean,
  ): Partial<Bar> {
    const timesAt = (...dates: Times): Times => dates.map((ms) => this.secondsAt(ms)) as Times;
    if (!timed) {
      const { startMs } = instance;
      const wasCutShort = startMs !== null && instance.endMs === null;
      if (!wasCutShort) return {};
      return { times: timesAt(startMs, startMs, startMs, startMs, this.endMsOf(instance)) };
    }
    const { segment, slackSeconds, savingSeconds } = timed;
    return {
      times: timesAt(segment.readyMs, segment.slotUntilMs, segment.startMs, segment.lastTryStartMs, segment.endMs),
      pauses: pausesOf(instance, segment)?.map(([fromMs, toMs]) => [this.secondsAt(fromMs), this.secondsAt(toMs)]),
      isSensor: isSensor(segment.kind) || undefined,
      slack: slackSeconds === null ? undefined : rounded(slackSeconds),
      // Another DAG's savings are toward its own end.
      saving: isSubject ? rounded(savingSeconds) : undefined,
    };
  }

  private holdSlots(instance: TaskInstance, { limits, run }: Trace, isSubject: boolean): void {
    const { pool, poolSlots, startMs, queuedMs, state, earlierTries } = instance;
    const spans: Interval[] = [];
    for (const { startMs: fromMs, endMs: toMs } of earlierTries) {
      const isOfThisPass = fromMs !== null && fromMs !== startMs && fromMs >= (run.startMs ?? 0) - MOST_SKEW_MS;
      if (isOfThisPass && toMs !== null) spans.push([this.secondsAt(fromMs), this.secondsAt(toMs)]);
    }
    const endSeconds = this.secondsAt(this.endMsOf(instance));
    const heldMs = heldSpan(instance).startMs;
    const lastTry: Interval[] =
      state === 'deferred' || (queuedMs ?? startMs) === null ? [] : [[this.secondsAt(heldMs), endSeconds]];
    const countsDeferred = limits.deferredPools.includes(pool) && startMs !== null;
    const inPool: Interval[] = countsDeferred ? [[this.secondsAt(Math.min(startMs, heldMs)), endSeconds]] : lastTry;
    for (const span of [...spans, ...inPool])
      this.canvas.hold(`Pool ${pool}`, limits.poolSlots.get(pool), poolSlots, span);
    if (!isSubject || limits.maxActiveTasks === null) return;
    for (const span of [...spans, ...lastTry]) this.canvas.hold(DAG_LIMIT, limits.maxActiveTasks, 1, span);
  }

  private endMsOf(instance: TaskInstance): number {
    const { run } = this.subject;
    const stoppedMs = isSettled(instance) || instance.runId === run.runId ? run.endMs : null;
    return instance.endMs ?? Math.max(instance.startMs ?? 0, stoppedMs ?? this.extras.nowMs);
  }
}

/** From the end of each failed try of this pass to the start of the next. */
function pausesOf(
  { earlierTries }: TaskInstance,
  { startMs, lastTryStartMs }: PathSegment,
): [number, number][] | undefined {
  const tries = earlierTries.filter(
    (each) => each.startMs !== null && each.startMs >= startMs - MOST_SKEW_MS && each.startMs < lastTryStartMs,
  );
  const pauses = tries.flatMap(({ endMs }, index): [number, number][] =>
    endMs === null ? [] : [[endMs, tries[index + 1]?.startMs ?? lastTryStartMs]],
  );
  return pauses.length > 0 ? pauses : undefined;
}

/** Airflow queues a deferred or rescheduled task anew when its wait is over. */
function isSlotless(
  { state, pool, queuedMs }: TaskInstance,
  segment: PathSegment | undefined,
  { limits }: Trace,
): boolean {
  if (limits.deferredPools.includes(pool)) return false;
  if (state === 'deferred' || state === 'up_for_reschedule') return true;
  return (
    segment !== undefined &&
    (queuedMs ?? 0) > segment.lastTryStartMs + skewWithin({ startMs: segment.lastTryStartMs, endMs: segment.endMs })
  );
}
