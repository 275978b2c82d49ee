import { greatest, group, max, sort } from 'd3-array';
import { findDag } from '../../airflow/dags.js';
import { ACTIVE_STATES } from '../../airflow/instances.js';
import { readPoked, runsDated } from '../../airflow/links.js';
import { RunReader } from '../../airflow/reader.js';
import { withoutDetail } from '../../airflow/retries.js';
import type { Session } from '../../airflow/session.js';
import type { Wait } from '../../model/forecast.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { type Dag, type DagRun, isFinished, isSensor, type RunRecord, type TaskInstance } from '../../model/run.js';
import type { Warning } from '../../model/warning.js';
import type { OpenRun } from '../../replay/outlook.js';
import { analyseEarlier } from '../../trace/analysis.js';
import { progressOf } from '../../trace/progress.js';
import type { EarlierChain } from './earlier-chain.js';

type Link = OpenRun['links'][number];

/** Each costs some ten requests, at a time when Airflow may be in trouble. */
const MOST_DAGS = 12;
const MOST_SENSORS = 10;
/** A sensor that has waited this many times as long as it ever did is named, though its data may yet come. */
const OVERDUE = 1.5;

/** Reads how far a run has come, and the runs before it in its chain. */
export class TonightReader {
  /** The run that was asked about comes first. */
  readonly openRuns: OpenRun[] = [];
  readonly waits: Wait[] = [];
  readonly warnings: Warning[] = [];
  private readonly seen = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly earlier: EarlierChain,
    /** Without it, only the links that a stored history has are followed. */
    private readonly readsSensors: boolean,
  ) {}

  /** Adds a DAG's run that is going or, without one, its next. Gives undefined if nothing says how that will go. */
  async add(
    reader: RunReader,
    record: RunRecord | undefined,
    dueMs = reader.dag.nextDueMs,
  ): Promise<OpenRun | undefined> {
    const { dagId } = reader.dag;
    this.seen.add(dagId);
    const history = await this.earlier.historyOf(
      dagId,
      record && { run: record.run, size: record.instances.length, reader },
    );
    const { nowMs } = this.session;
    const links: Link[] = [];
    const openRun: OpenRun | undefined = history && {
      key: dagId,
      history,
      run: record ? analyseEarlier(record).profile : lastOf(history.runs).quiet,
      progress: progressOf(record?.instances ?? [], nowMs),
      dueMs: record?.run.dueMs ?? dueMs ?? nowMs,
      hasStarted: record !== undefined,
      links,
    };
    if (openRun) this.openRuns.push(openRun);

    if (record) links.push(...(await this.sensing(record, history)));
    const live = new Set(links.map(({ taskId }) => taskId));
    const usual = (history?.runs.findLast(({ profile }) => profile.links.length > 0)?.profile.links ?? []).filter(
      ({ kind, taskId }) =>
        kind === 'origin'
          ? !record
          : kind === 'sensor' && !live.has(taskId) && !openRun?.progress.get(taskId ?? '')?.includes('done'),
    );
    const previous = greatest((await reader.list.recent()).filter(isFinished), ({ endMs }) => endMs ?? 0);
    for (const [otherId, ofOther] of group(usual, (link) => link.dagId)) {
      await this.usually(dagId, otherId, ofOther, (run) => wasWaitedFor(run, previous, history));
      links.push(...ofOther);
    }
    return openRun;
  }

  /** The sensors that are waiting now say exactly what for. */
  private async sensing({ run, tasks, instances }: RunRecord, history: History | undefined): Promise<Link[]> {
    const kinds = new Map(tasks.map(({ taskId, kind }) => [taskId, kind]));
    const waiting = instances.filter(
      ({ taskId, state }) => isSensor(kinds.get(taskId) ?? 'task') && ACTIVE_STATES.includes(state ?? ''),
    );
    const links: Link[] = [];
    for (const sensor of waiting.slice(0, MOST_SENSORS)) {
      const isRead = this.readsSensors && kinds.get(sensor.taskId) === 'external-sensor';
      const poked = isRead ? await readPoked(this.session, sensor).catch(withoutDetail()) : undefined;
      if (!poked?.logicalMs.length) {
        if (isOverdue(sensor, run, history, this.session.nowMs))
          this.waits.push({ dagId: run.dagId, taskId: sensor.taskId, stuck: 'overdue' });
        continue;
      }
      const dag = await findDag(this.session, poked.dagId);
      const awaited = dag ? await this.earlier.links.awaitedIn(poked.dagId, poked) : [null];
      const expected = awaited.map((otherTaskId): Link => ({
        kind: 'sensor',
        taskId: sensor.taskId,
        dagId: poked.dagId,
        otherTaskId,
      }));
      const logicalMs = Math.max(...poked.logicalMs);
      const [other] = dag ? await runsDated(this.session, poked.dagId, [logicalMs]) : [];
      await this.follow(run.dagId, expected, dag, other, dag && !other ? dueMsFor(dag, logicalMs) : undefined);
      links.push(...expected);
    }
    return links;
  }

  /** Follows the other DAG's newest run or, if an earlier night has had that one, its next. */
  private async usually(
    dagId: string,
    otherId: string,
    links: Link[],
    isSpent: (run: DagRun) => boolean,
  ): Promise<void> {
    const dag = await findDag(this.session, otherId);
    const { list } = dag ? new RunReader(this.session, dag) : {};
    const recent = (await list?.recent()) ?? [];
    const newest = (await list?.newestGoing()) ?? greatest(recent, ({ endMs }) => endMs ?? 0);
    const run = newest && !isSpent(newest) ? newest : undefined;
    // Airflow 2 names no next date while a DAG is at its max_active_runs.
    const dueMs = dag?.nextDueMs ?? (newest && !isFinished(newest) ? dueMsAfter(recent) : undefined);
    await this.follow(dagId, links, dag, run, dueMs);
  }

  /** `dueMs` is when the other DAG's schedule will make the run, if there is none yet. */
  private async follow(
    dagId: string,
    links: Link[],
    dag: Dag | undefined,
    run: DagRun | undefined,
    dueMs?: number | null,
  ): Promise<void> {
    const [first] = links;
    const taskIds = links.flatMap(({ otherTaskId }) => otherTaskId ?? []);
    // A run succeeds even if it skips the task that is waited for.
    if (!first || (run?.state === 'success' && taskIds.length === 0)) return;
    const wait: Wait = { dagId, taskId: first.taskId, other: { dagId: first.dagId, taskIds: [...new Set(taskIds)] } };
    const reader = dag && new RunReader(this.session, dag);
    const record = run && (await reader?.read(run));
    const isDone = (id: string): boolean =>
      record?.instances.every(({ taskId, state }) => taskId !== id || state === 'success') === true;
    const states = (record?.instances ?? []).filter(({ taskId }) => taskIds.includes(taskId)).map(({ state }) => state);
    const isSkipped = states.length > 0 && states.every((state) => state === 'skipped');
    if (!isSkipped && (run?.state === 'success' || (taskIds.length > 0 && taskIds.every(isDone)))) return;
    this.waits.push(wait);

    if (!reader || reader.dag.isStale) wait.stuck = 'gone';
    else if ([run?.state, ...states].some((state) => state?.endsWith('failed'))) wait.stuck = 'failed';
    else if (isSkipped) wait.stuck = 'skipped';
    else if (reader.dag.isPaused) wait.stuck = 'paused';
    if (!reader || wait.stuck || this.seen.has(first.dagId)) return;
    const openRun = this.seen.size < MOST_DAGS ? await this.add(reader, record, dueMs ?? null) : undefined;
    if (!run && dueMs == null && !openRun?.links.some(({ kind }) => kind === 'origin')) wait.stuck = 'unscheduled';
    else if (!openRun) this.warnings.push({ kind: 'wait-untimed', dagId: first.dagId });
  }
}

/** Whether another DAG's run served a DAG's previous run, and so will not serve its next. It may well outlast that run. */
function wasWaitedFor(other: DagRun, previous: DagRun | undefined, history: History | undefined): boolean {
  const served = (history?.runs ?? []).flatMap(({ profile }) => {
    const link = profile.links.find(({ dagId }) => dagId === other.dagId);
    return link ? [{ runId: profile.runId, otherRunId: link.runId }] : [];
  });
  // An hourly DAG may wait for the same run of a daily one all day.
  const isShared = new Set(served.map(({ otherRunId }) => otherRunId)).size <= served.length / 2;
  if (!previous || (isShared && served.length > 0)) return false;
  const known = served.find(({ runId }) => runId === previous.runId);
  if (known?.otherRunId === other.runId) return true;
  return (other.startMs ?? Infinity) <= ((known ? previous.startMs : previous.endMs) ?? 0);
}

function dueMsAfter(runs: readonly DagRun[]): number | undefined {
  const dues = sort(runs.flatMap(({ runType, dueMs }) => (runType === 'scheduled' ? (dueMs ?? []) : [])));
  const [before, last] = dues.slice(-2);
  return before === undefined || last === undefined ? undefined : 2 * last - before;
}

/** Undefined if the DAG's schedule has passed that date, or never comes to it. */
function dueMsFor({ nextLogicalMs, nextDueMs }: Dag, logicalMs: number): number | undefined {
  if (nextLogicalMs === null || logicalMs < nextLogicalMs) return undefined;
  return (nextDueMs ?? nextLogicalMs) + logicalMs - nextLogicalMs;
}

function isOverdue(
  { taskId }: TaskInstance,
  { startMs }: DagRun,
  history: History | undefined,
  nowMs: number,
): boolean {
  const ends = history?.runs.flatMap(
    ({ profile }) => profile.tasks.find(({ id }) => id === taskId)?.sensorEndSeconds ?? [],
  );
  return (nowMs - (startMs ?? nowMs)) / 1000 > OVERDUE * (max(ends ?? []) ?? Infinity);
}
