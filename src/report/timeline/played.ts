import { bisectLeft, bisectRight, greatest, min } from 'd3-array';
import type { Booking, PlayedDay, PlayedRun } from '../../model/booking.js';
import type { Cause } from '../../model/cause.js';
import { deadlineWithZone } from '../../model/deadline.js';
import { HUB } from '../../model/network.js';
import { addressOf, type Miss } from '../../model/review.js';
import type { Bar, CriticalPath, Interval, NamedPath, Past, Place, Timeline, Times } from '../../model/timeline.js';
import type { WorkloadTask } from '../../model/workload.js';
import { stepsInside } from '../../replay/inside.js';
import { replay } from '../../replay/replay.js';
import { chainsOfSchedule } from '../../replay/schedule.js';
import { isOnWorker, needsSlots } from '../../replay/slots.js';
import { maxSavingsOf } from '../../trace/max-savings.js';
import { Canvas, DAG_LIMIT, rounded, spansOf, THE_CAUSE } from './canvas.js';
import type { StandIn } from './stand-in.js';
import { endsIn, marginOf, pathName, runOfCause, runOfMiss } from './ends.js';

export interface Extras {
  pasts: readonly Past[];
  /** The same day without a change. */
  before?: PlayedDay;
  cause?: Cause;
  /** The DAG whose deadline the change misses. */
  lateId?: string;
  misses?: readonly Miss[];
  standInFor?: (miss: Miss) => StandIn;
  endTaskId?: string;
  urlOf?: (key: string, runId: string) => string;
}

/** A day's runs, as they went or as they would go with a change. */
export function playedTimeline(day: PlayedDay, extras: Extras): Timeline {
  const { zeroMs, zone, runs, subject } = day;
  const drawing = new DayDrawing(day, extras);
  const before = new Map(extras.before?.runs.map((run) => [run.profile, run]));
  for (const run of runs)
    drawing.addRun(run, run === subject ? extras.before?.subject : run.profile && before.get(run.profile));
  for (const run of runs) drawing.addWaits(run);
  for (const run of runs) drawing.addSlack(run);

  const { misses = [], lateId } = extras;
  const hasMoved = (run: PlayedRun): boolean => before.get(run.profile)?.last?.endSeconds !== run.last?.endSeconds;
  const ends = endsIn(day, hasMoved, lateId).filter(
    ({ key, due }) => misses.length === 0 || (due && !misses.some(({ dagId }) => dagId === key)),
  );
  const focus = subject && drawing.markCause(subject);
  const chains = [
    ...misses.map((miss) => drawing.chainOfMiss(miss)),
    ...ends.map((run) => drawing.chainOf(run, focus)),
  ];
  return {
    originMs: zeroMs === undefined ? undefined : zeroMs + 1000 * drawing.zeroSeconds,
    zone,
    isDay: zeroMs !== undefined,
    isChanged: extras.before !== undefined,
    ...drawing.canvas.parts(),
    ...(chains[0] ?? { path: [], seconds: 0 }),
    chains: chains.length > 1 ? chains : undefined,
    pasts: extras.pasts,
  };
}

class DayDrawing {
  readonly canvas = new Canvas();
  readonly zeroSeconds: number;
  private readonly runs = new Map<PlayedRun, { run: number; indexes: Map<string, number> }>();
  private readonly barIndexes = new Map<Booking, number>();
  private readonly barRuns: PlayedRun[] = [];
  private readonly runOf = new Map<Booking, PlayedRun>();

  constructor(
    private readonly day: PlayedDay,
    private readonly extras: Extras,
  ) {
    this.zeroSeconds = Math.floor(min(day.runs, ({ bookings }) => bookings[0]?.readySeconds) ?? 0);
  }

  addRun(run: PlayedRun, before: PlayedRun | undefined): void {
    const { key, profile, workload, bookings, links } = run;
    const { canvas, extras } = this;
    const { runId, hasFailed } = profile ?? {};
    const drawn = { dagId: key, runId, hasFailed, url: runId === undefined ? undefined : extras.urlOf?.(key, runId) };
    const indexes = canvas.addRun(drawn, workload.tasks, before && spansOf(before.bookings, this.zeroSeconds));
    this.runs.set(run, { run: canvas.drawn.runs.length - 1, indexes });

    const failedItems = new Map(profile?.tasks.map((task) => [task.id, task.failedItems]));
    // A clear leaves the tasks before it as they were.
    const notRun = profile?.isUnfit && !hasFailed ? 'not run again' : 'not run';
    const waiters = new Set(links.map(({ taskId }) => taskId));
    for (const booking of bookings) {
      const { task, item, workSeconds, endSeconds } = booking;
      this.runOf.set(booking, run);
      if (item === HUB) continue;
      const bar: Bar = { task: indexes.get(task.id)!, pool: task.pool };
      this.barIndexes.set(booking, canvas.drawn.bars.length);
      canvas.drawn.bars.push(bar);
      this.barRuns.push(run);
      Object.assign(bar, placeOf(task, item));
      if (workSeconds === null || endSeconds === Infinity) {
        bar.state = workSeconds === null ? notRun : 'never ends';
        continue;
      }
      if (failedItems.get(task.id)?.includes(item)) bar.state = 'failed';
      bar.times = this.timesOf(booking, workSeconds, workload.hopSeconds);
      bar.pauses = this.pausesOf(booking, workload.hopSeconds, bar.times);
      bar.steps = task.inside ? stepsInside(task.inside) : task.workSeconds.length === 1 ? task.steps : undefined;
      if (task.mode === 'sensor' || waiters.has(task.id)) bar.isSensor = true;
      if (needsSlots(task, workload.limits)) this.holdSlots(booking, run);
      else if (task.mode !== 'marker') bar.isSlotless = true;
    }
  }

  addWaits(run: PlayedRun): void {
    const { bars, links } = this.canvas.drawn;
    for (const { taskId, other, otherTaskId } of run.links)
      links.push({ from: this.placeOf(other, otherTaskId), to: this.placeOf(run, taskId) });
    for (const booking of run.bookings) {
      const { admittedBy: giver, fullLimit } = booking;
      const bar = bars[this.barIndexes.get(booking) ?? -1];
      if (!giver || !bar?.times || bar.times[1] === bar.times[0]) continue;
      bar.holders = [this.barIndexes.get(giver) ?? []].flat();
      if (fullLimit === 'pool') bar.isPoolFull = true;
    }
  }

  /** Within the run itself, as if nothing else ran. */
  addSlack(run: PlayedRun): void {
    const { workload, bookings } = run;
    const isSubject = run === this.day.subject;
    if (bookings.length < 2 && !isSubject) return;
    const alone = replay(workload, isSubject ? this.extras.endTaskId : undefined);
    const chains = chainsOfSchedule(alone);
    const maxSavings = isSubject ? maxSavingsOf(chains) : undefined;
    for (const [order, booking] of bookings.entries()) {
      const [bar, twin] = [this.canvas.drawn.bars[this.barIndexes.get(booking) ?? -1], alone.bookings[order]];
      if (!bar?.times || !twin) continue;
      const { slackSeconds } = chains.nodes.get(twin)!;
      bar.slack = slackSeconds === Infinity ? undefined : rounded(slackSeconds);
      if (maxSavings) bar.saving = rounded(Math.min(maxSavings.get(twin) ?? 0, twin.workSeconds ?? 0));
    }
  }

  markCause(subject: PlayedRun): CriticalPath['focus'] {
    return this.canvas.markCause(this.runs.get(subject)?.indexes, this.extras.cause);
  }

  chainOf(run: PlayedRun, focus?: CriticalPath['focus']): NamedPath {
    const { key, due, last } = run;
    const path = this.pathTo(last?.endSeconds === Infinity ? undefined : last);
    return {
      name: due ? pathName(key, due.deadline, marginOf(run)) : key,
      dagId: key,
      path,
      seconds: (path.at(-1)?.span[1] ?? 0) - (path[0]?.span[0] ?? 0),
      deadline: due && { name: deadlineWithZone(due.deadline), seconds: this.at(due.seconds) },
      focus: focus ?? this.placeOf(run, null),
    };
  }

  /** With no run of its own, the path is that of the run in which the cause lies. */
  chainOfMiss(miss: Miss): NamedPath {
    const { dagId, deadline, occurrence, cause } = miss;
    const late = runOfMiss(miss, this.day);
    const onPath = late ? this.chainOf(late).path.map(({ bar }) => this.barRuns[bar]!) : [];
    const culprit = runOfCause(miss, this.day, onPath);
    const end = late ?? culprit;
    const isNamed = cause.kind !== 'unclear' && cause.kind !== 'not-kept';
    const isMended = cause.kind === 'failed' && culprit?.profile?.hasFailed !== true && culprit !== undefined;
    const place = culprit
      ? { ...this.placeOf(culprit, cause.taskId), step: cause.step ?? undefined }
      : isNamed && this.addStandIn(miss);
    return {
      ...(end ? this.chainOf(end) : { path: [], seconds: 0 }),
      ...(place && {
        focus: {
          ...place,
          cause: isMended ? `${THE_CAUSE}: it failed before this try` : isNamed ? THE_CAUSE : undefined,
        },
      }),
      name: pathName(
        dagId,
        deadline,
        occurrence.finishMs === undefined ? -Infinity : (occurrence.deadlineMs - occurrence.finishMs) / 1000,
      ),
      dagId,
      address: addressOf(miss),
      deadline: {
        name: deadlineWithZone(deadline),
        seconds: this.at((occurrence.deadlineMs - this.day.zeroMs!) / 1000),
      },
    };
  }

  private addStandIn(miss: Miss): Place | undefined {
    const { dagId, taskId } = miss.cause;
    const { runId, state, span } = this.extras.standInFor?.(miss) ?? {};
    const { drawn } = this.canvas;
    const id = taskId ?? 'the whole run';
    const known = drawn.tasks.findIndex(
      (task) => task.id === id && drawn.runs[task.run]?.dagId === dagId && drawn.runs[task.run]?.runId === runId,
    );
    if (known >= 0) return { run: drawn.tasks[known]!.run, task: known };
    const task = this.canvas.addLoneTasks({ dagId, runId }, [id]).get(id)!;
    const [from = 0, to = 0] = [span?.startMs, span?.endMs].map((ms = 0) => this.at((ms - this.day.zeroMs!) / 1000));
    drawn.bars.push({ task, pool: '', state, times: span && [from, from, from, from, to] });
    return { run: drawn.runs.length - 1, task };
  }

  /** It follows upstreams and other DAGs, and starts at a sensor that waited for outside data. */
  private pathTo(last: Booking | undefined): CriticalPath['path'] {
    const path: CriticalPath['path'] = [];
    const passed = new Set<Booking>();
    let untilSeconds = Infinity;
    for (let booking = last; booking && this.runOf.has(booking);) {
      const { heldBy, hasWaited, upstream, readySeconds, endSeconds } = booking;
      const run = this.runOf.get(booking)!;
      // A trigger that waits for its child is on the path twice: after the child's end, and before its start.
      const isWait = hasWaited && !passed.has(booking);
      passed.add(booking);
      const awaited =
        isWait && run.links.some(({ other }) => heldBy && other === this.runOf.get(heldBy)) ? heldBy : undefined;
      const toSeconds = Math.min(untilSeconds, endSeconds);
      untilSeconds = Math.min(toSeconds, awaited?.endSeconds ?? readySeconds);
      const bar = this.barIndexes.get(booking);
      if (bar !== undefined && booking.workSeconds !== null)
        path.push({ bar, span: [this.at(untilSeconds), this.at(toSeconds)] });
      booking = isWait ? awaited : (greatest(upstream, (earlier) => earlier.endSeconds) ?? run.startedBy);
    }
    return path.reverse();
  }

  private placeOf(played: PlayedRun, taskId: string | null): Place {
    const { run, indexes } = this.runs.get(played)!;
    return { run, task: taskId === null ? undefined : indexes.get(taskId) };
  }

  private at(seconds: number): number {
    return rounded(seconds - this.zeroSeconds);
  }

  private timesOf(booking: Booking, workSeconds: number, hopSeconds: number): Times {
    const { readySeconds, startSeconds, ownSeconds, endSeconds, admittedBy, task, item } = booking;
    const lastTrySeconds = Math.min(endSeconds, startSeconds + ownSeconds - workSeconds);
    const hasFailedTries = task.failedTries?.some((attempt) => attempt.item === item);
    const firstTrySeconds = hasFailedTries ? Math.min(lastTrySeconds, startSeconds + hopSeconds) : lastTrySeconds;
    const times = [readySeconds, admittedBy ? startSeconds : readySeconds, firstTrySeconds, lastTrySeconds, endSeconds];
    return times.map((seconds) => this.at(seconds)) as Times;
  }

  /** A pause lasts until the next try is at work. Only the last can be seen to end, so they are counted back from that. */
  private pausesOf({ task, item }: Booking, hopSeconds: number, [, , start, lastTry]: Times): Bar['pauses'] {
    const pauses: Interval[] = [];
    let end = lastTry;
    for (const { workSeconds, pauseSeconds } of task.failedTries
      ?.filter((attempt) => attempt.item === item)
      .reverse() ?? []) {
      const from = Math.max(start, rounded(end - pauseSeconds - hopSeconds));
      pauses.unshift([from, end]);
      end = Math.max(start, rounded(from - workSeconds));
    }
    return pauses.length > 0 ? pauses : undefined;
  }

  /** It holds none in the pause after a failed try. */
  private holdSlots({ task, item, startSeconds, endSeconds }: Booking, run: PlayedRun): void {
    const { limits, hopSeconds } = run.workload;
    const hold = (fromSeconds: number, toSeconds: number): void => {
      const span = [this.at(fromSeconds), this.at(toSeconds)] as const;
      this.canvas.hold(`Pool ${task.pool}`, limits.poolSlots.get(task.pool), Math.max(1, task.slots), [...span]);
      if (run === this.day.subject && limits.maxActiveTasks !== null && isOnWorker(task))
        this.canvas.hold(DAG_LIMIT, limits.maxActiveTasks, 1, [...span]);
    };
    let fromSeconds = startSeconds;
    for (const { workSeconds, pauseSeconds } of task.failedTries?.filter((attempt) => attempt.item === item) ?? []) {
      hold(fromSeconds, fromSeconds + hopSeconds + workSeconds);
      fromSeconds += hopSeconds + workSeconds + pauseSeconds;
    }
    hold(fromSeconds, endSeconds);
  }
}

/** Where an instance stands among those of its task. */
function placeOf({ workSeconds, iterations }: WorkloadTask, item: number): Pick<Bar, 'mapIndex' | 'iteration'> {
  const iteration = iterations?.numbers[item];
  if (!iterations || iteration === undefined) return workSeconds.length > 1 ? { mapIndex: item } : {};
  const [first, next] = [bisectLeft(iterations.numbers, iteration), bisectRight(iterations.numbers, iteration)];
  return next - first > 1 ? { iteration, mapIndex: item - first } : { iteration };
}
