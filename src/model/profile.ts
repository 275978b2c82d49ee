import type { Cron, Timetable } from './schedule.js';
import type { FailedTry, Work, Workload, WorkloadTask } from './workload.js';

export interface ProfileTask extends WorkloadTask {
  sensorSeconds: number;
  /** How much later the task ended for its failed tries. */
  retrySeconds: number;
  /** The part of that in which it was at work, and not waiting to retry. A baseline does not keep it. */
  failedWorkSeconds?: number;
  /** Those tries one by one, if they are known. */
  tries?: readonly FailedTry[];
  /** The instances that failed in the end. Absent if none did, and in an older history. */
  failedItems?: readonly number[];
  /** When each instance ended, from the run's start. Absent in an older history. */
  endedSeconds?: Work;
  /** When a sensor ended, from the run's start, if that is known. */
  sensorEndSeconds?: number;
  /** The task beside it whose end a sensor's end followed, which may be what it waited for. */
  follows?: { taskId: string; lagSeconds: number };
  /** Stands for the task's code and arguments. */
  fingerprint?: string;
}

/** A run of another DAG that a run waited for. */
export interface DagLink {
  kind: 'sensor' | 'child' | 'origin';
  /** The task that waited, or null if the run's start did. */
  taskId: string | null;
  dagId: string;
  runId: string;
  /** The task waited for, or null for the whole run. */
  otherTaskId: string | null;
  /** The time between a sensor's pokes, if its log shows that. */
  pokeSeconds?: number;
}

/** Whether another DAG starts a run, by an asset or a trigger. */
export function hasOrigin({ links }: { links: readonly Pick<DagLink, 'kind'>[] }): boolean {
  return links.some(({ kind }) => kind === 'origin');
}

/** How Airflow was set up for a DAG. */
export interface Setup {
  /** The DAG's file, from its bundle or its DAGs' folder. */
  file?: string;
  /** Null if the clock does not start it. */
  timetable: Exclude<Timetable, { kind: 'dates' }> | null;
  /** Its `dagrun_timeout`. */
  timeoutSeconds?: number;
  owners?: readonly string[];
  maxActiveRuns: number | null;
  /** Null if Airflow hides it. */
  parallelism: number | null;
  /** All of the DAG's runs share its max_active_tasks, as on Airflow 2. */
  sharesMaxActiveTasks: boolean;
}

export function cronOf(setup: Setup | undefined): Cron | undefined {
  return setup?.timetable?.kind === 'cron' ? setup.timetable : undefined;
}

export const DELAY_KINDS = ['sensor', 'retry', 'slot', 'scheduler'] as const;
export type DelayKind = (typeof DELAY_KINDS)[number];

/** The time between queued and start, over a run's tasks. */
export interface Launch {
  count: number;
  leastSeconds: number;
  medianSeconds: number;
}

/** One run, cut down to what a comparison needs. This is what a baseline keeps. */
export interface Profile extends Workload {
  tasks: readonly ProfileTask[];
  runId: string;
  /** Airflow's word for how it was started, if that is known. */
  runType?: string;
  /** Its dates say nothing of how long its DAG takes. It is kept for the slots that it held. */
  isUnfit?: true;
  hasFailed?: true;
  /** As it was when the run was recorded. */
  setup?: Setup;
  commit: string | null;
  /** When the run should have begun. */
  dueMs: number;
  startMs: number;
  endMs: number;
  /** Its start is inferred from its end, its due time from that, and its tasks' own limits are not known. */
  lacksDetail?: true;
  confHash: string | null;
  /** From the run's start to the end of `endTaskId`, or of its last task. */
  wallSeconds: number;
  endTaskId?: string;
  launch: Launch | null;
  parseSeconds: number | null;
  /** Time on the critical path that was not work. */
  delaySeconds: Record<DelayKind, number>;
  /** The part of the scheduler's delay in which Airflow shows a task waiting for a slot that this run did not hold. */
  crowdedSeconds: number;
  links: readonly DagLink[];
}

/** A sensor sees its condition within a moment, or within a share of a long wait. A later end is as likely chance. */
const PROMPT_SECONDS = 3;
const PROMPT_SHARE = 0.1;

export function isPrompt(lagSeconds: number, waitedSeconds: number): boolean {
  return lagSeconds <= Math.max(PROMPT_SECONDS, PROMPT_SHARE * waitedSeconds);
}

export function isSameRun(a: Pick<Profile, 'runId' | 'endMs'>, b: { runId: string; endMs: number | null }): boolean {
  return a.runId === b.runId && a.endMs === b.endMs;
}

/** An idle scheduler's loop. */
const LOOP_SECONDS = 1;

/** For runs that do not tell the scheduler's part of a hop from the worker's. */
export function markerSecondsIn(hopSeconds: number): number {
  return Math.min(hopSeconds, LOOP_SECONDS);
}

/** A sensor that finds its condition met still takes a moment to start and poke. */
export const NO_WAIT_SECONDS = 3;

export type ItemProgress = 'waiting' | { runningSeconds: number } | 'done' | 'skipped';
/** How far each instance of each task has come, in a run that is still going. */
export type Progress = ReadonlyMap<string, readonly ItemProgress[]>;
