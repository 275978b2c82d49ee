import type { Cause } from './cause.js';
import type { Cost } from './comparison.js';
import type { Deadline } from './deadline.js';
import type { Environment, Origin } from './history.js';
import type { ExplainedOccurrence, RunCause } from './ledger.js';
import type { Drawing } from './timeline.js';
import type { Warning } from './warning.js';
import type { StepFinding } from './watch.js';

/** How a history's runs stand to a deadline, without and with a change. */
export interface DeadlineCount {
  dagId: string;
  deadline: Deadline;
  runs: number;
  metBefore: number;
  metAfter: number;
  /** Runs that were on time, and would not have been. */
  newlyLate: number;
  /** When the chain of the newest of those was due. */
  lateNightMs?: number;
  /** The same without the tentative modifications. */
  surelyLate: number;
  /** The median time left. Negative if the run is usually late. */
  marginBeforeSeconds: number;
  marginAfterSeconds: number;
}

/** How much longer a task can take before a DAG misses its deadline often enough to block a merge. */
export interface Margin {
  seconds: number;
  dagId: string;
  deadline: Deadline;
}

/** How a change in one DAG reaches another. */
export interface Blame {
  /** `edit` is a DAG that the same change edits. */
  by: 'link' | 'slot' | 'edit';
  /** The limit that was waited for, if that is a pool. */
  pool?: string;
  /** The edited DAG that the wait leads back to, if it leads to one. */
  culpritId?: string;
}

/** Another DAG that a change delays, or that has a deadline and waits for the changed one. */
export interface Downstream extends Blame {
  dagId: string;
  runs: number;
  /** The median change in its finish. */
  changeSeconds: number;
  /** The runs that end later, and the median of their delays. */
  delayedRuns: number;
  delaySeconds: number;
  /** Those that the sure modifications alone cost more than its own limits. */
  costlyRuns: number;
  deadline: DeadlineCount | null;
}

/** What edits would have done to each run of a history, with the waits that it really had. */
export interface Forecast extends Cost {
  environment: Environment;
  runs: number;
  usualSeconds: number;
  /** The median change in its finish on the clock. `changeSeconds` is the same, less any move that was meant. */
  finishSeconds: number;
  /** The median change in when it is due. */
  shiftSeconds: number;
  /** When a usual run would end, if the DAG runs once a day. */
  usualEnd?: string;
  lowSeconds: number;
  highSeconds: number;
  /** Some of it is work that was measured on other data. */
  isEstimate: boolean;
  deadline: DeadlineCount | null;
  downstream: Downstream[];
  runsOverTolerance: number;
  /** Those of them that the sure modifications alone cost so much, if there are any. */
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
  { kind: 'task' | 'sensor' | 'pool'; name: string } | { kind: 'max_active_tasks' | 'parallelism' }
);

/** One flag of `what-if`. `from` is absent where today's value is not one figure, or is not known. */
export type SupposedChange = { name: string } & (
  | { kind: 'remove' }
  | { kind: 'add-dependency' | 'drop-dependency'; upstream: string }
  | { kind: 'scale' | 'split' | 'priority' | 'threads' | 'pool' | 'max-active-tasks'; from?: number; to: number }
  | { kind: 'schedule'; from?: string; to: string }
);

export interface WhatIf {
  dagId: string;
  forecast: Forecast;
  hasEdits: boolean;
  bottleneck?: Bottleneck;
  suggestions: Suggestion[];
  /** Those whose models were read. Past `enoughThreads`, nothing is gained. */
  dbtTasks: { dagId: string; taskId: string; threads: number; enoughThreads: number }[];
  origin: Origin;
  supposed: SupposedChange[];
  drawing: Drawing;
  /** The DAGs that the change would stop. The warnings say how. */
  stoppedIds: string[];
  warnings: Warning[];
}

/** When a run that is still going should end. Eight such runs in ten end within the range. */
export interface Outlook {
  runs: number;
  finishMs: number;
  earliestMs: number;
  latestMs: number;
  deadline?: { deadline: Deadline; atMs: number; chance: number; hasPassed: boolean };
}

/** A sensor of `dagId` that is waiting, or with no task that DAG's start. */
export interface Wait {
  dagId: string;
  taskId: string | null;
  /** Absent for a sensor of outside data. */
  other?: { dagId: string; taskIds: string[] };
  /** Why it is not going to end by itself, or has outlasted every earlier wait. */
  stuck?: 'failed' | 'skipped' | 'paused' | 'gone' | 'unscheduled' | 'overdue';
}

/** One run beside its history, for whoever is on call. */
export interface Diagnosis {
  runs: number;
  usualSeconds: number;
  /** Present if the path begins in another DAG. `usualSeconds` is then the whole chain's, if that is known. */
  chain?: { firstId: string; isKnown: boolean };
  /** The usual running time of each task on the path, by its DAG. */
  usualByTask: ReadonlyMap<string, ReadonlyMap<string, number>>;
  lateStartSeconds: number;
  /** Why it missed its deadline, or else the largest excess over the usual, if any is worth naming. */
  cause?: RunCause;
  /** The slow levels on its path that have been neither fixed nor accepted. */
  slowLevels?: StepFinding[];
  /** What a run that is still going, or has yet to start, is waiting for. */
  waits?: Wait[];
  outlook?: Outlook;
  /** Of a run that has been delivered. Negative if it was late. */
  margin?: { deadline: Deadline; seconds: number };
  /** The deadline that it was for, if it was owed for one. */
  held?: { deadline: Deadline; occurrence: ExplainedOccurrence };
  /** A later one that has no run, and whose run is not simply on its way. */
  missing?: { deadline: Deadline; occurrence: ExplainedOccurrence };
}

/** The DAG's own deadline, and then those downstream. */
export function deadlinesOf({ deadline, downstream }: Forecast): DeadlineCount[] {
  return [deadline, ...downstream.map((other) => other.deadline)].filter((count) => count !== null);
}
