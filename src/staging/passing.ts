import { max, min } from 'd3-array';
import { findDag } from '../airflow/dags.js';
import { ACTIVE_STATES, readInstances, readInstancesIn } from '../airflow/instances.js';
import { readPoked } from '../airflow/links.js';
import { withoutDetail } from '../airflow/retries.js';
import { listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { markSuccess } from '../airflow/task-states.js';
import type { ParsedDag } from '../model/parse.js';
import { wasStartedByLongpole } from '../model/run-ids.js';
import type { DagRun, Task } from '../model/run.js';
import { byId } from '../model/workload.js';

// No other DAG has a run dated now, so an ExternalTaskSensor in a triggered run would wait in vain.

/** Each costs a read of all its tasks. */
const RUNS_SEARCHED = 3;

/** The DAG that a sensor waits for, and how long before its own run's date that DAG's run is dated. */
interface Partner {
  taskId: string;
  dagId: string;
  offsetMs: number;
}

/** Sensors that may pass, as what they wait for is there. */
export interface Passage {
  /** The newest logical date of which that is true. */
  logicalMs: number;
  taskIds: string[];
  dagIds: string[];
}

/** Undefined unless it is known what some of the sensors wait for, and that has had a good run. */
export async function passageFor(
  session: Session,
  dagId: string,
  sensors: readonly Task[],
  declared: ParsedDag | undefined,
): Promise<Passage | undefined> {
  const served: (Partner & { logicalMs: number })[] = [];
  for (const partner of await partnersOf(session, dagId, sensors, declared)) {
    if (!(await findDag(session, partner.dagId))) continue;
    const good = await listRuns(session, partner.dagId, { states: ['success'], order: 'logical' });
    const dates = good.flatMap(({ logicalMs }) => (logicalMs === null ? [] : logicalMs + partner.offsetMs));
    const newestMs = max(dates);
    if (newestMs !== undefined) served.push({ ...partner, logicalMs: Math.min(newestMs, session.nowMs - 1000) });
  }
  const logicalMs = min(served, (partner) => partner.logicalMs);
  if (logicalMs === undefined) return undefined;
  return {
    logicalMs,
    taskIds: served.map(({ taskId }) => taskId),
    dagIds: [...new Set(served.map((partner) => partner.dagId))],
  };
}

/** The code tells, or else the log of a run in which the sensor poked. */
async function partnersOf(
  session: Session,
  dagId: string,
  sensors: readonly Task[],
  declared: ParsedDag | undefined,
): Promise<Partner[]> {
  const partners = new Map<string, Partner>();
  const parsed = byId(declared?.tasks ?? []);
  for (const { taskId } of sensors) {
    const sensed = parsed.get(taskId)?.waiting?.sensed;
    if (sensed)
      partners.set(taskId, { taskId, dagId: sensed.dagId, offsetMs: 1000 * (min(sensed.offsetsSeconds ?? []) ?? 0) });
  }
  const isUnknown = ({ taskId }: { taskId: string }): boolean =>
    !partners.has(taskId) && sensors.some((sensor) => sensor.taskId === taskId);
  const runs = sensors.some(isUnknown) ? await listRuns(session, dagId, { order: 'start' }) : [];
  const mayHavePoked = (run: DagRun): boolean =>
    run.startMs !== null && (run.state !== 'success' || !wasStartedByLongpole(run));
  const newestFirst = runs.filter(mayHavePoked).sort((a, b) => (b.startMs ?? 0) - (a.startMs ?? 0));
  for (const run of newestFirst.slice(0, RUNS_SEARCHED)) {
    if (!sensors.some(isUnknown)) break;
    const { rows } = await readInstances(session, run, () => Promise.resolve(sensors.map(({ taskId }) => taskId)));
    for (const sensor of rows.filter((row) => isUnknown(row) && row.tryNumber > 0)) {
      const poked = await readPoked(session, sensor).catch(withoutDetail());
      const pokedMs = max(poked?.logicalMs ?? []);
      const offsetMs = pokedMs === undefined || run.logicalMs === null ? 0 : run.logicalMs - pokedMs;
      if (poked) partners.set(sensor.taskId, { taskId: sensor.taskId, dagId: poked.dagId, offsetMs });
    }
  }
  return [...partners.values()];
}

/** Marks a run's sensors as successes. One that follows other tasks must not pass before those have ended. */
export class Passing {
  private readonly waiting: Set<string>;
  private readonly followers: Set<string>;

  constructor(
    private readonly session: Session,
    tasks: readonly Task[],
    private readonly taskIds: readonly string[],
  ) {
    this.waiting = new Set(taskIds);
    this.followers = new Set(tasks.flatMap(({ downstream }) => downstream));
  }

  async begin(run: DagRun): Promise<void> {
    for (const taskId of this.taskIds) if (!this.followers.has(taskId)) await this.pass(run, taskId);
  }

  async poll(run: DagRun): Promise<void> {
    if (this.waiting.size > 0) await this.among(run, await readInstancesIn(this.session, run, ACTIVE_STATES));
  }

  /** The scheduler may have started a sensor just as it was marked. */
  async among(run: DagRun, active: readonly { taskId: string }[]): Promise<void> {
    for (const { taskId } of active) if (this.taskIds.includes(taskId)) await this.pass(run, taskId);
  }

  private async pass(run: DagRun, taskId: string): Promise<void> {
    await markSuccess(this.session, run, taskId);
    this.waiting.delete(taskId);
  }
}
