import type { Setup } from './profile.js';
import type { Warning } from './warning.js';

// Times are milliseconds since the epoch. States and rules are open sets: Airflow adds to them.

export interface InstanceId {
  dagId: string;
  runId: string;
  taskId: string;
  /** -1 if the task is not mapped. */
  mapIndex: number;
  /** Present in a loop, whose iterations share the ids above. Airflow tells them apart by their region. */
  loop?: { id: string; iteration: number; regionId: string; regionIndex: number };
}

export interface Try {
  state: string | null;
  startMs: number | null;
  endMs: number | null;
  tryNumber: number;
  /** Clearing a task raises this, so it tells one pass from the next. */
  maxTries: number;
}

export interface TaskInstance extends InstanceId, Try {
  scheduledMs: number | null;
  queuedMs: number | null;
  pool: string;
  poolSlots: number;
  priorityWeight: number;
  operator: string;
  earlierTries: Try[];
  url: string;
}

export type TaskKind = 'task' | 'sensor' | 'external-sensor' | 'trigger' | 'subdag';

export interface Task {
  taskId: string;
  downstream: string[];
  triggerRule: string;
  kind: TaskKind;
  /** False for a task in a mapped group, though it has mapped instances. */
  isMapped: boolean;
  /** Known only for the newest version of the graph. */
  pool?: string;
  poolSlots?: number;
  /** What it needs to have passed in the DAG's previous run: itself, or its direct downstreams too. */
  needsPast?: 'own' | 'downstream';
  settings?: TaskSettings;
}

export interface TaskSettings {
  operator?: string;
  queue?: string;
  /** Its `execution_timeout`. */
  timeoutSeconds?: number;
}

export interface DagRun {
  dagId: string;
  /** Empty for a run that is only expected. */
  runId: string;
  state: string;
  runType: string;
  logicalMs: number | null;
  /** When it should have begun: the end of a scheduled run's interval, or when any other was asked for, as by an asset's event. */
  dueMs: number | null;
  queuedMs: number | null;
  startMs: number | null;
  endMs: number | null;
  /** Stands in for `conf`, whose values may be secret. Null when `conf` is empty. */
  confHash: string | null;
  note: string | null;
  bundleVersion: string | null;
  /** Known if its Git bundle names it, or if Longpole started the run for it. */
  commit: string | null;
  dagVersion: number | null;
  url: string;
}

export interface Dag {
  dagId: string;
  isPaused: boolean;
  /** Its file is gone or no longer defines it. */
  isStale: boolean;
  hasImportErrors: boolean;
  /** The file's path on the server, relative to its bundle where Airflow tells that. */
  file: string;
  fileToken: string;
  tags: string[];
  owners: string[];
  /** Its schedule, without the zone of a cron line. */
  timetable: Setup['timetable'];
  bundleVersion: string | null;
  parsedMs: number | null;
  parseSeconds: number | null;
  /** The logical date of the next run that its schedule will make. */
  nextLogicalMs: number | null;
  /** When that run will be due. */
  nextDueMs: number | null;
  maxActiveRuns: number | null;
  maxActiveTasks: number | null;
  /** False if Airflow says that no task has a concurrency limit of its own. */
  mayLimitTasks: boolean;
}

export const DEFAULT_POOL = 'default_pool';

/** A pool that is absent has no known limit. */
export interface PoolLimits {
  poolSlots: ReadonlyMap<string, number>;
  /** The pools with `include_deferred`, in which a deferred task keeps its slots. */
  deferredPools: readonly string[];
}

/** Where several know a pool, the last is believed. */
export function mergedPools(all: readonly (PoolLimits | undefined)[]): PoolLimits {
  const poolSlots = new Map<string, number>();
  const deferredPools = new Set<string>();
  for (const pools of all) {
    for (const [name, slots] of pools?.poolSlots ?? []) {
      poolSlots.set(name, slots);
      if (pools?.deferredPools.includes(name)) deferredPools.add(name);
      else deferredPools.delete(name);
    }
  }
  return { poolSlots, deferredPools: [...deferredPools] };
}

export interface Limits extends PoolLimits {
  /** Null is no limit. */
  maxActiveTasks: number | null;
}

/** All that Airflow knows of one run. */
export interface RunRecord {
  run: DagRun;
  tasks: readonly Task[];
  /** The run is known to have had another graph than `tasks`, which could not be read. */
  hasOtherGraph: boolean;
  instances: TaskInstance[];
  limits: Limits;
  mayLimitTasks: boolean;
  /** The DAG's `dagrun_timeout`. It is read only for a run that failed. */
  runTimeoutSeconds?: number;
  /** Instances that Airflow counted and never sent. */
  missingRows: number;
  /** Airflow failed to give the earlier tries of some instance, and may give them later. */
  hasUnreadTries?: boolean;
  warnings: Warning[];
}

export function isFinished(run: DagRun): boolean {
  return run.state === 'success' || run.state === 'failed';
}

const SETTLED = new Set(['success', 'failed', 'skipped', 'upstream_failed', 'removed', null]);

/** It is neither running nor waiting to. */
export function isSettled({ state }: TaskInstance): boolean {
  return SETTLED.has(state);
}

export function isSensor(kind: TaskKind): boolean {
  return kind === 'sensor' || kind === 'external-sensor';
}

/** Airflow stamps a start and an end on tasks that it skips or blocks, though they never ran. */
export function didRun(instance: TaskInstance): boolean {
  if (instance.startMs === null || instance.endMs === null || instance.state === 'upstream_failed') return false;
  return instance.state === 'success' || instance.endMs !== instance.startMs;
}

export function instanceName({ taskId, mapIndex, loop }: Pick<InstanceId, 'taskId' | 'mapIndex' | 'loop'>): string {
  return `${taskId}${itemName(mapIndex, loop?.iteration)}`;
}

/** What follows a task's id in the name of one of its instances. */
export function itemName(mapIndex = -1, iteration?: number): string {
  return `${mapIndex < 0 ? '' : `[${mapIndex}]`}${iteration === undefined ? '' : ` (iteration ${iteration})`}`;
}

export function instanceKey({ dagId, runId, taskId, mapIndex, loop }: InstanceId): string {
  return JSON.stringify([dagId, runId, taskId, mapIndex, loop?.iteration]);
}

/** The order of one task's instances. */
export function byItem(a: InstanceId, b: InstanceId): number {
  return (a.loop?.iteration ?? 0) - (b.loop?.iteration ?? 0) || a.mapIndex - b.mapIndex;
}

/** The rules that fire on the first upstream to reach one of these states. The rest wait for all. */
export const FIRING_STATES: ReadonlyMap<string, readonly (string | null)[]> = new Map([
  ['one_success', ['success']],
  ['one_failed', ['failed', 'upstream_failed']],
  ['one_done', ['success', 'failed']],
]);
