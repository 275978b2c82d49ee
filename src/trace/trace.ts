import { LongpoleError } from '../model/errors.js';
import { isFinished, isSensor, type DagRun, type TaskInstance } from '../model/run.js';
import { maxBy } from '../model/statistics.js';
import { splitOf, type Step } from '../model/step.js';
import type { Observation } from './observe.js';
import { slackOf } from './slack.js';
import { slotUse, type SlotUse } from './slots.js';
import { stepOf } from './step.js';

export interface Trace {
  run: DagRun;
  steps: Step[];
  /** Every instance that ran. Slack is null for one that the end task does not depend on. */
  tasks: { instance: TaskInstance; slackSeconds: number | null }[];
  /** Poke-mode sensors, which keep a worker slot while they wait. */
  slotSensors: { instance: TaskInstance; seconds: number }[];
  warnings: string[];
}

export type IsEnd = (instance: TaskInstance) => boolean;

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
  const { events, record, tasks } = observation;
  const warnings = [...observation.warnings];
  const ends = [...events.keys()].filter((node) => events[node]!.instance && (isEnd?.(events[node]!.instance) ?? true));
  // Among equals the later node wins, so that an instant task ends the path rather than its upstream.
  const end = maxBy(ends.toReversed(), (node) => events[node]!.doneMs) ?? -1;
  const endRan = events[end]?.timing !== undefined;
  if (isEnd && !endRan) warnings.push('The end task did not run, so the path ends at the task that decided that.');
  if (!isFinished(record.run)) warnings.push('The run has not finished, so the path covers only the tasks that have.');

  const { slackSeconds, leadSeconds } = observedSlack(observation, slots, isEnd && new Set(ends));
  const steps: Step[] = [];
  for (let node = endRan ? end : (events[end]?.releaser ?? -1); node >= 0; node = events[node]!.releaser) {
    const step = stepOf(observation, slots, node);
    step.savingSeconds = Math.min(leadSeconds[node]!, splitOf(step).running);
    steps.push(step);
  }
  steps.reverse();
  for (const { kind, instance } of steps) {
    if (kind === 'subdag') warnings.push(`${instance.taskId} is a SubDAG, and is timed as one task.`);
  }

  return {
    run: record.run,
    steps,
    tasks: events.flatMap(({ instance, timing }, node) =>
      timing ? { instance: instance!, slackSeconds: slackSeconds[node] === Infinity ? null : slackSeconds[node]! } : [],
    ),
    slotSensors: events.flatMap(({ instance, timing, task }) => {
      const heldMs = timing && !timing.deferred ? timing.endMs - timing.lastTryStartMs : 0;
      const notable = heldMs >= NOTABLE_SENSOR_MS && isSensor(tasks[task]!.task.kind);
      return notable ? { instance: instance!, seconds: heldMs / 1000 } : [];
    }),
    warnings,
  };
}

/** Slack on the run's real timeline, where a task that waited for a slot also follows its holder. */
function observedSlack({ events }: Observation, { waits }: SlotUse, ends?: Set<number>): ReturnType<typeof slackOf> {
  const holderOf = (node: number): number | undefined => {
    const wait = waits.get(node);
    // A holder that came back for another try ended too late to stand before the waiter.
    return wait && events[wait.holder]!.doneMs === wait.untilMs ? wait.holder : undefined;
  };
  const upstreams = events.map(({ upstream }, node) => {
    const holder = holderOf(node);
    return holder === undefined ? upstream : [...upstream, holder];
  });
  const seconds = events.map(({ readyMs, doneMs }, node) => {
    return Math.max(0, doneMs - (events[holderOf(node) ?? -1]?.doneMs ?? readyMs)) / 1000;
  });
  return slackOf({ upstreams, seconds }, ends);
}
