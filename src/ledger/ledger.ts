import type { History } from '../model/history.js';
import { calendarOf } from './calendar.js';
import { deliveryOf } from './delivery.js';
import { occurrencesOf } from './occurrences.js';
import { group, max, min } from 'd3-array';
import { declaredLinks, todayOf } from '../history/declared.js';
import { prepareHistory } from '../history/history.js';
import { unparsedTasks } from '../history/unparsed.js';
import { CAPS } from '../model/caps.js';
import type { DagFacts, Run } from '../model/facts.js';
import type { Environment, Records } from '../model/history.js';
import type { ChainStart, Ledger, Occurrence } from '../model/ledger.js';
import { isNonEmpty } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { type Rules, withAlertOf } from '../model/rules.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import type { PoolLimits } from '../model/run.js';
import { DAY_MS } from '../model/time.js';
import { Baseline } from '../store/baseline.js';
import { MOST_RUNS, samplesAmong } from '../store/retention.js';
import type { Delivery } from './delivery.js';

/** Two weeks of a run each hour, and the last days in full. */
const MOST_PRICED_RUNS = 1000;

/** What is known of a ledger besides its runs. */
export interface Surroundings {
  changes?: ReadonlyMap<string, DagChange>;
  /** The DAGs that the change removes. They hold no slots, and nothing delays them. */
  removedIds?: readonly string[];
  parallelism?: number;
  /** When Airflow was asked, if this job has asked it. */
  nowMs?: number;
  unreadKeys?: readonly string[];
}

export function ledgerOf(
  baseline: Baseline,
  environment: Environment,
  rulesOf: (key: string) => Rules,
  surroundings: Surroundings = {},
): Ledger {
  return new StoredLedger(baseline, environment, rulesOf, surroundings);
}

/** The records of one DAG in a baseline, with every pool that the baseline knows. */
export function recordsIn(baseline: Baseline, key: string, environment: Environment): Records | undefined {
  return recordsAmong(baseline.factsOf(key).profiles, key, environment, baseline.pools);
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

function memoised<Value>(work: (key: string) => Value): (key: string) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, work(key));
    return known.get(key)!;
  };
}

/** Each DAG's runs are unpacked and prepared when they are first asked for. */
class StoredLedger implements Ledger {
  readonly keys: string[];
  readonly nowMs: number;
  readonly keptDays?: number;
  readonly parallelism?: number;
  readonly changes: ReadonlyMap<string, DagChange>;
  readonly unreadKeys: readonly string[];
  private readonly removedIds: readonly string[];
  private readonly sinceMs: number;
  private readonly declaredWaiters: Map<string, [string, string][]>;
  private readonly declaredAwaited: Map<string, [string, string][]>;
  private readonly occurrences = new WeakMap<
    Rules,
    Map<string, { all: Occurrence[]; byRunId: Map<string, Occurrence> }>
  >();

  readonly rulesOf = memoised((key) => withAlertOf(this.changes.get(key)?.head, this.givenRulesOf(key)));
  readonly calendarOf = memoised((key) => calendarOf(this.factsOf(key), this.nowMs));
  private readonly runsOf = memoised((key) => new Map(this.factsOf(key).runs.map((run) => [run.runId, run])));
  private readonly profilesOf = memoised((key) => new Map(this.factsOf(key).profiles.map((run) => [run.runId, run])));
  private readonly preparedOf = memoised((key) => this.prepare(key));
  private readonly renamesOf = memoised(
    (key) => new Map(this.historyOf(key)?.runs.flatMap(({ renames }) => [...renames])),
  );

  constructor(
    private readonly baseline: Baseline,
    private readonly environment: Environment,
    private readonly givenRulesOf: (key: string) => Rules,
    { changes = new Map(), removedIds = [], unreadKeys = [], parallelism, nowMs = baseline.readMs }: Surroundings,
  ) {
    this.changes = changes;
    this.removedIds = removedIds;
    this.unreadKeys = unreadKeys;
    this.parallelism = parallelism;
    this.nowMs = nowMs;
    this.keys = this.remaining(baseline.keys());
    this.sinceMs = baseline.sinceMsFor(CAPS.instancesInReplay);
    const newestMs = max(this.keys, (key) => baseline.newestMs(key)) ?? 0;
    if (this.sinceMs > -Infinity) this.keptDays = Math.ceil((newestMs - this.sinceMs) / DAY_MS);
    const links = declaredLinks([...changes.values()].map(({ head }) => head));
    this.declaredWaiters = group(links, ([, awaited]) => awaited);
    this.declaredAwaited = group(links, ([waiter]) => waiter);
  }

  get instances(): number {
    return this.baseline.instances;
  }

  get pools(): PoolLimits {
    return this.baseline.pools;
  }

  lacksPool(pool: string): boolean {
    return this.baseline.lacksPool(pool);
  }

  hasPool(pool: string): boolean {
    return this.baseline.listedPools !== undefined && !this.lacksPool(pool);
  }

  factsOf(key: string): DagFacts {
    return this.baseline.factsOf(key);
  }

  runOf(key: string, runId: string): Run | undefined {
    return this.runsOf(key).get(runId);
  }

  profileOf(key: string, runId: string): Profile | undefined {
    return this.profilesOf(key).get(runId);
  }

  detailedSinceMsOf(key: string): number {
    const { runs, profiles } = this.factsOf(key);
    const lacksTasks = (run: Run): boolean =>
      run.outcome === 'succeeded' && !run.unread && !this.profileOf(key, run.runId) && kindOfRun(run) === 'scheduled';
    // A DAG with fewer runs than a first job reads has had no others.
    return (
      runs.findLast(lacksTasks)?.endMs ??
      (profiles.length < MOST_RUNS ? -Infinity : (min(profiles, ({ dueMs }) => dueMs) ?? 0))
    );
  }

  historyOf(key: string): History | undefined {
    return this.preparedOf(key).history;
  }

  otherRunsOf(key: string): Profile[] {
    return this.preparedOf(key).otherRuns;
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

  chainStartOf(key: string, start: Pick<Run, 'runId' | 'dueMs'>): ChainStart {
    const run = this.runOf(key, start.runId) ?? { ...start, startMs: null, endMs: null, outcome: 'going' };
    let chainStart: ChainStart = { key, run, isKnown: false };
    // A DAG that starts itself again begins its chain with its own run.
    for (
      const passed = [key];
      chainStart.run.origin && !passed.includes(chainStart.run.origin.dagId);
      passed.push(chainStart.key)
    ) {
      const origin = this.runOf(chainStart.run.origin.dagId, chainStart.run.origin.runId);
      if (!origin) break;
      chainStart = {
        key: chainStart.run.origin.dagId,
        run: origin,
        isKnown: false,
        isJoint: chainStart.isJoint ?? chainStart.run.origin.isJoint,
      };
    }
    chainStart.isKnown = chainStart.run.origin === undefined && starterOf(chainStart.run) === undefined;
    return chainStart;
  }

  occurrencesOf(key: string, rules = this.rulesOf(key)): Occurrence[] {
    return this.listed(key, rules).all;
  }

  occurrenceOf(key: string, runId: string, rules = this.rulesOf(key)): Occurrence | undefined {
    return this.listed(key, rules).byRunId.get(runId);
  }

  finishMsOf(key: string, run: Run, rules = this.rulesOf(key)): number | undefined {
    return this.deliveryOf(key, run, rules).finishMs;
  }

  private deliveryOf(key: string, run: Run, rules: Rules): Delivery {
    const nameOf = (taskId: string): string => this.renamesOf(key).get(taskId) ?? taskId;
    return deliveryOf(run, () => this.profileOf(key, run.runId), rules, nameOf);
  }

  private listed(key: string, rules: Rules): { all: Occurrence[]; byRunId: Map<string, Occurrence> } {
    const byKey = this.occurrences.get(rules) ?? new Map<string, ReturnType<StoredLedger['listed']>>();
    this.occurrences.set(rules, byKey);
    if (!byKey.has(key)) {
      const all = occurrencesOf(key, rules, this, (run) => this.deliveryOf(key, run, rules));
      const byRunId = new Map<string, Occurrence>();
      for (const occurrence of all) {
        // A run that was asked for after the delivery is an extra one.
        const isNeeded = ({ dueMs }: Run): boolean => dueMs <= (occurrence.finishMs ?? Infinity);
        for (const run of occurrence.runs.filter(isNeeded)) byRunId.set(run.runId, occurrence);
      }
      byKey.set(key, { all, byRunId });
    }
    return byKey.get(key)!;
  }

  private remaining(keys: readonly string[]): string[] {
    return [...new Set(keys)].filter((key) => !this.removedIds.includes(key));
  }

  private prepare(key: string): { history?: History; otherRuns: Profile[] } {
    const rules = this.rulesOf(key);
    const all = this.factsOf(key).profiles.filter((run) => run.endMs > this.sinceMs && !rules.ignoresRun?.(run));
    const records = recordsAmong(all, key, this.environment, this.pools);
    const change = this.changes.get(key);
    // The job may load another DAG than production does, and that says nothing of one which the change leaves alone.
    const isBelieved =
      change?.base && records && (change.files.length > 0 || unparsedTasks(change.base, records, []).length === 0);
    const history = records && prepareHistory(records, rules, isBelieved ? todayOf(change) : {});
    const counted = new Map(history?.runs.map(({ recorded }) => [recorded.runId, recorded.endMs]));
    return { history, otherRuns: all.filter(({ runId, endMs }) => counted.get(runId) !== endMs) };
  }
}
