import { greatest } from 'd3-array';
import { readDetails } from '../airflow/dags.js';
import { ACTIVE_STATES, readInstances } from '../airflow/instances.js';
import { withoutDetail } from '../airflow/retries.js';
import { listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { ObstacleError } from '../model/errors.js';
import { instanceName, isFinished, type DagRun, type Task, type TaskInstance } from '../model/run.js';

const WAITING_STATES = [...ACTIVE_STATES, 'scheduled', 'queued', 'up_for_retry', 'restarting'];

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
  const instances = (await instancesOf(session, previous, tasks).catch(withoutDetail())) ?? [];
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

/**
 * Finds a run that is stuck at a task with `depends_on_past` which the previous run did not have.
 * The API does not show `ignore_first_depends_on_past`, so only the run can tell.
 */
export class NewTaskGuard {
  /** One look is too few, as a busy scheduler may be between two tasks. */
  private stuckAt?: string;

  constructor(
    private readonly session: Session,
    private readonly tasks: readonly Task[],
  ) {}

  /** For a run in which nothing is at work. */
  async look(run: DagRun): Promise<void> {
    const { session, tasks, stuckAt } = this;
    this.stuckAt = undefined;
    if (run.state !== 'running' || !tasks.some(({ needsPast }) => needsPast !== undefined)) return;
    // A run without a logical date has no past.
    if (run.logicalMs === null) return;
    const previous = await previousRun(session, run.dagId, run.logicalMs);
    if (!previous) return;
    const ofRun = await instancesOf(session, run, tasks);
    if (ofRun.some(({ state }) => state !== null && WAITING_STATES.includes(state))) return;

    const earlierIds = new Set((await instancesOf(session, previous, tasks)).map(({ taskId }) => taskId));
    const unstarted = new Set(ofRun.filter(({ state }) => state === null).map(({ taskId }) => taskId));
    const heldBack = new Set(tasks.flatMap(({ taskId, downstream }) => (unstarted.has(taskId) ? downstream : [])));
    const ready = tasks.filter(({ taskId }) => unstarted.has(taskId) && !heldBack.has(taskId));
    this.stuckAt = ready.find(({ taskId, needsPast }) => needsPast && !earlierIds.has(taskId))?.taskId;
    if (this.stuckAt === undefined || this.stuckAt !== stuckAt) return;
    throw new ObstacleError(
      `${stuckAt} of ${run.dagId} has depends_on_past, and would wait for ever: the previous run, ${previous.runId}, had no such task. ` +
        'Give it ignore_first_depends_on_past=True.',
    );
  }
}

async function instancesOf(session: Session, run: DagRun, tasks: readonly Task[]): Promise<TaskInstance[]> {
  return (await readInstances(session, run, () => Promise.resolve(tasks.map(({ taskId }) => taskId)))).rows;
}

/** The one before by logical date. In a DAG with `catchup`, Airflow passes over manual runs. */
async function previousRun(session: Session, dagId: string, logicalMs: number): Promise<DagRun | undefined> {
  const [details, runs] = await Promise.all([
    readDetails(session, dagId),
    listRuns(session, dagId, { logicalMs: [undefined, logicalMs - 1], order: 'logical', need: 'detail' }),
  ]);
  if (!details) return undefined;
  const counts = (run: DagRun): boolean => run.logicalMs !== null && !(details.catchesUp && run.runType === 'manual');
  return greatest(runs.filter(counts), (run) => run.logicalMs);
}

function willNeverPass({ state }: TaskInstance, run: DagRun): boolean {
  if (state === 'success' || state === 'skipped') return false;
  return state === 'failed' || state === 'upstream_failed' || isFinished(run);
}
