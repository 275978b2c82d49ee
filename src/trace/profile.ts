import { greatest, max, sum } from 'd3-array';
import type { Mode } from '../model/workload.js';
import type { DelayKind, Profile, ProfileTask } from '../model/profile.js';
import { didRun, FIRING_STATES, isSensor, type TaskInstance } from '../model/run.js';
import { toMillisecond } from '../statistics/summary.js';
import { splitOf, type Trace } from '../model/trace.js';
import { crowdedSecondsOf, hopsOf, isMarker } from './hops.js';
import { hasTiming, type Event, type Observation, type RanEvent } from './observe.js';
import type { SlotUse } from './slots.js';
import { stepOf } from './step.js';
import { followedTasks, type Followed } from './watches.js';
import type { WiredTask } from './wiring.js';

/** Cuts a run down to what a comparison needs. The trace is of its own DAG alone. */
export function profileOf(observation: Observation, slots: SlotUse, trace: Trace): Profile {
  const { record, startMs } = observation;
  const { run } = record;
  const path = trace.steps;
  const followed = followedTasks(observation, slots);

  const tasks = observation.tasks.map((task): ProfileTask => {
    const own = observation.eventsOf(task.id);
    const ran = own.filter(hasTiming);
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
      workSeconds: own.map((event) => (hasTiming(event) ? workSecondsOf(event, mode) : null)),
      sensorSeconds: 0,
      retrySeconds: retrySecondsOf(ran, mode),
    };
    return mode === 'sensor' && ran.length > 0 ? { ...profiled, ...waitOf(ran, slots, followed, startMs) } : profiled;
  });

  const total = (part: DelayKind): number => toMillisecond(sum(path, (step) => splitOf(step)[part]));
  const endMs = path.at(-1)?.endMs ?? startMs;
  return {
    runId: run.runId,
    commit: run.commit,
    dueMs: run.dueMs,
    startMs,
    endMs: run.endMs ?? endMs,
    confHash: run.confHash,
    wallSeconds: (endMs - startMs) / 1000,
    ...hopsOf(trace.tasks.map(({ step }) => step)),
    parseSeconds: null,
    delaySeconds: {
      sensor: total('sensor'),
      retry: total('retry'),
      slot: total('slot'),
      scheduler: total('scheduler'),
    },
    crowdedSeconds: crowdedSecondsOf(path),
    limits: slots.limits,
    tasks,
    links: [],
  };
}

function modeOf({ task }: WiredTask, ran: readonly RanEvent[]): Mode {
  if (isSensor(task.kind)) return 'sensor';
  if (ran.length > 0 && ran.every(isMarker)) return 'marker';
  return ran.some(({ timing }) => timing.deferred) ? 'deferred' : 'worker';
}

/** Both dates are from one worker, so its clock may be wrong and the work still right. */
function workSecondsOf({ timing }: RanEvent, mode: Mode): number {
  return mode === 'sensor' ? 0 : (timing.endMs - timing.lastTryStartMs) / 1000;
}

/** A short item's retry costs nothing while a longer item is still at work. */
function retrySecondsOf(ran: readonly RanEvent[], mode: Mode): number {
  const failedSeconds = ({ timing }: RanEvent): number => (timing.lastTryStartMs - timing.startMs) / 1000;
  const withRetries = max(ran, (event) => workSecondsOf(event, mode) + failedSeconds(event)) ?? 0;
  return toMillisecond(withRetries - (max(ran, (event) => workSecondsOf(event, mode)) ?? 0));
}

function waitOf(
  ran: readonly RanEvent[],
  slots: SlotUse,
  followed: ReadonlyMap<Event, Followed>,
  runStartMs: number,
): Pick<ProfileTask, 'sensorSeconds' | 'sensorEndSeconds' | 'follows'> {
  const last = greatest(ran, (event) => event.doneMs)!;
  const other = followed.get(last);
  return {
    sensorSeconds: max(ran, (event) => splitOf(stepOf(event, slots)).sensor)!,
    sensorEndSeconds: (last.doneMs - runStartMs) / 1000,
    ...(other && { follows: { taskId: other.event.task.id, lagSeconds: other.lagSeconds } }),
  };
}

/** A replay knows no states, so under a rule such as one_success, an upstream that ran and did not fire is left out. */
function upstreamsThatMayFire({ task, after }: WiredTask, observation: Observation): readonly string[] {
  const firing = FIRING_STATES.get(task.triggerRule);
  if (!firing) return after;
  const instancesOf = (id: string): TaskInstance[] => observation.eventsOf(id).map(({ instance }) => instance!);
  const hasFired = (id: string): boolean => instancesOf(id).some(({ state }) => firing.includes(state));
  if (!after.some(hasFired)) return after;
  return after.filter((id) => hasFired(id) || !instancesOf(id).some(didRun));
}
