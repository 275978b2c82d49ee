import { greatest, group } from 'd3-array';
import type { Deadline } from '../../model/deadline.js';
import type { Ledger } from '../../model/history.js';
import { isNonEmpty, lastOf, type NonEmpty } from '../../model/lists.js';
import { DAY_MS, HOUR_MS } from '../../model/time.js';
import { idOf } from '../../model/finding-ids.js';
import { delayTo, type LateFinding, type Miss, type Noted, type StepFinding } from '../../model/watch.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';
import { allowedMsOf, isMet, type Turn } from './deadline-runs.js';
import { causeOfMiss, stopOf } from './miss-cause.js';

/** A job that runs each week still tells of every miss. */
const LISTED_DAYS = 7;
/** Each cause costs replays, and a report lists no more. */
const MOST_MISSES = 30;
/** Twice a lateness of seconds is chance, so a worse miss also adds this share of the time that the chain is allowed. */
const WORSE_SHARE = 0.1;

interface Chain {
  key: string;
  deadline: Deadline;
  ledger: Ledger;
  steps: readonly StepFinding[];
}

/** One finding for each row of missed deadlines that reaches into the last days, the newest first. */
export function lateFindingsOf(turns: readonly Turn[], noted: readonly Noted[], chain: Chain): LateFinding[] {
  const rows: Turn[][] = [[]];
  for (const turn of turns) {
    if (isMet(turn)) rows.push([]);
    else if (outgrows(turn, rows.at(-1) ?? [], noted)) rows.push([turn]);
    else rows.at(-1)?.push(turn);
  }
  const newestMs = turns.at(-1)?.dueMs ?? 0;
  const recent = rows.flatMap((row) =>
    isNonEmpty(row) && newestMs - lastOf(row).dueMs < LISTED_DAYS * DAY_MS ? [row] : [],
  );
  return recent
    .slice(-MOST_MISSES)
    .reverse()
    .map((row) => findingOf(row, turns, noted, chain));
}

/** Whether a row of misses was accepted, and a later one is far worse than any of them. */
function outgrows(turn: Turn, row: readonly Turn[], noted: readonly Noted[]): boolean {
  const coversRow = ({ kind, state, lastMs }: Noted): boolean =>
    kind === 'late' && state === 'accepted' && isNonEmpty(row) && lastMs >= row[0].dueMs && lastMs < turn.dueMs;
  const lateMsOf = ({ finishMs = Infinity, deadlineMs }: Turn): number => finishMs - deadlineMs;
  const leastMs = WORSE_SHARE * allowedMsOf(turn);
  return noted.some(coversRow) && lateMsOf(turn) > 2 * Math.max(...row.map(lateMsOf)) + leastMs;
}

function findingOf(row: NonEmpty<Turn>, turns: readonly Turn[], noted: readonly Noted[], chain: Chain): LateFinding {
  const { key, deadline, steps } = chain;
  const [first] = row;
  const lastMs = lastOf(row).dueMs;
  const before = turns.filter((turn) => turn.dueMs < first.dueMs && isMet(turn)).slice(-RECENT_RUNS);
  const misses = row.slice(-MOST_MISSES).map((turn) => missOf(turn, first.headDueMs, before.at(-1), chain));
  const causes = misses.flatMap(({ cause }) =>
    cause && 'seconds' in cause && 'taskId' in cause && !cause.otherId ? cause : [],
  );
  const [usualCause] = greatest(group(causes, ({ taskId }) => taskId).values(), (own) => own.length) ?? [];

  const isBehind = (step: StepFinding): boolean => {
    const saved = misses.filter(
      ({ dueMs, lateSeconds }) =>
        lateSeconds !== null && step.sinceMs <= dueMs + reachMs(step) && lateSeconds <= delayTo(key, step),
    );
    return step.kind === 'slower' && step.state === 'standing' && saved.length >= misses.length / 2;
  };
  // A DAG that waits in a sensor may be due before the one that it waits for.
  const reachMs = ({ dagId }: StepFinding): number => (dagId === key ? 0 : Math.max(0, first.deadlineMs - first.dueMs));
  const lengthOf = (own: readonly Turn[]): number =>
    toMillisecond(median(own.flatMap(({ finishMs, headDueMs }) => (finishMs ? (finishMs - headDueMs) / 1000 : []))));
  const allowedSeconds = Math.max(0, allowedMsOf(first)) / 1000;
  // The row's start slides once its first runs have left the history.
  const kept = noted.find(
    (own) => own.kind === 'late' && own.lastMs >= first.dueMs - slackMs(first) && own.sinceMs <= lastMs,
  );
  return {
    id: kept?.id ?? idOf('late', key, '', first.headDueMs),
    kind: 'late',
    state: kept?.state === 'accepted' ? 'accepted' : 'standing',
    dagId: key,
    taskId: usualCause?.taskId ?? null,
    step: usualCause?.step ?? null,
    sinceRunId: first.runId,
    sinceMs: Math.min(kept?.sinceMs ?? Infinity, first.dueMs),
    lastMs,
    runs: row.length,
    fromSeconds: lengthOf(before) || allowedSeconds,
    toSeconds: lengthOf(row) || allowedSeconds,
    deadline,
    misses,
    isOver: turns.some((turn) => turn.dueMs > lastMs && isMet(turn)),
    isPast: (turns.at(-1)?.dueMs ?? lastMs) - lastMs > DAY_MS - HOUR_MS,
    behind: steps.filter(isBehind),
  };
}

/** A run that another DAG starts was only expected at some time, and may have come later. */
function slackMs({ dueMs, headDueMs }: Turn): number {
  return dueMs - headDueMs;
}

function missOf(turn: Turn, usualMs: number, lastMet: Turn | undefined, { key, ledger }: Chain): Miss {
  const { runId, dueMs, headDueMs, deadlineMs, finishMs, run } = turn;
  if (finishMs === undefined) return { runId, dueMs, lateSeconds: null, cause: stopOf(key, turn, ledger) };
  const lateSeconds = toMillisecond((finishMs - deadlineMs) / 1000);
  const isDueAfter = headDueMs >= deadlineMs;
  if (turn.isRescued || !run || (isDueAfter && ledger.headOf(run).kind === 'manual')) {
    const stop = stopOf(key, { deadlineMs, run: turn.isRescued && run }, ledger);
    return { runId, dueMs, lateSeconds, cause: stop.kind === 'failed' ? stop : { kind: 'by-hand' } };
  }
  if (isDueAfter) return { runId, dueMs, lateSeconds, cause: { kind: 'moved' } };
  if (run.isUnfit) return { runId, dueMs, lateSeconds, cause: { kind: 'rerun' } };
  const cause = causeOfMiss(key, run, usualMs, ledger);
  // A run that is mostly late for other reasons is not put down to a small one.
  const isCause = cause && cause.seconds >= Math.max(lateSeconds / 3, ledger.rulesOf(key).minChangeSeconds);
  if (isCause) return { runId, dueMs, lateSeconds, cause };
  const lostMs = lastMet ? allowedMsOf(lastMet) - allowedMsOf(turn) : 0;
  return { runId, dueMs, lateSeconds, cause: lostMs >= finishMs - deadlineMs ? { kind: 'less-time' } : undefined };
}
