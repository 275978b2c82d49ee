import type { Inside } from './dbt.js';
import type { InnerStep } from './inner.js';
import type { Iterations } from './loops.js';
import { dependencyOrder } from './order.js';
import type { Limits } from './run.js';

/** A task's place in the graph. */
export interface Wiring {
  id: string;
  /** Upstream tasks, all of whose instances count. */
  after: readonly string[];
  /** Upstream tasks in the same mapped group: item i waits for item i. */
  afterItem: readonly string[];
  /** Whether the last upstream to end releases the task, or the first. */
  release: 'all' | 'first';
}

/**
 * Where a task spends its time. A `marker` is an empty task that the scheduler finishes by itself,
 * and a `deferred` one hands its work to the triggerer.
 */
export const MODES = ['worker', 'marker', 'deferred', 'sensor'] as const;
export type Mode = (typeof MODES)[number];

/** What decides when a released task may start. */
export interface Queueing {
  pool: string;
  /** Zero if it is not known. */
  slots: number;
  priority: number;
  /** The most instances of this task at a time. */
  maxActive: number | null;
}

/** Each instance's own work, or null if that instance does not run. */
export type Work = readonly (number | null)[];

export interface WorkloadTask extends Wiring, Queueing {
  mode: Mode;
  workSeconds: Work;
  /** Present for a task that ran in a loop. It goes wherever `workSeconds` goes. */
  iterations?: Iterations;
  /** When each instance really first got its slots, from the run's start. Absent in an older history. */
  admittedSeconds?: Work;
  /** It cannot end earlier than this after the run's start, because what it waits for comes then. */
  notBeforeSeconds?: number;
  /** A sensor that keeps its slot while it waits, as in poke mode. Absent if that is not known. */
  holdsSlot?: boolean;
  /** A sensor sees what it waits for only this often. Without it, it sees that at once. */
  pokeSeconds?: number;
  /** These come before its work, in order. */
  failedTries?: readonly FailedTry[];
  /** If it does not run: the upstream whose end decides that, while the others may still be at work. */
  skippedBy?: string;
  /** Absent if its log was not read. */
  steps?: readonly InnerStep[];
  /** Present once its dbt models have been edited. */
  inside?: Inside;
}

/** It holds the task's slots while it works, and none in the pause that follows. */
export interface FailedTry {
  item: number;
  workSeconds: number;
  pauseSeconds: number;
}

/** All that a replay needs. Tasks come after their upstreams. */
export interface Workload {
  tasks: readonly WorkloadTask[];
  limits: Limits;
  /** From a task's release to its start on a worker, when nothing is in its way. */
  hopSeconds: number;
  /** The part of a hop that the scheduler takes, which is all that a marker costs. */
  markerSeconds: number;
  /** Slots go to whatever was ready first, as dbt's threads do, and priority only breaks ties. */
  isFirstCome?: boolean;
}

export function hasRun({ workSeconds }: Pick<WorkloadTask, 'workSeconds'>): boolean {
  return workSeconds.some((seconds) => seconds !== null);
}

/** Markers and sensors do no work. */
export function doesWork({ mode }: Pick<WorkloadTask, 'mode'>): boolean {
  return mode === 'worker' || mode === 'deferred';
}

/** The same task in its place, taking no time. */
export function idle<Task extends WorkloadTask>(task: Task): Task {
  return { ...task, workSeconds: task.workSeconds.map(() => null) };
}

export function byId<Task extends { id: string }>(tasks: readonly Task[]): Map<string, Task> {
  const found = new Map<string, Task>();
  for (const task of tasks) found.set(task.id, task);
  return found;
}

export function upstreamsOf({ after, afterItem }: Wiring): readonly string[] {
  return afterItem.length === 0 ? after : [...after, ...afterItem];
}

export function inDependencyOrder<Task extends Wiring>(tasks: readonly Task[]): Task[] {
  const known = byId(tasks);
  return dependencyOrder(tasks, (task) =>
    upstreamsOf(task)
      .map((id) => known.get(id))
      .filter((other) => other !== undefined),
  );
}

/** The given tasks, and all that wait for them. `tasks` come after their upstreams. */
export function withDownstreams(ids: Iterable<string>, tasks: readonly Wiring[]): Set<string> {
  const reached = new Set(ids);
  for (const task of tasks) {
    if (upstreamsOf(task).some((id) => reached.has(id))) reached.add(task.id);
  }
  return reached;
}

/** Airflow shows an old run on today's graph, in which a task that came later has no instance. */
export function hasInstances({ workSeconds }: WorkloadTask): boolean {
  return workSeconds.length > 0;
}

/** Whether two tasks have the same id, place in the graph and place in the queue. */
export function isPlacedAlike(task: WorkloadTask, other: WorkloadTask): boolean {
  const isSameList = (a: readonly string[], b: readonly string[]): boolean =>
    a === b || (a.length === b.length && a.every((id, index) => id === b[index]));
  return (
    task.id === other.id &&
    task.release === other.release &&
    task.pool === other.pool &&
    task.slots === other.slots &&
    task.priority === other.priority &&
    task.maxActive === other.maxActive &&
    isSameList(task.after, other.after) &&
    isSameList(task.afterItem, other.afterItem)
  );
}
