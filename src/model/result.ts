import type { Comparison, Rules, Verdict } from './comparison.js';
import type { DagRun, TaskInstance } from './run.js';
import type { Trace } from './step.js';

export type Failure =
  | { kind: 'task'; first: TaskInstance; others: number; blocked: string[]; runWasGreen: boolean; log?: string }
  | { kind: 'timeout'; stuck: TaskInstance[]; neverStarted: boolean }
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
  /** Why nothing was judged. */
  reason?: string;
  warnings: string[];
}

export function withoutDags(verdict: 'error' | 'skipped', reason: string, nowMs: number): CheckResult {
  return { verdict, reason, nowMs, dags: [], warnings: [] };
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
  'no-baseline',
  'improvement',
  'unchanged',
];

export function worstFirst(dags: readonly DagResult[]): DagResult[] {
  const rank = ({ verdict }: DagResult): number => WORST_FIRST.indexOf(verdict);
  const size = ({ comparison }: DagResult): number => Math.abs(comparison?.change?.seconds ?? 0);
  return dags.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a));
}

export function hasMoved(verdict: Outcome): boolean {
  return verdict === 'regression' || verdict === 'improvement';
}

export interface TaskTrend {
  taskId: string;
  runsOnPath: number;
  medianSeconds: number;
  p90Seconds: number;
  /** Running time in each run, oldest first: of the slowest instance, or null if the task did not run. */
  seconds: (number | null)[];
}

export interface Trends {
  dagId: string;
  runs: DagRun[];
  tasks: TaskTrend[];
  warnings: string[];
}
