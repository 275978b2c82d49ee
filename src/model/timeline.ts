import type { InnerStep } from './inner.js';
import type { Miss } from './review.js';

// Plain JSON, as the page gets it. Times are seconds from the timeline's origin.

/** The tasks that one end waited for. A task that waited for another DAG is on it for only a part of its time. */
export interface CriticalPath {
  path: { bar: number; span: Interval }[];
  /** The length that a share is a share of. */
  seconds: number;
  deadline?: { name: string; seconds: number };
  /** What to show first. If it is the cause of a miss or a verdict, `cause` says so in a few words. */
  focus?: Place & { cause?: string };
}

/** Real or replayed runs on one clock: one with those that it waited for, or a whole day's. */
export interface Timeline extends CriticalPath {
  /** The date of second zero. A run that is replayed alone has none. */
  originMs?: number;
  zone: string;
  isReplayed?: boolean;
  /** The pale bars are the same runs without a change. Otherwise they are a usual run. */
  isChanged?: boolean;
  /** Every run that held a slot is shown. */
  isDay?: boolean;
  /** Of a day, only the DAGs that bear on its misses are. */
  isPartial?: true;
  runs: DrawnRun[];
  tasks: DrawnTask[];
  bars: Bar[];
  /** Each distinct list of upstreams, as indexes of tasks. */
  upstreams: number[][];
  /** What waited for what in another run, and the new wait that a change is put down to. */
  links: { from: Place; to: Place }[];
  limits: LimitUse[];
  /** The paths to choose from, if there are several. The first is the timeline's own. */
  chains?: NamedPath[];
  pasts: readonly Past[];
}

export interface NamedPath extends CriticalPath {
  name: string;
  dagId: string;
  /** Present for a miss. Links to it have the same. */
  address?: string;
}

export type Interval = [startSeconds: number, endSeconds: number];

/** The indexes of a task and its run, or of a whole run. `step` is one inside the task. */
export interface Place {
  run: number;
  task?: number;
  step?: string;
}

export interface DrawnRun {
  dagId: string;
  runId?: string;
  url?: string;
  hasFailed?: boolean;
}

export interface DrawnTask {
  run: number;
  id: string;
  upstreams: number;
  usual?: Interval;
  /** The usual times of the steps that a verdict compared. */
  usualSteps?: [name: string, seconds: number][];
}

/** A DAG's earlier runs or days, oldest first. A name is a task's id, or `task/step`. */
export interface Past {
  dagId: string;
  unit: 'run' | 'day';
  dueMs: number[];
  seconds: [name: string, seconds: (number | null)[]][];
  marks: { name: string; atMs: number; kind: 'step' | 'merge'; text: string; pullNumber?: number }[];
}

/** Between one and the next it waits for a slot, waits to be started, fails tries, and works. */
export type Times = [ready: number, admitted: number, start: number, lastTry: number, end: number];

/** One instance. */
export interface Bar {
  task: number;
  mapIndex?: number;
  iteration?: number;
  /** Only where its address cannot be worked out from its ids and its run's. */
  url?: string;
  /** Absent for a success. */
  state?: string;
  /** Absent if it did not run. */
  times?: Times;
  /** When it waited to be tried again. Absent if its failed tries are not known one by one. */
  pauses?: Interval[];
  /** Its last try is a wait, and not work. */
  isSensor?: true;
  /** It is deferred or rescheduled, and so leaves its slot to others. */
  isSlotless?: true;
  /** Absent if the end does not depend on it. */
  slack?: number;
  saving?: number;
  pool: string;
  /** Those known to have held the slot that it waited for: a bar's index, or an instance that is not drawn. */
  holders?: (number | { name: string; url: string })[];
  /** What it waited for was its pool, so all that were in that then held it up. */
  isPoolFull?: true;
  steps?: readonly InnerStep[];
}

/** How many slots of a pool, or places under max_active_tasks, the runs that are shown held over time. */
export interface LimitUse {
  name: string;
  size?: number;
  levels: [seconds: number, used: number][];
}

/** One choice on a page. A timeline costs a replay or two, so it is made only if the page has room for it. */
export interface Drawing {
  title: string;
  draw: () => Timeline;
}

/** A day of production. It has no chart if none of its tasks are kept. */
export interface DayDrawing extends Partial<Drawing> {
  title: string;
  endMs: number;
  /** The worst of each DAG and cause, with the count of those that it stands for. */
  misses: (Miss & { alike: number })[];
  isLeftOut?: boolean;
}

/** A choice as the page gets it. */
export interface Sheet {
  title: string;
  /** The numbers of the elements that hold its timeline and that one's pasts. */
  data?: [timeline: number, pasts: number];
  isLeftOut?: true;
  /** The page opens on the first that has this, or else on the first of all. */
  isOpening?: boolean;
  /** Present for a day. */
  endMs?: number;
}

export const PART_LABELS = {
  work: 'Working',
  sensor: 'Waiting in a sensor',
  retry: 'Failed tries',
  pause: 'Waiting to retry',
  slot: 'Waiting for a slot',
  scheduler: 'Waiting to be started',
} as const;
export type Part = keyof typeof PART_LABELS;

/** Where an instance's time went, in order. Parts that took no time are left out, but for the last. */
export function partsOf({ times, isSensor, pauses = [] }: Bar): { part: Part; span: Interval }[] {
  if (!times) return [];
  const [ready, admitted, start, lastTry, end] = times;
  const ends: [Part, number][] = [
    ['slot', admitted],
    ['scheduler', start],
  ];
  for (const [from, to] of pauses) ends.push(['retry', Math.min(from, lastTry)], ['pause', Math.min(to, lastTry)]);
  ends.push(['retry', lastTry]);

  const parts: { part: Part; span: Interval }[] = [];
  let from = ready;
  for (const [part, to] of ends) {
    if (to > from) parts.push({ part, span: [from, to] });
    from = Math.max(from, to);
  }
  return [...parts, { part: isSensor ? 'sensor' : 'work', span: [lastTry, end] }];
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
