import type { RunReader } from '../airflow/reader.js';
import type { Session } from '../airflow/session.js';
import type { Stored } from '../baseline/history.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import { wasStartedForReview } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import { analyseEarlier, whyUnfit } from '../trace/analysis.js';
import { newestRuns } from './locate.js';
import type { Sampler } from './sampler.js';

/** Enough to know a task's noise. Each run costs Airflow a request or more. */
export const WANTED_RUNS = 10;

export interface History {
  profiles: Profile[];
  origin: Pick<BaselineUsed, 'source' | 'name'>;
  /** The runs that came from Airflow. */
  fetched: ReadonlySet<Profile>;
  holdsJudgedRun: boolean;
  warnings: string[];
}

/** What a DAG's runs are compared with: its stored history, topped up from Airflow's if it is short. */
export async function historyFor(
  session: Session,
  { target, runs, reader }: Sampler,
  stored: Stored | undefined,
): Promise<History> {
  const { dagId, baselineKey, rules } = target;
  const all = stored?.baseline.get(baselineKey) ?? [];
  const kept = all.filter((profile) => !runs.some((run) => isSameRun(profile, run)));

  // A shared server's newer runs may have any branch's code, and a DAG under another name is a branch's own copy.
  const endedByMs = Math.min(kept.at(-1)?.endMs ?? Infinity, ...runs.map((run) => run.endMs ?? Date.now()));
  const count = kept.length > 0 && baselineKey !== dagId ? 0 : WANTED_RUNS - kept.length;
  const known = new Set([...all, ...runs].map(({ runId }) => runId));
  const fetched = await earlierRuns(session, reader, { endedByMs, count, known, endTaskId: rules.endTaskId });

  const lacksDag = stored !== undefined && stored.baseline.size > 0 && all.length === 0;
  return {
    profiles: [...fetched, ...kept],
    origin: stored && kept.length > 0 ? { source: stored.source, name: stored.name } : { source: 'airflow' },
    fetched: new Set(fetched),
    holdsJudgedRun: kept.length < all.length,
    warnings: lacksDag ? [`The stored baseline has no runs of ${baselineKey}.`] : [],
  };
}

export interface Wanted {
  count: number;
  endedByMs: number;
  /** The ids of runs to pass over. */
  known: ReadonlySet<string>;
  endTaskId?: string;
}

/** The newest runs in Airflow that are fit to be history, oldest first. */
export async function earlierRuns(session: Session, reader: RunReader, wanted: Wanted): Promise<Profile[]> {
  const { count, endedByMs, known, endTaskId } = wanted;
  if (count <= 0) return [];
  const isWanted = (run: DagRun): boolean => !wasStartedForReview(run) && !known.has(run.runId);
  // Some will turn out to be unfit.
  const candidates = await newestRuns(
    session,
    reader.dag.dagId,
    { states: ['success'], endedByMs },
    2 * count,
    isWanted,
  );
  const profiles: Profile[] = [];
  for (const run of candidates) {
    const analysis = analyseEarlier(await reader.read(run), endTaskId);
    if (whyUnfit(analysis) === undefined) profiles.unshift(analysis.profile);
    if (profiles.length === count) break;
  }
  return profiles;
}
