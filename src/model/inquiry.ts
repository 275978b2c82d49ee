import type { ShapeChange } from './cause.js';
import type { Attribution } from './attribution.js';
import type { Subject } from './subject.js';

/** The span in which a change must have reached production. */
export interface Between {
  /** The ids of the last usual run and the first changed one. */
  between: string;
  usualMs: number;
  changedMs: number;
  /** Those runs' own commits, where they name them. */
  usualCommit: string | null;
  changedCommit: string | null;
}

/** Something whose change would explain a finding. With no task, it is the DAG. */
export interface Target extends Subject {
  dagId: string;
  /** `work` is what a task does, `behaviour` also when and whether it runs, and `workers` only what all of them have installed. */
  aspect: 'work' | 'behaviour' | 'workers';
  shape?: ShapeChange;
  /** The size of a pool bears on it. */
  isPooled?: boolean;
}

/** What is asked of the commits of a window. */
export interface Inquiry {
  window: Between;
  targets: readonly Target[];
  /** Only a commit that touched most of the targets can be the cause. Otherwise one is enough. */
  isOfMost?: boolean;
}

/** For when the commits of a window were not read. */
export function unknownAttribution({ between }: Between, why: string): Attribution {
  return { between, merges: [], nearby: [], arrived: 0, isByBundle: false, isCoarse: false, unknown: why };
}
