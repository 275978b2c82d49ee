import type { Cause } from './comparison.js';
import type { Deadline } from './deadline.js';
import type { Timeline } from './timeline.js';

/** How a history's runs stand to a deadline, without and with a change. */
export interface DeadlineCount {
  deadline: Deadline;
  runs: number;
  metBefore: number;
  metAfter: number;
  /** Runs that were on time, and would not have been. */
  newlyLate: number;
  /** The median time left. Negative if the run is usually late. */
  marginBeforeSeconds: number;
  marginAfterSeconds: number;
}

/** What edits would have done to each run of a history, with the waits that it really had. */
export interface Forecast {
  runs: number;
  usualSeconds: number;
  changeSeconds: number;
  lowSeconds: number;
  highSeconds: number;
  /** Some of it is work that was measured on other data. */
  isEstimate: boolean;
  deadline: DeadlineCount | null;
  /** The deadlines of the DAGs that wait for this one. */
  downstream: (DeadlineCount & { dagId: string; changeSeconds: number })[];
  /** Those that cost nothing here are included, with their slack. */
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
  hasEdits: boolean;
  bottleneck?: Bottleneck;
  suggestions: Suggestion[];
  /** Where the history came from. */
  source: string;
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
  deadline?: { deadline: Deadline; atMs: number; chance: number };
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

/** A change is a regression if it makes this share of the runs late. */
const LATE_SHARE = 0.1;

export function isAtRisk({ newlyLate, runs }: DeadlineCount): boolean {
  return newlyLate > 0 && newlyLate >= LATE_SHARE * runs - 1e-9;
}
