import type { Deadline } from './deadline.js';
import { mapEach, type NonEmpty } from './lists.js';
import type { DagChange } from './parse.js';
import type { Profile } from './profile.js';
import type { Rules } from './rules.js';
import type { RunKind } from './run-ids.js';
import { DEFAULT_POOL, type PoolLimits } from './run.js';
import type { Workload } from './workload.js';

/** A history keeps every run of so many days. Two weeks show each day of the week twice. */
export const MOST_DAYS = 14;

/** A baseline is staging's, and so is the history of an Airflow that is asked directly. */
export type Environment = 'production' | 'staging';

/** Where runs were read. */
export type Origin =
  /** `name` is the branch or the file. */
  { source: 'artifact' | 'file'; name: string } | { source: 'airflow' };

/** One DAG's runs as they were stored or fetched. */
export interface Records {
  /** The name that they are kept under. */
  key: string;
  environment: Environment;
  /** Oldest first, or in the order of their commits. */
  runs: NonEmpty<Profile>;
  /** Today's pools, as far as other DAGs' runs or Airflow itself tell them. */
  pools?: PoolLimits;
}

/** What every command prices on. */
export interface History {
  key: string;
  environment: Environment;
  /** The runs that count, in the order of their records. */
  runs: NonEmpty<RecordedRun>;
  /** The tasks that some run ran, ignored ones included. */
  timedIds: ReadonlySet<string>;
  /** For each sensor that waits for a task of its own DAG: that task. */
  watches: ReadonlyMap<string, string>;
}

export interface RecordedRun {
  /** As it went, with today's names, and with ignored tasks taking no time. */
  profile: Profile;
  /** The same with the ignored tasks taking their time. */
  recorded: Profile;
  /** The names that its tasks had, and those that they have. */
  renames: ReadonlyMap<string, string>;
  /** Its work on today's graph and limits. Where a task's time has lastingly changed since, it has today's. */
  quiet: Workload;
  /** The same with the waits that it had: its failed tries, and sensors that end when their data came. */
  workload: Workload;
  /** The same with the ignored tasks taking their time. It is `workload` itself if there are none. */
  whole: Workload;
  /** Its length on the clock, had it had today's graph and limits. */
  seconds: number;
  /** The same with the time of the ignored tasks that others waited for, since a deadline ignores nothing. */
  finishSeconds: number;
  /** It ran at its usual hour, so a deadline applies to it. */
  isRegular: boolean;
}

export function workloadsOf({ runs }: History): NonEmpty<Workload> {
  return mapEach(runs, ({ workload }) => workload);
}

export function profilesOf({ runs }: History): NonEmpty<Profile> {
  return mapEach(runs, ({ profile }) => profile);
}

/** Every DAG of a history. */
export interface Ledger {
  keys: readonly string[];
  pools: PoolLimits;
  /** As the user gave it. */
  parallelism?: number;
  /** Present if there is too much to replay, so that only the runs of these last days are given. */
  keptDays?: number;
  /** What the checkout declares of each DAG, if it was parsed. */
  changes: ReadonlyMap<string, DagChange>;
  historyOf(key: string): History | undefined;
  /** The runs that do not count, and that held slots all the same. */
  otherRunsOf(key: string): readonly Profile[];
  rulesOf(key: string): Rules;
  /** The DAGs that wait for one directly, and those that it waits for, by the recorded links or by the code. */
  waitersOf(key: string): string[];
  awaitedBy(key: string): string[];
  usersOf(pool: string): string[];
  /** The run at the head of a run's chain: when it was due and, if they are known, how it was started and its cron line's zone. */
  headOf(run: Profile): { dueMs: number; kind?: RunKind; zone?: string };
  /** What a run's deadline is counted from, if that is a time of day. */
  countedFromMsOf(key: string, run: Profile, deadline: Deadline): number;
}

/** Production's history, as far as it concerns one DAG. */
export interface Production {
  /** Absent if it has no run of the DAG. */
  records?: Records;
  ledger: Ledger;
  /** Present if the file or the artifact is not there. */
  missing?: Origin;
}

/** Every run of a DAG as it went, whether it counts or not. */
export function recordedIn(key: string, ledger: Ledger): Profile[] {
  return [...(ledger.historyOf(key)?.runs.map(({ recorded }) => recorded) ?? []), ...ledger.otherRunsOf(key)];
}

/** Some DAGs, and all that `nextOf` leads to from them. */
export function reachedFrom(keys: Iterable<string>, nextOf: (key: string) => readonly string[]): Set<string> {
  const reached = new Set(keys);
  // The loop also visits what it adds.
  for (const key of reached) for (const other of nextOf(key)) reached.add(other);
  return reached;
}

/** The DAGs that wait for one, directly or through others. */
export function waitersOf(key: string, ledger: Ledger): Set<string> {
  const reached = reachedFrom([key], (own) => ledger.waitersOf(own));
  reached.delete(key);
  return reached;
}

/** A DAG, and those that it waits for, directly or through others. */
export function chainUpTo(key: string, ledger: Ledger): string[] {
  return [...reachedFrom([key], (own) => ledger.awaitedBy(own))];
}

/** Some DAGs, and those that links or named pools tie to them. `poolsOf` gives the pools that a DAG uses. */
export function tiedKeys(
  keys: Iterable<string>,
  ledger: Ledger,
  poolsOf: (key: string) => readonly string[],
): Set<string> {
  const seen = new Set([DEFAULT_POOL]);
  return reachedFrom(keys, (key) => {
    const pools = [...new Set(poolsOf(key))].filter((pool) => !seen.has(pool));
    for (const pool of pools) seen.add(pool);
    return [...pools.flatMap((pool) => ledger.usersOf(pool)), ...ledger.awaitedBy(key), ...ledger.waitersOf(key)];
  });
}
