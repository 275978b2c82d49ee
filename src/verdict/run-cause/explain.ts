import { group, least } from 'd3-array';
import { dayOf } from '../../history/series.js';
import { type Deadline, deadlineMsOf } from '../../model/deadline.js';
import type { Run } from '../../model/facts.js';
import {
  allowedMsOf,
  areFrequent,
  type DeadlineRecord,
  dueMsOf,
  type Excess,
  type ExplainedOccurrence,
  isJudged,
  isMiss,
  type Ledger,
  marginOf,
  type Occurrence,
  type RunCause,
  type Stop,
} from '../../model/ledger.js';
import type { Rules } from '../../model/rules.js';
import type { Day } from '../../model/memory.js';
import { largestExcess } from './excess.js';
import { recordedPathOf } from './recorded-path.js';
import { stopOf } from './stop.js';

/**
 * Why a deadline was missed, or what has stopped one that is pending. `lastMet` is the last one before it that was met,
 * and `findExcess` gives the largest excess on the path of the run that delivered it.
 */
export function causeOfOccurrence(
  key: string,
  occurrence: Occurrence,
  ledger: Ledger,
  { lastMet, findExcess, rules }: { lastMet?: Occurrence; findExcess: (run: Run) => Excess | undefined; rules: Rules },
): RunCause | undefined {
  const { status, run, finishMs, deadlineMs, chainDueMs, isByHand } = occurrence;
  if (status === 'met' || status === 'unknown') return undefined;
  const stop = stopOf(key, occurrence, ledger);
  if (status === 'pending') return stop && !ON_ITS_WAY.includes(stop.kind) ? stop : undefined;
  if (!run || finishMs === undefined) return stop ?? { kind: 'skipped', taskId: rules.endTaskId };
  if (isByHand) return stop && stop.kind !== 'no-run' ? stop : { kind: 'by-hand' };
  if (stop) return stop;
  if (chainDueMs >= deadlineMs) return { kind: 'moved' };

  const lateMs = finishMs - deadlineMs;
  const excess = findExcess(run);
  // A run that is mostly late for other reasons is not put down to a small one.
  if (excess && excess.seconds >= Math.max(lateMs / 3000, rules.minChangeSeconds)) return excess;
  if (ledger.profileOf(key, run.runId)?.isUnfit) return { kind: 'rerun' };
  return lastMet && allowedMsOf(lastMet) - allowedMsOf(occurrence) >= lateMs ? { kind: 'less-time' } : undefined;
}

/** Before its deadline, a run that has not come or not ended may be just as it should. */
const ON_ITS_WAY: readonly Stop['kind'][] = ['no-run', 'queued', 'running', 'waiting', 'no-slot'];

/** How a DAG has stood to its deadline, each miss with its cause. `days` are those that `watch` kept, which may reach further back. */
export function deadlineRecordOf(
  key: string,
  ledger: Ledger,
  days: readonly Day[] = [],
  rules = ledger.rulesOf(key),
): DeadlineRecord | undefined {
  const { deadline } = rules;
  if (!deadline) return undefined;
  const occurrences: ExplainedOccurrence[] = [];
  let lastMet: Occurrence | undefined;
  const all = ledger.occurrencesOf(key, rules).filter(({ chainDueMs }) => chainDueMs <= ledger.nowMs);
  for (const [index, occurrence] of all.entries()) {
    const findExcess = ({ runId }: Run): Excess | undefined => {
      const nextMet = all.slice(index).find(({ status }) => status === 'met');
      const onTime = { beforeMs: lastMet?.run?.dueMs, afterMs: nextMet?.chainDueMs };
      return largestExcess(recordedPathOf(key, runId, onTime, ledger), key);
    };
    const isGone = isMiss(occurrence) && !ledger.profileOf(key, occurrence.run?.runId ?? '');
    const cause =
      causeOfOccurrence(key, occurrence, ledger, { lastMet, findExcess, rules }) ??
      (isGone ? ({ kind: 'not-kept' } as const) : undefined);
    occurrences.push(cause ? { ...occurrence, cause } : occurrence);
    if (occurrence.status === 'met') lastMet = occurrence;
  }

  const older = days
    .filter(({ chainDueMs }) => dayOf(chainDueMs) < dayOf(occurrences[0]?.chainDueMs ?? Infinity))
    .map((day) => ({ dueMs: day.dueMs, seconds: marginOfDay(day, deadline) }));
  return { dagId: key, deadline, occurrences, margins: [...older, ...marginsByDay(occurrences)] };
}

export function marginsByDay(occurrences: readonly Occurrence[]): DeadlineRecord['margins'] {
  // Across a change of the clocks, two days of a zone can begin in one of UTC.
  const isDaily = !areFrequent(occurrences);
  const days = group(occurrences.filter(isJudged), ({ chainDueMs, deadlineMs }) =>
    isDaily ? deadlineMs : dayOf(chainDueMs),
  );
  return [...days.values()].map((ofDay) => {
    const worst = least(ofDay, (occurrence) => marginOf(occurrence) ?? -Infinity)!;
    return { dueMs: dueMsOf(worst), seconds: marginOf(worst), occurrence: worst };
  });
}

export function marginOfDay({ dueMs, chainDueMs, endMs }: Day, deadline: Deadline): number {
  return (deadlineMsOf(deadline, dueMs, chainDueMs) - endMs) / 1000;
}
