import { greatest } from 'd3-array';
import { readDetails } from '../airflow/dags.js';
import { readInstances } from '../airflow/instances.js';
import { withoutDetail } from '../airflow/retries.js';
import { listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { ObstacleError } from '../model/errors.js';
import { instanceName, isFinished, type DagRun, type Task, type TaskInstance } from '../model/run.js';

/** Fails if a task with `depends_on_past` would never start in a run of this date. */
export async function requireClearPast(
  session: Session,
  dagId: string,
  tasks: readonly Task[],
  logicalMs: number,
): Promise<void> {
  const dependants = tasks.filter(({ needsPast }) => needsPast !== undefined);
  if (dependants.length === 0) return;
  const previous = await previousRun(session, dagId, logicalMs).catch(withoutDetail());
  if (!previous) return;
  const taskIds = (): Promise<string[]> => Promise.resolve(tasks.map(({ taskId }) => taskId));
  const instances = (await readInstances(session, previous, taskIds).catch(withoutDetail()))?.rows ?? [];
  const blockers = instances.filter((instance) => willNeverPass(instance, previous));

  for (const { taskId, downstream, needsPast } of dependants) {
    const awaited = needsPast === 'downstream' ? [taskId, ...downstream] : [taskId];
    const blocker = blockers.find((instance) => awaited.includes(instance.taskId));
    if (!blocker) continue;
    const setting = blocker.taskId === taskId ? 'depends_on_past' : 'wait_for_downstream';
    throw new ObstacleError(
      `${taskId} of ${dagId} has ${setting}, and would wait for ever: ${instanceName(blocker)} ended as ${blocker.state ?? 'not run'} in the previous run, ${previous.runId}. ` +
        `Mark that task as a success or delete that run, at ${previous.url}`,
    );
  }
}

/** The one before by logical date. In a DAG with `catchup`, Airflow passes over manual runs. */
async function previousRun(session: Session, dagId: string, logicalMs: number): Promise<DagRun | undefined> {
  const [details, runs] = await Promise.all([
    readDetails(session, dagId),
    listRuns(session, dagId, { logicalMs: [undefined, logicalMs - 1], order: 'logical', need: 'detail' }),
  ]);
  const counts = (run: DagRun): boolean => run.logicalMs !== null && !(details?.catchesUp && run.runType === 'manual');
  return greatest(runs.filter(counts), (run) => run.logicalMs!);
}

function willNeverPass({ state }: TaskInstance, run: DagRun): boolean {
  if (state === 'success' || state === 'skipped') return false;
  return state === 'failed' || state === 'upstream_failed' || isFinished(run);
}
