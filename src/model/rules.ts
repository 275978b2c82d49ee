import type { Deadline } from './deadline.js';
import type { ParsedDag } from './parse.js';

/** What a team asks of one DAG. */
export interface Rules {
  thresholdPercent: number;
  minChangeSeconds: number;
  workThresholdPercent?: number;
  budgetSeconds?: number;
  deadline?: Deadline;
  endTaskId?: string;
  ignores?: (taskId: string) => boolean;
  /** The time of a task that has no history. A dbt model is `task/model`. */
  expectedSecondsOf?: (taskId: string) => number | undefined;
  /** The runs of an incident, which no forecast or level uses. */
  ignoresRun?: (run: { runId?: string; dueMs: number }) => boolean;
}

/** The least change in a run of this length that the team cares about. */
export function toleranceOf({ thresholdPercent, minChangeSeconds }: Rules, usualSeconds: number): number {
  return Math.max((usualSeconds * thresholdPercent) / 100, minChangeSeconds);
}

/** A DAG's own Deadline Alert serves where no deadline was set. */
export function withAlertOf(dag: ParsedDag | undefined, rules: Rules): Rules {
  return rules.deadline || typeof dag?.deadline !== 'object' ? rules : { ...rules, deadline: dag.deadline };
}

export type FailOn = 'regression' | 'deadline' | 'inconclusive' | 'never';
