import type { DagFacts } from '../model/facts.js';
import type { Dag, DagRun, RunRecord, Task, TaskInstance, Try } from '../model/run.js';
import { starterOf } from '../model/run-ids.js';
import type { Warning } from '../model/warning.js';
import { readStartingEvents } from './assets.js';
import { readDetails } from './dags.js';
import { readNewestVersion, readOldTasks, readTasks } from './graph.js';
import { mostInABatch, readEarlierTries, readInstances } from './instances.js';
import type { Rows } from './paging.js';
import { readPools } from './pools.js';
import { ReadAhead } from './read-ahead.js';
import { isBadAnswer, mayPass, withoutDetail } from './retries.js';
import { RunList } from './run-list.js';
import type { Session } from './session.js';

/** Earlier tries cost a request for each instance. */
const MOST_RETRIED = 200;

/** Reads runs of one DAG, fetching its graph only once. */
export class RunReader {
  readonly list: RunList;
  /** Present once the newest tasks have been read. */
  taskSettings?: DagFacts['taskSettings'];
  private tasks?: Promise<Task[]>;
  private version?: Promise<number | undefined>;
  private readonly oldTasks = new Map<number, Promise<Task[] | undefined>>();
  private mostInstances = 0;

  /** `graph` is that of a version which was read before. It becomes that of the newest version of which a run is read. */
  constructor(
    readonly session: Session,
    readonly dag: Dag,
    private readonly readAhead = new ReadAhead(session),
    public graph?: DagFacts['graph'],
  ) {
    this.list = new RunList(session, dag.dagId);
  }

  isExpecting(run: DagRun): boolean {
    return this.readAhead.isExpected(run);
  }

  /** `next` are the runs that will be read after this one, whose instances may then come in the same request. */
  async read(run: DagRun, next: readonly DagRun[] = []): Promise<RunRecord> {
    const { session, dag } = this;
    const [{ tasks, hasOtherGraph }, { rows, missing }] = await Promise.all([
      this.graphOf(run),
      this.instancesOf(run, next),
    ]);
    this.mostInstances = Math.max(this.mostInstances, rows.length);
    const { warnings, ...pools } = await readPools(
      session,
      rows.map(({ pool }) => pool),
    );
    if (missing > 0) warnings.push({ kind: 'rows-missing', count: missing });

    if (hasOtherGraph) warnings.push({ kind: 'graph-unread', version: run.dagVersion });
    const hasUnreadTries = await this.addTries(rows, warnings);
    const details = run.state === 'failed' ? await readDetails(session, dag.dagId) : undefined;
    return {
      run: await this.withDueTime(run),
      tasks,
      hasOtherGraph,
      hasUnreadTries,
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

  private async graphOf({ dagVersion }: DagRun): Promise<Pick<RunRecord, 'tasks' | 'hasOtherGraph'>> {
    const { session, dag, graph } = this;
    if (graph?.version === dagVersion) return { tasks: graph.tasks, hasOtherGraph: false };
    const newest = await this.newestTasks();
    this.taskSettings ??= new Map(newest.map(({ taskId, settings = {} }) => [taskId, settings]));
    const version = await (this.version ??= readNewestVersion(session, dag.dagId, newest.length));
    if (version === dagVersion) this.graph = { version, tasks: newest };
    if (dagVersion === null || version === undefined || dagVersion >= version)
      return { tasks: newest, hasOtherGraph: false };
    if (!this.oldTasks.has(dagVersion))
      this.oldTasks.set(dagVersion, readOldTasks(session, dag.dagId, dagVersion, newest));
    const tasks = await this.oldTasks.get(dagVersion);
    return { tasks: tasks ?? newest, hasOtherGraph: tasks === undefined };
  }

  private async instancesOf(run: DagRun, next: readonly DagRun[]): Promise<Rows<TaskInstance>> {
    const { session, readAhead } = this;
    if (next.length > 0 && !readAhead.isExpected(run)) {
      const size = this.mostInstances || (await this.newestTasks()).length;
      readAhead.expect([run, ...next].slice(0, mostInABatch(session) / Math.max(1, size)), size);
    }
    const rows = await readAhead.take(run);
    if (rows) return { rows, missing: 0 };
    return readInstances(session, run, async () => (await this.newestTasks()).map((task) => task.taskId));
  }

  /** Returns whether some could not be read now, and may be later. */
  private async addTries(instances: TaskInstance[], warnings: Warning[]): Promise<boolean> {
    const wasReset = ({ state, tryNumber, maxTries, endMs }: TaskInstance): boolean =>
      state === null ? tryNumber > 0 || endMs !== null : state === 'upstream_failed' && tryNumber > 0 && maxTries > 0;
    const retried = instances
      .filter((instance) => instance.tryNumber > 1 || wasReset(instance))
      .sort((a, b) => (b.endMs ?? 0) - (a.endMs ?? 0));
    let hasUnread = false;
    const none = (error: unknown): Try[] => {
      if (!isBadAnswer(error)) throw error;
      hasUnread ||= mayPass(error);
      return [];
    };
    await Promise.all(
      retried.slice(0, MOST_RETRIED).map(async (instance) => {
        instance.earlierTries = await readEarlierTries(this.session, instance).catch(none);
      }),
    );
    const dated = (instance: TaskInstance): number =>
      instance.earlierTries.filter((attempt) => attempt.startMs !== null).length;
    const unknown = retried.filter((instance) => dated(instance) < instance.tryNumber - 1);
    if (unknown.length > 0) {
      const taskIds = [...new Set(unknown.map((instance) => instance.taskId))];
      warnings.push({ kind: 'tries-unknown', taskIds });
    }
    return hasUnread;
  }
}
