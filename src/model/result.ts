import type { Comparison, Rules, Verdict } from './comparison.js';
import type { Diagnosis, Suggestion } from './forecast.js';
import type { DagRun, TaskInstance } from './run.js';
import type { Trace } from './trace.js';
import type { Timeline } from './timeline.js';

export type Failure =
  | { kind: 'task'; first: TaskInstance; others: number; blocked: string[]; runWasGreen: boolean; log?: string }
  | { kind: 'timeout'; stuck: TaskInstance[]; neverStarted: boolean; dagLimitSeconds?: number }
  | { kind: 'no-tasks'; beforeStartDate: boolean }
  | { kind: 'marked-failed' }
  | { kind: 'import-error'; error: string };

/** `error` is a DAG that could not be judged. `skipped` is a check with nothing to judge. */
export type Outcome = Verdict | 'error' | 'skipped';

/** How it is known that the run had the code under test. */
export type Proof = 'bundle' | 'tag' | 'source' | 'none';

export interface BaselineUsed {
  source: 'artifact' | 'file' | 'airflow';
  /** The branch or the file. */
  name?: string;
  runs: number;
  /** How many of them came from Airflow's own history. */
  runsFromAirflow: number;
  newestMs: number;
}

export interface TouchedTask {
  taskId: string;
  isNew: boolean;
  /** The changed files that it depends on. */
  files: string[];
  /** Null if the history does not tell, or the end of the run does not depend on it. */
  slackSeconds: number | null;
}

/** The changed part of a graph. */
export interface GraphDiff {
  tasks: { id: string; state: 'same' | 'changed' | 'new' | 'removed' }[];
  edges: { from: string; to: string; state: 'same' | 'new' | 'removed' }[];
  /** Changed tasks that did not fit. */
  hidden: number;
}

export interface DagResult {
  dagId: string;
  verdict: Exclude<Outcome, 'skipped'>;
  /** All the runs that were judged together. The trace is of the one that speaks for them. */
  runs: DagRun[];
  trace?: Trace;
  comparison?: Comparison;
  baseline?: BaselineUsed;
  failure?: Failure;
  error?: string;
  /** Why its file could not be loaded, where that is not the change's fault or may not be a fault. */
  unread?: string;
  /** The least slack first. Absent if it is not known what the change touched. */
  touched?: TouchedTask[];
  /** What would win a regression back. */
  remedies?: Suggestion[];
  /** Its runs were added to the baseline. */
  isRecorded?: boolean;
  /** Present in a plan. */
  graphDiff?: GraphDiff;
  /** Present if they were asked for. */
  timelines?: Timeline[];
  rules: Rules;
  proof: Proof;
  location?: { file: string; line?: number };
  warnings: string[];
}

export interface CheckResult {
  verdict: Outcome;
  /** Worst first. */
  dags: DagResult[];
  nowMs: number;
  /** The label that accepts the slowdowns. */
  acceptedBy?: string;
  /** Where the page of timelines was uploaded. */
  timelineUrl?: string;
  /** Why nothing was judged. */
  reason?: string;
  /** Changed files that a DAG may use, and that none was seen to. */
  unclaimedFiles: string[];
  warnings: string[];
}

export function withoutDags(verdict: 'error' | 'skipped', reason: string, nowMs: number): CheckResult {
  return { verdict, reason, nowMs, dags: [], unclaimedFiles: [], warnings: [] };
}

export function blankResult({ dagId, rules }: Pick<DagResult, 'dagId' | 'rules'>): Omit<DagResult, 'verdict'> {
  return { dagId, rules, runs: [], proof: 'none', warnings: [] };
}

export function resultOf(
  results: readonly DagResult[],
  notes: Pick<CheckResult, 'warnings' | 'unclaimedFiles'>,
  nowMs: number,
): CheckResult {
  const dags = worstFirst(results);
  if (dags.length > 0) return { verdict: dags[0]!.verdict, dags, nowMs, ...notes };
  const reason =
    notes.unclaimedFiles.length > 0 ? 'No DAG is known to use the files that changed.' : 'This change touches no DAG.';
  return { ...withoutDags('skipped', reason, nowMs), ...notes };
}

export interface RecordResult {
  dags: {
    dagId: string;
    baselineKey: string;
    runs: { runId: string; outcome: 'added' | 'known' | 'failed' | 'refused'; reason?: string }[];
    error?: string;
  }[];
  warnings: string[];
}

const WORST_FIRST: readonly Outcome[] = [
  'error',
  'failed',
  'regression',
  'inconclusive',
  'untimed',
  'no-baseline',
  'improvement',
  'unchanged',
];

function worstFirst(dags: readonly DagResult[]): DagResult[] {
  const rank = ({ verdict }: DagResult): number => WORST_FIRST.indexOf(verdict);
  const size = ({ comparison }: DagResult): number => Math.abs(comparison?.change?.seconds ?? 0);
  return dags.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a));
}

export function hasMoved(verdict: Outcome): boolean {
  return verdict === 'regression' || verdict === 'improvement';
}

export interface TraceResult {
  trace: Trace;
  failure?: Failure;
  /** Absent for a flightpath command line. */
  diagnosis?: Diagnosis;
  /** Present if it was asked for. */
  timeline?: Timeline;
}

/** A lasting change in a task's time. */
export interface ChangePoint {
  /** The index of the first run at the new level. */
  run: number;
  fromSeconds: number;
  toSeconds: number;
}

export interface TaskTrend {
  taskId: string;
  runsOnPath: number;
  medianSeconds: number;
  p90Seconds: number;
  /** Running time in each run, oldest first: of the slowest instance, or null if the task did not run. */
  seconds: (number | null)[];
  changePoints: ChangePoint[];
}

export interface Trends {
  dagId: string;
  runs: DagRun[];
  tasks: TaskTrend[];
  warnings: string[];
}
