import { group, least, pairs, sort } from 'd3-array';
import { finishMsOf } from '../../history/days.js';
import { type Deadline, deadlineMsOf } from '../../model/deadline.js';
import type { Estate } from '../../model/history.js';
import type { Profile } from '../../model/profile.js';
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
}

export interface Turns {
  /** Oldest first. */
  turns: Turn[];
  /** No cron line says when it should run, and it has gone for longer without a run than it ever did. */
  isOverdue: boolean;
}

/** Each regular run. With `now`, also the runs that should have ended by then and have not. */
export function turnsOf(key: string, deadline: Deadline, estate: Estate, now: Now | undefined): Turns {
  const rules = estate.rulesOf(key);
  const turnOf = (run: Profile, finishMs?: number): Turn => {
    const { runId, dueMs } = run;
    const headDueMs = estate.headDueMsOf(run);
    const deadlineMs = deadlineMsOf(deadline, dueMs, estate.countedFromMsOf(key, run, deadline));
    return { runId, dueMs, headDueMs, deadlineMs, finishMs, run };
  };
  const regular = estate.historyOf(key)?.runs.filter(({ isRegular }) => isRegular) ?? [];
  const others = estate.bystandersOf(key).filter((run) => run.isUnfit && kindOfRun(run) === 'scheduled');
  const all = sort(
    [
      ...regular.map((run) => turnOf(run.recorded, finishMsOf(run, rules))),
      ...others.map((run) => turnOf(run, run.hasFailed ? undefined : run.endMs)),
    ],
    ({ dueMs }) => dueMs,
  );
  // A run that was cleared has several ends, and the first good one counts.
  const ended = [...group(all, ({ runId }) => runId).values()].flatMap((own) => {
    const first = least(own, ({ finishMs }) => finishMs ?? Infinity);
    const mayHaveEndedBefore = own.length === 1 && first?.run?.isUnfit && (first.finishMs ?? 0) > first.deadlineMs;
    return first && !mayHaveEndedBefore ? [first] : [];
  });
  const last = all.at(-1);
  // A DAG that has been paused for so long has been retired, and gets a warning in place of a miss each day.
  if (!now || !last || (now.isPaused !== false && now.ms - last.headDueMs >= RETIRED_MS))
    return { turns: ended, isOverdue: false };

  const heads = all.map(({ headDueMs }) => headDueMs);
  const absentTurnOf = (headDueMs: number): Turn => {
    const dueMs = headDueMs + last.dueMs - last.headDueMs;
    return { runId: '', dueMs, headDueMs, deadlineMs: deadlineMsOf(deadline, dueMs, headDueMs) };
  };
  const dues = absentDuesOf(key, heads, estate, now.ms);
  const absent = (dues ?? []).map(absentTurnOf).filter(({ deadlineMs }) => deadlineMs < now.ms);
  const gapsMs = pairs(heads, (a, b) => b - a);
  const isOverdue = !dues && gapsMs.length >= LASTING_RUNS && now.ms > last.deadlineMs + Math.max(...gapsMs);
  return { turns: sort([...ended, ...absent], ({ dueMs }) => dueMs), isOverdue };
}

export function isMet({ finishMs = Infinity, deadlineMs }: Turn): boolean {
  return finishMs <= deadlineMs;
}
