import { greatest, group } from 'd3-array';
import type { Dag, DagRun, RunRecord, Task, TaskInstance } from '../model/run.js';
import { plural, someOf } from '../model/wording.js';
import { readPools, type Pools } from './dags.js';
import { readNewestVersion, readOldTasks, readTasks } from './graph.js';
import { readEarlierTries, readInstances } from './instances.js';
import type { Session } from './session.js';

/** Earlier tries cost a request for each instance. */
const MOST_RETRIED = 200;

/** Reads runs of one DAG, fetching its graph and limits only once. */
export class RunReader {
  private tasks?: Promise<Task[]>;
  private facts?: Promise<[number | undefined, Pools | undefined]>;
  private readonly oldTasks = new Map<number, Promise<Task[] | undefined>>();

  constructor(
    private readonly session: Session,
    readonly dag: Dag,
  ) {}

  async read(run: DagRun): Promise<RunRecord> {
    const { session, dag } = this;
    const newestTasks = (this.tasks ??= readTasks(session, dag.dagId));
    const [newest, { rows, missing }, [version, pools]] = await Promise.all([
      newestTasks,
      readInstances(session, run, async () => (await newestTasks).map((task) => task.taskId)),
      (this.facts ??= Promise.all([readNewestVersion(session, dag.dagId), readPools(session)])),
    ]);
    const warnings: string[] = [];
    if (missing > 0)
      warnings.push(
        `Rows are missing: Airflow never sent ${plural(missing, 'task instance')} of this run, so the path may be wrong.`,
      );
    if (!pools) warnings.push('The Airflow user may not read pools, so their sizes are left out.');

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
    const instances = mergeLoops(rows, warnings);
    await this.addTries(instances, warnings);
    const limits = {
      maxActiveTasks: dag.maxActiveTasks,
      poolSlots: new Map<string, number>(),
      deferredPools: [],
      ...pools,
    };
    const graph = { tasks: tasks ?? newest, hasOtherGraph: tasks === undefined };
    return { run, ...graph, instances, limits, mayLimitTasks: dag.mayLimitTasks, missingRows: missing, warnings };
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

/** The iterations of a loop share a task id and a map index. They become one instance, first start to last end. */
function mergeLoops(instances: TaskInstance[], warnings: string[]): TaskInstance[] {
  const groups = [...group(instances, (instance) => `${instance.mapIndex} ${instance.taskId}`).values()];
  const looped = groups.filter((group) => group.length > 1).map((group) => group[0]!.taskId);
  if (looped.length === 0) return instances;
  warnings.push(
    `${someOf(looped)} ran in a loop. Longpole times a loop as one step, from its first start to its last end.`,
  );
  return groups.map((group) => {
    const first = greatest(group, (instance) => -(instance.startMs ?? Number.MAX_VALUE))!;
    const last = greatest(group, (instance) => instance.endMs ?? 0)!;
    return {
      ...first,
      endMs: last.endMs,
      state: group.some(({ state }) => state === 'failed') ? 'failed' : last.state,
    };
  });
}
