import type { Deadline } from './deadline.js';
import type { Finding } from './edit.js';
import type { Forecast } from './forecast.js';
import type { Plan } from './plan.js';
import type { DelayKind } from './profile.js';

export type Verdict =
  'failed' | 'regression' | 'inconclusive' | 'untimed' | 'no-baseline' | 'improvement' | 'unchanged';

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
  | 'task_concurrency'
  | 'priority'
  | 'launch'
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
  deadline?: Deadline;
  endTaskId?: string;
  ignores?: (taskId: string) => boolean;
}

/** Why a run that looks slower cannot be laid at the change's door. `seconds` is what it would cost if it could. */
export type Doubt =
  /** The clock was slow, from waits that the change may not have caused. */
  | { kind: 'waits'; seconds: number }
  /** Every task slowed alike. */
  | { kind: 'busy'; seconds: number; factor: number }
  /** The task has been this slow on the base branch too, now and then. */
  | { kind: 'familiar'; seconds: number; taskId: string; fromSeconds: number; toSeconds: number }
  /** Every judged run was slower than any baseline run, and no one thing explains it. */
  | { kind: 'unexplained'; seconds: number }
  /** Nothing was slower, but it is not proven that Airflow had these changed files. */
  | { kind: 'unproven'; seconds: number; files: readonly string[] }
  /** The run's code may lack commits that the baseline has. */
  | { kind: 'behind'; seconds: number };

export interface Comparison {
  verdict: Exclude<Verdict, 'failed'>;
  /** Index of the run that speaks for all those judged. */
  judged: number;
  adjustedSeconds: number;
  overBudget: boolean;
  change?: Change;
  /** Why the runs may be slower than the findings say. It makes any verdict but a regression inconclusive. */
  doubt?: Doubt;
  /** In a plan: the change has parts that only a run can time. */
  isUntimed?: boolean;
  /** With production's history, this decides the verdict. */
  forecast?: Forecast;
  /** What was priced, and on what, for whoever prices more. */
  basis?: { findings: Finding[]; usual: Plan; history: readonly Plan[] };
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
  /** Tasks that are surely slower, and had the slack for it. */
  absorbed: Cause[];
  /** Each task's slack in the usual run, with the change made if it is only planned. */
  slack: ReadonlyMap<string, number>;
  /** What only a run can show. */
  observed?: Observed;
  /** Adjusted time of each baseline run, oldest first. */
  historySeconds: number[];
  driftSeconds: number | null;
}

/** The least change in a run of this length that the team cares about. */
export function limitOf({ thresholdPercent, minChangeSeconds }: Rules, usualSeconds: number): number {
  return Math.max((usualSeconds * thresholdPercent) / 100, minChangeSeconds);
}

export interface Observed {
  /** Time on the clock beyond the baseline's, in each kind of delay. */
  extraDelaySeconds: Record<DelayKind, number>;
  /** Waiting for slots that other runs held, if that alone made the run late. */
  excusedSeconds: number;
  /** How many times their usual time all tasks took alike. 1 if they did not move together. */
  hostFactor: number;
  /** The baseline's critical tasks, in order. */
  baselinePath: string[];
}

/** The task that costs the run most. */
export function culpritOf({ change, forecast }: Comparison): string | undefined {
  return (
    (forecast ?? change)?.causes.find(({ seconds, taskId }) => seconds > 0 && taskId !== null)?.taskId ?? undefined
  );
}
