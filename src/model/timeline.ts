import type { InnerStep } from './inner.js';

// Plain JSON, as the timeline's page gets it. Times are seconds from the start of the run that it is about.

/** A real or a replayed run, with the runs of other DAGs that it waited for. */
export interface Timeline {
  title: string;
  /** The date of second zero. A replay has none. */
  originMs?: number;
  /** The length that a share is a share of. */
  seconds: number;
  /** What the pale bars are. */
  usualName: string;
  runs: { dagId: string; runId?: string; url?: string }[];
  tasks: DrawnTask[];
  bars: Bar[];
  /** Each distinct list of upstreams, as indexes of tasks. */
  upstreams: number[][];
  /** The critical path. A task that waited for another DAG is on it for only a part of its time. */
  path: { bar: number; span: Interval }[];
  limits: LimitUse[];
  deadline?: { name: string; seconds: number };
  /** The task to show first. */
  focus?: number;
}

export type Interval = [startSeconds: number, endSeconds: number];

export interface DrawnTask {
  run: number;
  id: string;
  upstreams: number;
  usual?: Interval;
  /** The time of its longest instance in earlier runs, oldest first. */
  history?: number[];
}

/** Between one and the next it waits for a slot, waits to be started, fails tries, and works. */
export type Times = [ready: number, admitted: number, start: number, lastTry: number, end: number];

/** One instance. */
export interface Bar {
  task: number;
  mapIndex?: number;
  /** Absent for a success. */
  state?: string;
  /** Absent if it did not run. */
  times?: Times;
  /** Its last try is a wait, and not work. */
  isSensor?: true;
  /** Absent if the end does not depend on it. */
  slack?: number;
  saving?: number;
  pool: string;
  /** Its page in Airflow, after its run's address. */
  link?: string;
  steps?: InnerStep[];
}

/** How many slots of a pool, or places under max_active_tasks, the runs that are shown held over time. */
export interface LimitUse {
  name: string;
  size?: number;
  levels: [seconds: number, used: number][];
}

export const PART_LABELS = {
  work: 'Working',
  sensor: 'Waiting in a sensor',
  retry: 'Failed tries',
  slot: 'Waiting for a slot',
  scheduler: 'Waiting to be started',
} as const;
export type Part = keyof typeof PART_LABELS;

/** Where an instance's time went, in order. Parts that took no time are left out, but for the last. */
export function partsOf({ times, isSensor }: Bar): { part: Part; span: Interval }[] {
  if (!times) return [];
  const parts: Part[] = ['slot', 'scheduler', 'retry', isSensor ? 'sensor' : 'work'];
  return parts
    .map((part, index) => ({ part, span: [times[index]!, times[index + 1]!] as Interval }))
    .filter(({ span }, index) => span[1] > span[0] || index === parts.length - 1);
}

/** The steps inside an instance, on the timeline's clock. */
export function placedSteps({ times, steps = [] }: Bar): { step: InnerStep; span: Interval }[] {
  if (!times) return [];
  const [, , , lastTry, end] = times;
  const at = (seconds: number): number => Math.min(end, lastTry + seconds);
  return steps.map((step) => ({ step, span: [at(step.startSeconds), at(step.startSeconds + step.seconds)] }));
}

/** The built code of src/page. */
export interface PageCode {
  script: string;
  style: string;
}
