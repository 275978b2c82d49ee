import type { RunReader } from '../airflow/reader.js';
import { withoutDetail } from '../airflow/retries.js';
import type { Stored } from '../store/store.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import { wasStartedForReview } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import { analyseEarlier, whyUnfit } from '../trace/analysis.js';
import type { Sampler } from './sampler.js';

/** Enough to know a task's noise. */
export const WANTED_RUNS = 10;
/** Each has cost a request's retries. */
const MOST_UNREADABLE = 3;

export interface History {
  profiles: Profile[];
  origin: Pick<BaselineUsed, 'source' | 'name'>;
  /** The runs that came from Airflow. */
  fetched: ReadonlySet<Profile>;
  /** The store has runs, but none of this DAG. */
  isMissingFromStore: boolean;
  holdsJudgedRun: boolean;
  warnings: string[];
}

/** What a DAG's runs are compared with: its stored history, topped up from Airflow's if it is short. */
export async function historyFor({ target, runs, reader }: Sampler, stored: Stored | undefined): Promise<History> {
  const { dagId, baselineKey, rules } = target;
  const all = stored?.baseline.get(baselineKey) ?? [];
  const kept = all.filter((profile) => !runs.some((run) => isSameRun(profile, run)));

  // A shared server's newer runs may have any branch's code, and a DAG under another name is a branch's own copy.
  const endedByMs = Math.min(kept.at(-1)?.endMs ?? Infinity, ...runs.map((run) => run.endMs ?? Infinity));
  const count = kept.length > 0 && baselineKey !== dagId ? 0 : WANTED_RUNS - kept.length;
  const known = new Set([...all, ...runs].map(({ runId }) => runId));
  const wanted = { endedByMs, count, known, endTaskId: rules.endTaskId };
  const { profiles: fetched, warnings } = await earlierRuns(reader, wanted);

  return {
    profiles: [...fetched, ...kept],
    origin: stored && kept.length > 0 ? { source: stored.source, name: stored.name } : { source: 'airflow' },
    fetched: new Set(fetched),
    isMissingFromStore: stored !== undefined && stored.baseline.size > 0 && all.length === 0,
    holdsJudgedRun: kept.length < all.length,
    warnings,
  };
}

export interface Wanted {
  count: number;
  endedByMs?: number;
  /** The ids of runs to pass over. */
  known?: ReadonlySet<string>;
  endTaskId?: string;
}

/** The newest runs in Airflow that are fit to be history, oldest first. One that cannot be read costs only itself. */
export async function earlierRuns(
  reader: RunReader,
  { count, endedByMs, known, endTaskId }: Wanted,
): Promise<{ profiles: Profile[]; warnings: string[] }> {
  const profiles: Profile[] = [];
  const troubles: string[] = [];
  if (count <= 0) return { profiles, warnings: [] };
  const passOver = (why: string): void => void troubles.push(why);
  const isWanted = (run: DagRun): boolean => !wasStartedForReview(run) && !known?.has(run.runId);
  // Some will turn out to be unfit.
  const candidates = await reader.list.newest({ states: ['success'], endedByMs, count: 2 * count, isWanted, passOver });

  let unreadable = 0;
  for (const [index, run] of candidates.entries()) {
    const next = candidates.slice(index + 1, index + count - profiles.length);
    const record = await reader.read(run, next).catch(withoutDetail(passOver));
    const analysis = record && analyseEarlier(record, endTaskId);
    if (analysis && whyUnfit(analysis) === undefined) profiles.unshift(analysis.profile);
    if (!record) unreadable++;
    if (profiles.length === count || unreadable === MOST_UNREADABLE) break;
  }
  const warning = `Some earlier runs of ${reader.dag.dagId} could not be read, and are left out. ${troubles[0]}`;
  return { profiles, warnings: troubles.length > 0 ? [warning] : [] };
}
