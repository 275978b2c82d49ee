import { randomBytes } from 'node:crypto';
import { findDag, setPaused } from '../airflow/dags.js';
import { readTasks } from '../airflow/graph.js';
import { requireRightToRead } from '../airflow/instances.js';
import { NO_PATIENCE } from '../airflow/retries.js';
import { createRun, listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { clearTasks } from '../airflow/task-states.js';
import { requireSomethingToTime } from '../history/ignored.js';
import { LongpoleError, ObstacleError } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { ParsedDag } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import { type Purpose, runIdFor, wasStartedByLongpole } from '../model/run-ids.js';
import { type DagRun, isFinished, type Task, type TaskInstance } from '../model/run.js';
import { someOf } from '../model/wording.js';
import { requireAwaitedPools } from './missing-pools.js';
import { PartnerGuard, sensorsAmong } from './partners.js';
import { type Passage, passageFor, Passing } from './passing.js';
import { NewTaskGuard, requireClearPast } from './past.js';
import { RunWait } from './run-wait.js';
import type { Journal } from './undo.js';

export interface Order {
  dagId: string;
  rules: Rules;
  purpose: Purpose;
  commit?: string;
  conf?: Record<string, unknown>;
  logicalDate?: number;
  /** The DAGs that this job has not finished with. */
  peerIds?: ReadonlySet<string>;
  timeoutSeconds: number;
  unpause: boolean;
  bundleVersion?: string;
  /** The DAG as its code declares it. */
  parsed?: ParsedDag;
  /** Its sensors pass by themselves, as those of the local Airflow do. */
  isAlone?: boolean;
  onPassage?: (passage: Passage) => void;
}

export interface Onlooker {
  log: Log;
  signal: AbortSignal;
  onRunStarted?: (run: DagRun) => Promise<void>;
}

/** Another job may take a free date first, but hardly this many times in a row. */
const DATE_ATTEMPTS = 10;
const MOST_DATE_SHIFT_SECONDS = 3600;

/** Starts runs and waits for them. */
export class Trigger {
  constructor(
    private readonly session: Session,
    private readonly journal: Journal,
    private readonly onlooker: Onlooker,
  ) {}

  /** A run that is unfinished at the timeout stays in the journal, for the caller to stop. */
  async run(order: Order): Promise<DagRun> {
    const { session, onlooker } = this;
    const { dagId, parsed, logicalDate } = order;
    onlooker.signal.throwIfAborted();
    const tasks = await this.preflight(order);
    const sensors = order.isAlone ? [] : sensorsAmong(tasks).filter(({ isMapped }) => !isMapped);
    const passage = await passageFor(session, dagId, sensors, parsed);
    try {
      return await this.runWith(order, tasks, passage);
    } catch (error) {
      if (!(error instanceof ObstacleError) || logicalDate !== undefined) throw error;
      // A sensor that has waited in vain has shown what it waits for.
      const shown = await passageFor(session, dagId, sensors, parsed);
      if (!shown || shown.taskIds.length === passage?.taskIds.length) throw error;
      await this.journal.undo(dagId);
      return this.runWith(order, tasks, shown);
    }
  }

  /** Has some tasks of one of Longpole's own runs go again. */
  async repeat(order: Order, run: DagRun, taskIds: readonly string[]): Promise<DagRun> {
    const { session, onlooker } = this;
    onlooker.signal.throwIfAborted();
    await this.ensureUnpaused(order);
    this.journal.add({ dagId: run.dagId, runId: run.runId });
    await clearTasks(session, run, taskIds);
    const inspect = async (): Promise<void> => (order.unpause ? this.ensureUnpaused(order) : undefined);
    const wait = new RunWait(session.waiting(NO_PATIENCE), onlooker, { ...run, state: 'queued' }, inspect);
    return this.ended(await wait.until(order.timeoutSeconds));
  }

  private async runWith(order: Order, tasks: readonly Task[], passage: Passage | undefined): Promise<DagRun> {
    const { session, onlooker } = this;
    const { dagId, logicalDate, peerIds = new Set() } = order;
    const logicalMs = await this.dateFor(order, passage);
    await requireClearPast(session, dagId, tasks, logicalMs);
    await this.ensureUnpaused(order);
    const started = await this.start(order, logicalMs, passage);
    // At the very date that was asked for, the sensors can see for themselves.
    const passedIds = passage && started.logicalMs !== logicalDate ? passage.taskIds : [];
    // A poll that fails is followed by the next, so it waits for nothing.
    const polling = session.waiting(NO_PATIENCE);
    const passing = new Passing(session, tasks, passedIds);
    await passing.begin(started);
    if (passage && passedIds.length > 0) order.onPassage?.({ ...passage, logicalMs: started.logicalMs ?? logicalMs });
    onlooker.log.info(`${dagId}: started ${started.url || started.runId}`);
    if (passedIds.length > 0) onlooker.log.info(`${dagId}: letting the sensor ${someOf(passedIds)} pass.`);
    await onlooker.onRunStarted?.(started);

    const partners = new PartnerGuard(
      polling,
      order.isAlone ? [] : tasks,
      logicalDate === undefined ? new Set() : peerIds,
    );
    const newTasks = new NewTaskGuard(polling, tasks);
    const inspect = async (going: DagRun, active: readonly TaskInstance[]): Promise<void> => {
      // Another job that unpaused the same DAG may have finished and paused it again.
      if (order.unpause) await this.ensureUnpaused(order);
      await passing.among(going, active);
      if (active.length > 0)
        return partners.look(
          going,
          active.filter(({ taskId }) => !passedIds.includes(taskId)),
        );
      await requireClearPast(polling, dagId, tasks, going.logicalMs ?? logicalMs);
      await newTasks.look(going);
      await requireAwaitedPools(polling, going);
    };
    const wait = new RunWait(polling, onlooker, started, inspect, (going) => passing.poll(going));
    return this.ended(await wait.until(order.timeoutSeconds));
  }

  private ended(run: DagRun): DagRun {
    if (isFinished(run)) {
      this.onlooker.log.info(`${run.dagId}: the run ended as ${run.state}.`);
      this.journal.drop(run);
    }
    return run;
  }

  /** Fails now for whatever would otherwise fail only after the run. Gives the DAG's tasks. */
  private async preflight({ dagId, rules }: Order): Promise<Task[]> {
    const { session } = this;
    const [tasks] = await Promise.all([readTasks(session, dagId), requireRightToRead(session, dagId)]);
    requireSomethingToTime(
      tasks.map(({ taskId }) => ({ id: taskId })),
      rules,
    );
    return tasks;
  }

  private async ensureUnpaused({ dagId, unpause }: Order): Promise<void> {
    if (!(await findDag(this.session, dagId))?.isPaused) return;
    if (!unpause)
      throw new LongpoleError(`${dagId} is paused, so its run cannot go ahead. Unpause it, or set unpause.`);
    this.journal.add({ dagId });
    await setPaused(this.session, dagId, false);
  }

  private async start(order: Order, firstChoiceMs: number, passage: Passage | undefined): Promise<DagRun> {
    const { dagId, conf, purpose, commit, bundleVersion } = order;
    const stamp = new Date(this.session.nowMs).toISOString().replace(/[-:]|\..*/g, '');
    const runId = runIdFor(purpose, `${stamp}_${randomBytes(4).toString('hex')}`, commit);
    this.onlooker.signal.throwIfAborted();
    this.journal.add({ dagId, runId });
    for (let attempt = 0; attempt < DATE_ATTEMPTS; attempt++) {
      const logicalMs = attempt === 0 ? firstChoiceMs : await this.dateFor(order, passage);
      const run = await createRun(this.session, { dagId, runId, logicalMs, conf, bundleVersion });
      if (run) return run;
    }
    throw new LongpoleError(`Airflow refused every new run of ${dagId} as a duplicate. Check logical-date.`);
  }

  /** Airflow holds a run back until its logical date has come. */
  private async dateFor({ dagId, logicalDate }: Order, passage: Passage | undefined): Promise<number> {
    const { nowMs } = this.session;
    if (logicalDate === undefined) return passage ? this.freeDate(dagId, passage.logicalMs, false) : nowMs - 1000;
    if (logicalDate <= nowMs) return this.freeDate(dagId, logicalDate, true);
    throw new LongpoleError(
      'logical-date is in the future, and Airflow would hold the run until then. Choose a past date.',
    );
  }

  /** A DAG has one run for each logical date, so Longpole's own later runs move on by a second each. */
  private async freeDate(dagId: string, askedMs: number, isUsers: boolean): Promise<number> {
    const logicalMs: [number, number] = [askedMs, askedMs + MOST_DATE_SHIFT_SECONDS * 1000];
    const runs = await listRuns(this.session, dagId, { logicalMs }, MOST_DATE_SHIFT_SECONDS);
    const taken = new Map(runs.map((run) => [run.logicalMs, run]));
    const owner = taken.get(askedMs);
    if (isUsers && owner && !wasStartedByLongpole(owner)) {
      throw new LongpoleError(
        `Run ${owner.runId} of ${dagId} already has that logical-date. Choose another, such as one second later.`,
      );
    }
    let ms = askedMs;
    while (taken.has(ms)) ms += 1000;
    return ms;
  }
}
