import { greatest } from 'd3-array';
import { type DeadlineRecord, dueMsOf, type ExplainedOccurrence, isMiss, type RunCause } from '../../model/ledger.js';
import { identityOf, type KeptMisses, type Miss, type MissCause, type SubjectInDag } from '../../model/review.js';
import { suspectsIn } from '../../model/attribution.js';
import type { DagMemory } from '../../model/memory.js';
import { delayTo, type LateFinding, type StepFinding } from '../../model/watch.js';
import { LISTED_MS, type SlowLevel, wouldHaveBeenMet } from '../watch/late.js';

/** A DAG keeps no more rows of misses. */
const MOST_KEPT = 300;
/** The run was still going when it was read, so a later reading knows better. */
const UNFINISHED: readonly MissCause['kind'][] = ['running', 'waiting', 'queued', 'no-slot'];

/** A step, and until when it lasted. */
export type DatedStep = SlowLevel & Pick<StepFinding, 'state' | 'lastMs' | 'shape' | 'attribution'>;

/** What is known of a deadline's misses, besides their own runs. */
export interface Explanations {
  steps: readonly DatedStep[];
  lates: readonly LateFinding[];
  kept: readonly KeptMisses[];
  /** Whether a step's subject was slow on a miss's night, if that is known. */
  shows: (step: DatedStep, miss: ExplainedOccurrence) => boolean | undefined;
  nowMs: number;
}

/** Each miss of a deadline with its cause: what stopped it, or else the step that it would have been met without, or else what was unusual in it. */
export function missesOf({ dagId, deadline, occurrences }: DeadlineRecord, known: Explanations): Miss[] {
  return occurrences
    .filter(isMiss)
    .map((occurrence) => ({ dagId, deadline, occurrence, cause: causeOf(dagId, occurrence, known) }));
}

function causeOf(dagId: string, miss: ExplainedOccurrence, known: Explanations): MissCause {
  const inRun = missCauseOf(dagId, miss.cause);
  const kept = keptFor(miss, known.kept);
  const isStop = miss.cause !== undefined && !('seconds' in miss.cause) && !isOfTime(inRun.kind);
  const step = isStop ? undefined : stepBehind(dagId, miss, known);
  if (step) return causeOfStep(step);

  const isTakenBack = known.steps.some((each) => each.state === 'withdrawn' && kept && isSameSubject(each, kept));
  const isBetter =
    kept !== undefined &&
    !isTakenBack &&
    (inRun.kind === 'not-kept' ||
      inRun.kind === 'ended-late' ||
      (!isStop &&
        !UNFINISHED.includes(kept.kind) &&
        (kept.merges.length > 0 || known.nowMs - miss.deadlineMs > LISTED_MS)));
  const cause = isBetter ? kept : inRun;

  const late = known.lates.find(
    (finding) => finding.dagId === dagId && finding.sinceMs <= dueMsOf(miss) && dueMsOf(miss) <= finding.lastMs,
  );
  if (late?.attribution && late.shared === undefined && isSameSubject(cause, missCauseOf(dagId, late.misses[0]?.cause)))
    return { ...cause, merges: suspectsIn(late.attribution) };
  return kept && !isTakenBack && isSameSubject(cause, kept) ? { ...cause, merges: kept.merges } : cause;
}

/** These say only that the chain had too little time, or nothing at all, which a step may explain. */
function isOfTime(kind: MissCause['kind']): boolean {
  return kind === 'less-time' || kind === 'moved' || kind === 'not-kept';
}

export function keptFor({ chainDueMs }: ExplainedOccurrence, kept: readonly KeptMisses[]): MissCause | undefined {
  return kept.find(({ firstMs, lastMs }) => firstMs <= chainDueMs && chainDueMs <= lastMs)?.cause;
}

export function isSameSubject(a: SubjectInDag, b: SubjectInDag): boolean {
  return a.dagId === b.dagId && a.taskId === b.taskId && (a.step === b.step || a.step === null || b.step === null);
}

function stepBehind(dagId: string, miss: ExplainedOccurrence, { steps, shows }: Explanations): DatedStep | undefined {
  const held = steps.filter(
    (step) =>
      (step.state === 'standing' ||
        step.state === 'accepted' ||
        (step.state === 'fixed' && dueMsOf(miss) <= step.lastMs)) &&
      wouldHaveBeenMet(dagId, miss, step) &&
      (shows(step, miss) ?? step.state !== 'fixed'),
  );
  return greatest(held, (step) => delayTo(dagId, step));
}

function causeOfStep(step: DatedStep): MissCause {
  const { dagId, taskId, shape, wait, fromSeconds, toSeconds, attribution } = step;
  const merges = suspectsIn(attribution);
  if (wait) return { ...missCauseOf(dagId, wait), merges };
  if (shape) return { kind: 'shape', dagId, taskId, step: null, shape, merges };
  const kind = taskId === null ? 'slower-run' : 'work';
  return { kind, dagId, taskId, step: step.step, extraSeconds: toSeconds - fromSeconds, merges };
}

/** A wait for slots lies with the other DAG that held them, if one did. */
export function missCauseOf(lateId: string, cause: RunCause | undefined): MissCause {
  const dagId = cause?.otherId ?? lateId;
  const whole = { dagId, taskId: null, step: null, merges: [] };
  if (!cause) return { ...whole, kind: 'unclear' };
  const found = { ...whole, kind: cause.kind, extraSeconds: 'seconds' in cause ? cause.seconds : undefined };
  if ('holders' in cause) {
    const holder = cause.holders.map((name) => name.split(':')).find(([holderId]) => holderId !== dagId);
    return { ...found, dagId: holder?.[0] ?? dagId, taskId: holder?.[1] ?? null, pool: cause.pool ?? undefined };
  }
  if ('awaited' in cause && cause.awaited) return { ...found, kind: 'ended-late', ...cause.awaited };
  if (cause.kind === 'iterations') return { ...found, taskId: cause.loopId };
  return {
    ...found,
    taskId: ('taskId' in cause && cause.taskId) || null,
    step: ('step' in cause && cause.step) || null,
  };
}

/** Adds each deadline's misses to what is kept of its DAG, so that they can be told once their tasks are gone. */
export function withKeptMisses(
  dags: ReadonlyMap<string, DagMemory>,
  records: readonly DeadlineRecord[],
  misses: readonly Miss[],
): Map<string, DagMemory> {
  const causes = new Map(misses.map(({ occurrence, cause }) => [occurrence, cause]));
  const kept = new Map(dags);
  for (const record of records) kept.set(record.dagId, { ...dags.get(record.dagId)!, misses: rowsOf(record, causes) });
  return kept;
}

function rowsOf({ occurrences }: DeadlineRecord, causes: ReadonlyMap<ExplainedOccurrence, MissCause>): KeptMisses[] {
  const rows: KeptMisses[] = [];
  let row: KeptMisses | undefined;
  for (const occurrence of occurrences) {
    const cause = causes.get(occurrence);
    if (!cause || cause.kind === 'not-kept') row = undefined;
    else if (row && identityOf(row.cause) === identityOf(cause)) row.lastMs = occurrence.chainDueMs;
    else rows.push((row = { firstMs: occurrence.chainDueMs, lastMs: occurrence.chainDueMs, cause }));
  }
  return rows.slice(-MOST_KEPT);
}
