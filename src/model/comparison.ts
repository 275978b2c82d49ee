import type { LimitKind, PlayedDay } from './booking.js';
import type { Break } from './breaks.js';
import type { Cause } from './cause.js';
import type { Controlled } from './control.js';
import type { ModelsIn, NodeSlack } from './dbt.js';
import type { EditsByDag, Modification } from './edit.js';
import type { CostlyRuns, Forecast, Margin } from './forecast.js';
import type { Environment } from './history.js';
import type { NonEmpty } from './lists.js';
import type { DelayKind } from './profile.js';
import type { Input } from './reading.js';
import type { Warning } from './warning.js';
import type { Workload, WorkloadTask } from './workload.js';

/** A change, set beside a history. It holds the figures, and says nothing of the verdict. */
export interface Comparison {
  /** How long a run takes with the change: on a quiet staging, or in production if that is all there is. */
  adjustedSeconds: number;
  difference: Difference;
  /** What the change costs in staging. Absent in a plan on production's history. */
  staging?: Cost;
  /** The change on each run of production's history, or else of staging's. */
  forecast: Forecast;
  /** Why the runs may be slower than the modifications say, the weightiest first. */
  doubts: Doubt[];
  /** Present if the base could take turns with the change. */
  control?: Controlled;
  gaps: Gap[];
  /** Those that it takes a history to see. */
  breaks: Break[];
  warnings: Warning[];
}

export interface Cost {
  changeSeconds: number;
  /** The least change that the team cares about. */
  toleranceSeconds: number;
}

export interface Difference {
  seconds: number;
  /** Null when the baseline took no time. */
  percent: number | null;
  baselineSeconds: number;
  spreadSeconds: number;
  /** The least change that would have counted. */
  detectableSeconds: number;
  causes: Cause[];
  /** Tasks that are surely slower, and had the slack for it. */
  absorbed: Cause[];
  /** Changes of shape that cost a usual run nothing. */
  costless: Cause[];
  work: TotalWork;
  /** Each task's slack in the usual run, with the change made if it is only planned. */
  slack: ReadonlyMap<string, number>;
  /** The same inside the tasks whose dbt nodes have changed, by task and by node. */
  modelSlack?: ReadonlyMap<string, ReadonlyMap<string, NodeSlack>>;
  /** Of the touched tasks, in a plan. */
  usualByTask?: ReadonlyMap<string, number>;
  margins?: ReadonlyMap<string, Margin>;
  /** What only a run can show. */
  observed?: Observed;
  /** Adjusted time of each baseline run, oldest first. */
  historySeconds: number[];
  driftSeconds: number | null;
}

/** The sum of all tasks' work, on the critical path or off it. */
export interface TotalWork {
  usualSeconds: number;
  /** Only what is beyond the noise. */
  changeSeconds: number;
  isNotable: boolean;
  /** The largest first. Their `seconds` are of work, and not of the run. */
  causes: Cause[];
}

export interface Observed {
  /** Time on the clock beyond the baseline's, in each kind of delay. */
  extraDelaySeconds: Record<DelayKind, number>;
  /** Waiting for slots that other runs held, if that alone made the run late. */
  excusedSeconds: number;
  /** How many times their usual time all tasks took alike. 1 if they did not move together. */
  loadFactor: number;
  /** The baseline's critical tasks, in order. */
  baselinePath: string[];
}

/** Why measured runs can neither clear a change nor convict it. `seconds` is what the change may cost. */
export type Doubt = { seconds: number } &
  /** The clock was slow, from waits that the change may not have caused. */
  (
    | { kind: 'waits'; delay: DelayKind; delaySeconds: number }
    /** Every task slowed alike. */
    | { kind: 'busy'; factor: number }
    /** The task has been this slow on the base branch too, now and then. */
    | { kind: 'familiar'; taskId: string; fromSeconds: number; toSeconds: number }
    /** The change's turns were slower as a rule, but not every time. */
    | { kind: 'turns'; taskId: string; fromSeconds: number; toSeconds: number }
    /** Every judged run was far slower than usual, or than any baseline run, and no one thing explains it. */
    | { kind: 'unexplained' }
    /** The task varies so much that a slowdown of several times the tolerance would look the same. */
    | { kind: 'noisy'; taskId: string; environment: Environment }
  );

/** A part of a change that the history cannot price. */
export type Gap =
  | { kind: 'tasks'; taskIds: string[]; environment: Environment }
  | { kind: 'pools'; pools: string[]; environment: Environment }
  /** The history has skipped them, and the change may make them run. */
  | { kind: 'skips'; taskIds: string[]; environment: Environment }
  | { kind: 'schedule'; from: string; to: string; why?: 'timetable' | 'cadence' }
  /** These DAGs are linked to the changed one, and the history has no run of them. */
  | { kind: 'unrecorded'; dagIds: string[] }
  /** It cannot be told which runs these sensors would wait for. Each is `dag:task`. */
  | { kind: 'dates'; sensors: string[] }
  /** These sensors have never had to wait, so it is not known when their data comes. */
  | { kind: 'unwaited'; taskIds: string[] }
  /** No recorded task gives these assets their events. */
  | { kind: 'assets'; names: string[] }
  /** A change to a task's dbt graph or threads. */
  | { kind: 'models'; taskId: string; why: 'block' | 'threads' | 'batches' | 'untimed'; names: string[] }
  | { kind: 'cadence'; dagId: string }
  /** The history lacks their tasks on each night of the changed DAG, which would compete with them. */
  | { kind: 'neighbours'; dagIds: string[] }
  /** The recorded runs of these DAGs seem to wait for one another in a ring. */
  | { kind: 'cycle'; dagIds: string[] }
  | { kind: 'parallelism'; peak: number }
  /** The new timeout is above the usual time, and below some of the recorded ones. */
  | { kind: 'timeout'; dagId: string; taskId: string | null; setting: string; runs: number }
  | { kind: 'skipped-link'; dagId: string; taskIds: readonly string[] }
  /** They gave later tasks another result than the base did, and those did not run. */
  | { kind: 'results'; taskIds: string[] }
  | { kind: 'new-skips'; taskIds: readonly string[] }
  /** They bear on when a task runs, and a replay has no part for them. */
  | { kind: 'settings'; names: string[] }
  /** These changed, and no task did. `inputs` are what the load lacked. */
  | { kind: 'unexplained'; files: string[]; inputs: Input[] }
  /** Changed branches that the load did not take. */
  | { kind: 'untaken'; places: string[]; inputs: Input[] }
  /** The DAG has a deadline, and production's history has no run of it. */
  | { kind: 'deadline' };

/** What a price was worked out on, for whoever prices or draws more. */
export interface Basis {
  modifications: readonly Modification[];
  workloads: NonEmpty<Workload>;
  /** The run that stands for them all. */
  typical: Workload;
  /** Present if the price was worked out among the other DAGs. */
  chain?: Chain;
  /** The dbt tasks whose graphs are known, besides those that the modifications edit. */
  models?: readonly ModelsIn[];
}

/** One DAG among the others, with a change already made. */
export interface Chain {
  key: string;
  /** What the typical run's end waits for, in any DAG, the last first. `night` is the index of another run. */
  path(night?: number): ChainSegment[];
  /** The typical run's day, or the one nearest to `nightMs`, without the change and with it. Undefined if there is no change. */
  days(nightMs?: number): [before: PlayedDay, after: PlayedDay] | undefined;
  /** The median change in the DAG's finish with further edits: on the typical run, or on them all. */
  changeWith(more: EditsByDag, on: 'typical' | 'all'): number;
  /** Whether further edits would make another DAG late, or cost it more than its limits. */
  harmsOthers(more: EditsByDag): boolean;
  /** The time of day at which a DAG is due, if it has one and is linked to no other DAG. */
  freeCronOf(key: string): { hour: number; minute: number; zone: string } | undefined;
}

export interface ChainSegment {
  key: string;
  task: WorkloadTask;
  /** Its own time, without any wait for another run. */
  seconds: number;
  slotWaitSeconds: number;
  fullLimit?: LimitKind;
  /** It waited for another DAG's task or run. */
  isLink: boolean;
}

export type Costs = Pick<Comparison, 'forecast' | 'staging'>;

/** Production's, if its history is there. */
export function decidingCostOf({ forecast, staging }: Costs): Cost {
  return forecast.environment === 'production' ? forecast : (staging ?? forecast);
}

/** The runs that a change costs too much, if the usual run is not one of them. */
export function unusualCostlyRuns(comparison: Comparison): CostlyRuns | undefined {
  const { changeSeconds, toleranceSeconds } = decidingCostOf(comparison);
  return changeSeconds <= toleranceSeconds ? comparison.forecast.costly : undefined;
}
