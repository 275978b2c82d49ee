import { group, max, min } from 'd3-array';
import { withoutDetail } from '../airflow/retries.js';
import { GOING, RunList } from '../airflow/run-list.js';
import { listRunsOfAll } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import type { DagFacts } from '../model/facts.js';
import { MOST_DAYS } from '../model/history.js';
import { kindOfRun, wasStartedForReview } from '../model/run-ids.js';
import { type Dag, type DagRun, isFinished } from '../model/run.js';
import { DAY_MS, MINUTE_MS, type Span } from '../model/time.js';
import { lowerQuantile } from '../statistics/summary.js';
import { runsToRecord } from './locate.js';

/** The runs of a DAG that may have changed since it was last read. */
export interface Listing {
  /** Oldest first. */
  runs: DagRun[];
  /** With these, all runs in this span are known. Absent after an error. */
  covered?: Span;
  /** Why older ones are left for the next job, if they are. */
  error?: string;
}

/** A run's end is dated before Airflow's database has it. */
const OVERLAP_MS = 10 * MINUTE_MS;

/** From when a DAG's runs have to be listed. Undefined if they never were, in full. */
function sinceMsOf({ runs, profiles, listedMs }: DagFacts, lastEndMs: number): number | undefined {
  if (listedMs === undefined) return undefined;
  // What has no place in the history any more is not worth asking for.
  const keptMs = Math.min(profiles[0]?.endMs ?? Infinity, listedMs - MOST_DAYS * DAY_MS);
  const unread = runs.filter(({ unread, endMs }) => unread && (endMs ?? 0) >= keptMs);
  return Math.min(listedMs, lastEndMs, min(unread, ({ endMs }) => endMs) ?? Infinity) - OVERLAP_MS;
}

/** Lists the runs of the DAGs that the last job read together, and those of any other by themselves. */
export class RunLister {
  private constructor(
    private readonly session: Session,
    private readonly together: ReadonlyMap<string, DagRun[]>,
    /** Every run that was due by then is in the lists. */
    readonly startedMs: number,
    /** The latest end that is known of any run. It is by the scheduler's clock, which may be behind the web server's. */
    private readonly lastEndMs: number,
  ) {}

  static async open(session: Session, stored: ReadonlyMap<string, DagFacts>): Promise<RunLister> {
    const startedMs = session.nowMs;
    const lastEndMs = max(stored.values(), ({ runs }) => max(runs, ({ endMs }) => endMs)) ?? Infinity;
    const known = [...stored].flatMap(([dagId, facts]) => {
      const sinceMs = sinceMsOf(facts, lastEndMs);
      return sinceMs === undefined ? [] : { dagId, sinceMs };
    });
    const endedFromMs = lowerQuantile(
      known.map(({ sinceMs }) => sinceMs),
      0.5,
    );
    const dagIds = known.filter(({ sinceMs }) => sinceMs >= endedFromMs).map(({ dagId }) => dagId);
    const listAll = async (): Promise<DagRun[]> => {
      // Those that are going come first, so that one which ends meanwhile is in the second list.
      const going = await listRunsOfAll(session, dagIds, { states: GOING });
      return [
        ...going,
        ...(await listRunsOfAll(session, dagIds, { endedFromMs, endedByMs: session.nowMs + OVERLAP_MS })),
      ];
    };
    const runs = dagIds.length > 1 ? await listAll().catch(withoutDetail()) : undefined;
    const byDag = group(runs ?? [], ({ dagId }) => dagId);
    return new RunLister(
      session,
      new Map(runs ? dagIds.map((id) => [id, byDag.get(id) ?? []]) : []),
      startedMs,
      lastEndMs,
    );
  }

  /** A first listing has the newest `count` runs, and all of the last days. */
  async listingOf(dag: Dag, stored: DagFacts, count: number): Promise<Listing> {
    const { startedMs: endMs } = this;
    const list = new RunList(this.session, dag.dagId);
    const sinceMs = sinceMsOf(stored, this.lastEndMs);
    const together = this.together.get(dag.dagId);
    const newest = sinceMs === undefined ? await runsToRecord(list, count, dag) : [];
    const fromMs = sinceMs ?? (max(newest, (run) => run.endMs) ?? endMs) - MOST_DAYS * DAY_MS;

    let error: string | undefined;
    const found = together
      ? { runs: together, isCut: false }
      : await list.since(fromMs).catch(withoutDetail((why) => (error = why)));
    // One run that Airflow cannot write out spoils each page that holds it, and must not hide the newer ones for good.
    const rest = found?.runs ?? (sinceMs === undefined ? [] : await runsToRecord(list, count, dag));
    const runs = inOrder([...newest, ...rest]);

    if (error !== undefined) return { runs, error };

    const finished = runs.filter((run) => isFinished(run) && kindOfRun(run) !== 'backfill');
    const firstMs = min(finished, ({ dueMs }) => dueMs) ?? min(runs, ({ dueMs }) => dueMs) ?? endMs;
    // After a long gap, Airflow may have deleted the runs that came first.
    const goesOn =
      sinceMs !== undefined &&
      found?.isCut === false &&
      (endMs - (stored.listedMs ?? 0) < 2 * MOST_DAYS * DAY_MS || finished.length === 0);
    return { runs, covered: { startMs: goesOn ? (stored.listedMs ?? endMs) : Math.min(firstMs, endMs), endMs } };
  }
}

/** Of a run that is listed twice, the later sight counts. A backfill may have thousands of runs in its queue. */
function inOrder(runs: readonly DagRun[]): DagRun[] {
  const isWanted = (run: DagRun): boolean =>
    !wasStartedForReview(run) && (isFinished(run) || kindOfRun(run) !== 'backfill');
  const distinct = new Map(runs.filter(isWanted).map((run) => [run.runId, run]));
  return [...distinct.values()].sort((a, b) => (a.endMs ?? Number.MAX_VALUE) - (b.endMs ?? Number.MAX_VALUE));
}
