import { extent } from 'd3-array';
import { readStartingEvents } from '../airflow/assets.js';
import { readTasks } from '../airflow/graph.js';
import { findChild, findOrigin, findSensed, type Sensed } from '../airflow/links.js';
import { mayPass } from '../airflow/retries.js';
import { listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { CAPS } from '../model/caps.js';
import { messageOf } from '../model/errors.js';
import type { DagLink } from '../model/profile.js';
import { starterOf } from '../model/run-ids.js';
import type { DagRun, RunRecord, TaskInstance } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { CLOCK_TOLERANCE_MS } from '../trace/timing.js';

/** What a sensor waited for in the last run whose log was read. */
interface Habit {
  sensed: Sensed;
  /** How long before its own run each awaited one was dated. */
  offsetsMs: number[];
  /** How many more runs may be taken to have done the same. */
  credit: number;
  /** The other DAG's runs, by their logical dates. */
  partners?: Promise<Map<number | null, DagRun>>;
}

/** A log costs three requests. Once two in a row agree, the next is read this many runs later. */
const RUNS_ON_CREDIT = 20;
const MOST_PARTNERS = 10_000;

/** Finds the runs of other DAGs that a run waited for, on its critical path or off it. */
export class LinkReader {
  readonly warnings = new Set<Warning>();
  /** The addresses of the runs of which Airflow failed to give some link, and may give it later. */
  readonly unread = new Set<string>();
  private readonly taskIds = new Map<string, Promise<string[]>>();

  /** With `onlyOrigins`, it leaves out what a run's tasks waited for, which costs their logs. */
  constructor(
    private readonly session: Session,
    private readonly onlyOrigins = false,
  ) {}

  /** The links of each of one DAG's runs, which are given oldest first. Airflow knows most of the newest. */
  async linksOf(records: readonly RunRecord[]): Promise<DagLink[][]> {
    const habits = new Map<string, Habit>();
    const [firstMs = 0, lastMs = 0] = extent(records, ({ run }) => run.logicalMs);
    const links: DagLink[][] = [];
    for (const record of records.toReversed()) links.unshift(await this.linksOfRun(record, habits, [firstMs, lastMs]));
    return links;
  }

  private async linksOfRun(
    { run, tasks, instances }: RunRecord,
    habits: Map<string, Habit>,
    span: [number, number],
  ): Promise<DagLink[]> {
    const kinds = new Map(tasks.map(({ taskId, kind }) => [taskId, kind]));
    const ofKind = (kind: string): TaskInstance[] =>
      instances
        .filter(({ taskId, state }) => !this.onlyOrigins && state === 'success' && kinds.get(taskId) === kind)
        .slice(0, CAPS.linksAcrossDags);
    const sensing = async (sensor: TaskInstance): Promise<DagLink[]> => {
      const key = `${sensor.taskId} ${sensor.mapIndex}`;
      const habit = habits.get(key);
      const assumed = habit && (await this.byHabit(habit, run, sensor, span));
      if (assumed) return this.linksTo(assumed, sensor);
      const sensed = await findSensed(this.session, sensor);
      if (!sensed?.runs.length) throw new Error(`Airflow no longer says which run ${sensor.taskId} waited for.`);
      habits.set(key, habitOf(sensed, run, habit));
      return this.linksTo(sensed, sensor);
    };
    const searches = [
      this.origins(run),
      ...ofKind('external-sensor').map(sensing),
      ...ofKind('trigger').map((instance) => this.child(instance)),
    ];
    const warn = (error: unknown): DagLink[] => {
      if (mayPass(error)) this.unread.add(run.url);
      this.warnings.add({ kind: 'link-not-recorded', dagId: run.dagId, why: messageOf(error) });
      return [];
    };
    return (await Promise.all(searches.map((search) => search.catch(warn)))).flat();
  }

  /** The one that started it comes first. */
  private async origins(run: DagRun): Promise<DagLink[]> {
    const sources =
      starterOf(run) === 'asset'
        ? (await readStartingEvents(this.session, run)).map(({ source }) => source)
        : [await findOrigin(this.session, run)];
    return sources.flatMap((id): DagLink[] =>
      id ? [{ kind: 'origin', taskId: null, dagId: id.dagId, runId: id.runId, otherTaskId: id.taskId }] : [],
    );
  }

  private async byHabit(
    habit: Habit,
    { logicalMs }: DagRun,
    sensor: TaskInstance,
    [firstMs, lastMs]: [number, number],
  ): Promise<Sensed | undefined> {
    const { sensed, offsetsMs } = habit;
    const dagId = sensed.runs[0]?.dagId;
    if (habit.credit === 0 || logicalMs === null || dagId === undefined) return undefined;
    habit.credit--;
    const dates: [number, number] = [firstMs - Math.max(...offsetsMs), lastMs - Math.min(...offsetsMs) + 1];
    habit.partners ??= listRuns(this.session, dagId, { logicalMs: dates, order: 'logical' }, MOST_PARTNERS).then(
      (runs) => new Map(runs.map((run) => [run.logicalMs, run])),
    );
    const partners = await habit.partners;
    const runs = offsetsMs.flatMap((ms) => partners.get(logicalMs - ms) ?? []);
    const isPossible =
      runs.length === offsetsMs.length && runs.every(({ startMs }) => (startMs ?? Infinity) <= (sensor.endMs ?? 0));
    return isPossible ? { ...sensed, runs } : undefined;
  }

  private async linksTo({ runs, taskIds, groupId, pokeSeconds }: Sensed, { taskId }: TaskInstance): Promise<DagLink[]> {
    const links: DagLink[] = [];
    for (const { dagId, runId } of runs) {
      for (const otherTaskId of await this.awaitedIn(dagId, { taskIds, groupId })) {
        links.push({ kind: 'sensor', taskId, dagId, runId, otherTaskId, pokeSeconds });
      }
    }
    return links;
  }

  /** The tasks that a sensor waits for, or null for the whole run. */
  async awaitedIn(
    dagId: string,
    { taskIds, groupId }: Pick<Sensed, 'taskIds' | 'groupId'>,
  ): Promise<(string | null)[]> {
    const inGroup = groupId === null ? [] : (await this.tasksOf(dagId)).filter((id) => id.startsWith(`${groupId}.`));
    return taskIds.length + inGroup.length > 0 ? [...taskIds, ...inGroup] : [null];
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

function habitOf(sensed: Sensed, { logicalMs }: DagRun, before: Habit | undefined): Habit {
  const offsetsMs = sensed.runs.map((run) => (logicalMs ?? NaN) - (run.logicalMs ?? NaN));
  const shapeOf = (sighting: Sensed, offsets: number[]): string =>
    JSON.stringify([sighting.runs[0]?.dagId, sighting.taskIds, sighting.groupId, offsets]);
  const agrees =
    before &&
    !sensed.guessed &&
    !offsetsMs.includes(NaN) &&
    shapeOf(before.sensed, before.offsetsMs) === shapeOf(sensed, offsetsMs);
  const pokeSeconds = sensed.pokeSeconds ?? before?.sensed.pokeSeconds;
  return {
    sensed: { ...sensed, pokeSeconds },
    offsetsMs,
    credit: agrees ? RUNS_ON_CREDIT : 0,
    partners: agrees ? before.partners : undefined,
  };
}
