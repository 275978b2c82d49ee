import type { DelayKind } from '../model/profile.js';

export type Verdict = 'failed' | 'regression' | 'inconclusive' | 'no-baseline' | 'improvement' | 'unchanged';

export type CauseKind =
  | 'slower'
  | 'faster'
  | 'new'
  | 'removed'
  | 'newly_run'
  | 'skipped'
  | 'new_dependency'
  | 'dropped_dependency'
  | 'trigger_rule'
  | 'pool'
  | 'pool_size'
  | 'concurrency'
  | 'sensor_wait'
  | 'retry'
  | 'many'
  | 'noise';

export interface Cause {
  taskId: string | null;
  kind: CauseKind;
  /** Its effect on the run. */
  seconds: number;
  /** Seconds of work, or slots for a limit. */
  from?: number;
  to?: number;
  instances?: readonly [from: number, to: number];
  /** The dependencies or the pool concerned. */
  others?: readonly string[];
  /** The task's slack in the baseline. */
  slackSeconds?: number;
  newlyOnPath?: boolean;
}

export interface Rules {
  thresholdPercent: number;
  minChangeSeconds: number;
  budgetSeconds?: number;
  endTaskId?: string;
  ignores?: (taskId: string) => boolean;
}

export interface Comparison {
  verdict: Exclude<Verdict, 'failed'>;
  /** Index of the run that speaks for all those judged. */
  judged: number;
  adjustedSeconds: number;
  overBudget: boolean;
  change?: Change;
  warnings: string[];
}

export interface Change {
  seconds: number;
  /** Null when the baseline took no time. */
  percent: number | null;
  baselineSeconds: number;
  spreadSeconds: number;
  /** The least change that would have counted. */
  detectableSeconds: number;
  causes: Cause[];
  absorbed: Cause[];
  /** Time on the clock beyond the baseline's, in each kind of delay. */
  extraDelaySeconds: Record<DelayKind, number>;
  wallChangeSeconds: number;
  /** The baseline's critical tasks, in order, with their usual work. */
  baselinePath: { taskId: string; seconds: number }[];
  /** Adjusted time of each baseline run, oldest first. */
  historySeconds: number[];
  driftSeconds: number | null;
}
