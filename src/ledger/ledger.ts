import { group, max } from 'd3-array';
import { CAPS } from '../model/caps.js';
import { asHead, countedFromMsOf, dependsOnEarlier, type Head } from '../model/deadline-day.js';
import { type Deadline, UNKNOWN_HEAD_MS } from '../model/deadline.js';
import type { Environment, Ledger, History, Records } from '../model/history.js';
import { isNonEmpty } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { type Rules, withAlertOf } from '../model/rules.js';
import { kindOfRun, type RunKind, starterOf } from '../model/run-ids.js';
import type { PoolLimits } from '../model/run.js';
import { DAY_MS } from '../model/time.js';
import type { Baseline } from '../store/baseline.js';
import { samplesAmong } from '../store/retention.js';
import { declaredLinks, todayOf } from '../history/declared.js';
import { prepareHistory } from '../history/history.js';
import { unparsedTasks } from '../history/unparsed.js';

/** Two weeks of a run each half hour. The search for changes of level takes time by the square of this. */
const MOST_PRICED_RUNS = 700;

type Start = Pick<Profile, 'runId' | 'runType' | 'dueMs' | 'endMs' | 'hasFailed' | 'setup' | 'links'>;

/** Without its tasks, which are too many to keep for every DAG. */
function startOf({ runId, runType, dueMs, endMs, hasFailed, setup, links }: Profile): Start {
  return { runId, runType, dueMs, endMs, hasFailed, setup, links };
}

/** The records of one DAG in a baseline, with every pool that the baseline knows. */
export function recordsIn(baseline: Baseline, key: string, environment: Environment): Records | undefined {
  return recordsAmong(baseline.all(key), key, environment, baseline.pools);
}

/** Production is priced on every hour of its days, and staging on its newest code. */
function recordsAmong(
  all: readonly Profile[],
  key: string,
  environment: Environment,
  pools: PoolLimits,
): Records | undefined {
  const runs = samplesAmong(all, environment === 'production' ? MOST_PRICED_RUNS : undefined);
  return isNonEmpty(runs) ? { key, environment, runs, pools } : undefined;
}

/** What is known of a ledger besides its runs. */
export interface Surroundings {
  changes?: ReadonlyMap<string, DagChange>;
  /** The DAGs that the change removes. They hold no slots, and nothing delays them. */
  removedIds?: readonly string[];
  parallelism?: number;
}

export function ledgerOf(
  baseline: Baseline,
  environment: Environment,
  rulesOf: (key: string) => Rules,
  { changes = new Map(), removedIds = [], parallelism }: Surroundings = {},
): Ledger {
  return new StoredLedger(baseline, environment, rulesOf, changes, removedIds, parallelism);
}

/** Each DAG's runs are unpacked and prepared when they are first asked for. */
class StoredLedger implements Ledger {
  readonly keys: string[];
  readonly keptDays?: number;
  private readonly sinceMs: number;
  private readonly prepared = new Map<string, { history?: History; otherRuns: Profile[] }>();
  private readonly origins = new Map<string, Map<string, Start>>();
  private readonly heads = new Map<string, Head[]>();
  private readonly declaredWaiters: Map<string, [string, string][]>;
  private readonly declaredAwaited: Map<string, [string, string][]>;

  constructor(
    private readonly baseline: Baseline,
    private readonly environment: Environment,
    private readonly givenRulesOf: (key: string) => Rules,
    readonly changes: ReadonlyMap<string, DagChange>,
    private readonly removedIds: readonly string[],
    readonly parallelism: number | undefined,
  ) {
    this.keys = this.remaining(baseline.keys());
    this.sinceMs = baseline.sinceMsFor(CAPS.instancesInReplay);
    const newestMs = max(this.keys, (key) => baseline.newestMs(key)) ?? 0;
    if (this.sinceMs > -Infinity) this.keptDays = Math.ceil((newestMs - this.sinceMs) / DAY_MS);
    const links = declaredLinks([...changes.values()].map(({ head }) => head));
    this.declaredWaiters = group(links, ([, awaited]) => awaited);
    this.declaredAwaited = group(links, ([waiter]) => waiter);
  }

  get pools(): PoolLimits {
    return this.baseline.pools;
  }

  historyOf(key: string): History | undefined {
    return this.prepare(key).history;
  }

  otherRunsOf(key: string): Profile[] {
    return this.prepare(key).otherRuns;
  }

  rulesOf(key: string): Rules {
    return withAlertOf(this.changes.get(key)?.head, this.givenRulesOf(key));
  }

  waitersOf(key: string): string[] {
    const declared = (this.declaredWaiters.get(key) ?? []).map(([waiter]) => waiter);
    return this.remaining([...this.baseline.waitersOf(key), ...declared]);
  }

  awaitedBy(key: string): string[] {
    const declared = (this.declaredAwaited.get(key) ?? []).map(([, awaited]) => awaited);
    return this.remaining([...this.baseline.awaitedBy(key), ...declared]);
  }

  usersOf(pool: string): string[] {
    return this.remaining(this.baseline.usersOf(pool));
  }

  /** `otherKey` is absent for a run that is its own head. */
  headOf(start: Profile): { dueMs: number; kind?: RunKind; zone?: string; otherKey?: string } {
    let run: Start = start;
    let otherKey: string | undefined;
    for (let depth = 0; depth < CAPS.linksAcrossDags; depth++) {
      const link = run.links.find(({ kind }) => kind === 'origin');
      if (!link && starterOf(run) === undefined)
        return { dueMs: run.dueMs, kind: kindOfRun(run), zone: run.setup?.cron?.zone, otherKey };
      const origin = link && this.originsIn(link.dagId).get(link.runId);
      if (!origin) break;
      run = origin;
      otherKey = link.dagId;
    }
    // A DAG that starts itself again has no head but its own last turn.
    return { dueMs: Math.max(run.dueMs, start.dueMs - DAY_MS + UNKNOWN_HEAD_MS) - UNKNOWN_HEAD_MS };
  }

  countedFromMsOf(key: string, start: Profile, deadline: Deadline): number {
    const { dueMs, kind, otherKey = key } = this.headOf(start);
    if (!kind || !dependsOnEarlier(deadline, { dueMs, kind })) return dueMs;
    return countedFromMsOf(deadline, { dueMs, kind }, this.headsIn(otherKey), this.headsIn(key));
  }

  private headsIn(key: string): Head[] {
    const known = this.heads.get(key) ?? [...this.originsIn(key).values()].map(asHead);
    this.heads.set(key, known);
    return known;
  }

  private remaining(keys: readonly string[]): string[] {
    return [...new Set(keys)].filter((key) => !this.removedIds.includes(key));
  }

  private originsIn(key: string): Map<string, Start> {
    const known = this.origins.get(key) ?? new Map(this.baseline.all(key).map((run) => [run.runId, startOf(run)]));
    this.origins.set(key, known);
    return known;
  }

  private prepare(key: string): { history?: History; otherRuns: Profile[] } {
    const known = this.prepared.get(key);
    if (known) return known;
    const all = this.baseline.all(key).filter(({ endMs }) => endMs > this.sinceMs);
    const records = recordsAmong(all, key, this.environment, this.pools);
    const change = this.changes.get(key);
    // The job may load another DAG than production does, and that says nothing of one which the change leaves alone.
    const isBelieved =
      change?.base && records && (change.files.length > 0 || unparsedTasks(change.base, records, []).length === 0);
    const history = records && prepareHistory(records, this.rulesOf(key), isBelieved ? todayOf(change) : {});

    const counted = new Set(history?.runs.map(({ recorded }) => `${recorded.runId} ${recorded.endMs}`));
    const prepared = { history, otherRuns: all.filter(({ runId, endMs }) => !counted.has(`${runId} ${endMs}`)) };
    this.prepared.set(key, prepared);
    return prepared;
  }
}
