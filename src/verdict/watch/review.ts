import { max, sort } from 'd3-array';
import { KEPT_DAYS } from '../../history/days.js';
import { shortId } from '../../model/finding-ids.js';
import { chainUpTo, type Ledger, recordedIn } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { kindOfRun } from '../../model/run-ids.js';
import { DAY_MS } from '../../model/time.js';
import {
  changeSecondsOf,
  type DagMemory,
  type DeadlineRecord,
  isOpen,
  isStep,
  type Memory,
  type Noted,
  type StepFinding,
  type WatchFinding,
  type WatchResult,
} from '../../model/watch.js';
import { FEW_RUNS, LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';
import { grainOf, GRAINS } from './dag-steps.js';
import { deadlineRecordOf } from './deadline-record.js';
import { isNextDayInDoubt, type Now, turnsOf } from './deadline-runs.js';
import { growthFindingOf } from './growth.js';
import { lateFindingsOf } from './late.js';

export type Review = Pick<
  WatchResult,
  'deadlines' | 'watchedIds' | 'youngIds' | 'failingIds' | 'silentIds' | 'nextDayIds' | 'pending'
> & {
  /** In every state but `dismissed`, the gravest first. */
  all: WatchFinding[];
  dags: ReadonlyMap<string, DagMemory>;
  keysWithDeadlines: ReadonlySet<string>;
};

const GRAVITY: readonly WatchFinding['kind'][] = ['slower', 'late', 'growing', 'faster'];

/** Adds what the deadlines show to the DAGs' steps. `nowOf` gives the time up to which a DAG's runs are known, if it is. */
export function review(
  dags: ReadonlyMap<string, DagMemory>,
  ledger: Ledger,
  nowOf: (key: string) => Now | undefined,
): Review {
  const steps = [...dags.values()].flatMap((own) => own.steps);
  const all: WatchFinding[] = steps.filter(({ state }) => state !== 'dismissed');
  const deadlines: DeadlineRecord[] = [];
  const youngIds: string[] = [];
  const silentIds: string[] = [];
  const pending: Review['pending'] = [];
  const nextDayIds: string[] = [];
  const keysWithDeadlines = new Set<string>();
  for (const [key, { days, noted, steps: own }] of dags) {
    const history = ledger.historyOf(key);
    const { deadline } = ledger.rulesOf(key);
    if ((history?.runs.length ?? 0) < FEW_RUNS + LASTING_RUNS) youngIds.push(key);
    if (history) pending.push(...pendingAmong(own, lastOf(history.runs).profile.dueMs));
    if (!deadline) continue;
    keysWithDeadlines.add(key);

    const { turns, isOverdue } = turnsOf(key, deadline, ledger, nowOf(key));
    if (isOverdue) silentIds.push(key);
    if (isNextDayInDoubt(turns, deadline)) nextDayIds.push(key);
    const chain = { key, deadline, ledger, steps, daysOf: (other: string) => dags.get(other)?.days ?? [] };
    all.push(...lateFindingsOf(turns, noted, chain));
    const growth = growthFindingOf(turns, noted, chain);
    if (growth) all.push(growth);
    if (turns.length === 0) silentIds.push(key);
    else deadlines.push(deadlineRecordOf(key, deadline, turns, days));
  }
  // One failure is enough to put a deadline in doubt.
  const held = new Set([...keysWithDeadlines].flatMap((key) => chainUpTo(key, ledger)));
  const isFailing = (key: string): boolean =>
    !nowOf(key)?.isPaused && newestFailuresOf(key, ledger) >= (held.has(key) ? 1 : LASTING_RUNS);
  return {
    all: sort(
      all,
      ({ kind }) => GRAVITY.indexOf(kind),
      (own) => Number(own.kind === 'late' && own.isOver),
      (own) => -Math.abs(changeSecondsOf(own)),
    ),
    dags,
    keysWithDeadlines,
    deadlines,
    watchedIds: [...dags.keys()],
    youngIds,
    silentIds,
    nextDayIds,
    failingIds: [...dags.keys()].filter(isFailing),
    pending,
  };
}

/** How many runs have failed since the last that went well. */
function newestFailuresOf(key: string, ledger: Ledger): number {
  const runs = recordedIn(key, ledger).filter((run) => kindOfRun(run) !== 'backfill');
  const goodMs = max(runs, ({ hasFailed, endMs }) => (hasFailed ? undefined : endMs)) ?? 0;
  return runs.filter(({ endMs }) => endMs > goodMs).length;
}

/** The young steps that would be findings if they were sure, at the finest grain that has any. */
function pendingAmong(steps: readonly StepFinding[], newestMs: number): StepFinding[] {
  const unsure = steps.filter(
    ({ kind, state, price, runs, lastMs }) =>
      kind === 'slower' && state === 'dismissed' && price.matters && lastMs === newestMs && runs < 2 * SETTLED_RUNS,
  );
  const finest = GRAINS.find((grain) => unsure.some((own) => grainOf(own) === grain));
  return unsure.filter((own) => grainOf(own) === finest);
}

/** What people have seen and said of the findings, by their short ids. */
export interface Feedback {
  toldIds: ReadonlySet<string>;
  acceptedIds: ReadonlySet<string>;
  /** Those that the issue lists as standing. With no history, also those that pull requests' comments do. */
  listedIds: ReadonlySet<string>;
  /** An earlier job has left a comment or an issue. */
  hasSpoken: boolean;
  /** GitHub failed, so more may be listed. */
  isPartial: boolean;
}

export const NO_FEEDBACK: Feedback = {
  toldIds: new Set(),
  acceptedIds: new Set(),
  listedIds: new Set(),
  hasSpoken: false,
  isPartial: false,
};

/** Sorts the findings by what people know of them. With no `memory`, nothing is kept and every finding is new. */
export function concluded(
  { all: found, dags, keysWithDeadlines }: Review,
  memory: Memory | undefined,
  { toldIds, acceptedIds }: Feedback,
  atMs: number,
): Pick<WatchResult, 'findings' | 'closed' | 'newIds'> & { memory: Memory } {
  const isAccepted = ({ id }: { id: string }): boolean => acceptedIds.has(shortId(id));
  const accepting = <Own extends WatchFinding | Noted>(own: Own): Own =>
    own.state === 'standing' && isAccepted(own) ? { ...own, state: 'accepted' } : own;
  const all = found.map((own) =>
    accepting(own.kind === 'late' ? { ...own, behind: own.behind.filter((step) => !isAccepted(step)) } : own),
  );
  const kept = [...(memory?.dags.values() ?? [])].flatMap(({ steps, noted }) => [...steps, ...noted]);
  const knownIds = new Set([...toldIds, ...kept.filter(isOpen).map(({ id }) => shortId(id))]);
  // A first look at a DAG tells only of what still stands.
  const isOld = (own: WatchFinding): boolean =>
    own.kind === 'late' && own.isPast && memory !== undefined && !memory.dags.has(own.dagId);
  const findings = all.filter(({ state }) => state === 'standing');

  const next = new Map<string, DagMemory>();
  for (const [key, { days, steps, noted }] of memory?.dags ?? [])
    next.set(key, { days, steps: steps.map(accepting), noted: noted.map(accepting) });
  for (const [key, { days, steps }] of dags) {
    // A job that has no deadline for the DAG, as one without its config file, cannot judge these.
    const noted = keysWithDeadlines.has(key)
      ? all.flatMap((own) => (own.dagId === key && !isStep(own) ? own : []))
      : (next.get(key)?.noted ?? []);
    next.set(key, { days, steps: steps.map(accepting), noted });
  }
  for (const [key, { days }] of next)
    if (atMs - (days.at(-1)?.dueMs ?? 0) > KEPT_DAYS * DAY_MS && !dags.has(key)) next.delete(key);
  return {
    findings,
    closed: all.filter(({ state }) => state !== 'standing'),
    newIds: new Set(findings.filter((own) => !knownIds.has(shortId(own.id)) && !isOld(own)).map(({ id }) => id)),
    memory: { atMs, dags: next },
  };
}

/** A miss may be over by the next job. If nobody could be told of it, that job must take it for new. */
export function withoutNews({ atMs, dags }: Memory, newIds: ReadonlySet<string>): Memory {
  const untold = new Map<string, DagMemory>();
  for (const [key, dag] of dags) untold.set(key, { ...dag, noted: dag.noted.filter(({ id }) => !newIds.has(id)) });
  return { atMs, dags: untold };
}
