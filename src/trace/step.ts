import type { DelayKind } from '../model/profile.js';
import { isSensor, type TaskInstance, type TaskKind } from '../model/run.js';
import type { Observation } from './observe.js';
import type { Limit, SlotUse } from './slots.js';

export interface SlotWait extends Limit {
  holders: TaskInstance[];
}

/** One instance on the critical path. Its dates never run backwards. */
export interface Step {
  instance: TaskInstance;
  kind: TaskKind;
  readyMs: number;
  /** Until here it waited for a slot, and from here to `startMs` for the scheduler. */
  slotUntilMs: number;
  startMs: number;
  lastTryStartMs: number;
  endMs: number;
  slotWait?: SlotWait;
  /** How much sooner the run would end if this task were instant. Null outside the run's own DAG. */
  savingSeconds: number | null;
}

/** A sensor that was not even scheduled for this long after its release was poking and rescheduling. */
const RESCHEDULE_GAP_MS = 3000;

export function stepOf({ events, tasks }: Observation, { waits }: SlotUse, node: number): Step {
  const { instance, timing, readyMs, doneMs, task } = events[node]!;
  const { kind } = tasks[task]!.task;
  const wait = waits.get(node);
  let startMs = Math.max(timing!.startMs, readyMs);
  let lastTryStartMs = Math.max(timing!.lastTryStartMs, readyMs);

  // Airflow dates a reschedule-mode sensor from its last poke, which would pass its wait off as ready time.
  const unscheduledMs = (instance!.scheduledMs ?? instance!.queuedMs ?? startMs) - (wait?.untilMs ?? readyMs);
  const rescheduled = isSensor(kind) && !timing!.deferred && startMs === lastTryStartMs;
  if (rescheduled && unscheduledMs > Math.max(RESCHEDULE_GAP_MS, doneMs - startMs)) {
    startMs = lastTryStartMs = wait?.untilMs ?? readyMs;
  }
  return {
    instance: instance!,
    kind,
    readyMs,
    slotUntilMs: Math.min(wait?.untilMs ?? readyMs, startMs),
    startMs,
    lastTryStartMs,
    endMs: doneMs,
    slotWait: wait && { ...wait.limit, holders: [events[wait.holder]!.instance!] },
    savingSeconds: null,
  };
}

export type Split = Record<DelayKind | 'work' | 'ready' | 'running' | 'total', number>;

/** Where a step's time went, in seconds. Work and the four delays add up to the total. */
export function splitOf(step: Step): Split {
  const lastTry = (step.endMs - step.lastTryStartMs) / 1000;
  return {
    slot: (step.slotUntilMs - step.readyMs) / 1000,
    scheduler: (step.startMs - step.slotUntilMs) / 1000,
    retry: (step.lastTryStartMs - step.startMs) / 1000,
    sensor: isSensor(step.kind) ? lastTry : 0,
    work: isSensor(step.kind) ? 0 : lastTry,
    ready: (step.startMs - step.readyMs) / 1000,
    running: (step.endMs - step.startMs) / 1000,
    total: (step.endMs - step.readyMs) / 1000,
  };
}

/** The same step, cut or stretched to lie between two moments. */
export function between(step: Step, readyMs: number, endMs: number): Step {
  const clamp = (ms: number): number => Math.max(readyMs, Math.min(ms, endMs));
  return {
    ...step,
    readyMs,
    slotUntilMs: step.slotWait ? clamp(step.slotUntilMs) : readyMs,
    startMs: clamp(step.startMs),
    lastTryStartMs: clamp(step.lastTryStartMs),
    endMs: clamp(endMs),
  };
}
