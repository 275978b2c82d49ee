import type { Cause } from './cause.js';
import type { Cost } from './comparison.js';
import type { Deadline } from './deadline.js';
import type { Edit } from './edit.js';
import type { Environment, Origin } from './history.js';
import type { Timeline } from './timeline.js';

/** How a history's runs stand to a deadline, without and with a change. */
export interface DeadlineCount {
  dagId: string;
  deadline: Deadline;
  runs: number;
  /** The median change in the DAG's finish. */
  changeSeconds: number;
  metBefore: number;
  metAfter: number;
  /** Runs that were on time, and would not have been. */
  newlyLate: number;
  /** The same without the tentative findings. */
  firmlyLate: number;
  /** The median time left. Negative if the run is usually late. */
  marginBeforeSeconds: number;
  marginAfterSeconds: number;
}

/** What edits would have done to each run of a history, with the waits that it really had. */
export interface Forecast extends Cost {
  environment: Environment;
  runs: number;
  usualSeconds: number;
  lowSeconds: number;
  highSeconds: number;
  /** Some of it is work that was measured on other data. */
  isEstimate: boolean;
  deadline: DeadlineCount | null;
  /** The deadlines of the DAGs that wait for this one. */
  downstream: DeadlineCount[];
  runsOverTolerance: number;
  /** Those of them that the firm findings alone cost so much, if there are any. */
  costly?: CostlyRuns;
  /** Those that cost nothing here are included, with their slack. */
  causes: Cause[];
  /** Changes of shape that cost a usual run nothing. */
  costless: Cause[];
}

export interface CostlyRuns {
  runs: number;
  /** How many of the history's newest runs in a row are among them. */
  newestRuns: number;
  /** Their median length without the change. */
  usualSeconds: number;
  /** The median change in those runs. */
  changeSeconds: number;
  causes: Cause[];
}

export interface Suggestion {
  /** Ids stand apart from the words, so that each format can show them as text. */
  words: (string | { name: string })[];
  /** The flags of `what-if` that price it. */
  flags: string[];
  changeSeconds: number;
}

/** What holds the end of a run up most. */
export type Bottleneck = { seconds: number } & (
  { kind: 'task' | 'sensor' | 'pool'; name: string } | { kind: 'max_active_tasks' }
);

export interface WhatIf {
  dagId: string;
  forecast: Forecast;
  edits: readonly Edit[];
  bottleneck?: Bottleneck;
  suggestions: Suggestion[];
  origin: Origin;
  /** Present if it was asked for. */
  timeline?: Timeline;
  warnings: string[];
}

/** When a run that is still going should end. Eight such runs in ten end within the range. */
export interface Outlook {
  runs: number;
  finishMs: number;
  earliestMs: number;
  latestMs: number;
  deadline?: { deadline: Deadline; atMs: number; chance: number; hasPassed: boolean };
}

/** One run beside its history, for whoever is on call. */
export interface Diagnosis {
  runs: number;
  usualSeconds: number;
  /** Each task's usual running time. */
  usualByTask: ReadonlyMap<string, number>;
  lateStartSeconds: number;
  /** The largest excess over the usual, if any is worth naming. */
  oddity?: { seconds: number } & (
    { kind: 'start' | 'slot' | 'scheduler' } | { kind: 'work' | 'sensor' | 'retry'; taskId: string }
  );
  outlook?: Outlook;
  /** Of a finished run. Negative if it was late. */
  margin?: { deadline: Deadline; seconds: number };
}

/** The DAG's own deadline, and then those downstream. */
export function deadlinesOf({ deadline, downstream }: Forecast): DeadlineCount[] {
  return deadline ? [deadline, ...downstream] : downstream;
}
