import type { DelayKind, Profile, ProfileTask } from '../model/profile.js';
import { quantile, sum, toMillisecond } from '../model/statistics.js';
import { splitOf, type Step } from '../model/step.js';
import type { Observation } from './observe.js';
import type { SlotUse } from './slots.js';
import { stepOf } from './step.js';
import { FIRING_STATES } from './wiring.js';

/** Cuts a run down to what a comparison needs. `steps` is its critical path within its own DAG. */
export function profileOf(observation: Observation, slots: SlotUse, steps: readonly Step[]): Profile {
  const { record, events, startMs } = observation;
  const firers = new Set(observation.tasks.filter(({ release }) => release === 'first').flatMap(({ after }) => after));
  const instancesOf = new Map(
    observation.tasks.filter(({ id }) => firers.has(id)).map((task) => [task.id, task.instances]),
  );
  const hops: number[] = [];
  // A task's nodes stand together, in the order of the tasks.
  let next = 0;

  const tasks = observation.tasks.map(({ id, after, afterItem, release, task, instances }, index): ProfileTask => {
    const own: number[] = [];
    for (; events[next]?.task === index; next++) if (events[next]!.instance) own.push(next);
    const splits = own.map((node) => {
      if (!events[node]!.timing) return null;
      const step = stepOf(observation, slots, node);
      hops.push(hopSecondsOf(step));
      return splitOf(step);
    });
    const most = (part: 'sensor' | 'retry' | 'work'): number =>
      toMillisecond(splits.reduce((largest, split) => Math.max(largest, split?.[part] ?? 0), 0));
    const firing = FIRING_STATES.get(task.triggerRule);
    const fired = firing
      ? after.filter((name) => instancesOf.get(name)!.some(({ state }) => firing.includes(state)))
      : [];
    const holdsSlot = most('work') > 0 && !own.some((node) => events[node]!.timing?.deferred);
    return {
      id,
      after: fired.length > 0 ? fired : after,
      afterItem,
      release,
      pool: instances[0]?.pool ?? '',
      slots: holdsSlot ? instances[0]!.poolSlots : 0,
      priority: instances[0]?.priorityWeight ?? 0,
      workSeconds: splits.map((split) => split && toMillisecond(split.work)),
      sensorSeconds: most('sensor'),
      retrySeconds: most('retry'),
    };
  });

  const total = (part: DelayKind): number => toMillisecond(sum(steps.map((step) => splitOf(step)[part])));
  const endMs = steps.at(-1)?.endMs ?? startMs;
  return {
    runId: record.run.runId,
    endMs: record.run.endMs ?? endMs,
    confHash: record.run.confHash,
    wallSeconds: (endMs - startMs) / 1000,
    // Most of a busy run's hops include waiting for someone else, so the quick ones are the guide.
    hopSeconds: toMillisecond(quantile(hops, 0.25)),
    parseSeconds: null,
    delaySeconds: {
      sensor: total('sensor'),
      retry: total('retry'),
      slot: total('slot'),
      scheduler: total('scheduler'),
    },
    limits: slots.limits,
    tasks,
  };
}

/** Airflow 3 dates the wait for a slot, between `scheduled` and `queued`, so it can be taken out. */
function hopSecondsOf({ instance: { scheduledMs, queuedMs }, readyMs, slotUntilMs, startMs }: Step): number {
  const dated = scheduledMs !== null && queuedMs !== null && readyMs <= scheduledMs && queuedMs <= startMs;
  return Math.max(0, dated ? scheduledMs - readyMs + startMs - queuedMs : startMs - slotUntilMs) / 1000;
}
