import { type Cause, riseOf } from './cause.js';
import { isTimeEdit, type ModelEdit, type ModelHistory } from './dbt.js';
import type { Iterations } from './loops.js';
import type { Sensed } from './parse.js';
import type { Schedule } from './schedule.js';
import type { Queueing, Wiring, Work, WorkloadTask } from './workload.js';

/** One change to a DAG or its Airflow, as plain data. It may be measured in a run, read from code, or supposed. */
export type Edit =
  | { kind: 'scale'; taskId: string; factor: number }
  /** Adds time to the task's longest instance. */
  | { kind: 'lengthen'; taskId: string; seconds: number }
  | { kind: 'set-work'; taskId: string; workSeconds: Work; iterations?: Iterations }
  /** Makes each instance into several that share its work. */
  | { kind: 'split'; taskId: string; parts: number }
  /** Gives a mapped task more instances, each as long as its median one. */
  | { kind: 'add-items'; taskId: string; count: number }
  /** What a sensor waits for comes this long after the run's start. */
  | { kind: 'not-before'; taskId: string; seconds: number }
  | { kind: 'add'; task: WorkloadTask }
  /** What waited for the task still waits for that task's upstreams. */
  | { kind: 'remove'; taskId: string }
  | { kind: 'add-dependency'; taskId: string; upstreamId: string; byItem?: boolean }
  | { kind: 'drop-dependency'; taskId: string; upstreamId: string }
  | {
      kind: 'configure';
      taskId: string;
      settings: Partial<Queueing & Pick<Wiring, 'release'> & Pick<WorkloadTask, 'mode' | 'holdsSlot'>>;
    }
  /** Null is a sensor that sees its data at once. */
  | { kind: 'poke'; taskId: string; fromSeconds: number | null; toSeconds: number | null }
  /** Adds time to the pause after each failed try. */
  | { kind: 'retry-delay'; taskId: string; seconds: number }
  /** Plays the task's dbt models with and without the edits, and adds the difference to its work. */
  | { kind: 'models'; taskId: string; history: ModelHistory; edits: readonly ModelEdit[] }
  | LinkEdit
  | { kind: 'pool-size'; pool: string; slots: number }
  | { kind: 'max-active-tasks'; count: number | null }
  /** Adds time between queued and start to every task that reaches a worker. */
  | { kind: 'launch'; seconds: number };

/** These bear on when a run starts and on what it waits for, so a run alone shows nothing of them. */
export type LinkEdit =
  | { kind: 'schedule'; schedule: Schedule }
  | { kind: 'max-active-runs'; count: number }
  | { kind: 'sense'; taskId: string; sensed: Sensed | null }
  | { kind: 'outlets'; taskId: string; assets: readonly string[] };

/** The edits of several DAGs, by the keys of their histories. */
export type EditsByDag = ReadonlyMap<string, readonly Edit[]>;

/** One difference from the base: the edits that make it, and how to name it. */
export interface Modification {
  edits: Edit[];
  /** Absent for a difference that is only a step toward another. */
  cause?: Omit<Cause, 'seconds'>;
  /** It was measured, and chance gives as much too often for a few delayed runs to fail a change. */
  isTentative?: boolean;
}

/** Whether an edit says how long something takes, and not how the DAG is put together. */
export function isTimed(edit: Edit): boolean {
  return edit.kind === 'models' ? edit.edits.some(isTimeEdit) : isTimeEdit(edit) || edit.kind === 'launch';
}

export type ModelsEdit = Extract<Edit, { kind: 'models' }>;

export function modelsEdit(history: ModelHistory, edits: readonly ModelEdit[]): ModelsEdit {
  return { kind: 'models', taskId: history.taskId, history, edits };
}

export function editsOf(modifications: readonly Modification[]): Edit[] {
  return modifications.flatMap(({ edits }) => edits);
}

/** For sorting: the modification whose task grew most comes first. */
export function byRise(a: Modification, b: Modification): number {
  return riseOf(b.cause ?? {}) - riseOf(a.cause ?? {});
}

/** Findings to price, and the least and the most that they might come to where that is not sure. */
export interface Supposition {
  modifications: readonly Modification[];
  bounds: readonly Edit[][];
}
