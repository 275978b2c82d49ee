import { greatest, group, sum } from 'd3-array';
import { DELAY_KINDS, type DelayKind, NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../model/profile.js';
import { didRun, FIRING_STATES, isSensor, type TaskInstance } from '../model/run.js';
import { type PathSegment, splitOf, type Trace } from '../model/trace.js';
import type { FailedTry, Mode } from '../model/workload.js';
import { toMillisecond } from '../statistics/summary.js';
import { crowdedSecondsOf, hopsOf, isMarker } from './hops.js';
import { type Event, hasTiming, type Observation, type RanEvent } from './observe.js';
import type { SlotUse } from './slots.js';
import { stepOf } from './step.js';
import { type Followed, followedTasks } from './sensed-tasks.js';
import type { WiredTask } from './wiring.js';

/** Cuts a run down to what a comparison needs. The trace is of its own DAG alone. */
export function profileOf(observation: Observation, slots: SlotUse, trace: Trace): Profile {
  const { record, startMs } = observation;
  const { run } = record;
  const path = trace.segments;
  const followed = followedTasks(observation, slots);

  const tasks = observation.tasks.map((task): ProfileTask => {
    const ofTask = observation.eventsOf(task.id);
    const ran = ofTask.every(hasTiming) ? ofTask : ofTask.filter(hasTiming);
    const [first] = task.instances;
    const mode = modeOf(task, ran);
    const profiled: ProfileTask = {
      id: task.id,
      after: upstreamsThatMayFire(task, observation),
      afterItem: task.afterItem,
      release: task.release,
      mode,
      pool: first?.pool ?? '',
      slots: first?.poolSlots ?? 1,
      priority: first?.priorityWeight ?? 0,
      maxActive: slots.maxActive.get(task.id) ?? null,
      workSeconds: ofTask.map((event) => (hasTiming(event) ? workSecondsOf(event, mode, slots) : null)),
      iterations: task.iterations,
      sensorSeconds: 0,
      retrySeconds: retrySecondsOf(ran, mode, slots),
      admittedSeconds: ofTask.map((event) => (hasTiming(event) ? admittedSecondsOf(event, slots, startMs) : null)),
      endedSeconds: ofTask.map((event) => (hasTiming(event) ? (event.doneMs - startMs) / 1000 : null)),
    };
    const failedItems = ofTask.flatMap(({ instance }, item) => (instance?.state === 'failed' ? item : []));
    if (failedItems.length > 0) profiled.failedItems = failedItems;
    if (ran.length === 0) profiled.skippedBy = skipperOf(task, ofTask, observation);
    if (ran.some(({ timing }) => timing.failedTries.length > 0)) profiled.tries = ofTask.flatMap(triesOf);
    const failedTries = ran.length === 1 ? (ran[0]?.timing.failedTries ?? []) : [];
    if (failedTries.length > 0)
      profiled.failedWorkSeconds = sum(failedTries, (span) => span.endMs - span.startMs) / 1000;
    return mode === 'sensor' ? { ...profiled, ...waitOf(ran, slots, followed, startMs) } : profiled;
  });

  const endMs = path.at(-1)?.endMs ?? startMs;
  return {
    runId: run.runId,
    commit: run.commit,
    runType: run.runType,
    dueMs: run.dueMs ?? startMs,
    startMs,
    endMs: run.endMs ?? endMs,
    confHash: run.confHash,
    wallSeconds: (endMs - startMs) / 1000,
    ...hopsOf(trace.tasks.map(({ segment }) => segment)),
    parseSeconds: null,
    delaySeconds: delaysOf(path),
    crowdedSeconds: crowdedSecondsOf(path),
    limits: slots.limits,
    tasks,
    links: [],
  };
}

function delaysOf(path: readonly PathSegment[]): Record<DelayKind, number> {
  const total = { sensor: 0, retry: 0, slot: 0, scheduler: 0 };
  for (const segment of path) {
    const { sensor, retry, slot, scheduler } = splitOf(segment);
    total.sensor += sensor;
    total.retry += retry;
    total.slot += slot;
    total.scheduler += scheduler;
  }
  for (const kind of DELAY_KINDS) total[kind] = toMillisecond(total[kind]);
  return total;
}

/** A sensor in a loop waits anew in each iteration, and not for one moment of the night, so its waits count as work. */
function modeOf({ task, iterations }: WiredTask, ran: readonly RanEvent[]): Mode {
  if (isSensor(task.kind) && !iterations) return 'sensor';
  if (ran.length > 0 && ran.every(isMarker)) return 'marker';
  return ran.some(({ timing }) => timing.deferred) ? 'deferred' : 'worker';
}

/** Both dates are from one worker, so its clock may be wrong and the work still right. */
function workSecondsOf(event: RanEvent, mode: Mode, slots: SlotUse): number {
  if (mode === 'sensor') return 0;
  if (isSensor(event.task.task.kind)) return splitOf(stepOf(event, slots)).sensor;
  return (event.timing.endMs - event.timing.lastTryStartMs) / 1000;
}

/** Null where Airflow's date is that of a later try or poke. */
function admittedSecondsOf(event: RanEvent, slots: SlotUse, runStartMs: number): number | null {
  const { instance, timing, task } = event;
  const isRescheduled = isSensor(task.task.kind) && stepOf(event, slots).startMs < timing.startMs;
  if (instance.queuedMs === null || timing.deferred || timing.failedTries.length > 0 || isRescheduled) return null;
  return Math.max(0, instance.queuedMs - runStartMs) / 1000;
}

function triesOf({ timing }: Event, item: number): FailedTry[] {
  if (!timing) return [];
  return timing.failedTries.map(({ startMs, endMs }, index) => {
    const nextMs = timing.failedTries[index + 1]?.startMs ?? timing.lastTryStartMs;
    return { item, workSeconds: (endMs - startMs) / 1000, pauseSeconds: Math.max(0, nextMs - endMs) / 1000 };
  });
}

/** The upstream at whose end a task was skipped, if another was still to end. */
function skipperOf({ after }: WiredTask, [event]: readonly Event[], observation: Observation): string | undefined {
  if (!event || after.length < 2 || event.instance?.endMs == null) return undefined;
  const wasEarly = after.some((id) => observation.eventsOf(id).some(({ doneMs }) => doneMs > event.readyMs));
  const last = greatest(event.upstream, ({ doneMs }) => doneMs);
  return wasEarly && last && after.includes(last.task.id) ? last.task.id : undefined;
}

function retrySecondsOf(ran: readonly RanEvent[], mode: Mode, slots: SlotUse): number {
  if (!ran[0]?.instance.loop) return retrySecondsAmong(ran, mode, slots);
  const iterations = group(ran, ({ instance }) => instance.loop?.iteration);
  return toMillisecond(sum(iterations.values(), (items) => retrySecondsAmong(items, mode, slots)));
}

/** A short item's retry costs nothing while a longer item is still at work. */
function retrySecondsAmong(ran: readonly RanEvent[], mode: Mode, slots: SlotUse): number {
  let longest = 0;
  let longestWithRetries = 0;
  for (const event of ran) {
    const workSeconds = workSecondsOf(event, mode, slots);
    const failedSeconds = (event.timing.lastTryStartMs - event.timing.startMs) / 1000;
    longest = Math.max(longest, workSeconds);
    longestWithRetries = Math.max(longestWithRetries, workSeconds + failedSeconds);
  }
  return toMillisecond(longestWithRetries - longest);
}

function waitOf(
  ran: readonly RanEvent[],
  slots: SlotUse,
  followed: ReadonlyMap<Event, Followed>,
  runStartMs: number,
): Pick<ProfileTask, 'sensorSeconds' | 'sensorEndSeconds' | 'follows' | 'holdsSlot'> {
  const last = greatest(ran, (event) => event.doneMs);
  if (!last) return { sensorSeconds: 0 };
  const other = followed.get(last);
  const sensorSeconds = ran.reduce((longest, event) => Math.max(longest, splitOf(stepOf(event, slots)).sensor), 0);
  const { deferred, startMs } = last.timing;
  return {
    sensorSeconds,
    // Only a wait shows a sensor's mode.
    holdsSlot: sensorSeconds > NO_WAIT_SECONDS ? !deferred && stepOf(last, slots).startMs >= startMs : undefined,
    sensorEndSeconds: (last.doneMs - runStartMs) / 1000,
    ...(other && { follows: { taskId: other.event.task.id, lagSeconds: other.lagSeconds } }),
  };
}

/** A replay knows no states, so under a rule such as one_success, an upstream that ran and did not fire is left out. */
function upstreamsThatMayFire({ task, after }: WiredTask, observation: Observation): readonly string[] {
  const firing = FIRING_STATES.get(task.triggerRule);
  if (!firing) return after;
  const instancesOf = (id: string): TaskInstance[] =>
    observation.eventsOf(id).flatMap(({ instance }) => instance ?? []);
  const hasFired = (id: string): boolean => instancesOf(id).some(({ state }) => firing.includes(state));
  if (!after.some(hasFired)) return after;
  return after.filter((id) => hasFired(id) || !instancesOf(id).some(didRun));
}
