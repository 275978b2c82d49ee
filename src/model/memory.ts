import type { KeptMisses } from './review.js';
import type { StepFinding, WatchFinding } from './watch.js';

/** All that is kept of a DAG's day once its runs are gone. The dates are those of its middle run by length. */
export interface Day {
  dueMs: number;
  chainDueMs: number;
  endMs: number;
  /** The day's medians, by the names of their subjects. */
  seconds: ReadonlyMap<string, number>;
  /** The work of all its runs and instances, where that is not the same as in `seconds`. Absent in an older history. */
  totals?: ReadonlyMap<string, number>;
}

export function totalSecondsOf({ seconds, totals }: Day, name: string): number | undefined {
  return totals?.get(name) ?? seconds.get(name);
}

/** Any other finding than a step is worked out anew each time, so only this much of it is kept. */
export type Noted = Pick<
  Exclude<WatchFinding, StepFinding>,
  'id' | 'kind' | 'state' | 'sinceMs' | 'lastMs' | 'attribution' | 'causeId'
>;

export interface DagMemory {
  days: readonly Day[];
  steps: readonly StepFinding[];
  noted: readonly Noted[];
  /** Of its deadline. */
  misses?: readonly KeptMisses[];
}

/** What `watch` keeps from one run to the next. */
export interface Memory {
  atMs: number;
  dags: ReadonlyMap<string, DagMemory>;
}
