import type { ShapeChange } from './cause.js';
import type { Deadline } from './deadline.js';
import type { Suggestion } from './forecast.js';
import type { DeadlineRecord, ExplainedOccurrence, Occurrence } from './ledger.js';
import type { NonEmpty } from './lists.js';
import type { Merge } from './attribution.js';
import type { Subject } from './subject.js';

/** The first and the last day, as `2026-06-30`. Each deadline reads them in its own zone. */
export interface Period {
  since: string;
  until: string;
}

/** A model, a task or a whole run, in its DAG. */
export type SubjectInDag = Subject & { dagId: string };

/** Those of a `RunCause`, two for a step, `ended-late` for what a sensor waited for, and `unclear` for a late run in which no one thing was unusual. */
export const MISS_CAUSE_KINDS = [
  ...(['work', 'sensor', 'retry', 'iterations', 'slot', 'scheduler', 'start'] as const),
  ...(['failed', 'timed-out', 'marked', 'skipped', 'queued', 'no-run', 'paused', 'import-error'] as const),
  ...(['rerun', 'by-hand', 'moved', 'less-time', 'not-kept', 'running', 'waiting', 'no-slot'] as const),
  ...(['shape', 'slower-run', 'ended-late', 'unclear'] as const),
];

/** What a miss is put down to, in the DAG in which that lies. */
export interface MissCause extends SubjectInDag {
  kind: (typeof MISS_CAUSE_KINDS)[number];
  /** By how much it was over its usual time. */
  extraSeconds?: number;
  pool?: string;
  shape?: ShapeChange;
  /** The suspects. One alone is accused. */
  merges: readonly Merge[];
}

/** Misses in a row that had one cause, by when their chains were due. `watch` keeps them for longer than their tasks. */
export interface KeptMisses {
  firstMs: number;
  lastMs: number;
  cause: MissCause;
}

export interface Miss {
  /** The DAG whose deadline it was. */
  dagId: string;
  deadline: Deadline;
  occurrence: ExplainedOccurrence;
  cause: MissCause;
}

/** The misses of one cause. */
export interface CauseTotal {
  cause: MissCause;
  /** Oldest first. */
  misses: NonEmpty<Miss>;
  /** The sum over those that were delivered. */
  lateSeconds: number;
  owners: readonly string[];
  /** It made a task slower, and that task is back at its old time. */
  isFixed: boolean;
}

/** A change, and the misses that were on time when their nights were replayed with it. */
export interface Fix extends Pick<Suggestion, 'words' | 'flags'> {
  /** What it changes. Only one change to each is told. */
  subject: string;
  saved: readonly Miss[];
  /** Production is already like that. */
  isDone: boolean;
}

export interface Tally {
  met: number;
  /** Those that were met or missed. */
  judged: number;
  unknown: number;
}

/** The median margin in two stretches of days. */
export interface MarginTrend {
  direction: 'shrinking' | 'growing' | 'steady';
  fromSeconds: number;
  toSeconds: number;
  from: Period;
  to: Period;
}

export interface DeadlineReview {
  /** Only the period's part of it. */
  record: DeadlineRecord;
  tally: Tally;
  before: Tally;
  /** The days on which the history knows the DAG. Absent if there are none. */
  known?: Period;
  /** Of those that were delivered. */
  usualMarginSeconds?: number;
  /** Absent with too few days. */
  trend?: MarginTrend;
  /** The margin that 95% of the occurrences had at least, in whole minutes or seconds. Absent if too few were delivered. */
  keepableMarginSeconds?: number;
  /** Most misses first. */
  causes: CauseTotal[];
  /** Most saved first. */
  fixes: Fix[];
  /** How many of the misses were replayed. */
  replayed: number;
}

/** A task or a model that runs for longer in a day than it did, over all of its runs and instances. */
export interface GrownWork extends SubjectInDag {
  fromSecondsADay: number;
  toSecondsADay: number;
  /** What it ran in the later days, beyond its old rate. */
  extraSeconds: number;
  /** Its newest days are back near the old time. */
  isOver: boolean;
  /** The days that gave each rate. */
  from: Period;
  to: Period;
  owners: readonly string[];
}

export interface Review {
  period: Period;
  before: Period;
  /** Most misses first. */
  deadlines: DeadlineReview[];
  /** The same causes and fixes, over all deadlines. */
  causes: CauseTotal[];
  fixes: Fix[];
  /** Absent if no DAG has enough days to tell. */
  growth?: GrownWork[];
  /** The period has yet to begin. */
  isToCome: boolean;
  /** Present if the history ends days ago. */
  staleSinceMs?: number;
}

const MOST_FIXES = 3;

/** The best that are still open, and those that were done among them. */
export function bestFixes(fixes: readonly Fix[]): Fix[] {
  const last = fixes.filter(({ isDone }) => !isDone)[MOST_FIXES - 1];
  const done = fixes.filter(({ isDone }) => isDone);
  return fixes.slice(0, last && fixes.indexOf(last) + 1).filter((fix) => done.indexOf(fix) < MOST_FIXES);
}

export function isCovered({ known }: Pick<DeadlineReview, 'known'>, period: Period): boolean {
  return known !== undefined && known.since <= period.since && known.until >= period.until;
}

export function hadNoRun({ kind }: MissCause): boolean {
  return kind === 'no-run' || kind === 'paused' || kind === 'import-error';
}

/** Two misses have one cause if this is the same. */
export function identityOf({ kind, dagId, taskId, step, pool, shape, merges }: MissCause): string {
  return JSON.stringify([kind, dagId, taskId, step, pool, shape?.kind, merges.map(({ commit }) => commit)]);
}

/** A moment in the day that an occurrence is drawn in. */
export function nightMsOf({ chainDueMs, deadlineMs }: Occurrence): number {
  return Math.min(chainDueMs, deadlineMs - 1);
}

/** The part of a page's address that leads to an occurrence's day, and to the path of its DAG. */
export function addressOf({ dagId, occurrence }: { dagId: string; occurrence: Occurrence }): string {
  return new URLSearchParams({ at: `${nightMsOf(occurrence)}`, dag: dagId }).toString();
}
