import { readInstancesIn } from '../airflow/instances.js';
import { isPoolMissing } from '../airflow/pools.js';
import type { Session } from '../airflow/session.js';
import { ObstacleError } from '../model/errors.js';
import type { DagRun } from '../model/run.js';

/** For a run in which nothing is at work. Before the run, a missing pool may belong to a branch that is never taken. */
export async function requireAwaitedPools(session: Session, run: DagRun): Promise<void> {
  const waiting = await readInstancesIn(session, run, ['scheduled']);
  for (const [pool, taskId] of new Map(waiting.map((instance) => [instance.pool, instance.taskId]))) {
    if (!(await isPoolMissing(session, pool))) continue;
    throw new ObstacleError(
      `${taskId} of ${run.dagId} waits for the pool ${pool}, which Airflow does not have. Create it, or correct the task's pool.`,
    );
  }
}
