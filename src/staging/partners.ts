import { greatest } from 'd3-array';
import { findDag } from '../airflow/dags.js';
import { readInstances } from '../airflow/instances.js';
import { readPoked, runsDated } from '../airflow/links.js';
import { listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { ObstacleError } from '../model/errors.js';
import { wasStartedByLongpole } from '../model/run-ids.js';
import { isFinished, type Dag, type DagRun, type Task, type TaskInstance } from '../model/run.js';

const MINUTE_MS = 60_000;
/** Each costs three requests at a look. */
const MOST_SENSORS_AT_A_LOOK = 5;
/** By then even a busy triggerer has looked once, and a sensor whose partner was there has ended. */
const FIRST_POKE_MS = 60_000;
/** Each costs a read of all its tasks. */
const EARLIER_RUNS_SEARCHED = 3;

/**
 * Finds an ExternalTaskSensor that waits for a run which does not exist, and is not going to.
 * Airflow tells which run that is only once the sensor has started.
 */
export class PartnerGuard {
  /** The sensors whose partners exist, or that give up without one. */
  private readonly cleared = new Set<string>();
  /** The sensors whose partner was missing at the last look. One look is too few, as someone may be starting both DAGs. */
  private readonly lonely = new Set<string>();
  private readonly sensorIds: Set<string>;

  constructor(
    private readonly session: Session,
    tasks: readonly Task[],
    /** The DAGs that this job may yet run with the same logical date. It shrinks as the job goes on. */
    private readonly peerIds: ReadonlySet<string>,
  ) {
    this.sensorIds = new Set(sensorsAmong(tasks).map(({ taskId }) => taskId));
  }

  async look(run: DagRun, active: readonly TaskInstance[]): Promise<void> {
    const sensors = active.filter(({ taskId, url }) => this.sensorIds.has(taskId) && !this.cleared.has(url));
    for (const sensor of sensors.slice(0, MOST_SENSORS_AT_A_LOOK)) {
      const poked = await readPoked(this.session, sensor);
      if (!poked || this.peerIds.has(poked.dagId)) continue;
      const partner = await findDag(this.session, poked.dagId);
      if (poked.logicalMs.length > 0) await this.lookAtDates(run, sensor, poked, partner);
      else await this.lookWithoutDates(sensor, poked.dagId, partner);
    }
  }

  private async lookAtDates(
    run: DagRun,
    sensor: TaskInstance,
    { dagId, logicalMs }: { dagId: string; logicalMs: number[] },
    partner: Dag | undefined,
  ): Promise<void> {
    const lacking = partner ? await this.datesWithoutRun(dagId, logicalMs) : logicalMs;
    if (lacking.length === 0) this.cleared.add(sensor.url);
    const missingMs = lacking.find((ms) => !partner || !mayBeScheduled(partner, ms));
    if (missingMs === undefined) return;
    if (await this.passesAlone(sensor)) this.cleared.add(sensor.url);
    else if (this.lonely.has(sensor.url)) throw await this.refusal(run, sensor, dagId, missingMs);
    else this.lonely.add(sensor.url);
  }

  /** Whatever its date, a sensor waits in vain if its partner has been idle all along, and has no run coming. */
  private async lookWithoutDates(sensor: TaskInstance, dagId: string, partner: Dag | undefined): Promise<void> {
    const { session } = this;
    const sinceMs = sensor.startMs ?? Infinity;
    if (session.nowMs - sinceMs < FIRST_POKE_MS || (partner && isScheduled(partner))) return;
    const runs = partner ? await listRuns(session, dagId, { order: 'start' }) : [];
    if (runs.some((run) => !isFinished(run) || (run.endMs ?? 0) > sinceMs)) return;
    if (await this.passesAlone(sensor)) return void this.cleared.add(sensor.url);
    throw new ObstacleError(
      `${sensor.taskId} of ${sensor.dagId} waits for a run of ${dagId}, which has none going or scheduled. Airflow does not say of which date. ` +
        `Set logical-date so that the sensor finds a good run of ${dagId}.`,
    );
  }

  private async datesWithoutRun(dagId: string, logicalMs: readonly number[]): Promise<number[]> {
    const made = new Set((await runsDated(this.session, dagId, logicalMs)).map((run) => run.logicalMs));
    return logicalMs.filter((ms) => !made.has(ms));
  }

  /** A sensor with `soft_fail` gives up, and its run goes on. Only an earlier run shows that. */
  private async passesAlone({ dagId, taskId }: TaskInstance): Promise<boolean> {
    for (const earlier of await listRuns(this.session, dagId, { states: ['success'] }, EARLIER_RUNS_SEARCHED)) {
      const { rows } = await readInstances(this.session, earlier, () => Promise.resolve([taskId]));
      const sensorRow = rows.find((instance) => instance.taskId === taskId);
      if (sensorRow?.state === 'skipped' && sensorRow.startMs !== sensorRow.endMs) return true;
    }
    return false;
  }

  private async refusal(run: DagRun, sensor: TaskInstance, dagId: string, missingMs: number): Promise<ObstacleError> {
    const freeMs =
      run.logicalMs === null ? undefined : await this.dateWithPartner(run.dagId, dagId, run.logicalMs - missingMs);
    const cure =
      freeMs === undefined
        ? `Run ${dagId} for a date that ${run.dagId} has no run of, and set logical-date to match.`
        : `Set logical-date to ${dateText(freeMs)}, for which it has one.`;
    return new ObstacleError(
      `${sensor.taskId} of ${run.dagId} waits for the run of ${dagId} dated ${dateText(missingMs)}, and there is none. ${cure}`,
    );
  }

  /** The newest date that no run of the DAG has, and that lies `offsetMs` after a good run of its partner. */
  private async dateWithPartner(dagId: string, partnerId: string, offsetMs: number): Promise<number | undefined> {
    const { session } = this;
    if (!(await findDag(session, partnerId))) return undefined;
    const [partners, runs] = await Promise.all([
      listRuns(session, partnerId, { states: ['success'] }),
      listRuns(session, dagId, { order: 'logical' }),
    ]);
    const taken = new Set(runs.map((run) => run.logicalMs));
    // Any other manual run may have microseconds in its date, which logical-date cannot match.
    const exact = partners.filter((run) => (run.logicalMs ?? NaN) % 1000 === 0 || wasStartedByLongpole(run));
    const dates = exact.flatMap(({ logicalMs }) => (logicalMs === null ? [] : logicalMs + offsetMs));
    return greatest(dates.filter((ms) => ms <= session.nowMs && !taken.has(ms)));
  }
}

/** The sensors that wait for a run which someone else must start. */
export function sensorsAmong(tasks: readonly Task[]): Task[] {
  return tasks.filter((task) => task.kind === 'external-sensor' && !mayStartItsPartner(task, tasks));
}

function isScheduled(dag: Dag): dag is Dag & { nextLogicalMs: number } {
  return !dag.isPaused && dag.nextLogicalMs !== null;
}

function mayBeScheduled(dag: Dag, ms: number): boolean {
  if (!isScheduled(dag)) return false;
  const { nextLogicalMs } = dag;
  return ms === nextLogicalMs || (ms > nextLogicalMs && ms % MINUTE_MS === 0);
}

/** Whether the DAG has a task that triggers runs, and that does not wait for the sensor. */
function mayStartItsPartner(sensor: Task, tasks: readonly Task[]): boolean {
  const downstreamOf = new Map(tasks.map(({ taskId, downstream }) => [taskId, downstream]));
  const waiting = new Set([sensor.taskId]);
  // The loop also visits what it adds.
  for (const id of waiting) downstreamOf.get(id)?.forEach((next) => waiting.add(next));
  return tasks.some(({ kind, taskId }) => kind === 'trigger' && !waiting.has(taskId));
}

export function dateText(ms: number): string {
  return new Date(ms).toISOString().replace('.000', '');
}
