import type { DbtProblem } from './dbt.js';

/** A change after which a DAG can no longer start or end. `dagId` is the DAG that stops. */
export type Break = { dagId: string; taskId: string | null } & (
  | { kind: 'sensor'; lacks: 'dag'; otherId: string }
  | { kind: 'sensor'; lacks: 'task' | 'success'; otherId: string; otherTaskId: string }
  /** `logicalMs` is the first of the dates that it would wait for in vain. */
  | { kind: 'sensor'; lacks: 'date'; otherId: string; logicalMs: number }
  /** The run that it waits for is due so long after its own. */
  | { kind: 'sensor'; lacks: 'time'; otherId: string; waitSeconds: number; timeoutSeconds: number }
  | { kind: 'asset'; assets: string[] }
  /** By the task that gave its events, where there is no code to name the asset. */
  | { kind: 'asset'; otherId: string; otherTaskId: string }
  | { kind: 'trigger'; lacks: 'target' | 'source'; otherId: string }
  /** The size is null if there is no such pool. */
  | { kind: 'pool'; pool: string; slots: number; size: number | null }
  /** `isTemplate` is a name that Airflow looks up. Otherwise it is where the file was. */
  | { kind: 'file'; file: string; isTemplate: boolean }
  | { kind: 'branch'; chosenId: string }
  | { kind: 'start'; lagSeconds: number; intervalSeconds: number }
  /** It has a deadline, and would have no more runs. */
  | { kind: 'deadline'; isRemoved: boolean }
  /** `name` is the template's file, or else the argument that holds it. */
  | { kind: 'template'; name: string; line: number }
  | { kind: 'dbt'; problem: DbtProblem & { kind: 'parse' } }
  | { kind: 'limit'; setting: string }
  /** With `isForecast`, the timeout stays and the change makes the wait longer. */
  | { kind: 'timeout'; setting: string; seconds: number; usualSeconds: number; isForecast?: boolean }
  | { kind: 'retries'; tries: number; usualTries: number }
  /** `skipped` is the first task that is newly skipped. Without `runs`, it is so whatever a branch chooses. */
  | {
      kind: 'skip';
      skipped: { dagId: string; taskId: string; upstreamId: string | null; rule: string };
      runs?: { lost: number; all: number };
    }
  /** It waits for `otherId`, which in turn waits for it or for its slot. */
  | { kind: 'deadlock'; otherId: string; pool?: string }
);

/** A sensor whose run is now due much later than its own. The code alone shows that. */
export interface LongerWait {
  taskId: string;
  otherId: string;
  fromSeconds: number;
  toSeconds: number;
}
