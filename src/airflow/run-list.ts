import { greatest } from 'd3-array';
import { type LongpoleError, messageOf } from '../model/errors.js';
import { kindOfRun } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import { isBadAnswer, withoutDetail } from './retries.js';
import { listRuns, readRunAt } from './runs.js';
import type { Session } from './session.js';

export interface Search {
  states: readonly string[];
  endedByMs?: number;
  count: number;
  isWanted: (run: DagRun) => boolean;
  /** Told why a run could not be read. Without it, such a run ends the search with an error. */
  passOver?: (why: string) => void;
}

export const GOING = ['queued', 'running'];
const FIRST_PAGE = 100;
/** A shared staging server's newest runs may all be those of pull requests. */
const MOST_RUNS_SEARCHED = 1000;
const MOST_IN_A_WINDOW = 10_000;
const MOST_READ_SINGLY = 30;
/** After this many in a row, it is the endpoint that is at fault, and not some runs. */
const MOST_UNREADABLE = 3;
/** PostgreSQL sorts runs with no end date first. A bound on the date leaves them out, but only on Airflow 2. */
const FAR_OFF_MS = Date.UTC(9000, 0);

/** One DAG's runs. Most questions about them are answered from one page, which is read once. */
export class RunList {
  private page?: Promise<DagRun[] | undefined>;

  constructor(
    private readonly session: Session,
    readonly dagId: string,
  ) {}

  /** The runs that have ended, the last to end first. */
  async newest(search: Search): Promise<DagRun[]> {
    const page = await this.firstPage();
    const found = matching(page ?? [], search);
    if (page && (found.length === search.count || page.length < FIRST_PAGE)) return found;
    try {
      return await this.filtered(search);
    } catch (error) {
      if (!isBadAnswer(error)) throw error;
      return this.oneByOne(search, found, error);
    }
  }

  /** The same without backfills, unless there is nothing else. One backfill may be hundreds of runs. */
  async newestOrdinary(search: Search): Promise<DagRun[]> {
    const isOrdinary = (run: DagRun): boolean => kindOfRun(run) !== 'backfill';
    const newest = await this.newest(search);
    if (newest.every(isOrdinary)) return newest;
    const ordinary = await this.newest({ ...search, isWanted: (run) => isOrdinary(run) && search.isWanted(run) });
    return ordinary.length > 0 ? ordinary : newest;
  }

  /** Every run that ended at a moment or after it, up to a run each two minutes for two weeks, and every run that is going. */
  async since(endedFromMs: number): Promise<{ runs: DagRun[]; isCut: boolean }> {
    const page = await this.firstPage();
    const isWanted = ({ endMs }: DagRun): boolean => (endMs ?? Infinity) >= endedFromMs;
    if (page && page.length < FIRST_PAGE) return { runs: page.filter(isWanted), isCut: false };
    // Those that are going come first, so that one which ends meanwhile is in the second list.
    const going = await listRuns(this.session, this.dagId, { states: GOING }, MOST_RUNS_SEARCHED);
    const ended = await listRuns(this.session, this.dagId, { endedFromMs }, MOST_IN_A_WINDOW);
    return { runs: [...going, ...ended], isCut: ended.length >= MOST_IN_A_WINDOW };
  }

  /** The last hundred to start, in any state. It costs no request beyond the first page. */
  async recent(): Promise<DagRun[]> {
    return (await this.firstPage()) ?? [];
  }

  async newestGoing(isWanted: Search['isWanted'] = () => true): Promise<DagRun | undefined> {
    const states = GOING;
    const runs = (await this.firstPage()) ?? (await listRuns(this.session, this.dagId, { states, need: 'detail' }));
    const going = runs.filter((run) => states.includes(run.state) && isWanted(run));
    return greatest(going, (run) => run.startMs ?? 0);
  }

  private firstPage(): Promise<DagRun[] | undefined> {
    const filter = { order: 'start', need: 'detail' } as const;
    this.page ??= listRuns(this.session, this.dagId, filter, FIRST_PAGE).catch(withoutDetail());
    return this.page;
  }

  private async filtered(search: Search): Promise<DagRun[]> {
    const { states, endedByMs = FAR_OFF_MS, count } = search;
    for (let most = FIRST_PAGE; ; most = MOST_RUNS_SEARCHED) {
      const listed = await listRuns(this.session, this.dagId, { states, endedByMs }, most);
      const runs = matching(listed, search);
      if (runs.length === count || listed.length < most || most === MOST_RUNS_SEARCHED) return runs;
    }
  }

  /** One run that Airflow cannot write out makes it answer 500 for every page that holds that run. */
  private async oneByOne(search: Search, known: readonly DagRun[], failure: LongpoleError): Promise<DagRun[]> {
    const { states, endedByMs = FAR_OFF_MS, count, passOver } = search;
    const runs = new Map<string, DagRun>();
    const all = (): DagRun[] => {
      const others = known.filter(({ runId }) => !runs.has(runId));
      return matching(
        [...runs.values(), ...others].sort((a, b) => b.endMs! - a.endMs!),
        search,
      );
    };
    let unreadable = 0;
    for (let offset = 0; offset < MOST_READ_SINGLY && unreadable < MOST_UNREADABLE; offset++) {
      try {
        const run = await readRunAt(this.session, this.dagId, { states, endedByMs }, offset);
        if (!run) return all();
        runs.set(run.runId, run);
        unreadable = 0;
      } catch (error) {
        if (!passOver || !isBadAnswer(error)) throw error;
        passOver(messageOf(error));
        unreadable++;
      }
      if (matching([...runs.values()], search).length === count) return all();
    }
    passOver?.(failure.message);
    return all();
  }
}

function matching(runs: readonly DagRun[], { states, endedByMs = Infinity, count, isWanted }: Search): DagRun[] {
  const hasEnded = ({ state, endMs }: DagRun): boolean =>
    states.includes(state) && endMs !== null && endMs <= endedByMs;
  return runs.filter((run) => hasEnded(run) && isWanted(run)).slice(0, count);
}
