import { starterOf } from '../model/run-ids.js';
import type { Dag, DagRun, RunRecord, Task, TaskInstance } from '../model/run.js';
import { plural, someOf } from '../model/wording.js';
import { readStartingEvents } from './assets.js';
import { readDetails } from './dags.js';
import { readNewestVersion, readOldTasks, readTasks } from './graph.js';
import { readEarlierTries, readInstances, readInstancesTogether, runsInABatch } from './instances.js';
import type { Rows } from './paging.js';
import { readPools } from './pools.js';
import { withoutDetail } from './retries.js';
import { RunList } from './run-list.js';
import type { Session } from './session.js';

/** Earlier tries cost a request for each instance. */
const MOST_RETRIED = 200;

/** Reads runs of one DAG, fetching its graph only once. */
export class RunReader {
  readonly list: RunList;
  private tasks?: Promise<Task[]>;
  private version?: Promise<number | undefined>;
  private readonly oldTasks = new Map<number, Promise<Task[] | undefined>>();
  private readonly readAhead = new Map<string, TaskInstance[]>();
  private mostInstances = 0;

  constructor(
    readonly session: Session,
    readonly dag: Dag,
  ) {
    this.list = new RunList(session, dag.dagId);
  }

  /** `next` are the runs that will be read after this one, whose instances may then come in the same request. */
  async read(run: DagRun, next: readonly DagRun[] = []): Promise<RunRecord> {
    const { session, dag } = this;
    const [newest, { rows, missing }, version] = await Promise.all([
      this.newestTasks(),
      this.instancesOf(run, next),
      (this.version ??= this.newestTasks().then((tasks) => readNewestVersion(session, dag.dagId, tasks.length))),
    ]);
    this.mostInstances = Math.max(this.mostInstances, rows.length);
    const { warnings, ...pools } = await readPools(
      session,
      rows.map(({ pool }) => pool),
    );
    if (missing > 0)
      warnings.push(
        `Rows are missing: Airflow never sent ${plural(missing, 'task instance')} of this run, so the path may be wrong.`,
      );

    let tasks: Task[] | undefined = newest;
    if (run.dagVersion !== null && version !== undefined && run.dagVersion < version) {
      if (!this.oldTasks.has(run.dagVersion)) {
        this.oldTasks.set(run.dagVersion, readOldTasks(session, dag.dagId, run.dagVersion, newest));
      }
      tasks = await this.oldTasks.get(run.dagVersion);
      if (!tasks)
        warnings.push(
          `The graph of DAG version ${run.dagVersion} could not be read, so the newest and the run's dates stand in for it.`,
        );
    }
    await this.addTries(rows, warnings);
    const details = run.state === 'failed' ? await readDetails(session, dag.dagId) : undefined;
    return {
      run: await this.withDueTime(run),
      tasks: tasks ?? newest,
      hasOtherGraph: tasks === undefined,
      instances: rows,
      limits: { maxActiveTasks: dag.maxActiveTasks, ...pools },
      mayLimitTasks: dag.mayLimitTasks,
      runTimeoutSeconds: details?.runTimeoutSeconds ?? undefined,
      missingRows: missing,
      warnings,
    };
  }

  /** A run that assets start is made only once max_active_runs has room, so its own dates hide that wait. */
  private async withDueTime(run: DagRun): Promise<DagRun> {
    if (starterOf(run) !== 'asset') return run;
    const [event] = (await readStartingEvents(this.session, run).catch(withoutDetail())) ?? [];
    return event?.atMs ? { ...run, dueMs: Math.min(event.atMs, run.dueMs ?? Infinity) } : run;
  }

  private newestTasks(): Promise<Task[]> {
    return (this.tasks ??= readTasks(this.session, this.dag.dagId));
  }

  private async instancesOf(run: DagRun, next: readonly DagRun[]): Promise<Rows<TaskInstance>> {
    const { session, readAhead } = this;
    if (next.length > 0 && !readAhead.has(run.runId)) {
      const size = this.mostInstances || (await this.newestTasks()).length;
      const runs = [run, ...next].slice(0, runsInABatch(session, size));
      const found = runs.length > 1 ? await readInstancesTogether(session, runs) : undefined;
      for (const { runId } of runs) readAhead.set(runId, found?.get(runId) ?? []);
    }
    const rows = readAhead.get(run.runId) ?? [];
    readAhead.delete(run.runId);
    if (rows.length > 0) return { rows, missing: 0 };
    return readInstances(session, run, async () => (await this.newestTasks()).map((task) => task.taskId));
  }

  private async addTries(instances: TaskInstance[], warnings: string[]): Promise<void> {
    const retried = instances
      .filter((instance) => instance.tryNumber > 1)
      .sort((a, b) => (b.endMs ?? 0) - (a.endMs ?? 0));
    await Promise.all(
      retried.slice(0, MOST_RETRIED).map(async (instance) => {
        instance.earlierTries = (await readEarlierTries(this.session, instance)) ?? [];
      }),
    );
    const dated = (instance: TaskInstance): number =>
      instance.earlierTries.filter((attempt) => attempt.startMs !== null).length;
    const unknown = retried.filter((instance) => dated(instance) < instance.tryNumber - 1);
    if (unknown.length > 0) {
      const ids = someOf([...new Set(unknown.map((instance) => instance.taskId))]);
      warnings.push(`Some earlier tries of ${ids} are not known, so their time counts as ready time.`);
    }
  }
}
