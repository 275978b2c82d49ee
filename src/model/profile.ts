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

export interface ProfileTask extends Wiring {
  pool: string;
  /** 0 for a task that holds no slot while it works. */
  slots: number;
  priority: number;
  /** Each instance's own work, or null if that instance did not run. */
  workSeconds: readonly (number | null)[];
  sensorSeconds: number;
  retrySeconds: number;
}

/** What a replay needs. Tasks come after their upstreams. */
export interface Plan {
  tasks: readonly ProfileTask[];
  limits: Limits;
}

export const DELAY_KINDS = ['sensor', 'retry', 'slot', 'scheduler'] as const;
export type DelayKind = (typeof DELAY_KINDS)[number];

/** One run, cut down to what a comparison needs. This is what a baseline keeps. */
export interface Profile extends Plan {
  runId: string;
  endMs: number;
  confHash: string | null;
  wallSeconds: number;
  /** The scheduler's usual delay between one task and the next. */
  hopSeconds: number;
  parseSeconds: number | null;
  /** Time on the critical path that was not work. */
  delaySeconds: Record<DelayKind, number>;
}

export function hasRun(task: ProfileTask): boolean {
  return task.workSeconds.some((seconds) => seconds !== null);
}

export function idle(task: ProfileTask): ProfileTask {
  return { ...task, workSeconds: task.workSeconds.map(() => null) };
}
