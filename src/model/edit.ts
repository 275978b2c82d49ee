import type { Cause } from './comparison.js';
import type { WorkloadTask, Queueing, Wiring, Work } from './workload.js';

/** One change to a DAG or its Airflow, as plain data. It may be measured in a run, read from code, or supposed. */
export type Edit =
  | { kind: 'scale'; taskId: string; factor: number }
  /** Adds time to the task's longest instance. */
  | { kind: 'lengthen'; taskId: string; seconds: number }
  | { kind: 'set-work'; taskId: string; workSeconds: Work }
  /** Makes each instance into several that share its work. */
  | { kind: 'split'; taskId: string; parts: number }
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
      settings: Partial<Queueing & Pick<Wiring, 'release'> & Pick<WorkloadTask, 'mode'>>;
    }
  | { kind: 'pool-size'; pool: string; slots: number }
  | { kind: 'max-active-tasks'; count: number | null }
  /** Adds time between queued and start to every task that reaches a worker. */
  | { kind: 'launch'; seconds: number };

/** One difference from the base: the edits that make it, and how to name it. */
export interface Finding {
  edits: Edit[];
  /** Absent for a difference that is only a step toward another. */
  cause?: Omit<Cause, 'seconds'>;
}

export function editsOf(findings: readonly Finding[]): Edit[] {
  return findings.flatMap(({ edits }) => edits);
}
