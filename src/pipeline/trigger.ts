import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { findDag, setPaused } from '../airflow/dags.js';
import { TransientError } from '../airflow/http.js';
import { readRunningTasks } from '../airflow/instances.js';
import { createRun, findRun, listRuns } from '../airflow/runs.js';
import { runIdFor, wasStartedByLongpole } from '../baseline/eligibility.js';
import { LongpoleError } from '../model/errors.js';
import { isFinished, type DagRun } from '../model/run.js';
import { duration, someOf } from '../model/wording.js';
import type { Job } from './job.js';
import type { Target } from './select.js';

const DATE_ATTEMPTS = 10;
const MOST_DATE_SHIFT_SECONDS = 3600;
const LONGEST_POLL_MS = 15_000;
const PROGRESS_MS = 15_000;

/** Starts a run and waits. One that is unfinished at the timeout stays in the journal, for the caller to stop. */
export async function triggerRun(job: Job, target: Target): Promise<DagRun> {
  job.host.signal.throwIfAborted();
  await ensureUnpaused(job, target.dagId);
  const started = await start(job, target);
  job.host.log.info(`${target.dagId}: started ${started.url}`);
  await job.host.onRunStarted?.(started);
  const run = await wait(job, started, target.timeoutSeconds);
  if (isFinished(run)) job.journal.drop(run);
  return run;
}

async function ensureUnpaused({ session, settings, journal }: Job, dagId: string): Promise<void> {
  if (!(await findDag(session, dagId))?.isPaused) return;
  if (!settings.unpause)
    throw new LongpoleError(`${dagId} is paused, so its run cannot go ahead. Unpause it, or set unpause.`);
  journal.add({ dagId });
  await setPaused(session, dagId, false);
}

async function start(job: Job, { dagId, conf }: Target): Promise<DagRun> {
  const stamp = new Date().toISOString().replace(/[-:]|\..*/g, '');
  const runId = runIdFor(job.host.purpose, `${stamp}_${randomBytes(4).toString('hex')}`);
  const asked = job.settings.logicalDate;
  if (asked !== undefined && asked > Date.now()) {
    throw new LongpoleError(
      'logical-date is in the future, and Airflow would hold the run until then. Choose a past date.',
    );
  }
  job.journal.add({ dagId, runId });
  for (let attempt = 0; attempt < DATE_ATTEMPTS; attempt++) {
    const logicalMs = asked === undefined ? Date.now() - 1000 : await freeDate(job, dagId, asked);
    const run = await createRun(job.session, { dagId, runId, logicalMs, conf });
    if (run) return run;
  }
  throw new LongpoleError(`Airflow refused every new run of ${dagId} as a duplicate. Check logical-date.`);
}

/** A DAG has one run for each logical date, so Longpole's own later runs move on by a second each. */
async function freeDate({ session }: Job, dagId: string, askedMs: number): Promise<number> {
  const logicalMs: [number, number] = [askedMs, askedMs + MOST_DATE_SHIFT_SECONDS * 1000];
  const runs = await listRuns(session, dagId, { logicalMs }, MOST_DATE_SHIFT_SECONDS);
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

async function wait(job: Job, started: DagRun, timeoutSeconds: number): Promise<DagRun> {
  const { session, host } = job;
  const { dagId, runId } = started;
  const startMs = Date.now();
  const deadlineMs = startMs + timeoutSeconds * 1000;
  let shownMs = startMs;
  let run = started;
  while (!isFinished(run) && Date.now() < deadlineMs) {
    const pollMs = Math.min(LONGEST_POLL_MS, 500 + (Date.now() - startMs) / 15, deadlineMs - Date.now());
    await sleep(pollMs, undefined, { signal: host.signal });
    try {
      const seen = await findRun(session, dagId, runId);
      if (!seen)
        throw new LongpoleError(`Run ${runId} of ${dagId} was deleted while Longpole waited for it. Try again.`);
      run = seen;
      if (isFinished(run) || Date.now() - shownMs < Math.max(PROGRESS_MS, (shownMs - startMs) / 10)) continue;
      shownMs = Date.now();
      const running = await readRunningTasks(session, run);
      host.log.info(
        `${dagId}: ${run.state} after ${duration((shownMs - startMs) / 1000)}${running.length > 0 ? `, at ${someOf(running)}` : ''}.`,
      );
      // Another job that unpaused the same DAG may have finished and paused it again.
      if (job.settings.unpause) await ensureUnpaused(job, dagId);
    } catch (error) {
      if (!(error instanceof TransientError) || Date.now() >= deadlineMs) throw error;
      host.log.info(`${dagId}: Airflow is not answering. Still waiting.`);
    }
  }
  if (isFinished(run)) host.log.info(`${dagId}: the run ended as ${run.state}.`);
  return run;
}
