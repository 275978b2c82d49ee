import { sort } from 'd3-array';
import { retiredMsOf } from '../../ledger/occurrences.js';
import { isOfDeadline, shortId } from '../../model/finding-ids.js';
import { KEPT_DAYS } from '../../model/history.js';
import type { DeadlineRecord, Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import { suspectsIn } from '../../model/attribution.js';
import type { DagMemory, Day, Memory, Noted } from '../../model/memory.js';
import {
  changeSecondsOf,
  isOpen,
  isStep,
  type StepFinding,
  type WatchFinding,
  seemsMended,
} from '../../model/watch.js';
import type { Ended, WatchResult } from '../../model/watch-result.js';
import { FEW_RUNS, LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';
import { deadlineRecordOf } from '../run-cause/explain.js';
import { withCauseIds } from './causes.js';
import { grainOf, GRAINS } from './dag-steps.js';
import { growthFindingsOf } from './growth.js';
import { lateFindingsOf, LISTED_MS } from './late.js';
import { stoppedFindingOf } from './stopped.js';

export type Findings = Pick<WatchResult, 'deadlines' | 'watchedIds' | 'youngIds' | 'pending'> & {
  /** In every state but `dismissed`, the gravest first. */
  all: WatchFinding[];
  dags: ReadonlyMap<string, DagMemory>;
  keysWithDeadlines: ReadonlySet<string>;
};

const GRAVITY = ['slower', 'late', 'stopped', 'over', 'growing', 'faster'];

/** Adds what the ledger shows to the DAGs' steps. */
export function findingsOf(dags: ReadonlyMap<string, DagMemory>, ledger: Ledger): Findings {
  const steps = [...dags.values()].flatMap((dag) => dag.steps);
  const all: WatchFinding[] = steps.filter(({ state }) => state !== 'dismissed');
  const deadlines: DeadlineRecord[] = [];
  const youngIds: string[] = [];
  const pending: Findings['pending'] = [];
  const daysOf = (key: string): readonly Day[] => dags.get(key)?.days ?? [];
  for (const [key, { days, noted, steps: ownSteps }] of dags) {
    const history = ledger.historyOf(key);
    if ((history?.runs.length ?? 0) < FEW_RUNS + LASTING_RUNS) youngIds.push(key);
    if (history) pending.push(...pendingAmong(ownSteps, lastOf(history.runs).profile.dueMs));
    const record = deadlineRecordOf(key, ledger, days);
    if (record) deadlines.push(record);
    const isHeld = record && retiredMsOf(key, ledger) > ledger.nowMs;
    const stopped = stoppedFindingOf(key, noted, ledger);
    all.push(
      ...(isHeld ? lateFindingsOf(record, noted, steps) : []),
      ...(stopped ? [stopped] : []),
      ...growthFindingsOf(noted, { key, deadline: isHeld ? record.deadline : undefined, ledger, daysOf }),
    );
  }
  return {
    all: sort(
      all,
      (finding) => GRAVITY.indexOf(finding.kind === 'late' && finding.isOver ? 'over' : finding.kind),
      (finding) => -Math.abs(changeSecondsOf(finding)),
    ),
    dags,
    keysWithDeadlines: new Set(deadlines.map(({ dagId }) => dagId)),
    deadlines,
    watchedIds: [...dags.keys()],
    youngIds,
    pending,
  };
}

/** The young steps that would be findings if they were sure, at the finest grain that has any. */
function pendingAmong(steps: readonly StepFinding[], newestMs: number): StepFinding[] {
  const unsure = steps.filter(
    ({ kind, state, price, runs, lastMs }) =>
      kind === 'slower' && state === 'dismissed' && price.matters && lastMs === newestMs && runs < 2 * SETTLED_RUNS,
  );
  const finest = GRAINS.find((grain) => unsure.some((step) => grainOf(step) === grain));
  return unsure.filter((step) => grainOf(step) === finest);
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
  { all: found, dags, keysWithDeadlines }: Findings,
  memory: Memory | undefined,
  { toldIds, acceptedIds }: Feedback,
  atMs: number,
): Pick<WatchResult, 'findings' | 'closed' | 'ended' | 'newIds'> & { memory: Memory } {
  const isAccepted = ({ id }: { id: string }): boolean => acceptedIds.has(shortId(id));
  const accepting = <Own extends WatchFinding | Noted>(finding: Own): Own =>
    finding.state === 'standing' && isAccepted(finding) ? { ...finding, state: 'accepted' } : finding;
  const kept = [...(memory?.dags.values() ?? [])].flatMap(({ steps, noted }) => [...steps, ...noted]);
  const keptCauseIds = new Map(kept.map(({ id, causeId }) => [id, causeId]));
  const all = withCauseIds(
    found.map((finding) =>
      accepting(
        finding.kind === 'late' ? { ...finding, behind: finding.behind.filter((step) => !isAccepted(step)) } : finding,
      ),
    ),
    (id) => keptCauseIds.get(id),
  );
  const byId = new Map(all.map((finding) => [finding.id, finding]));
  const ended = endedAmong(dags, all);
  const knownIds = new Set([...toldIds, ...kept.filter(isOpen).map(({ id }) => shortId(id))]);
  // A first look at a DAG tells only of what still stands.
  const isOld = (finding: WatchFinding): boolean =>
    finding.kind === 'late' && finding.isPast && memory !== undefined && !memory.dags.has(finding.dagId);
  const standing = all.filter(({ state }) => state === 'standing');
  // What a DAG saves by a skip that stops another is no gain.
  const lossIds = new Set(standing.flatMap(({ kind, causeId }) => (kind === 'faster' ? [] : causeId)));
  // Nor is the end of a slowdown.
  const isReturn = (gain: WatchFinding): boolean =>
    standing.some(
      (loss) =>
        seemsMended(loss) && loss.dagId === gain.dagId && loss.taskId === gain.taskId && loss.sinceMs < gain.sinceMs,
    );
  const findings = standing.filter(
    (found) => found.kind !== 'faster' || !(lossIds.has(found.causeId) || isReturn(found)),
  );

  const next = new Map<string, DagMemory>();
  for (const [key, dag] of memory?.dags ?? [])
    next.set(key, { ...dag, steps: dag.steps.map(accepting), noted: dag.noted.map(accepting) });
  for (const [key, { days, steps, misses }] of dags) {
    // A job that has no deadline for the DAG, as one without its config file, cannot judge what was said of that.
    const isUnjudged = (finding: Noted): boolean => !keysWithDeadlines.has(key) && isOfDeadline(finding);
    const noted = [
      ...(next.get(key)?.noted ?? []).filter(isUnjudged),
      ...all.flatMap((finding) => (finding.dagId === key && !isStep(finding) ? finding : [])),
      ...ended.filter((finding) => finding.dagId === key && atMs - finding.lastMs < LISTED_MS),
    ];
    next.set(key, {
      days,
      misses,
      steps: steps.map((step) => ({ ...accepting(step), causeId: byId.get(step.id)?.causeId })),
      noted,
    });
  }
  for (const [key, { days }] of next)
    if (atMs - (days.at(-1)?.dueMs ?? 0) > KEPT_DAYS * DAY_MS && !dags.has(key)) next.delete(key);
  return {
    findings,
    closed: all.filter(({ state }) => state !== 'standing'),
    ended,
    newIds: new Set(findings.filter((found) => !knownIds.has(shortId(found.id)) && !isOld(found)).map(({ id }) => id)),
    memory: { atMs, dags: next },
  };
}

/** The stops that a pull request was told of, and that are over. They are kept for a while, for its comment to catch up. */
export function endedAmong(dags: Findings['dags'], found: readonly WatchFinding[]): Ended[] {
  const ids = new Set(found.map(({ id }) => id));
  return [...dags].flatMap(([dagId, { noted }]) =>
    noted
      .filter(({ id, kind, attribution }) => kind === 'stopped' && !ids.has(id) && suspectsIn(attribution).length > 0)
      .map((finding): Ended => ({ ...finding, dagId, state: 'fixed' })),
  );
}

/** A miss may be over by the next job. If nobody could be told of it, that job must take it for new. */
export function withoutNews({ atMs, dags }: Memory, newIds: ReadonlySet<string>): Memory {
  const untold = new Map<string, DagMemory>();
  for (const [key, dag] of dags) untold.set(key, { ...dag, noted: dag.noted.filter(({ id }) => !newIds.has(id)) });
  return { atMs, dags: untold };
}
