import { deadlineMsOf, deadlineName, type Deadline } from '../../model/deadline.js';
import type { InnerStep } from '../../model/inner.js';
import { isSensor, isSettled, type TaskInstance } from '../../model/run.js';
import type { Trace } from '../../model/trace.js';
import type { Bar, Timeline, Times } from '../../model/timeline.js';
import { heldSpan } from '../../trace/slots.js';
import { Canvas, DAG_LIMIT, rounded, type Backdrop } from './canvas.js';

export interface Extras extends Backdrop {
  steps: ReadonlyMap<TaskInstance, InnerStep[]>;
  deadline?: Deadline;
  /** When the head of the run's chain was due. */
  headDueMs?: number;
  focusId?: string;
  /** Where the bars of tasks that are still running end. */
  nowMs: number;
}

/** A run as it went, with the runs of other DAGs that its path goes through. */
export function realTimeline(trace: Trace, extras: Extras): Timeline {
  const { run, steps } = trace;
  const { deadline } = extras;
  const originMs = run.startMs ?? steps[0]?.readyMs ?? run.queuedMs ?? extras.nowMs;
  const drawing = new Drawing(trace, originMs, extras);
  const runs = [trace, ...trace.linked].sort((a, b) => (a.run.endMs ?? extras.nowMs) - (b.run.endMs ?? extras.nowMs));
  for (const own of runs) drawing.addRun(own);
  drawing.addPath();
  return {
    title: `${run.dagId}, run ${run.runId}`,
    originMs,
    seconds: steps.length > 0 ? (steps.at(-1)!.endMs - steps[0]!.readyMs) / 1000 : 0,
    usualName: 'Usual run',
    ...drawing.canvas.parts(),
    focus: drawing.focus,
    deadline: deadline && {
      name: deadlineName(deadline),
      seconds: drawing.secondsAt(deadlineMsOf(deadline, run.dueMs ?? originMs, extras.headDueMs)),
    },
  };
}

class Drawing {
  readonly canvas = new Canvas();
  focus?: number;
  private readonly barIndexes = new Map<string, number>();

  constructor(
    private readonly subject: Trace,
    private readonly originMs: number,
    private readonly extras: Extras,
  ) {}

  secondsAt(ms: number): number {
    return rounded((ms - this.originMs) / 1000);
  }

  addRun(trace: Trace): void {
    const { canvas, extras } = this;
    const { dagId, runId, url } = trace.run;
    const isSubject = trace === this.subject;
    const indexes = canvas.addRun({ dagId, runId, url }, trace.graph, isSubject ? extras : undefined);
    if (isSubject) this.focus = indexes.get(extras.focusId ?? '');
    const timed = new Map(trace.tasks.map((task) => [task.instance, task]));
    for (const instance of trace.graph.flatMap(({ instances }) => instances)) {
      const { taskId, mapIndex, state, pool } = instance;
      this.barIndexes.set(keyOf(instance), canvas.drawn.bars.length);
      canvas.drawn.bars.push({
        task: indexes.get(taskId)!,
        mapIndex: mapIndex < 0 ? undefined : mapIndex,
        state: state === 'success' ? undefined : (state ?? 'not started'),
        pool,
        link: instance.url.slice(url.length),
        steps: extras.steps.get(instance),
        ...this.timingOf(instance, timed.get(instance), isSubject),
      });
      this.holdSlots(instance, trace, isSubject);
    }
  }

  /** The path knows more than each instance alone: who held the slots that it waited for, and its savings across DAGs. */
  addPath(): void {
    const { bars, path } = this.canvas.drawn;
    const holders = new Map<string, TaskInstance>();
    for (const { instance, readyMs, slotUntilMs, endMs, slotWait, savingSeconds } of this.subject.steps) {
      const index = this.barIndexes.get(keyOf(instance))!;
      const bar = bars[index]!;
      const isFirstVisit = path.every((step) => step.bar !== index);
      bar.saving = rounded((savingSeconds ?? 0) + (isFirstVisit ? 0 : bar.saving!));
      bar.slack = 0;
      if (slotWait && bar.times)
        bar.times[1] = Math.min(bar.times[2], Math.max(bar.times[1], this.secondsAt(slotUntilMs)));
      path.push({ bar: index, span: [this.secondsAt(readyMs), this.secondsAt(endMs)] });
      for (const holder of slotWait?.holders ?? []) holders.set(keyOf(holder), holder);
    }
    for (const [key, holder] of holders) if (!this.barIndexes.has(key)) this.holdSlots(holder, this.subject, false);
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
      return wasCutShort ? { times: timesAt(startMs, startMs, startMs, startMs, this.endMsOf(instance)) } : {};
    }
    const { step, slackSeconds, savingSeconds } = timed;
    return {
      times: timesAt(step.readyMs, step.slotUntilMs, step.startMs, step.lastTryStartMs, step.endMs),
      isSensor: isSensor(step.kind) || undefined,
      // Another DAG's slack and savings are toward its own end.
      slack: isSubject && slackSeconds !== null ? rounded(slackSeconds) : undefined,
      saving: isSubject ? rounded(savingSeconds) : undefined,
    };
  }

  private holdSlots(instance: TaskInstance, { limits }: Trace, isSubject: boolean): void {
    const { pool, poolSlots, startMs, queuedMs } = instance;
    if ((queuedMs ?? startMs) === null) return;
    const span = [this.secondsAt(heldSpan(instance).startMs), this.secondsAt(this.endMsOf(instance))] as const;
    this.canvas.hold(`Pool ${pool}`, limits.poolSlots.get(pool), poolSlots, [...span]);
    if (isSubject && limits.maxActiveTasks !== null) this.canvas.hold(DAG_LIMIT, limits.maxActiveTasks, 1, [...span]);
  }

  private endMsOf(instance: TaskInstance): number {
    const { run } = this.subject;
    const stoppedMs = isSettled(instance) || instance.runId === run.runId ? run.endMs : null;
    return instance.endMs ?? Math.max(instance.startMs ?? 0, stoppedMs ?? this.extras.nowMs);
  }
}

function keyOf({ dagId, runId, taskId, mapIndex }: TaskInstance): string {
  return JSON.stringify([dagId, runId, taskId, mapIndex]);
}
