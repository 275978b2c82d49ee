import { LongpoleError } from './errors.js';
import type { Deadline } from './deadline.js';
import type { Finding } from './edit.js';
import type { Forecast } from './forecast.js';
import { growthOf, type InnerChange } from './inner.js';
import type { Workload } from './workload.js';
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
  /** What changed inside the task, the largest first. Absent if its logs were not read. */
  steps?: InnerChange[];
}

/** The sum of all tasks' work, on the critical path or off it. */
export interface TotalWork {
  usualSeconds: number;
  /** Only what is beyond the noise. */
  changeSeconds: number;
  isNotable: boolean;
  /** The largest first. Their `seconds` are of work, and not of the run. */
  causes: Cause[];
}

export interface Rules {
  thresholdPercent: number;
  minChangeSeconds: number;
  workThresholdPercent?: number;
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
  /** It is a regression only by its total work. */
  isForWork?: boolean;
  change?: Difference;
  /** Why the runs may be slower than the findings say. It makes any verdict but a regression inconclusive. */
  doubt?: Doubt;
  /** In a plan: the change has parts that only a run can time. */
  isUntimed?: boolean;
  /** With production's history, this decides the verdict. */
  forecast?: Forecast;
  /** What was priced, and on what, for whoever prices more. */
  basis?: {
    findings: Finding[];
    usual: Workload;
    history: readonly Workload[];
    /** The run that stands for `history`, where that is not `usual`. */
    typical?: Workload;
  };
  warnings: string[];
}

export interface Difference {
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
  work: TotalWork;
  /** Each task's slack in the usual run, with the change made if it is only planned. */
  slack: ReadonlyMap<string, number>;
  /** What only a run can show. */
  observed?: Observed;
  /** Adjusted time of each baseline run, oldest first. */
  historySeconds: number[];
  driftSeconds: number | null;
}

/** The least change in a run of this length that the team cares about. */
export function toleranceOf({ thresholdPercent, minChangeSeconds }: Rules, usualSeconds: number): number {
  return Math.max((usualSeconds * thresholdPercent) / 100, minChangeSeconds);
}

export interface Observed {
  /** Time on the clock beyond the baseline's, in each kind of delay. */
  extraDelaySeconds: Record<DelayKind, number>;
  /** Waiting for slots that other runs held, if that alone made the run late. */
  excusedSeconds: number;
  /** How many times their usual time all tasks took alike. 1 if they did not move together. */
  loadFactor: number;
  /** The baseline's critical tasks, in order. */
  baselinePath: string[];
}

/** The cause that costs most, among those that are a task's. */
export function worstCauseOf({ change, forecast, isForWork }: Comparison): Cause | undefined {
  const causes = (isForWork ? change?.work : (forecast ?? change))?.causes;
  return causes?.find(({ seconds, taskId }) => seconds > 0 && taskId !== null);
}

export function culpritOf(comparison: Comparison): string | undefined {
  return worstCauseOf(comparison)?.taskId ?? undefined;
}

/** A task's steps explain its change if one of them makes up this share of it. Others are named from a smaller share. */
const LEADING_SHARE = 0.25;
const NAMED_SHARE = 0.1;
/** A step that came or went is news even if it is small, as long as it is not as quick as a test. */
const NAMED_NEW_SECONDS = 1;
const MOST_NAMED_STEPS = 4;

/** The steps worth naming for a task's change, the one that best explains it first. None if no step stands out. */
export function leadingSteps({ steps = [], from = 0, to = 0 }: Cause): InnerChange[] {
  const shareOf = (step: InnerChange): number => growthOf(step) / (to - from);
  const lead = steps.find((step) => shareOf(step) >= LEADING_SHARE);
  const cameOrWent = (step: InnerChange): boolean =>
    (step.fromSeconds === null || step.toSeconds === null) && Math.abs(growthOf(step)) >= NAMED_NEW_SECONDS;
  const others = steps.filter((step) => step !== lead && (Math.abs(shareOf(step)) >= NAMED_SHARE || cameOrWent(step)));
  return lead ? [lead, ...others].slice(0, MOST_NAMED_STEPS) : [];
}

export function requireSomethingToTime(tasks: readonly { id: string }[], { ignores, endTaskId }: Rules): void {
  if (ignores && tasks.every(({ id }) => ignores(id))) {
    throw new LongpoleError(
      'ignore-tasks matches every task, which leaves nothing to time. Check it in the config file.',
    );
  }
  if (endTaskId !== undefined && !tasks.some(({ id }) => id === endTaskId)) {
    throw new LongpoleError(`The DAG has no task "${endTaskId}". Check end-task-id.`);
  }
}
