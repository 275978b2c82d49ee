import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { findDag, setPaused } from '../airflow/dags.js';
import { TransientError } from '../airflow/http.js';
import { readRunningTasks } from '../airflow/instances.js';
import { createRun, findRun, listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { LongpoleError } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { runIdFor, wasStartedByLongpole, type Purpose } from '../model/run-ids.js';
import { isFinished, type DagRun } from '../model/run.js';
import { duration, someOf } from '../model/wording.js';
import type { Journal } from './undo.js';

export interface Order {
  dagId: string;
  purpose: Purpose;
  commit?: string;
  conf?: Record<string, unknown>;
  logicalDate?: number;
  timeoutSeconds: number;
  unpause: boolean;
}

export interface Onlooker {
  log: Log;
  signal: AbortSignal;
  onRunStarted?: (run: DagRun) => Promise<void>;
}

/** Another job may take a free date first, but hardly this many times in a row. */
const DATE_ATTEMPTS = 10;
const MOST_DATE_SHIFT_SECONDS = 3600;
/** Polls slow down as a run goes on, so that its end is seen within a fifteenth of its length, or within 15 s. */
const SHORTEST_POLL_MS = 500;
const LONGEST_POLL_MS = 15_000;
const POLLS_IN_A_RUN = 15;
/** Lines of progress come this far apart at first, and later after a tenth of the time so far. */
const PROGRESS_MS = 15_000;

/** Starts runs and waits for them. */
export class Trigger {
  constructor(
    private readonly session: Session,
    private readonly journal: Journal,
    private readonly onlooker: Onlooker,
  ) {}

  /** A run that is unfinished at the timeout stays in the journal, for the caller to stop. */
  async run(order: Order): Promise<DagRun> {
    const { log, signal, onRunStarted } = this.onlooker;
    signal.throwIfAborted();
    await this.ensureUnpaused(order);
    const started = await this.start(order);
    log.info(`${order.dagId}: started ${started.url}`);
    await onRunStarted?.(started);
    const run = await this.wait(started, order);
    if (isFinished(run)) {
      log.info(`${order.dagId}: the run ended as ${run.state}.`);
      this.journal.drop(run);
    }
    return run;
  }

  private async ensureUnpaused({ dagId, unpause }: Order): Promise<void> {
    if (!(await findDag(this.session, dagId))?.isPaused) return;
    if (!unpause)
      throw new LongpoleError(`${dagId} is paused, so its run cannot go ahead. Unpause it, or set unpause.`);
    this.journal.add({ dagId });
    await setPaused(this.session, dagId, false);
  }

  private async start({ dagId, conf, purpose, commit, logicalDate }: Order): Promise<DagRun> {
    const stamp = new Date().toISOString().replace(/[-:]|\..*/g, '');
    const runId = runIdFor(purpose, `${stamp}_${randomBytes(4).toString('hex')}`, commit);
    if (logicalDate !== undefined && logicalDate > Date.now()) {
      throw new LongpoleError(
        'logical-date is in the future, and Airflow would hold the run until then. Choose a past date.',
      );
    }
    this.journal.add({ dagId, runId });
    for (let attempt = 0; attempt < DATE_ATTEMPTS; attempt++) {
      const logicalMs = logicalDate === undefined ? Date.now() - 1000 : await this.freeDate(dagId, logicalDate);
      const run = await createRun(this.session, { dagId, runId, logicalMs, conf });
      if (run) return run;
    }
    throw new LongpoleError(`Airflow refused every new run of ${dagId} as a duplicate. Check logical-date.`);
  }

  /** A DAG has one run for each logical date, so Longpole's own later runs move on by a second each. */
  private async freeDate(dagId: string, askedMs: number): Promise<number> {
    const logicalMs: [number, number] = [askedMs, askedMs + MOST_DATE_SHIFT_SECONDS * 1000];
    const runs = await listRuns(this.session, dagId, { logicalMs }, MOST_DATE_SHIFT_SECONDS);
    const taken = new Map(runs.map((run) => [run.logicalMs, run]));
    const owner = taken.get(askedMs);
    if (owner && !wasStartedByLongpole(owner)) {
      throw new LongpoleError(
        `Run ${owner.runId} of ${dagId} already has that logical-date. Choose another, such as one second later.`,
      );
    }
    let ms = askedMs;
    while (taken.has(ms)) ms += 1000;
    return ms;
  }

  private async wait(started: DagRun, order: Order): Promise<DagRun> {
    const { log, signal } = this.onlooker;
    const startMs = Date.now();
    const deadlineMs = startMs + order.timeoutSeconds * 1000;
    let shownMs = startMs;
    let run = started;
    while (!isFinished(run) && Date.now() < deadlineMs) {
      const pollMs = Math.min(LONGEST_POLL_MS, SHORTEST_POLL_MS + (Date.now() - startMs) / POLLS_IN_A_RUN);
      await sleep(Math.min(pollMs, deadlineMs - Date.now()), undefined, { signal });
      try {
        run = await this.refreshed(run);
        if (isFinished(run) || Date.now() - shownMs < Math.max(PROGRESS_MS, (shownMs - startMs) / 10)) continue;
        shownMs = Date.now();
        await this.showProgress(run, (shownMs - startMs) / 1000);
        // Another job that unpaused the same DAG may have finished and paused it again.
        if (order.unpause) await this.ensureUnpaused(order);
      } catch (error) {
        if (!(error instanceof TransientError) || Date.now() >= deadlineMs) throw error;
        log.info(`${run.dagId}: Airflow is not answering. Still waiting.`);
      }
    }
    return run;
  }

  private async refreshed({ dagId, runId }: DagRun): Promise<DagRun> {
    const run = await findRun(this.session, dagId, runId);
    if (!run) throw new LongpoleError(`Run ${runId} of ${dagId} was deleted while Longpole waited for it. Try again.`);
    return run;
  }

  private async showProgress(run: DagRun, seconds: number): Promise<void> {
    const running = await readRunningTasks(this.session, run);
    const where = running.length > 0 ? `, at ${someOf(running)}` : '';
    this.onlooker.log.info(`${run.dagId}: ${run.state} after ${duration(seconds)}${where}.`);
  }
}
