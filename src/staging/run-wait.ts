import { setTimeout as sleep } from 'node:timers/promises';
import { ACTIVE_STATES, readInstancesIn } from '../airflow/instances.js';
import { OutageError, TransientError } from '../airflow/retries.js';
import { findRun } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { LongpoleError, messageOf, ObstacleError } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { isFinished, type DagRun, type TaskInstance } from '../model/run.js';
import { duration, someOf } from '../model/wording.js';

/** Polls slow down as a run goes on, so that its end is seen within a fifteenth of its length, or within 15 s. */
const SHORTEST_POLL_MS = 500;
const LONGEST_POLL_MS = 15_000;
const POLLS_IN_A_RUN = 15;
/** Looks at the run's tasks come this far apart at first, and later after a tenth of the time so far. */
const LOOK_MS = 15_000;
/** A healthy Airflow that answers 500 to this many polls in a row cannot write the run out, and never will. */
const MOST_FAULTY_POLLS = 5;

/** Waits for one run to end, and says now and then how far it has come. */
export class RunWait {
  private readonly startMs = Date.now();
  private lookedMs = this.startMs;
  private isAnswering = true;
  private faultyPolls = 0;

  constructor(
    private readonly session: Session,
    private readonly onlooker: { log: Log; signal: AbortSignal },
    private run: DagRun,
    /** Called at each look. An ObstacleError from it ends the wait. */
    private readonly inspect: (run: DagRun, active: readonly TaskInstance[]) => Promise<void>,
    private readonly onPoll?: (run: DagRun) => Promise<void>,
  ) {}

  /** Gives the run as it was last seen, which is unfinished if the time ran out. */
  async until(timeoutSeconds: number): Promise<DagRun> {
    const { log, signal } = this.onlooker;
    const deadlineMs = this.startMs + timeoutSeconds * 1000;
    while (!isFinished(this.run) && Date.now() < deadlineMs) {
      const pollMs = Math.min(LONGEST_POLL_MS, SHORTEST_POLL_MS + (Date.now() - this.startMs) / POLLS_IN_A_RUN);
      await sleep(Math.min(pollMs, deadlineMs - Date.now()), undefined, { signal });
      try {
        await this.refresh();
        if (!isFinished(this.run)) await this.onPoll?.(this.run);
        this.isAnswering = true;
        this.faultyPolls = 0;
      } catch (error) {
        if (error instanceof TransientError && error.trouble === 'fault') this.faultyPolls++;
        const mayPass = error instanceof TransientError || error instanceof OutageError;
        if (!mayPass || this.faultyPolls === MOST_FAULTY_POLLS || Date.now() >= deadlineMs) throw error;
        if (this.isAnswering) log.info(`${this.run.dagId}: Airflow is not answering. Still waiting.`);
        this.isAnswering = false;
      }
      if (this.isAnswering && !isFinished(this.run)) await this.lookIfDue();
    }
    return this.run;
  }

  private async refresh(): Promise<void> {
    const { dagId, runId } = this.run;
    const run = await findRun(this.session, dagId, runId);
    if (!run) throw new LongpoleError(`Run ${runId} of ${dagId} was deleted while Longpole waited for it. Try again.`);
    this.run = run;
  }

  /** The run does not need a look, so one that fails costs only itself. */
  private async lookIfDue(): Promise<void> {
    const { run, startMs, onlooker } = this;
    if (Date.now() - this.lookedMs < Math.max(LOOK_MS, (this.lookedMs - startMs) / 10)) return;
    this.lookedMs = Date.now();
    try {
      const active = await readInstancesIn(this.session, run, ACTIVE_STATES);
      const where = active.length > 0 ? `, at ${someOf([...new Set(active.map(({ taskId }) => taskId))])}` : '';
      onlooker.log.info(`${run.dagId}: ${run.state} after ${duration((this.lookedMs - startMs) / 1000)}${where}.`);
      await this.inspect(run, active);
    } catch (error) {
      if (error instanceof ObstacleError || !(error instanceof LongpoleError)) throw error;
      onlooker.log.debug(messageOf(error));
    }
  }
}
