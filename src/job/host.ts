import type { Recording } from '../airflow/recording.js';
import type { BaseRef } from '../checkout/base.js';
import type { Side } from '../model/control.js';
import type { Outlook } from '../model/forecast.js';
import type { ChangedFile, Lineage, MainLine } from '../model/git.js';
import type { Log } from '../model/log.js';
import type { Purpose } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import type { Settings } from '../settings/schema.js';

/** An entry with a run id is a run to stop. One without is a DAG to pause again. */
export type Undo = { dagId: string; runId?: string }[];

/** What a shell hands to a command. */
export interface Host {
  log: Log;
  /** Aborts when the job is cancelled. */
  signal: AbortSignal;
  /** The folder that paths in settings start from. */
  workspace: string;
  /** The top of the repository, or the workspace if there is none. */
  root: string;
  purpose: Purpose;
  /** Any of these counts as the code under test. A pull request's head comes before its merge commit. */
  commits: () => Promise<string[]>;
  /** Where a commit stands among `others`. Undefined if that cannot be told. */
  lineage: (commit: string, others: readonly string[]) => Promise<Lineage | undefined>;
  /** Undefined if the event has no change of its own. */
  baseRef: () => Promise<BaseRef | undefined>;
  /** Undefined if that cannot be told, in which case every DAG counts as changed. */
  changedFiles: () => Promise<ChangedFile[] | undefined>;
  /** The history of the branch that is checked out, or that the job runs on. */
  mainLine: MainLine;
  /** Told what must be undone in Airflow, before it is done, in case the process is killed. */
  keepUndo?: (undo: Undo) => void;
  /** Told before the base is deployed, and once the change is back, for the same reason. */
  keepSide?: (side: Side) => void;
  onRunStarted?: (run: DagRun, outlook?: Outlook) => Promise<void>;
  /** The shell will draw them, whatever `format` says. */
  wantsTimelines?: boolean;
  /** These stand in for the network, and for the date by which a history's age is told. */
  recording?: Recording;
  nowMs?: number;
}

export function isDrawn({ format }: Settings): boolean {
  return format === 'html' || format === 'perfetto';
}
