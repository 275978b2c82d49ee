import { median } from 'd3-array';
import type { Ledger } from './ledger.js';
import { mapEach, type NonEmpty } from './lists.js';
import type { Profile } from './profile.js';
import type { PoolLimits } from './run.js';
import type { Workload } from './workload.js';

/** A history keeps the tasks of so many days. Two weeks show each day of the week twice. */
export const MOST_DAYS = 14;
/** It keeps a line for each run of so many: a quarter and a little more, which shows the end of a month three times. */
export const KEPT_DAYS = 100;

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
  sensedTasks: ReadonlyMap<string, string>;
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
  withIgnored: Workload;
  /** Its length on the clock, had it had today's graph and limits. */
  seconds: number;
  /** It ran at its usual hour, as a backfill or an afternoon's re-run does not. */
  isRegular: boolean;
}

export function workloadsOf({ runs }: History): NonEmpty<Workload> {
  return mapEach(runs, ({ workload }) => workload);
}

export function profilesOf({ runs }: History): NonEmpty<Profile> {
  return mapEach(runs, ({ profile }) => profile);
}

/** Production's history, as far as it concerns one DAG. */
export interface Production {
  /** Absent if it has no run of the DAG. */
  records?: Records;
  ledger: Ledger;
  /** Present if the file or the artifact is not there. */
  missing?: Origin;
}

export function usualSecondsOf({ runs }: { runs: readonly RecordedRun[] }): number {
  return median(runs, ({ seconds }) => seconds) ?? 0;
}
