/** A change after which a DAG can no longer start or end. `dagId` is the DAG that stops. */
export type Break = { dagId: string; taskId: string | null } & (
  | { kind: 'sensor'; lacks: 'dag'; otherId: string }
  | { kind: 'sensor'; lacks: 'task' | 'success'; otherId: string; otherTaskId: string }
  /** `logicalMs` is the first of the dates that it would wait for in vain. */
  | { kind: 'sensor'; lacks: 'date'; otherId: string; logicalMs: number }
  | { kind: 'asset'; assets: string[] }
  /** By the task that gave its events, where there is no code to name the asset. */
  | { kind: 'asset'; otherId: string; otherTaskId: string }
  | { kind: 'trigger'; lacks: 'target' | 'source'; otherId: string }
  | { kind: 'pool'; pool: string; slots: number; size: number }
  | { kind: 'limit'; setting: string }
  /** With `isForecast`, the timeout stays and the change makes the wait longer. */
  | { kind: 'timeout'; setting: string; seconds: number; usualSeconds: number; isForecast?: boolean }
  | { kind: 'retries'; tries: number; usualTries: number }
  | { kind: 'skip'; upstreamId: string | null; rule: string }
  /** It waits for `otherId`, which in turn waits for it or for its slot. */
  | { kind: 'deadlock'; otherId: string }
);
