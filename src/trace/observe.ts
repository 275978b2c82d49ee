import { least, min } from 'd3-array';
import { expand, HUB, type Place } from '../model/network.js';
import { FIRING_STATES, type RunRecord, type TaskInstance } from '../model/run.js';
import type { Span } from '../model/time.js';
import type { Warning } from '../model/warning.js';
import { CLOCK_TOLERANCE_MS, MOST_SKEW_MS, type Timing, timingOf, wasCleared } from './timing.js';
import { wire, type WiredTask } from './wiring.js';

/** An instance, or a hub that joins several, with what happened to it. */
export interface Event {
  /** Its index among the run's events. */
  order: number;
  task: WiredTask;
  instance?: TaskInstance;
  /** Absent for hubs and for instances that did not run. */
  timing?: Timing;
  /** What it had to wait for. */
  upstream: readonly Event[];
  /** The instance that ran and released it. Absent if the start of the run did. */
  releaser?: RanEvent;
  readyMs: number;
  /** Never before `readyMs`, whatever the workers' clocks said. */
  doneMs: number;
}

export type RanEvent = Event & { instance: TaskInstance & Span; timing: Timing };

export interface Observation {
  record: RunRecord;
  startMs: number;
  tasks: WiredTask[];
  /** In dependency order. */
  events: Event[];
  /** Those of the events that ran. */
  ran: RanEvent[];
  /** The events of a task's instances. */
  eventsOf: (taskId: string) => readonly Event[];
  cleared: boolean;
  warnings: Warning[];
}

/** Airflow's stamps on one machine may be out of order by this much, which is not worth a warning. */
const UNREMARKABLE_MS = 100;

export function hasTiming(event: Event): event is RanEvent {
  return event.timing !== undefined;
}

/** Works out, for every instance of a run, what released it and when. */
export function observe(record: RunRecord): Observation {
  const { run, instances } = record;
  const startMs = run.startMs ?? min(instances, (instance) => instance.startMs) ?? run.queuedMs ?? 0;
  const { tasks, warnings: graphWarnings } = wire(record);
  const { nodes: events, tasks: expanded } = expand<WiredTask, Event>(
    tasks,
    (task) => task.instances.length,
    (place) => eventAt(place, startMs),
  );

  const warnings = [...record.warnings, ...graphWarnings];
  const cleared = instances.some((instance) => wasCleared(instance, startMs));
  if (cleared) warnings.push({ kind: 'cleared' });
  const ran = events.filter(hasTiming);
  const skewed = new Set(ran.filter(runsBackwards).map(({ task }) => task.id));
  if (skewed.size > 0) warnings.push({ kind: 'dates-backwards', taskIds: [...skewed] });
  const eventsOf = (taskId: string): readonly Event[] => expanded.get(taskId)?.items ?? [];
  return { record, startMs, tasks, events, ran, eventsOf, cleared, warnings };
}

function eventAt(place: Place<WiredTask, Event>, runStartMs: number): Event {
  const { order, task, item } = place;
  const instance = item === HUB ? undefined : task.instances[item];
  const timing = instance && timingOf(instance, runStartMs);
  const beganMs = Math.max(runStartMs, timing?.startMs ?? instance?.endMs ?? Infinity);
  const upstream = waitedFor(place, instance, beganMs);
  const last = lastDone(upstream);
  const readyMs = last?.doneMs ?? runStartMs;
  const releaser = last && hasTiming(last) ? last : last?.releaser;
  return {
    order,
    task,
    instance,
    timing,
    upstream,
    releaser,
    readyMs,
    doneMs: Math.max(readyMs, timing?.endMs ?? readyMs),
  };
}

/** The first among equals. */
function lastDone(events: readonly Event[]): Event | undefined {
  let last: Event | undefined;
  for (const event of events) if (!last || event.doneMs > last.doneMs) last = event;
  return last;
}

/** The list itself if all are, as the instances of a mapped task share theirs. */
function doneBy(events: readonly Event[], limitMs: number): readonly Event[] {
  const isWhole = events.every(({ doneMs }) => doneMs <= limitMs);
  return isWhole ? events : events.filter(({ doneMs }) => doneMs <= limitMs);
}

/** Airflow skips or blocks a task as soon as its fate is known, so that one need not have waited for every upstream. */
function waitedFor(
  place: Place<WiredTask, Event>,
  instance: TaskInstance | undefined,
  beganMs: number,
): readonly Event[] {
  const toleranceMs = instance?.state === 'success' ? MOST_SKEW_MS : CLOCK_TOLERANCE_MS;
  const inTime = doneBy(place.upstream, beganMs + toleranceMs);

  const isBlocked = instance?.state === 'upstream_failed';
  if (!isBlocked && place.release === 'all') return inTime;
  const firing = FIRING_STATES.get(isBlocked ? 'one_failed' : place.task.task.triggerRule);
  if (!firing) return inTime;
  const fired = inTime.filter((other) => !other.instance || firing.includes(other.instance.state));
  const first = least(fired, (other) => other.doneMs);
  return first ? [first] : inTime;
}

function runsBackwards(event: RanEvent): boolean {
  return event.timing.startMs < event.readyMs - UNREMARKABLE_MS || event.instance.endMs < event.instance.startMs;
}
