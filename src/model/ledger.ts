import { pairs } from 'd3-array';
import type { Deadline } from './deadline.js';
import type { DagFacts, Run } from './facts.js';
import type { History } from './history.js';
import type { DagChange } from './parse.js';
import type { Profile } from './profile.js';
import type { Rules } from './rules.js';
import type { PoolLimits } from './run.js';
import { DAY_MS } from './time.js';

/** `absent` has no run, `late` may still be going, and `unknown` rests on something that could not be read. */
export type Status = 'met' | 'late' | 'failed' | 'absent' | 'pending' | 'unknown';

/** One time that a deadline fell, and what was delivered for it. */
export interface Occurrence {
  deadlineMs: number;
  /** When the first DAG of the chain was due. */
  chainDueMs: number;
  status: Status;
  /** The run that was owed, and any that a person started in its place. */
  runs: readonly Run[];
  /** The one that delivered it, or else the first. */
  run?: Run;
  finishMs?: number;
  /** `run` is not the one that was owed. */
  isByHand: boolean;
}

export function isMiss({ status }: Occurrence): boolean {
  return status === 'late' || status === 'failed' || status === 'absent';
}

/** It is known whether it was met. */
export function isJudged(occurrence: Occurrence): boolean {
  return occurrence.status === 'met' || isMiss(occurrence);
}

/** Negative if it was late, and null if it has not been delivered. */
export function marginOf({ finishMs, deadlineMs }: Occurrence): number | null {
  return finishMs === undefined ? null : (deadlineMs - finishMs) / 1000;
}

/** The deadline has fallen twice within half a day. */
export function areFrequent(occurrences: readonly Occurrence[]): boolean {
  return pairs(occurrences).some(([first, next]) => next.deadlineMs - first.deadlineMs <= DAY_MS / 2);
}

/** The time that its chain had. */
export function allowedMsOf({ chainDueMs, deadlineMs }: Occurrence): number {
  return deadlineMs - chainDueMs;
}

/** When the run that was owed was due or, with none, its chain. */
export function dueMsOf({ runs: [first], run, isByHand, chainDueMs }: Occurrence): number {
  return first && !(isByHand && first === run) ? first.dueMs : chainDueMs;
}

/** The first run of a chain: the one that the clock or a person started. */
export interface ChainStart {
  key: string;
  run: Run;
  /** False if something started that run too, and is not in the ledger. */
  isKnown: boolean;
  /** On the way from it, some run also waited for other runs. */
  isJoint?: boolean;
}

/** A time at which a DAG's schedule had a run due. */
export interface Due {
  dueMs: number;
  /** Absent if Airflow made none. */
  run?: Run;
}

export interface Calendar {
  /** Oldest first, up to a day or so ahead. */
  dues: readonly Due[];
  /** Whether it is known what the schedule had due at some time. If not, only the runs that it made are among the dues. */
  hasTimetableAt(ms: number): boolean;
  /** Whether the next timetable that is known has no run due in some span. One like it may have held by then. */
  mayHaveBeenFree(fromMs: number, toMs: number): boolean;
}

/** All that is known of an Airflow's DAGs. It is built once for a job, and every command reads it. */
export interface Ledger {
  keys: readonly string[];
  /** When Airflow was last read. */
  nowMs: number;
  pools: PoolLimits;
  /** As the user gave it. */
  parallelism?: number;
  /** Of all runs whose tasks are kept. */
  instances: number;
  /** Present if there is too much to replay, so that only the runs of these last days are given. */
  keptDays?: number;
  /** The DAGs whose runs Airflow has just failed to give. */
  unreadKeys: readonly string[];
  /** What the checkout declares of each DAG, if it was parsed. */
  changes: ReadonlyMap<string, DagChange>;
  /** Airflow has listed its pools, and this one is not among them. */
  lacksPool(pool: string): boolean;
  /** It has listed them, and this one is. */
  hasPool(pool: string): boolean;
  rulesOf(key: string): Rules;
  factsOf(key: string): DagFacts;
  runOf(key: string, runId: string): Run | undefined;
  /** The tasks of a run's last pass, if they are still kept. */
  profileOf(key: string, runId: string): Profile | undefined;
  chainStartOf(key: string, run: Pick<Run, 'runId' | 'dueMs'>): ChainStart;
  calendarOf(key: string): Calendar;
  /** When a run first gave what its deadline is for. */
  finishMsOf(key: string, run: Run, rules?: Rules): number | undefined;
  /** Oldest first. Empty with no deadline. */
  occurrencesOf(key: string, rules?: Rules): readonly Occurrence[];
  /** The one that a run was for. */
  occurrenceOf(key: string, runId: string, rules?: Rules): Occurrence | undefined;
  /** From when on the tasks of all its runs are kept. */
  detailedSinceMsOf(key: string): number;
  /** The runs that count, as every command prices on them. */
  historyOf(key: string): History | undefined;
  /** The runs that do not count, and that held slots all the same. */
  otherRunsOf(key: string): readonly Profile[];
  /** The DAGs that wait for one directly, and those that it waits for, by the recorded links or by the code. */
  waitersOf(key: string): string[];
  awaitedBy(key: string): string[];
  usersOf(pool: string): string[];
}

/** How a DAG has stood to its deadline. */
export interface DeadlineRecord {
  dagId: string;
  deadline: Deadline;
  /** Oldest first, without those whose run is not yet due. */
  occurrences: readonly ExplainedOccurrence[];
  /** Each day's least, oldest first. Null for a day that was not delivered. */
  margins: { dueMs: number; seconds: number | null; occurrence?: Occurrence }[];
}

export interface ExplainedOccurrence extends Occurrence {
  /** Present for a miss in which something was unusual, and for a pending one that something has stopped. */
  cause?: RunCause;
}

/** How a run exceeded its usual time. `otherId` is the DAG before it in which that happened. */
export type Excess = { seconds: number; otherId?: string } & (
  | { kind: 'start' | 'scheduler' }
  | { kind: 'iterations'; loopId: string; count: number; usualCount: number }
  /** The holders are `dag:task`. */
  | { kind: 'slot'; pool?: string | null; holders: string[] }
  /** `step` is the dbt model that took most of the extra time. `awaited` is what a sensor waited for, in a run whose tasks are not kept. */
  | {
      kind: 'work' | 'sensor' | 'retry';
      taskId: string;
      step?: string;
      awaited?: { dagId: string; taskId: string | null };
    }
);

/** What kept a run from starting or from ending well. `otherId` is the DAG before it in which that happened. */
export type Stop = { otherId?: string; taskId?: string } & (
  | { kind: 'failed' | 'timed-out' | 'marked' | 'skipped' | 'queued' | 'no-run' | 'paused' | 'import-error' }
  | { kind: 'rerun' | 'by-hand' | 'moved' | 'less-time' | 'not-kept' }
  /** It was still at work when it was read, and had been for so long. */
  | { kind: 'running' | 'waiting'; forSeconds: number }
  | { kind: 'no-slot'; pool: string; holders: string[]; isMissing: boolean }
);

export type RunCause = Excess | Stop;
