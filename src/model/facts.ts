import type { DagLink, Profile, Setup } from './profile.js';
import type { Task, TaskSettings } from './run.js';
import type { Span } from './time.js';

// What Airflow said of a DAG, with no judgement of it. This is what a history keeps.

/** Whatever Airflow calls the run. A clean-up task can make it a success though a task failed. */
export type RunOutcome = 'succeeded' | 'task-failed' | 'timed-out' | 'going' | 'marked-by-hand';

/** When a task had first succeeded, with no failed task before it. Null if it never has. */
export type TaskFinish = number | 'skipped' | null;

/** A try after which Airflow gave the task up. */
export interface FailedTask {
  taskId: string;
  atMs: number;
  isSensor: boolean;
}

export interface ActiveTask {
  taskId: string;
  /** Airflow's word. A task that is `scheduled` waits for a slot. */
  state: string;
  pool: string;
  /** Null if it has not started. */
  startMs: number | null;
  isSensor: boolean;
}

/** What is kept of every run, over all the times that it was read. */
export interface Run {
  runId: string;
  runType?: string;
  dueMs: number;
  /** These three are of its last pass. A clear starts another. */
  startMs: number | null;
  endMs: number | null;
  outcome: RunOutcome;
  /** When all of its tasks had first succeeded or been skipped. Absent if they never have. */
  finishMs?: number;
  /** Present if it did not simply run through, or if its deadline is for only some of its tasks. */
  taskFinishes?: ReadonlyMap<string, TaskFinish>;
  /** It was cleared and its earlier tries are not known, so it may have finished before. */
  mayHaveFinishedEarlier?: true;
  /** Oldest first, and also those that were cleared since. */
  failures?: readonly FailedTask[];
  /** What was at work when it was read, or when it timed out. */
  active?: readonly ActiveTask[];
  /** The run whose asset or trigger started it. With `isJoint`, it had waited for other DAGs' assets too. */
  origin?: { dagId: string; runId: string; isJoint?: true };
  /** When it was seen to be going. */
  seenMs?: number;
  /** What Airflow failed to give, and the next job asks for again. `details` are its tries, its links or its logs. */
  unread?: 'tasks' | 'details';
}

/** A set-up, and the first and last time at which it was seen. */
export interface DatedSetup extends Span {
  setup: Setup;
  /** Or past its end date. */
  isPaused: boolean;
  hasImportError: boolean;
  /** When Airflow said that the next run would be due, where the timetable does not tell that. */
  nextDueMs?: number;
}

export interface DagFacts {
  /** Absent in an older history, which has only the key. */
  dagId?: string;
  /** In the order in which they were due. */
  runs: readonly Run[];
  /** The tasks of the newest runs, in the order in which they ended. A run that was cleared can have one for each pass. */
  profiles: readonly Profile[];
  /** The spans in which all of its runs are known, oldest first. */
  coverage: readonly Span[];
  /** When its runs were last listed with none left out. The next job goes on from there. */
  listedMs?: number;
  /** Oldest first. */
  setups: readonly DatedSetup[];
  /** Airflow 3's graph of one version, which need not be read again. */
  graph?: { version: number; tasks: readonly Task[] };
  /** By task, as they were last seen. */
  taskSettings?: ReadonlyMap<string, TaskSettings>;
}

export const NO_FACTS: DagFacts = { runs: [], profiles: [], coverage: [], setups: [] };

/** By the keys under which they are kept. */
export type FactsByKey = ReadonlyMap<string, DagFacts>;

export function hasFailed({ outcome, finishMs }: Run): boolean {
  return outcome !== 'going' && finishMs === undefined;
}

export function originAmong(links: readonly DagLink[]): Run['origin'] {
  const [first, ...others] = links.filter(({ kind }) => kind === 'origin');
  const isJoint = others.some(({ dagId }) => dagId !== first?.dagId) || undefined;
  return first && { dagId: first.dagId, runId: first.runId, isJoint };
}
