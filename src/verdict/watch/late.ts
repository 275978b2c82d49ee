import { greatest, group, max } from 'd3-array';
import { idOf } from '../../model/finding-ids.js';
import {
  allowedMsOf,
  areFrequent,
  type DeadlineRecord,
  dueMsOf,
  type ExplainedOccurrence,
  isJudged,
  isMiss,
  marginOf,
  type Occurrence,
} from '../../model/ledger.js';
import { isNonEmpty, lastOf, type NonEmpty } from '../../model/lists.js';
import { DAY_MS, HOUR_MS } from '../../model/time.js';
import type { Noted } from '../../model/memory.js';
import type { Subject } from '../../model/subject.js';
import { delayTo, type LateFinding, type StepFinding, type StepPrice } from '../../model/watch.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';

/** A job that runs each week still tells of every miss. */
export const LISTED_MS = 7 * DAY_MS;
/** A report lists no more. */
const MOST_MISSES = 30;
/** Twice a lateness of seconds is chance, so a worse miss also adds this share of the time that the chain is allowed. */
const WORSE_SHARE = 0.1;

type Row = NonEmpty<ExplainedOccurrence>;

/** One finding for each row of missed deadlines that reaches into the last `listedMs`, the newest first. */
export function lateFindingsOf(
  record: DeadlineRecord,
  noted: readonly Noted[],
  steps: readonly StepFinding[],
  listedMs = LISTED_MS,
): LateFinding[] {
  const judged = record.occurrences.filter(isJudged);
  const rows: ExplainedOccurrence[][] = [[]];
  for (const occurrence of judged) {
    const row = rows.at(-1)!;
    if (!isMiss(occurrence)) rows.push(...(row.length > 0 ? [[]] : []));
    else if (outgrows(occurrence, row, noted)) rows.push([occurrence]);
    else row.push(occurrence);
  }
  const newestMs = judged.at(-1)?.chainDueMs ?? 0;
  const recent = rows.flatMap((row) => (isNonEmpty(row) && newestMs - lastOf(row).chainDueMs < listedMs ? [row] : []));
  return recent
    .slice(-MOST_MISSES)
    .reverse()
    .map((row) => findingOf(row, { ...record, occurrences: judged }, noted, steps));
}

/** Whether a row of misses was accepted, and a later one is far worse than any of them. */
function outgrows(miss: Occurrence, row: readonly Occurrence[], noted: readonly Noted[]): boolean {
  const coversRow = ({ kind, state, lastMs }: Noted): boolean =>
    kind === 'late' &&
    state === 'accepted' &&
    isNonEmpty(row) &&
    lastMs >= row[0].chainDueMs &&
    lastMs < miss.chainDueMs;
  const lateMsOf = ({ finishMs = Infinity, deadlineMs }: Occurrence): number => finishMs - deadlineMs;
  return noted.some(coversRow) && lateMsOf(miss) > 2 * (max(row, lateMsOf) ?? 0) + WORSE_SHARE * allowedMsOf(miss);
}

function findingOf(
  row: Row,
  { dagId, deadline, occurrences }: DeadlineRecord,
  noted: readonly Noted[],
  steps: readonly StepFinding[],
): LateFinding {
  const [first, last] = [row[0], lastOf(row)];
  const lastMs = dueMsOf(last);
  const met = occurrences.filter(({ status }) => status === 'met');
  const before = met.filter(({ deadlineMs }) => deadlineMs < first.deadlineMs).slice(-RECENT_RUNS);
  const misses = row.slice(-MOST_MISSES);
  const causes = misses.flatMap(({ cause }) =>
    cause && 'taskId' in cause && cause.taskId !== undefined && !cause.otherId ? cause : [],
  );
  const [usualCause] = greatest(group(causes, ({ taskId }) => taskId).values(), ({ length }) => length) ?? [];
  const isBehind = (step: StepFinding): boolean =>
    step.kind === 'slower' &&
    step.state === 'standing' &&
    misses.filter((miss) => wouldHaveBeenMet(dagId, miss, step)).length >= misses.length / 2;
  const lengthOf = (some: readonly Occurrence[]): number =>
    toMillisecond(median(some.flatMap(({ finishMs, chainDueMs }) => (finishMs ? (finishMs - chainDueMs) / 1000 : []))));
  const allowedSeconds = Math.max(0, allowedMsOf(first)) / 1000;
  // The row's start slides once its first runs have left the history.
  const kept = noted.find(
    (finding) => finding.kind === 'late' && finding.lastMs >= first.chainDueMs && finding.sinceMs <= lastMs,
  );
  return {
    id: kept?.id ?? idOf('late', dagId, '', first.chainDueMs),
    kind: 'late',
    state: kept?.state === 'accepted' ? 'accepted' : 'standing',
    dagId,
    taskId: usualCause?.taskId ?? null,
    step: (usualCause && 'step' in usualCause && usualCause.step) || null,
    sinceRunId: first.runs[0]?.runId ?? '',
    sinceMs: Math.min(kept?.sinceMs ?? Infinity, dueMsOf(first)),
    lastMs,
    runs: row.length,
    fromSeconds: lengthOf(before) || allowedSeconds,
    toSeconds: lengthOf(row) || allowedSeconds,
    deadline,
    misses,
    isFrequent: areFrequent(occurrences),
    isOver: (met.at(-1)?.deadlineMs ?? 0) > last.deadlineMs,
    isPast: (occurrences.at(-1)?.chainDueMs ?? 0) - last.chainDueMs > DAY_MS - HOUR_MS,
    behind: steps.filter(isBehind),
  };
}

export type SlowLevel = Subject &
  Pick<StepFinding, 'dagId' | 'sinceMs' | 'fromSeconds' | 'toSeconds' | 'wait'> & {
    price: Pick<StepPrice, 'changeSeconds' | 'delays'>;
  };

/** Whether a step had come by a miss, and makes up its lateness. Half is enough where the night's own cause is that step's task. */
export function wouldHaveBeenMet(dagId: string, miss: ExplainedOccurrence, step: SlowLevel): boolean {
  const { cause, deadlineMs } = miss;
  // A DAG that waits in a sensor may be due before the one that it waits for.
  const hadCome = step.sinceMs <= Math.max(dueMsOf(miss), step.dagId === dagId ? 0 : deadlineMs);
  const isNamed =
    cause !== undefined &&
    (cause.otherId ?? dagId) === step.dagId &&
    (cause.kind === 'work' ? cause.taskId === step.taskId : cause.kind === step.wait?.kind);
  // A step that was soon undone has no price in other DAGs, but the night shows what it cost.
  const shownSeconds =
    isNamed && cause.kind === 'work' ? Math.min(cause.seconds, step.toSeconds - step.fromSeconds) : 0;
  const delaySeconds = delayTo(dagId, step) || shownSeconds;
  return hadCome && -(marginOf(miss) ?? -Infinity) <= (isNamed ? 2 : 1) * delaySeconds;
}
