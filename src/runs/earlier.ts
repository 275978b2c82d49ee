import type { RunReader } from '../airflow/reader.js';
import { withoutDetail } from '../airflow/retries.js';
import { prepareHistory } from '../history/history.js';
import type { Target } from '../job/select.js';
import { recordsIn } from '../ledger/ledger.js';
import type { Outlook } from '../model/forecast.js';
import type { Origin } from '../model/history.js';
import { lastOf, newestOf, type NonEmpty } from '../model/lists.js';
import { isSameRun, type Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import { kindOfRun, wasStartedForReview } from '../model/run-ids.js';
import type { DagRun, RunRecord } from '../model/run.js';
import { MINUTE_MS } from '../model/time.js';
import type { Warning } from '../model/warning.js';
import { outlookOf } from '../replay/outlook.js';
import type { Stored } from '../store/store.js';
import { analyseEarlier, whyUnfit } from '../trace/analysis.js';
import type { LinkReader } from './links.js';
import type { Sampler } from './sampler.js';

/** Enough to know a task's noise. */
export const WANTED_RUNS = 10;
/** Each has cost a request's retries. */
const MOST_UNREADABLE = 3;

export interface BaselineRuns {
  profiles: Profile[];
  origin: Origin;
  /** The ids of the runs that came from Airflow. */
  fetched: ReadonlySet<string>;
  /** The store has runs, but none of this DAG. */
  isMissingFromStore: boolean;
  holdsJudgedRun: boolean;
  warnings: Warning[];
}

/**
 * What a DAG's runs are compared with: its stored history, topped up from Airflow's if it is short.
 * `actedMs` is when Longpole began to act on Airflow, if it did. Any run that ended later may have had the change.
 */
export async function baselineRunsFor(
  { target, runs, reader }: Sampler,
  stored: Stored | undefined,
  actedMs?: number,
): Promise<BaselineRuns> {
  const { dagId, baselineKey, rules } = target;
  const all = stored?.baseline.copyOf(baselineKey) ?? [];
  const kept = all.filter((profile) => !runs.some((run) => isSameRun(profile, run)));

  // A shared server's newer runs may have any branch's code, and a DAG under another name is a branch's own copy.
  const judgedMs = runs.map(({ queuedMs, endMs }) => (actedMs === undefined ? endMs : queuedMs) ?? endMs ?? Infinity);
  const endedByMs = Math.min(kept.at(-1)?.endMs ?? Infinity, actedMs ?? Infinity, ...judgedMs);
  const count = kept.length > 0 && baselineKey !== dagId ? 0 : WANTED_RUNS - kept.length;
  const known = new Set([...all, ...runs].map(({ runId }) => runId));
  const wanted = { endedByMs, count, known, endTaskId: rules.endTaskId };
  const { profiles, warnings } = await earlierRuns(reader, wanted);
  const isStartedByHand = kept.length === 0 && runs.every((run) => kindOfRun(run) === 'manual');
  const fetched = isStartedByHand && wasReleasedByUnpausing(profiles) ? profiles.slice(0, -1) : profiles;

  return {
    profiles: [...fetched, ...kept],
    origin: stored && kept.length > 0 ? stored.origin : { source: 'airflow' },
    fetched: new Set(fetched.map(({ runId }) => runId)),
    isMissingFromStore: stored !== undefined && stored.baseline.size > 0 && all.length === 0,
    holdsJudgedRun: kept.length < all.length,
    warnings,
  };
}

/**
 * Whoever unpauses a DAG to try a change also releases its newest scheduled run, which goes first and has that change.
 * Such a run is made late, or is the first of its schedule for a while.
 */
function wasReleasedByUnpausing(history: readonly Profile[]): boolean {
  const [before, newest] = [history.at(-2), history.at(-1)];
  if (!before || !newest || newest.commit !== null || kindOfRun(newest) !== 'scheduled') return false;
  return newest.startMs - newest.dueMs > MINUTE_MS || kindOfRun(before) !== 'scheduled';
}

export interface Wanted {
  count: number;
  endedByMs?: number;
  /** The ids of runs to pass over. */
  known?: ReadonlySet<string>;
  endTaskId?: string;
  /** With it, the runs get their links to other DAGs. */
  links?: LinkReader;
}

/** The newest runs in Airflow that are fit to be history, oldest first. One that cannot be read costs only itself. */
export async function earlierRuns(
  reader: RunReader,
  { count, endedByMs, known, endTaskId, links }: Wanted,
): Promise<{ profiles: Profile[]; warnings: Warning[] }> {
  const profiles: Profile[] = [];
  const records: RunRecord[] = [];
  const troubles: string[] = [];
  if (count <= 0) return { profiles, warnings: [] };
  const passOver = (why: string): void => void troubles.push(why);
  const reviews = (await reader.list.recent()).filter(wasStartedForReview);
  const isWanted = (run: DagRun): boolean => !known?.has(run.runId) && !mayHaveHadReviewedCode(run, reviews);
  // Some will turn out to be unfit.
  const search = { states: ['success'], endedByMs, count: 2 * count, isWanted, passOver };
  const candidates = await reader.list.newestOrdinary(search);

  let unreadable = 0;
  for (const [index, run] of candidates.entries()) {
    const next = candidates.slice(index + 1, index + count - profiles.length);
    const record = await reader.read(run, next).catch(withoutDetail(passOver));
    const analysis = record && analyseEarlier(record, endTaskId);
    if (analysis && whyUnfit(analysis) === undefined) {
      profiles.unshift(analysis.profile);
      if (links) records.unshift(record);
    }
    if (!record) unreadable++;
    if (profiles.length === count || unreadable === MOST_UNREADABLE) break;
  }
  const warning: Warning = { kind: 'earlier-left-out', dagId: reader.dag.dagId, why: troubles[0] };
  const linked = (await links?.linksOf(records)) ?? [];
  for (const [index, ofRun] of linked.entries()) profiles[index] = { ...profiles[index]!, links: ofRun };
  return { profiles, warnings: troubles.length > 0 ? [warning] : [] };
}

/** Unpausing a DAG for a pull request also lets its schedule start a run, which has that pull request's code. */
function mayHaveHadReviewedCode(run: DagRun, reviews: readonly DagRun[]): boolean {
  if (wasStartedForReview(run)) return true;
  const overlaps = ({ queuedMs, endMs }: DagRun): boolean =>
    (queuedMs ?? Infinity) < (run.endMs ?? 0) && (run.startMs ?? Infinity) < (endMs ?? 0);
  return kindOfRun(run) === 'scheduled' && reviews.some(overlaps);
}

/** What a report says of the runs that were used. */
export function usedOf(runs: NonEmpty<Profile>, origin: Origin, runsFromAirflow: number): BaselineUsed {
  return { origin, runs: runs.length, runsFromAirflow, newestMs: Math.max(...runs.map(({ endMs }) => endMs)) };
}

/** When a run that has just been started should end, going by the stored baseline. */
export function outlookAtStart(
  { dagId }: DagRun,
  targets: readonly Target[],
  stored: Stored | undefined,
): Outlook | undefined {
  const target = targets.find((other) => other.dagId === dagId);
  const records = target && stored && recordsIn(stored.baseline, target.baselineKey, 'staging');
  if (!target || !records) return undefined;
  // On the clock, ignored tasks take time too. A deadline is production's.
  const rules = { ...target.rules, ignores: undefined, deadline: undefined };
  const history = prepareHistory({ ...records, runs: newestOf(records.runs, WANTED_RUNS) }, rules);
  const nowMs = Date.now();
  const openRun = {
    key: dagId,
    history,
    run: lastOf(history.runs).quiet,
    progress: new Map(),
    dueMs: nowMs,
    links: [],
  };
  return outlookOf({ openRuns: [{ ...openRun, hasStarted: true }], nowMs }, rules);
}
