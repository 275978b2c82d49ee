import { group, sort } from 'd3-array';
import type { ShapeChange } from './cause.js';
import type { Deadline } from './deadline.js';
import type { Identity } from './finding-ids.js';
import type { DeadlineRecord, Excess, ExplainedOccurrence, Stop } from './ledger.js';
import { isNonEmpty, type NonEmpty } from './lists.js';
import type { RecordResult } from './result.js';
import type { KeptMisses, Review } from './review.js';
import type { DayDrawing } from './timeline.js';
import type { Warning } from './warning.js';

/** `likely` is a step that takes a merge to be believed, and `early` a large one of only one or two runs. */
export type Certainty = 'sure' | 'likely' | 'early';

/** A dbt model in its task, a task, or with neither a DAG's whole run. */
export interface Subject {
  taskId: string | null;
  step: string | null;
}

/** As `what-if` spells it. No task's id has a slash. */
export function nameOf({ taskId, step }: Subject): string {
  return step === null ? (taskId ?? '') : `${taskId}/${step}`;
}

export function subjectNamed(name: string): Subject {
  const [, taskId, step = null] = /^([^/]*)(?:\/(.*))?$/s.exec(name) ?? [];
  return { taskId: taskId || null, step };
}

/** Some weekdays or some hours, by one time in each. */
export interface Slots {
  by: 'weekday' | 'hour';
  timesMs: readonly number[];
}

/** All that is kept of a DAG's day once its runs are gone. The dates are those of its middle run by length. */
export interface Day {
  dueMs: number;
  headDueMs: number;
  endMs: number;
  /** The day's medians, by the names of their subjects. */
  seconds: ReadonlyMap<string, number>;
  /** The work of all its runs and instances, where that is not the same as in `seconds`. Absent in an older history. */
  totals?: ReadonlyMap<string, number>;
}

export function totalSecondsOf({ seconds, totals }: Day, name: string): number | undefined {
  return totals?.get(name) ?? seconds.get(name);
}

/** A commit of the branch that production deploys. */
export interface Merge {
  commit: string;
  subject: string;
  pullNumber?: number;
}

/** What reached production between the last usual run and the first changed one. */
export interface Attribution {
  /** The ids of those two runs. */
  between: string;
  /** The commits that touched the task or the model most closely. */
  merges: Merge[];
  /** The others that could not be cleared. */
  nearby: Merge[];
  /** Suspects that were told, and that later runs have cleared. */
  released?: Merge[];
  /** How many commits there were in all. */
  arrived: number;
  /** The runs named their commits, so `deploy-delay` had no part. */
  isByBundle: boolean;
  /** Some commit was judged by its files' names, and not by loading the DAGs. */
  isCoarse: boolean;
  /** `dag` is the DAG itself or most of its tasks. Absent if there is no merge, or only one of what all workers have installed. */
  reach?: 'task' | 'dag';
  /** Those merges are known to have changed this very task, and not most of its DAG with it. */
  isDirect?: boolean;
  /** Why there may be commits that were not read. */
  unknown?: string;
}

/** What several DAGs rose by at the same time. */
export interface SharedRise {
  /** What the tasks that rose have in common. `name` is absent for `all`. */
  by: 'all' | 'pool' | 'queue' | 'operator';
  name?: string;
  dagIds: readonly string[];
  factor: number;
}

/** What a step costs, on the history before it. */
export interface StepPrice {
  changeSeconds: number;
  toleranceSeconds: number;
  /** A pull request would have failed for it or, for a gain, have been called an improvement. */
  matters: boolean;
  /** The other DAGs whose finish it moves, in the replay and in their real runs. */
  delays: { dagId: string; seconds: number }[];
}

/** `dismissed` was never told, and is kept so that it is not priced and attributed again. */
export const FINDING_STATES = ['standing', 'accepted', 'fixed', 'withdrawn', 'dismissed'] as const;
export type FindingState = (typeof FINDING_STATES)[number];

interface Found extends Subject {
  /** It stays the same from one day to the next. */
  id: string;
  dagId: string;
  state: FindingState;
  sinceRunId: string;
  /** When that run was due. */
  sinceMs: number;
  /** How many runs show it. */
  runs: number;
  fromSeconds: number;
  toSeconds: number;
  /** When the newest run that showed it was due. */
  lastMs: number;
  /** Absent if no merge was looked for. */
  attribution?: Attribution;
  shared?: SharedRise;
  /** The findings of one cause have the same. It is the id of the first of them. */
  causeId?: string;
  /** They are not kept. */
  owners?: readonly string[];
}

export type AddedWait = Excess & { kind: 'slot' | 'scheduler' | 'sensor' | 'retry' };

export interface StepFinding extends Found {
  kind: 'slower' | 'faster';
  /** Present for a change of shape. Its times are then those of the whole run. */
  shape?: ShapeChange;
  /** What the newest runs take. It is not kept. */
  todaySeconds?: number;
  price: StepPrice;
  /** Present if only some weekdays or hours show it. */
  slots?: Slots;
  /** For a whole run: the wait that makes up most of it. */
  wait?: AddedWait;
}

/** Runs in a row that missed their deadline. Its times count from when the head of the chain was due. */
export interface LateFinding extends Found {
  kind: 'late';
  deadline: Deadline;
  misses: ExplainedOccurrence[];
  /** The deadline falls more than once a day. */
  isFrequent: boolean;
  /** A later run was on time. */
  isOver: boolean;
  /** The DAG has been on time since for a day, give or take a change of the clocks. */
  isPast: boolean;
  /** The standing steps that make up most of the lateness, on most of them. */
  behind: StepFinding[];
}

export interface Timeout {
  kind: 'dagrun_timeout' | 'execution_timeout';
  seconds: number;
}

export function isTimeout(limit: Deadline | Timeout): limit is Timeout {
  return limit.kind === 'dagrun_timeout' || limit.kind === 'execution_timeout';
}

export interface GrowthFinding extends Found {
  kind: 'growing';
  /** A task's `execution_timeout` is that of the finding's task. */
  limit: Deadline | Timeout;
  marginSeconds: number;
  secondsADay: number;
  /** When the margin will be used up. */
  usedUpMs: number;
  /** What grew most, in any DAG of the chain. */
  source?: Subject & { dagId: string };
}

/** A DAG that makes no runs, has one that hangs, or mostly fails. Its `runs` are those that are missing or have failed. */
export interface StoppedFinding extends Found {
  kind: 'stopped';
  how: 'silent' | 'hangs' | 'fails';
  /** How many runs were looked at, for one that fails. */
  among?: number;
  cause: Stop;
}

export type WatchFinding = StepFinding | LateFinding | StoppedFinding | GrowthFinding;

/** Any other finding than a step is worked out anew each time, so only this much of it is kept. */
export type Noted = Pick<
  Exclude<WatchFinding, StepFinding>,
  'id' | 'kind' | 'state' | 'sinceMs' | 'lastMs' | 'attribution' | 'causeId'
>;

/** A miss or a stop that was put down to a merge, and is over. */
export type Ended = Noted & { dagId: string };

export interface DagMemory {
  days: readonly Day[];
  steps: readonly StepFinding[];
  noted: readonly Noted[];
  /** Of its deadline. */
  misses?: readonly KeptMisses[];
}

/** What `watch` keeps from one run to the next. */
export interface Memory {
  atMs: number;
  dags: ReadonlyMap<string, DagMemory>;
}

/** A finding that stood, and of which this job cannot tell whether it is over. */
export interface Unaccounted extends Identity {
  /** The history has no record of it, or its DAG is no longer watched, could not be read, or has lost its deadline. */
  why: 'no-record' | 'unwatched' | 'unread' | 'no-deadline';
}

/** A reason to withhold the green mark that is no finding. */
export type WatchDoubt =
  | { kind: 'lost-history' | 'unread-feedback' | 'few-runs' }
  | { kind: 'unaccounted'; count: number }
  | { kind: 'old-history'; readMs: number }
  | {
      kind:
        | 'unread'
        | 'unknown-deadline'
        | 'failing'
        | 'no-runs'
        | 'no-end-task'
        | 'accepted-miss'
        | 'accepted-stop'
        | 'slow-lately';
      dagIds: string[];
    };

export interface WatchResult {
  verdict: 'clear' | 'findings' | 'unknown';
  /** The gravest first. */
  doubts: WatchDoubt[];
  /** Those that stand, the gravest first. */
  findings: WatchFinding[];
  /** The ids of those that nobody has been told of. */
  newIds: ReadonlySet<string>;
  /** Those that were told, and have since been accepted, fixed or taken back. */
  closed: WatchFinding[];
  ended: Ended[];
  unaccounted: Unaccounted[];
  /** Set if there was no history to load. It is `lost` where Longpole has told of findings before, so that there was one. */
  missingHistory?: 'new' | 'lost';
  /** Slow levels over the limits that more runs must bear out. */
  pending: StepFinding[];
  deadlines: DeadlineRecord[];
  /** The DAGs that were judged, and those with too few runs for a step to show. */
  watchedIds: string[];
  youngIds: string[];
  /** The DAGs whose new runs Airflow did not give. */
  unreadIds: string[];
  /** Absent if the history was only read. */
  recorded?: RecordResult;
  /** When the history's newest run ended. */
  newestMs?: number;
  /** For the production page. It costs replays, so it is made only when it is asked for. */
  page: () => Promise<ProductionPage>;
  /** What kept the job from doing all of its work. */
  errors: string[];
  warnings: Warning[];
}

export interface ProductionPage {
  review: Review;
  /** One for each day that was recorded or had a miss. */
  days: () => DayDrawing[];
}

export function isStep(finding: WatchFinding): finding is StepFinding {
  return finding.kind === 'slower' || finding.kind === 'faster';
}

export function isOpen({ state }: { state: FindingState }): boolean {
  return state === 'standing' || state === 'accepted';
}

/** A miss is listed for some days after it is over. */
export function isCurrent(finding: WatchFinding): boolean {
  return finding.state === 'standing' && !(finding.kind === 'late' && finding.isOver);
}

/** With no commit that touched it, the others of that time are no suspects either. */
export function suspectsIn(attribution: Attribution | undefined): Merge[] {
  return attribution?.merges.length ? [...attribution.merges, ...attribution.nearby] : [];
}

/** The suspects of a finding, or of the steps behind it. */
export function mergesOf(finding: WatchFinding): Merge[] {
  const sources = finding.kind === 'late' && finding.behind.length > 0 ? finding.behind : [finding];
  const merges = sources.flatMap(({ attribution }) => suspectsIn(attribution));
  return [...new Map(merges.map((merge) => [merge.commit, merge])).values()];
}

/** One for each pull request, and one for each commit that has none. */
export function changesAmong(merges: readonly Merge[]): Merge[] {
  return [...group(merges, ({ pullNumber, commit }) => pullNumber ?? commit).values()].map((alike) => alike[0]!);
}

/** The one change that is accused: it touched the task, and every other commit of that time was read and cleared. */
export function accusedIn(attribution: Attribution | undefined): Merge | undefined {
  const [first, ...others] = changesAmong(suspectsIn(attribution));
  return others.length === 0 && attribution?.unknown === undefined ? first : undefined;
}

/** The findings of one cause. */
export type Together = NonEmpty<WatchFinding>;

/** The findings of each cause, in the order in which they are given. The first of each speaks for the rest. */
export function byCause(findings: readonly WatchFinding[]): Together[] {
  const ranks = ['slower', 'stopped', 'late', 'growing', 'faster'];
  return [...group(findings, ({ causeId, id }) => causeId ?? id).values()]
    .map((alike) =>
      sort(
        alike,
        (finding) => !isCurrent(finding),
        ({ kind }) => ranks.indexOf(kind),
        (finding) => finding.kind === 'stopped' && finding.cause.otherId !== undefined,
      ),
    )
    .flatMap((alike) => (isNonEmpty(alike) ? [alike] : []));
}

export function pullNumbersOf(merges: readonly Merge[]): number[] {
  return [...new Set(merges.flatMap(({ pullNumber }) => pullNumber ?? []))];
}

/** Its effect on its DAG's finish. */
export function changeSecondsOf(finding: WatchFinding): number {
  return isStep(finding) ? finding.price.changeSeconds : finding.toSeconds - finding.fromSeconds;
}

/** How much later a step makes a DAG end. */
export function delayTo(
  dagId: string,
  { dagId: slowId, price }: { dagId: string; price: Pick<StepPrice, 'changeSeconds' | 'delays'> },
): number {
  return dagId === slowId ? price.changeSeconds : (price.delays.find((delay) => delay.dagId === dagId)?.seconds ?? 0);
}
