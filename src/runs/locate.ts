import type { RunList, Search } from '../airflow/run-list.js';
import { findRun } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { LongpoleError } from '../model/errors.js';
import { kindOfRun, wasStartedForReview } from '../model/run-ids.js';
import type { Dag, DagRun } from '../model/run.js';
import type { Warning } from '../model/warning.js';

const FINISHED = ['success', 'failed'];

/** The runs that dag-run-id names. */
export function namedRuns(session: Session, dagId: string, runIds: readonly string[]): Promise<DagRun[]> {
  const find = async (runId: string): Promise<DagRun> => {
    // An id copied from the address bar is percent-encoded.
    const decoded = runId.replace(/%3A/gi, ':').replace(/%2B/gi, '+');
    const run = await findRun(session, dagId, decoded);
    if (!run) throw new LongpoleError(`${dagId} has no run "${runId}". Check dag-run-id.`);
    return run;
  };
  return Promise.all(runIds.map(find));
}

/** Oldest first. */
export async function newestFinishedRuns(list: RunList, count: number, takesReviews: boolean): Promise<DagRun[]> {
  const runs = await list.newest(searchForFinished(count, takesReviews));
  if (runs.length > 0) return runs.reverse();
  throw new LongpoleError(noFinishedRun(list.dagId, takesReviews));
}

export function noFinishedRun(dagId: string, takesReviews = false): string {
  const which = takesReviews ? '' : ' apart from any for pull requests';
  return `${dagId} has no finished run${which}. It needs one run, which trigger can start on staging. trace --running shows one that is going.`;
}

/** For `record`, oldest first. Scheduled runs are counted apart, so that no number of other runs hides them. */
export async function runsToRecord(list: RunList, count: number, dag: Dag): Promise<DagRun[]> {
  const search = searchForFinished(count, false);
  const newest = await list.newestOrdinary(search);
  const isScheduled = (run: DagRun): boolean => kindOfRun(run) === 'scheduled';
  if (newest.length < count || newest.every(isScheduled)) return newest.reverse();
  // The search goes through up to a thousand runs, so it is not made for a DAG that is only ever started by hand.
  const hasSchedule = dag.nextLogicalMs !== null || (await list.recent()).some(isScheduled);
  const scheduled = hasSchedule ? await list.newest({ ...search, isWanted: isScheduled }) : [];
  const older = scheduled.filter(({ runId }) => !newest.some((run) => run.runId === runId));
  return [...newest, ...older].reverse();
}

/** For `trace` and `trends`. Runs for pull requests had code that may never be merged, so they serve only if asked for, or if there are no others. */
export async function runsToShow(
  list: RunList,
  count: number,
  takesReviews: boolean,
): Promise<{ runs: DagRun[]; warnings: Warning[] }> {
  const search = searchForFinished(count, takesReviews);
  // A trace is of the newest run, whatever started it. A trend is of the ordinary ones.
  const runs = (await (count > 1 ? list.newestOrdinary(search) : list.newest(search))).reverse();
  if (runs.length > 0) return { runs, warnings: [] };
  const warning: Warning = { kind: 'only-own-runs', dagId: list.dagId };
  return { runs: await newestFinishedRuns(list, count, true), warnings: [warning] };
}

export async function goingRun(list: RunList, takesReviews: boolean): Promise<DagRun | undefined> {
  return (await list.newestGoing(choosing(takesReviews))) ?? (await list.newestGoing());
}

function searchForFinished(count: number, takesReviews: boolean): Search {
  return { states: FINISHED, count, isWanted: choosing(takesReviews) };
}

function choosing(takesReviews: boolean): (run: DagRun) => boolean {
  return (run) => takesReviews || !wasStartedForReview(run);
}

/** A warning if a run that began after these is still going, as a reader may take the verdict to be about that one. */
export async function newerRunWarnings(list: RunList, judged: readonly DagRun[]): Promise<Warning[]> {
  const newest = judged.at(-1)!;
  const going = await list.newestGoing().catch(() => undefined);
  if (!going || (going.startMs ?? Infinity) <= (newest.startMs ?? 0)) return [];
  return [{ kind: 'newer-run', going, runId: newest.runId }];
}
