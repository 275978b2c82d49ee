import { LongpoleError } from '../model/errors.js';
import { isPrompt } from '../model/profile.js';
import { isFinished, isSensor, type TaskInstance } from '../model/run.js';
import { type PathSegment, splitOf, type Trace } from '../model/trace.js';
import { ByOrder } from './by-order.js';
import { type Chains, chainsOf } from './chains.js';
import { maxSavingsOf } from './max-savings.js';
import { type Event, hasTiming, type Observation, type RanEvent } from './observe.js';
import { earlierHoldersOf } from './slot-order.js';
import { heldSpan, slotUse, type SlotUse } from './slots.js';
import { between } from './splice.js';
import { stepOf } from './step.js';
import { followedTasks } from './sensed-tasks.js';

export type IsEnd = (instance: TaskInstance) => boolean;

/** What held an instance up after its release, among the run's own tasks. */
interface Blocker {
  event: RanEvent;
  /** The path goes through it. It does not through the holder of a pool's slot, which any task could have been. */
  isOnPath: boolean;
}

/** A poke-mode sensor that waits less than this costs too little to mention. */
const NOTABLE_SENSOR_MS = 10_000;

export function endsAtTask({ record }: Observation, taskId: string | undefined): IsEnd | undefined {
  if (taskId === undefined) return undefined;
  if (!record.instances.some((instance) => instance.taskId === taskId)) {
    throw new LongpoleError(
      `Run ${record.run.runId} of ${record.run.dagId} has no task "${taskId}". Check end-task-id.`,
    );
  }
  return (instance) => instance.taskId === taskId;
}

/** Walks back from the last instance to end, among those that `isEnd` accepts. */
export function traceRun(observation: Observation, isEnd?: IsEnd, slots: SlotUse = slotUse(observation)): Trace {
  const { events, ran, record } = observation;
  const countsAsEnd = ({ instance }: Event): boolean => instance !== undefined && (isEnd?.(instance) ?? true);
  const end = lastToEnd(events, countsAsEnd);

  const blockers = blockersOf(observation, slots);
  const chains = observedChains(observation, slots, blockers, countsAsEnd);
  const maxSavings = maxSavingsOf(chains);
  const savingOf = (event: Event, segment: PathSegment): number => {
    const maxSavingSeconds = maxSavings.get(event);
    return maxSavingSeconds === undefined ? 0 : Math.min(maxSavingSeconds, splitOf(segment).running);
  };

  const wholeSteps = new ByOrder<Event, PathSegment>(events.length);
  const tasks = ran.map((event) => {
    const segment = stepOf(event, slots);
    wholeSteps.set(event, segment);
    const { slackSeconds } = chains.nodes.get(event)!;
    return {
      instance: event.instance,
      segment,
      slackSeconds: slackSeconds === Infinity ? null : slackSeconds,
      savingSeconds: savingOf(event, segment),
    };
  });

  const segments = pathTo(end, blockers).map((event) => {
    const blocker = blockers.get(event);
    const whole = wholeSteps.get(event)!;
    const segment = blocker?.isOnPath ? between(whole, blocker.event.doneMs, whole.endMs) : { ...whole };
    segment.savingSeconds = savingOf(event, segment);
    return segment;
  });

  const warnings = [...observation.warnings];
  if (isEnd && !end?.timing) warnings.push({ kind: 'end-task-not-run' });
  if (!isFinished(record.run)) warnings.push({ kind: 'unfinished' });
  for (const { kind, instance } of segments) {
    if (kind === 'subdag') warnings.push({ kind: 'subdag', taskId: instance.taskId });
  }

  const whole = { graph: observation.tasks, limits: slots.limits, linked: [] };
  return {
    run: record.run,
    segments,
    tasks,
    ...whole,
    slotSensors: ran.filter(({ task }) => isSensor(task.task.kind)).flatMap(slotSensorOf),
    warnings,
  };
}

/** Among equals the later event wins, so that an instant task ends the path rather than its upstream. */
function lastToEnd(events: readonly Event[], counts: (event: Event) => boolean): Event | undefined {
  let last: Event | undefined;
  for (const event of events) if (counts(event) && (!last || event.doneMs >= last.doneMs)) last = event;
  return last;
}

function pathTo(end: Event | undefined, blockers: ByOrder<Event, Blocker>): RanEvent[] {
  const path: RanEvent[] = [];
  let current = end && hasTiming(end) ? end : end?.releaser;
  while (current) {
    path.push(current);
    const blocker = blockers.get(current);
    current = blocker?.isOnPath ? blocker.event : current.releaser;
  }
  return path.reverse();
}

function blockersOf(observation: Observation, slots: SlotUse): ByOrder<Event, Blocker> {
  const blockers = new ByOrder<Event, Blocker>(observation.events.length);
  for (const waiter of observation.ran) {
    const wait = slots.waits.get(waiter);
    if (!wait) continue;
    const { holder, untilMs, limit } = wait;
    // A holder that came back for another try ended too late to stand before the waiter.
    if (holder.doneMs !== untilMs || holder.doneMs >= waiter.doneMs) continue;
    blockers.set(waiter, { event: holder, isOnPath: limit.kind === 'max_active_tis_per_dag' });
  }
  for (const [sensor, { event, lagSeconds, waitedSeconds }] of followedTasks(observation, slots)) {
    if (isPrompt(lagSeconds, waitedSeconds)) blockers.set(sensor, { event, isOnPath: event.doneMs < sensor.doneMs });
  }
  return blockers;
}

/** The run's real timeline, on which an instance follows its blocker as well as its upstreams. */
function observedChains(
  { events, ran }: Observation,
  { limits }: SlotUse,
  blockers: ByOrder<Event, Blocker>,
  isEnd: (event: Event) => boolean,
): Chains<Event> {
  const freeMsOf = (event: Event): number => blockers.get(event)?.event.doneMs ?? event.readyMs;
  const holds = ran
    .filter(
      ({ timing, task }) =>
        !timing.deferred &&
        timing.failedTries.length === 0 &&
        timing.endMs > timing.startMs &&
        !isSensor(task.task.kind),
    )
    .map((item) => ({
      item,
      start: heldSpan(item.instance).startMs,
      end: item.doneMs,
      slots: item.instance.poolSlots,
      pool: item.instance.pool,
    }));
  const earlierHolders = earlierHoldersOf<Event>(holds, limits);
  return chainsOf(events, {
    upstreamOf: (event) => event.upstream,
    blockerOf: (event) => blockers.get(event)?.event,
    earlierHoldersOf: (event) => earlierHolders.get(event)?.filter(({ doneMs }) => doneMs <= freeMsOf(event)),
    secondsOf: (event) => Math.max(0, event.doneMs - freeMsOf(event)) / 1000,
    isEnd,
  });
}

function slotSensorOf({ instance, timing }: RanEvent): Trace['slotSensors'] {
  const heldMs = timing.deferred ? 0 : timing.endMs - timing.lastTryStartMs;
  return heldMs >= NOTABLE_SENSOR_MS ? [{ instance, seconds: heldMs / 1000 }] : [];
}
