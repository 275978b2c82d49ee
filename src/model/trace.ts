import type { LimitKind } from './booking.js';
import type { DelayKind } from './profile.js';
import { type DagRun, isSensor, type Limits, type Task, type TaskInstance, type TaskKind } from './run.js';
import type { Warning } from './warning.js';
import type { Wiring } from './workload.js';

export interface SlotLimit {
  kind: Exclude<LimitKind, 'parallelism'>;
  pool: string | null;
  slots: number;
}

export interface SlotWait extends SlotLimit {
  holders: TaskInstance[];
}

/** One instance on the critical path. Its dates never run backwards. */
export interface PathSegment {
  instance: TaskInstance;
  kind: TaskKind;
  readyMs: number;
  /** Until here it waited for a slot, and from here to `startMs` for the scheduler. */
  slotUntilMs: number;
  startMs: number;
  lastTryStartMs: number;
  endMs: number;
  slotWait?: SlotWait;
  /** How much sooner the run would end if this task were instant. Null until that is worked out. */
  savingSeconds: number | null;
}

export interface Trace {
  run: DagRun;
  segments: PathSegment[];
  /** Every instance that ran. Slack is null for one that the end task does not depend on. */
  tasks: { instance: TaskInstance; segment: PathSegment; slackSeconds: number | null; savingSeconds: number }[];
  /** In dependency order, with the instances that did not run too. */
  graph: readonly (Wiring & { task: Task; instances: readonly TaskInstance[] })[];
  limits: Limits;
  /** The runs of other DAGs that the path goes through. */
  linked: Trace[];
  /** Poke-mode sensors, which keep a worker slot while they wait. */
  slotSensors: { instance: TaskInstance; seconds: number }[];
  warnings: Warning[];
}

export type Split = Record<DelayKind | 'work' | 'ready' | 'running' | 'total', number>;

/** Where a step's time went, in seconds. Work and the four delays add up to the total. */
export function splitOf(segment: PathSegment): Split {
  const lastTry = (segment.endMs - segment.lastTryStartMs) / 1000;
  return {
    slot: (segment.slotUntilMs - segment.readyMs) / 1000,
    scheduler: (segment.startMs - segment.slotUntilMs) / 1000,
    retry: (segment.lastTryStartMs - segment.startMs) / 1000,
    sensor: isSensor(segment.kind) ? lastTry : 0,
    work: isSensor(segment.kind) ? 0 : lastTry,
    ready: (segment.startMs - segment.readyMs) / 1000,
    running: (segment.endMs - segment.startMs) / 1000,
    total: (segment.endMs - segment.readyMs) / 1000,
  };
}
