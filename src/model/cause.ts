import type { InnerChange, InnerStep } from './inner.js';

export type CauseKind =
  | 'slower'
  | 'faster'
  | 'new'
  | 'removed'
  | 'new_items'
  | 'newly_run'
  | 'skipped'
  | 'new_dependency'
  | 'dropped_dependency'
  | 'trigger_rule'
  | 'pool'
  | 'pool_size'
  | 'concurrency'
  | 'task_concurrency'
  | 'priority'
  | 'launch'
  | 'sensor_wait'
  | 'retry'
  | 'schedule'
  | 'max_active_runs'
  | 'poke_interval'
  | 'sensor_mode'
  | 'sensor_target'
  | 'retry_delay'
  | 'outlet'
  | 'threads'
  | 'new_test'
  | 'dbt_commands'
  | 'other_dag'
  | 'many'
  | 'noise';

export interface Cause {
  taskId: string | null;
  kind: CauseKind;
  /** Present if it is about one of the task's dbt nodes. */
  step?: Pick<InnerStep, 'kind' | 'name'>;
  /** Its effect on the run. */
  seconds: number;
  /** Seconds of work, or slots for a limit. */
  from?: number;
  to?: number;
  instances?: readonly [from: number, to: number];
  /** The dependencies, the pool or the DAGs concerned, or a schedule's old and new text. */
  others?: readonly string[];
  /** What a new task's or model's time comes from, if no run of the change has timed it. */
  timedBy?: 'expected-times' | 'other-task';
  /** The task's slack in the baseline. */
  slackSeconds?: number;
  newlyOnPath?: boolean;
  /** What changed inside the task, the largest first. Absent if its logs were not read. */
  steps?: InnerChange[];
  /** Those of the steps that are worth naming, the one that best explains the task's change first. */
  leadingSteps?: InnerChange[];
}

/** How much a task's work, or a limit, went up. */
export function riseOf({ from = 0, to = 0 }: Pick<Cause, 'from' | 'to'>): number {
  return to - from;
}

/** The changes of shape that two recorded runs can show for sure. */
export const SHAPE_STEP_KINDS = [
  'new',
  'removed',
  'newly_run',
  'skipped',
  'new_dependency',
  'dropped_dependency',
  'trigger_rule',
  'pool',
  'pool_size',
  'concurrency',
  'schedule',
] as const satisfies readonly CauseKind[];

export type ShapeChange = Pick<Cause, 'from' | 'to' | 'others'> & { kind: (typeof SHAPE_STEP_KINDS)[number] };
