import { greatest } from 'd3-array';
import { findRun, listRuns } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { LongpoleError } from '../model/errors.js';
import { wasStartedForReview, type Purpose } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';

/** A shared staging server's newest runs may all be those of pull requests. */
const MOST_RUNS_SEARCHED = 1000;

export interface Choice {
  runIds?: readonly string[];
  count: number;
  purpose: Purpose;
}

/** The runs that dag-run-id names, or else the newest finished ones, oldest first. */
export async function locateRuns(
  session: Session,
  dagId: string,
  { runIds, count, purpose }: Choice,
): Promise<DagRun[]> {
  if (runIds?.length) {
    const find = async (runId: string): Promise<DagRun> => {
      // An id copied from the address bar is percent-encoded.
      const decoded = runId.replace(/%3A/gi, ':').replace(/%2B/gi, '+');
      const run = await findRun(session, dagId, decoded);
      if (!run) throw new LongpoleError(`${dagId} has no run "${runId}". Check dag-run-id.`);
      return run;
    };
    return Promise.all(runIds.map(find));
  }
  const wanted = (run: DagRun): boolean => purpose === 'review' || !wasStartedForReview(run);
  const runs = await newestRuns(session, dagId, { states: ['success', 'failed'] }, count, wanted);
  if (runs.length > 0) return runs.reverse();
  const which = purpose === 'base' ? ' apart from any for pull requests' : '';
  throw new LongpoleError(`${dagId} has no finished run${which}. Run it first, or set trigger.`);
}

/** Up to `count` runs that `wanted` accepts, newest first. */
export async function newestRuns(
  session: Session,
  dagId: string,
  filter: { states: string[]; endedByMs?: number },
  count: number,
  wanted: (run: DagRun) => boolean,
): Promise<DagRun[]> {
  // PostgreSQL sorts runs with no end date first. A bound on the date leaves them out, but only on Airflow 2.
  const bounded = { endedByMs: Date.UTC(9000, 0), ...filter };
  for (let most = 100; ; most = MOST_RUNS_SEARCHED) {
    const listed = await listRuns(session, dagId, bounded, most);
    const runs = listed.filter((run) => run.endMs !== null && wanted(run)).slice(0, count);
    if (runs.length === count || listed.length < most || most === MOST_RUNS_SEARCHED) return runs;
  }
}

/** A warning if a run that began after these is still going, as a reader may take the verdict to be about that one. */
export async function newerRunWarnings(session: Session, judged: readonly DagRun[]): Promise<string[]> {
  const newest = judged.at(-1)!;
  const going = await newestGoingRun(session, newest.dagId).catch(() => undefined);
  const newer = going && (going.startMs ?? Infinity) > (newest.startMs ?? 0) ? going : undefined;
  return newer
    ? [
        `The newest run, ${newer.runId}, is still ${newer.state}, so this verdict is about the older run ${newest.runId}.`,
      ]
    : [];
}

export async function newestGoingRun(session: Session, dagId: string): Promise<DagRun | undefined> {
  const going = await listRuns(session, dagId, { states: ['queued', 'running'] });
  return greatest(going, (run) => run.startMs ?? 0);
}
