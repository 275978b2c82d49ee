import type { Break } from './breaks.js';
import type { Gap } from './comparison.js';
import type { DbtProblem, Misfit } from './dbt.js';
import type { Origin } from './history.js';
import type { DagRun } from './run.js';

// What a reader should know, and that has no bearing on a verdict. What has is a `Gap`, a `Doubt` or a `WatchDoubt`.
// report/warnings.ts has the words. `why` is the message of an error.

export type Warning = RunWarning | HistoryWarning | ChangeWarning | JobWarning;

/** About one run, or the reading of it. */
type RunWarning =
  | { kind: 'pools-unread'; pools: string[]; why?: string }
  | { kind: 'rows-missing'; count: number }
  | { kind: 'graph-unread'; version: number | null }
  | { kind: 'tries-unknown'; taskIds: string[] }
  | { kind: 'cleared' }
  | { kind: 'dates-backwards'; taskIds: string[] }
  | { kind: 'end-task-not-run' }
  | { kind: 'unfinished' }
  | { kind: 'subdag'; taskId: string }
  | { kind: 'tasks-removed'; taskIds: string[] }
  | { kind: 'newer-dependencies'; pairs: string[] }
  | { kind: 'link-not-followed'; name: string; why: string }
  | { kind: 'link-guessed'; taskId: string; runId: string }
  | { kind: 'in-other-dag'; dagId: string; warning: Warning }
  | { kind: 'link-not-recorded'; dagId: string; why: string }
  | { kind: 'holders-unread'; why: string }
  | { kind: 'only-own-runs'; dagId: string }
  | { kind: 'newer-run'; going: Pick<DagRun, 'runId' | 'state'>; runId: string }
  | { kind: 'backfill' }
  | { kind: 'wait-untimed'; dagId: string }
  | { kind: 'runs-left-out'; runIds: string[]; reason: string }
  | { kind: 'other-code'; dagId: string; has: string }
  | { kind: 'not-confirmed'; why: string }
  | { kind: 'sensors-passed'; taskIds: string[]; dagIds: string[]; logicalMs: number }
  | { kind: 'passed-alone'; taskIds: string[] }
  | { kind: 'base-not-in-bundle'; commit: string }
  | { kind: 'no-base' }
  | { kind: 'note-kept' }
  | { kind: 'note-unwritten'; why: string }
  | { kind: 'not-undone'; chore: string; why: string };

/** About the runs that it is set beside, and where they are kept. */
type HistoryWarning =
  | { kind: 'end-task-lacking'; dagId: string; endTaskId: string; taskIds: string[] }
  | { kind: 'history-found' }
  | { kind: 'dags-dropped'; keys: string[] }
  | { kind: 'runs-dropped'; keys: string[]; runs: number }
  | { kind: 'artifact-lacking'; branch: string; hasVanished: boolean; instead: string }
  | { kind: 'artifact-unread'; why: string; instead: string }
  | { kind: 'file-lacking'; name: string }
  | { kind: 'nothing-kept' }
  | { kind: 'not-stored'; why: string }
  | { kind: 'not-in-baseline'; key: string }
  | { kind: 'judged-in-baseline' }
  | { kind: 'not-in-production'; dagId: string }
  | { kind: 'no-production'; origin: Origin }
  | { kind: 'earlier-unread'; why: string }
  | { kind: 'earlier-left-out'; dagId: string; why?: string }
  | { kind: 'short-history'; key: string; runs: number }
  | { kind: 'stale-history'; key: string; days: number }
  | { kind: 'too-large-to-replay'; days: number }
  | { kind: 'older-format'; key: string }
  | { kind: 'other-deadline'; pattern: string; from: string; to: string | undefined }
  | { kind: 'unknown-tasks'; taskIds: string[] }
  | { kind: 'other-conf'; runs: number }
  | { kind: 'few-runs'; runs: number; seconds: number }
  | { kind: 'noisy'; seconds: number }
  | { kind: 'drift'; seconds: number; runs: number }
  | { kind: 'already-merged'; taskIds: string[] }
  | { kind: 'no-end-task'; endTaskId: string }
  | { kind: 'not-in-history'; dagId: string }
  | { kind: 'dag-gone'; dagId: string }
  | { kind: 'retired'; dagId: string }
  | { kind: 'priced-on-links'; dagIds: string[] };

/** About the job and its settings. */
type JobWarning =
  | { kind: 'nothing-to-accept'; name: string; names: string[] }
  | { kind: 'zone-assumed'; abbreviation: string; zone: string }
  | { kind: 'error'; message: string }
  | { kind: 'too-many-pulls'; told: number; count: number }
  | { kind: 'dag-not-loaded'; dagId: string; commit: string }
  | { kind: 'too-many-loads'; loads: number }
  | { kind: 'commit-not-loaded'; commit: string; why: string }
  | { kind: 'only-in-airflow'; dagIds: string[] }
  | { kind: 'stray-entry'; pattern: string; dagIds: readonly string[] };

/** About the change under review. */
type ChangeWarning =
  | { kind: 'unclaimed'; files: string[]; wasParsed: boolean }
  | { kind: 'dags-removed'; dagIds: readonly string[] }
  | { kind: 'base-unread'; why: string }
  | { kind: 'all-suspect'; why: string }
  | { kind: 'import-errors-unread'; why: string }
  | { kind: 'changes-unknown' }
  | { kind: 'slow-parse'; file: string; seconds: number; usualSeconds: number }
  | { kind: 'dbt-selects-nothing'; taskId: string }
  | { kind: 'dbt-unread'; taskId: string; problem: DbtProblem }
  | { kind: 'dbt-misfit'; taskId: string; misfit: Misfit }
  | { kind: 'dbt-lost-ref'; file: string; name: string }
  | { kind: 'catch-up'; runs: number; isMore: boolean; sinceMs: number }
  | { kind: 'more-threads' }
  | { kind: 'dbt-needs-checkout'; names: string }
  | { kind: 'dbt-dag-unread'; dagId: string }
  | { kind: 'dbt-unseen'; taskId: string }
  | { kind: 'break'; broken: Break }
  | { kind: 'gap'; gap: Gap }
  | { kind: 'deadline-unchecked' }
  | { kind: 'sensor-moved'; dagId: string }
  | { kind: 'alert-unread' }
  | { kind: 'shares-pool'; pool: string; slots: number; dagIds: string[] }
  | { kind: 'new-dag-awaited'; dagIds: string[] }
  | { kind: 'moved-earlier'; seconds: number };
