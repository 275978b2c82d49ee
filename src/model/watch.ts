import { group, sort } from 'd3-array';
import { type Merge, type Attribution, suspectsIn } from './attribution.js';
import type { ShapeChange } from './cause.js';
import type { Deadline } from './deadline.js';
import type { Excess, ExplainedOccurrence, Stop } from './ledger.js';
import { isNonEmpty, type NonEmpty } from './lists.js';
import type { Subject } from './subject.js';

/** `likely` is a step that takes a merge to be believed, and `early` a large one of only one or two runs. */
export type Certainty = 'sure' | 'likely' | 'early';

/** Some weekdays or some hours, by one time in each. */
export interface Slots {
  by: 'weekday' | 'hour';
  timesMs: readonly number[];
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

/** Runs in a row that missed their deadline. Its times count from when the chain was due. */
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

export function isStep(finding: WatchFinding): finding is StepFinding {
  return finding.kind === 'slower' || finding.kind === 'faster';
}

export function isOpen({ state }: { state: FindingState }): boolean {
  return state === 'standing' || state === 'accepted';
}

/** The newest runs have lost more than half of a slowdown. It takes some more to count as fixed. */
export function seemsMended(finding: WatchFinding): boolean {
  return finding.kind === 'slower' && finding.state === 'standing' && shareLeftOf(finding) < 1 / 2;
}

/** How much of a step the newest runs still have. */
export function shareLeftOf({
  fromSeconds,
  toSeconds,
  todaySeconds = toSeconds,
}: Pick<StepFinding, 'fromSeconds' | 'toSeconds' | 'todaySeconds'>): number {
  return (todaySeconds - fromSeconds) / (toSeconds - fromSeconds);
}

/** A miss is listed for some days after it is over. */
export function isCurrent(finding: WatchFinding): boolean {
  return finding.state === 'standing' && !(finding.kind === 'late' && finding.isOver);
}

/** The suspects of a finding, or of the steps behind it. */
export function mergesOf(finding: WatchFinding): Merge[] {
  const sources = finding.kind === 'late' && finding.behind.length > 0 ? finding.behind : [finding];
  const merges = sources.flatMap(({ attribution }) => suspectsIn(attribution));
  return [...new Map(merges.map((merge) => [merge.commit, merge])).values()];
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
