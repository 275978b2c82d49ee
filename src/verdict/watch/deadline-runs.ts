import { group, least, min, pairs, sort } from 'd3-array';
import { finishMsOf } from '../../history/days.js';
import { isDaily } from '../../model/deadline-day.js';
import { type Deadline, deadlineMsOf, UNKNOWN_HEAD_MS } from '../../model/deadline.js';
import { type Ledger, recordedIn } from '../../model/history.js';
import { hasOrigin, type Profile } from '../../model/profile.js';
import { kindOfRun } from '../../model/run-ids.js';
import { DAY_MS } from '../../model/time.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { absentDuesOf } from './absent-runs.js';

const RETIRED_MS = 14 * DAY_MS;

/** Up to when the history has a DAG's runs. */
export interface Now {
  ms: number;
  /** Absent if Airflow was not asked. */
  isPaused?: boolean;
}

/** One turn of a DAG before its deadline. */
export interface Turn {
  runId: string;
  dueMs: number;
  headDueMs: number;
  deadlineMs: number;
  /** Absent if it has not ended well. */
  finishMs?: number;
  /** Absent if no run has ended. */
  run?: Profile;
  /** Its finish is that of a run which a person started in its place. */
  isRescued?: true;
}

export interface Turns {
  /** Oldest first. */
  turns: Turn[];
  /** No cron line says when it should run, and it has gone for longer without a run than it ever did. */
  isOverdue: boolean;
}

/** Each regular run. With `now`, also the runs that should have ended by then and have not. */
export function turnsOf(key: string, deadline: Deadline, ledger: Ledger, now: Now | undefined): Turns {
  const { regular, byHand } = recordedTurnsOf(key, deadline, ledger);
  const ended = withFirstEnds(regular);
  const last = regular.at(-1);
  // A DAG that has been paused for so long has been retired, and gets a warning in place of a miss each day.
  if (!now || !last || (now.isPaused !== false && now.ms - last.headDueMs >= RETIRED_MS))
    return { turns: withRescues(ended, byHand), isOverdue: false };

  const heads = regular.map(({ headDueMs }) => headDueMs);
  const absentTurnOf = (headDueMs: number): Turn => {
    const dueMs = headDueMs + last.dueMs - last.headDueMs;
    return { runId: '', dueMs, headDueMs, deadlineMs: deadlineMsOf(deadline, dueMs, headDueMs) };
  };
  // An hourly schedule may skip a run, and the next one does its work.
  const isMadeUp = ({ headDueMs, deadlineMs }: Turn): boolean =>
    ended.some((turn) => turn.headDueMs > headDueMs && turn.deadlineMs === deadlineMs && isMet(turn));
  const dues = absentDuesOf(key, heads, ledger, now.ms);
  const absent = (dues ?? []).map(absentTurnOf).filter((turn) => turn.deadlineMs < now.ms && !isMadeUp(turn));
  const gapsMs = pairs(heads, (a, b) => b - a);
  const longestGapMs = Math.max(gapsMs.length < LASTING_RUNS ? DAY_MS : 0, ...gapsMs);
  const turns = sort([...ended, ...absent], ({ dueMs }) => dueMs);
  return { turns: withRescues(turns, byHand), isOverdue: !dues && now.ms > last.deadlineMs + longestGapMs };
}

/** Oldest first. `byHand` are those whose chain a person started, where the clock usually does or a run has just failed. */
function recordedTurnsOf(key: string, deadline: Deadline, ledger: Ledger): { regular: Turn[]; byHand: Turn[] } {
  const rules = ledger.rulesOf(key);
  const counted = new Map(ledger.historyOf(key)?.runs.map((run) => [run.recorded, run]));
  const runs = sort(recordedIn(key, ledger), ({ dueMs }) => dueMs);
  const hasSchedule = runs.filter((run) => ledger.headOf(run).kind === 'scheduled').length >= LASTING_RUNS;
  const usualKinds = new Set(['scheduled']);
  for (const { recorded, isRegular } of counted.values()) if (isRegular) usualKinds.add(kindOfRun(recorded));
  const turns: { regular: Turn[]; byHand: Turn[] } = { regular: [], byHand: [] };
  for (const run of runs) {
    const { runId, dueMs } = run;
    const own = counted.get(run);
    const finishMs = own ? finishMsOf(own, rules) : run.hasFailed ? undefined : run.endMs;
    const deadlineMs = deadlineMsOf(deadline, dueMs, ledger.countedFromMsOf(key, run, deadline));
    const { dueMs: headDueMs, kind = 'scheduled' } = ledger.headOf(run);
    const turn = { runId, dueMs, headDueMs, deadlineMs, finishMs, run };
    const isRegular = own ? own.isRegular : run.isUnfit && usualKinds.has(kindOfRun(run));
    const isOwnTurn = kind === 'scheduled' || (!hasSchedule && !isRetryOf(turns.regular.at(-1), turn));
    if (isRegular && isOwnTurn) turns.regular.push(turn);
    else if (kind === 'manual') turns.byHand.push(turn);
  }
  return turns;
}

/** A run that was cleared has several ends, and the first good one counts. */
function withFirstEnds(turns: readonly Turn[]): Turn[] {
  return [...group(turns, ({ runId }) => runId).values()].flatMap((own) => {
    const first = least(own, ({ finishMs }) => finishMs ?? Infinity);
    const mayHaveEndedBefore = own.length === 1 && first?.run?.isUnfit && (first.finishMs ?? 0) > first.deadlineMs;
    return first && !mayHaveEndedBefore ? [first] : [];
  });
}

/** Whether a run is another try at the turn before it. */
function isRetryOf(before: Turn | undefined, { dueMs, deadlineMs }: Turn): boolean {
  if (!before || before.finishMs !== undefined) return false;
  return deadlineMs === before.deadlineMs || dueMs < before.deadlineMs;
}

/** A turn that did not end well ends with the first good run that a person started before the next turn. */
function withRescues(turns: readonly Turn[], byHand: readonly Turn[]): Turn[] {
  // A run that never got its data is not made up for by starting this DAG alone.
  const isInChain = ({ run }: Turn): boolean => run !== undefined && hasOrigin(run);
  const ofWholeChain = turns.some(isInChain) ? byHand.filter(isInChain) : byHand;
  return turns.map((turn, index) => {
    if (turn.finishMs !== undefined) return turn;
    const nextMs = turns[index + 1]?.headDueMs ?? Infinity;
    const rescues = (turn.run ? byHand : ofWholeChain).filter(
      ({ headDueMs }) => headDueMs >= turn.headDueMs && headDueMs < nextMs,
    );
    const finishMs = min(rescues, (rescue) => rescue.finishMs);
    return finishMs === undefined ? turn : { ...turn, finishMs, isRescued: true };
  });
}

/** Whether a daily chain counts towards the next day's deadline, though it starts soon after that time or has just moved there. */
export function isNextDayInDoubt(turns: readonly Turn[], deadline: Deadline): boolean {
  const [first, last] = [turns[0], turns.at(-1)];
  if (deadline.kind !== 'time' || !first || !last || !isDaily(turns.map(({ headDueMs }) => headDueMs))) return false;
  const allowedMs = allowedMsOf(last);
  const gainedMs = allowedMs - allowedMsOf(first);
  return allowedMs > DAY_MS - UNKNOWN_HEAD_MS || (allowedMs > DAY_MS / 2 && gainedMs > UNKNOWN_HEAD_MS);
}

export function allowedMsOf({ headDueMs, deadlineMs }: Turn): number {
  return deadlineMs - headDueMs;
}

export function isMet({ finishMs = Infinity, deadlineMs }: Turn): boolean {
  return finishMs <= deadlineMs;
}
