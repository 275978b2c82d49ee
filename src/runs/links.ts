import { readTasks } from '../airflow/graph.js';
import { findChild, findOrigin, findSensed } from '../airflow/links.js';
import type { Session } from '../airflow/session.js';
import { CAPS } from '../model/caps.js';
import { messageOf } from '../model/errors.js';
import type { DagLink } from '../model/profile.js';
import type { RunRecord, TaskInstance } from '../model/run.js';
import { CLOCK_TOLERANCE_MS } from '../trace/timing.js';

/** Finds the runs of other DAGs that a run waited for, on its critical path or off it. */
export class LinkReader {
  readonly warnings = new Set<string>();
  private readonly taskIds = new Map<string, Promise<string[]>>();

  constructor(private readonly session: Session) {}

  async linksOf({ run, tasks, instances }: RunRecord): Promise<DagLink[]> {
    const kinds = new Map(tasks.map(({ taskId, kind }) => [taskId, kind]));
    const ofKind = (kind: string): TaskInstance[] =>
      instances
        .filter(({ taskId, state }) => state === 'success' && kinds.get(taskId) === kind)
        .slice(0, CAPS.linksAcrossDags);
    const origin = async (): Promise<DagLink[]> => {
      const id = await findOrigin(this.session, run);
      return id ? [{ kind: 'origin', taskId: null, dagId: id.dagId, runId: id.runId, otherTaskId: id.taskId }] : [];
    };
    const searches = [
      origin(),
      ...ofKind('external-sensor').map((own) => this.sensed(own)),
      ...ofKind('trigger').map((own) => this.child(own)),
    ];
    const warn = (error: unknown): DagLink[] => {
      this.warnings.add(`A link from ${run.dagId} to another DAG was not recorded: ${messageOf(error)}`);
      return [];
    };
    return (await Promise.all(searches.map((search) => search.catch(warn)))).flat();
  }

  private async sensed(sensor: TaskInstance): Promise<DagLink[]> {
    const sensed = await findSensed(this.session, sensor);
    const first = sensed?.runs[0];
    if (!first) throw new Error(`Airflow no longer says which run ${sensor.taskId} waited for.`);
    const { runs, taskIds, groupId } = sensed;
    const inGroup =
      groupId === null ? [] : (await this.tasksOf(first.dagId)).filter((id) => id.startsWith(`${groupId}.`));
    const awaited = taskIds.length + inGroup.length > 0 ? [...taskIds, ...inGroup] : [null];
    return runs.flatMap(({ dagId, runId }) =>
      awaited.map((otherTaskId): DagLink => ({ kind: 'sensor', taskId: sensor.taskId, dagId, runId, otherTaskId })),
    );
  }

  private async child(operator: TaskInstance): Promise<DagLink[]> {
    const child = await findChild(this.session, operator);
    const wasAwaited =
      child && operator.endMs !== null && (child.endMs ?? Infinity) <= operator.endMs + CLOCK_TOLERANCE_MS;
    return wasAwaited
      ? [{ kind: 'child', taskId: operator.taskId, dagId: child.dagId, runId: child.runId, otherTaskId: null }]
      : [];
  }

  private tasksOf(dagId: string): Promise<string[]> {
    const ids =
      this.taskIds.get(dagId) ?? readTasks(this.session, dagId).then((tasks) => tasks.map(({ taskId }) => taskId));
    this.taskIds.set(dagId, ids);
    return ids;
  }
}
