import type { Deadline } from './deadline.js';

/** What a team asks of one DAG. */
export interface Rules {
  thresholdPercent: number;
  minChangeSeconds: number;
  workThresholdPercent?: number;
  budgetSeconds?: number;
  deadline?: Deadline;
  endTaskId?: string;
  ignores?: (taskId: string) => boolean;
}

/** The least change in a run of this length that the team cares about. */
export function toleranceOf({ thresholdPercent, minChangeSeconds }: Rules, usualSeconds: number): number {
  return Math.max((usualSeconds * thresholdPercent) / 100, minChangeSeconds);
}
