import type { Break, LongerWait } from './breaks.js';
import type { Cause } from './cause.js';
import type { Comparison, Doubt, Gap } from './comparison.js';
import type { LostControl } from './control.js';
import type { CostlyRuns, DeadlineCount, Downstream } from './forecast.js';
import type { Environment, Origin } from './history.js';
import type { Unread } from './reading.js';
import type { Failure } from './result.js';
import type { Rules } from './rules.js';

/** `error` is a DAG that could not be judged. */
export type Verdict =
  'error' | 'failed' | 'regression' | 'inconclusive' | 'untimed' | 'no-baseline' | 'improvement' | 'unchanged';

/** All that a DAG's verdict rests on. */
export interface Evidence {
  rules: Rules;
  error?: string;
  failure?: Failure;
  /** What the code alone shows it to stop. A comparison may have more. */
  breaks?: readonly Break[];
  longerWait?: LongerWait;
  /** Why its code could not be read as production reads it, where that may be no fault of the change. */
  unread?: Unread;
  /** Production's history was asked for, and is not there. */
  missingProduction?: Origin;
  /** How long the judged runs take on a quiet staging, if there is no history to compare them with. */
  firstRunSeconds?: number;
  comparison?: Comparison;
  /** The same runs beside the other base that their code may have been built on. */
  alternative?: Comparison;
  /** Every baseline run is of a commit that the judged code lacks. */
  isBehind?: boolean;
  /** Changed files that Airflow is not proven to have had. */
  unprovenFiles?: readonly string[];
  /** Tasks that the change removes, and that the base's runs left out. */
  unweighedIds?: readonly string[];
  /** The base was to take turns with the change, and could not. */
  lostControl?: LostControl;
  /** What the code changes that no history could price. With one, they are among its gaps. */
  unpriced?: readonly Gap[];
  /** The tasks whose code changed, and that no run has timed. */
  untimedTaskIds?: readonly string[];
}

/** The ways in which a change can cost too much. */
export type Slowdown =
  | { kind: 'deadline'; count: DeadlineCount }
  | { kind: 'slower'; environment: Environment }
  | { kind: 'some-runs'; costly: CostlyRuns }
  | { kind: 'delays'; other: Downstream }
  | { kind: 'work'; thresholdPercent: number };

/** The reasons that are read from a comparison. */
export type ComparedReason =
  | Slowdown
  | { kind: 'behind'; slowdown: Slowdown }
  /** The slower task may have taken over the work of these. */
  | { kind: 'removed'; taskIds: readonly string[] }
  | { kind: 'doubt'; doubt: Doubt }
  /** A deadline would be missed, but only by a slowdown that may be chance. */
  | { kind: 'tentative'; count: DeadlineCount }
  | { kind: 'unproven'; files: readonly string[] }
  | { kind: 'gap'; gap: Gap }
  | { kind: 'touched' }
  | { kind: 'faster' }
  | { kind: 'same' };

/** The row of the table that gave a verdict, with what a reader needs of it. */
export type Reason =
  | { kind: 'error'; error: string }
  | { kind: 'failure'; failure: Failure }
  | { kind: 'break'; first: Break }
  | { kind: 'budget'; seconds: number; budgetSeconds: number }
  | { kind: 'longer-wait'; wait: LongerWait }
  | { kind: 'unread'; why: Unread }
  | { kind: 'no-production'; origin: Origin }
  | { kind: 'no-control'; lost: LostControl }
  | { kind: 'no-history' }
  | (ComparedReason & { comparison: Comparison });

export interface Decision {
  verdict: Verdict;
  reason: Reason;
}

export function breaksIn({ breaks = [], comparison }: Evidence): Break[] {
  const isKnown = (broken: Break): boolean =>
    breaks.some(
      ({ kind, dagId, taskId }) => kind === broken.kind && dagId === broken.dagId && taskId === broken.taskId,
    );
  return [...breaks, ...(comparison?.breaks ?? []).filter((broken) => !isKnown(broken))];
}

/** The causes, with their effects on the runs that a reason is about. */
export function causesBehind(reason: ComparedReason, comparison: Comparison): Cause[] {
  const { difference, forecast } = comparison;
  if (reason.kind === 'behind') return causesBehind(reason.slowdown, comparison);
  if (reason.kind === 'work') return difference.work.causes;
  if (reason.kind === 'some-runs') return reason.costly.causes;
  const isStagings = reason.kind === 'doubt' || (reason.kind === 'slower' && reason.environment === 'staging');
  if (isStagings || forecast.environment === 'staging') return difference.causes;
  return [...forecast.causes, ...(forecast.costly?.causes ?? [])];
}

/** The cause that costs most, among those that are a task's. */
export function worstCauseOf({ reason }: Decision): Cause | undefined {
  if (!('comparison' in reason)) return undefined;
  return causesBehind(reason, reason.comparison).find(({ seconds, taskId }) => seconds > 0 && taskId !== null);
}

/** Whether a verdict says that the time changed, or may have. */
export function hasMoved(verdict: Verdict): boolean {
  return verdict === 'regression' || verdict === 'improvement' || verdict === 'inconclusive';
}
