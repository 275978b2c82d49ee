import { sum } from 'd3-array';
import type { ChangedNode } from './dbt.js';
import type { Diagnosis, Margin, Suggestion } from './forecast.js';
import type { Origin } from './history.js';
import type { InnerStep } from './inner.js';
import type { NonEmpty } from './lists.js';
import type { Change } from './parse.js';
import type { Profile } from './profile.js';
import type { Reading } from './reading.js';
import type { DagRun, TaskInstance } from './run.js';
import type { Drawing, Timeline } from './timeline.js';
import type { Trace } from './trace.js';
import type { Decision, Evidence, Verdict } from './verdict.js';
import type { Warning } from './warning.js';
import type { StepFinding } from './watch.js';
import type { ProductionPage } from './watch-result.js';

export type Failure =
  | { kind: 'task'; first: TaskInstance; others: number; blocked: string[]; runWasGreen: boolean; log?: string }
  | { kind: 'timeout'; stuck: TaskInstance[]; neverStarted: boolean; dagLimitSeconds?: number }
  | { kind: 'no-tasks'; beforeStartDate: boolean }
  | { kind: 'marked-failed' }
  | { kind: 'import-error'; error: string };

/** `skipped` is a check with nothing to judge. */
export type Outcome = Verdict | 'skipped';

/** How it is known that the run had the code under test. */
export type Proof = 'bundle' | 'tag' | 'source' | 'none';

export interface BaselineUsed {
  origin: Origin;
  runs: number;
  /** How many of them came from Airflow's own history. */
  runsFromAirflow: number;
  newestMs: number;
}

export interface TouchedTask {
  taskId: string;
  isNew: boolean;
  /** If not, it is only suspected of using what changed. */
  isSure: boolean;
  /** Its usual time, or for a new task the time that it is expected to take. */
  seconds?: number;
  margin?: Margin;
  /** The changed files that it depends on. */
  files: string[];
  /** Null if the history does not tell, or the end of the run does not depend on it. */
  slackSeconds: number | null;
  /** Its dbt nodes that changed, the least slack first. Absent if its graph was not read. */
  steps?: TouchedNode[];
  /** Something that may bear on all of its nodes has changed too. */
  hasOtherChanges?: boolean;
}

export interface TouchedNode extends ChangedNode {
  /** Its usual time. */
  seconds: number | null;
  /** How much longer it can take before the run does. */
  slackSeconds: number | null;
  /** For a view: the model that does its work and has the least slack. */
  reader?: { name: string; slackSeconds: number };
}

/** The changed part of a graph. */
export interface GraphDiff {
  tasks: { id: string; state: 'same' | 'changed' | 'new' | 'removed' }[];
  edges: { from: string; to: string; state: 'same' | 'new' | 'removed' }[];
  /** Changed tasks that did not fit. */
  hidden: number;
}

export interface DagResult extends Evidence, Decision {
  dagId: string;
  /** All the runs that were judged together. The trace is of the one that speaks for them. */
  runs: DagRun[];
  trace?: Trace;
  baseline?: BaselineUsed;
  /** The least slack first. Absent if it is not known what the change touched. */
  touched?: TouchedTask[];
  /** Absent if the code was not compared with a base. */
  changes?: Change[];
  isBaseUnread?: boolean;
  isNew?: boolean;
  /** Its own file changed. */
  isEdited?: boolean;
  /** It is new, and expected times would let it be priced. */
  lacksExpectedTimes?: boolean;
  /** The changed files that reach it, or may. */
  files?: string[];
  /** It ran in the job's own Airflow, and only in part. */
  isLocal?: boolean;
  /** Only what the workers have installed has changed for it. */
  isOnlyReinstalled?: boolean;
  /** What would win a regression back. */
  remedies?: Suggestion[];
  /** Its runs were added to the baseline. */
  isRecorded?: boolean;
  /** Present in a plan. */
  graphDiff?: GraphDiff;
  /** Present if they were asked for. */
  drawings?: Drawing[];
  proof: Proof;
  location?: { file: string; line?: number };
  warnings: Warning[];
}

/** The label that accepts the slowdowns. In a merge queue, it may be on a pull request ahead of this one. */
export interface Acceptance {
  label: string;
  pullAhead?: number;
}

export interface CheckResult {
  verdict: Outcome;
  /** Worst first. */
  dags: DagResult[];
  nowMs: number;
  acceptance?: Acceptance;
  /** It is a regression that `fail-on: deadline` lets through. */
  isOnlyReported?: boolean;
  /** Where the page of timelines was uploaded. */
  timelineUrl?: string;
  /** Why nothing was judged. */
  reason?: string;
  /** Changed files that a DAG may use, and that none was seen to. */
  unclaimedFiles: string[];
  /** Absent if the DAG files were not loaded. */
  reading?: Reading;
  warnings: Warning[];
}

export interface RecordedDag {
  dagId: string;
  baselineKey: string;
  runs: { runId: string; outcome: 'added' | 'known' | 'failed' | 'refused'; reason?: string }[];
  /** A run with a `reason` is stored too, and only does not count. */
  keepsAll?: boolean;
  error?: string;
  /** What the error is about. `unread` is anything that Airflow failed to give. */
  problem?: 'no-runs' | 'import-error' | 'unread';
}

export interface RecordResult {
  dags: RecordedDag[];
  warnings: Warning[];
}

/** The steps that a dbt task's end waited for. */
export interface ModelPath {
  threads?: number;
  steps: (InnerStep & { usualSeconds?: number })[];
}

export interface TraceResult {
  trace: Trace;
  failure?: Failure;
  /** Absent for a flightpath command line. */
  diagnosis?: Diagnosis;
  /** For the tasks on the path that run dbt. */
  modelPaths?: ReadonlyMap<TaskInstance, ModelPath>;
  /** Present if it was asked for. */
  timeline?: Timeline;
}

/** A lasting change in a task's time. */
export interface ChangePoint {
  /** The first run at the new level. */
  run: TrendRun;
  /** Present if the times are those of one of the task's dbt models. */
  step?: string;
  fromSeconds: number;
  toSeconds: number;
}

export type TrendRun = Pick<Profile, 'runId' | 'startMs'>;

export interface TaskTrend {
  taskId: string;
  runsOnPath: number;
  medianSeconds: number;
  p90Seconds: number;
  /** Running time in each run, oldest first: of the slowest instance, or null if the task did not run. */
  seconds: (number | null)[];
  changePoints: ChangePoint[];
}

export interface DagTrends {
  dagId: string;
  runs: NonEmpty<TrendRun>;
  tasks: TaskTrend[];
  /** Those that `watch` reports. */
  steps: StepFinding[];
}

export interface Trends extends Partial<ProductionPage> {
  /** Present if it is about one DAG. */
  dag?: DagTrends;
  warnings: Warning[];
}

/** Whether anything of a DAG is known to have changed, beyond files that it may use. */
export function hasSureChange({ changes = [], touched = [], isNew = false }: DagResult): boolean {
  return isNew || changes.length > 0 || touched.some(({ isSure }) => isSure);
}

/** Greatest for the DAG that a change is most about. */
export function nearnessOf(result: DagResult): number {
  const sure = sum(result.touched ?? [], ({ isSure, steps = [] }) => (isSure ? Math.max(1, steps.length) : 0));
  return 2 * Number(hasSureChange(result)) + Number(result.isEdited === true) + sure / (1 + sure);
}
