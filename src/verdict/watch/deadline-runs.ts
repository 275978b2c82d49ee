import { group, least, sort } from 'd3-array';
import { finishMsOf } from '../../history/days.js';
import { type Deadline, deadlineMsOf } from '../../model/deadline.js';
import { chainUpTo, type Estate, type History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { kindOfRun } from '../../model/run-ids.js';
import { ticksOf } from '../../model/schedule.js';
import { DAY_MS } from '../../model/time.js';
import { ON_TIME_MS } from '../../replay/moves.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';

const RETIRED_MS = 14 * DAY_MS;

/** Up to when Airflow has given a DAG's runs. */
export interface Now {
  ms: number;
  isPaused: boolean;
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

/** Each regular run, oldest first. With `now`, also the runs that should have ended by then and have not. */
export function turnsOf(history: History, deadline: Deadline, estate: Estate, now: Now | undefined): Turn[] {
  const rules = estate.rulesOf(history.key);
  const turnOf = (run: Profile, finishMs?: number): Turn => {
    const { runId, dueMs } = run;
    const headDueMs = estate.headDueMsOf(run);
    return { runId, dueMs, headDueMs, deadlineMs: deadlineMsOf(deadline, dueMs, headDueMs), finishMs, run };
  };
  const regular = history.runs.filter(({ isRegular }) => isRegular);
  const others = estate.bystandersOf(history.key).filter((run) => run.isUnfit && kindOfRun(run) === 'scheduled');
  const all = [
    ...regular.map((run) => turnOf(run.recorded, finishMsOf(run, rules))),
    ...others.map((run) => turnOf(run, run.hasFailed ? undefined : run.endMs)),
  ];
  // A run that was cleared has several ends, and the first good one counts.
  const turns = [...group(all, ({ runId }) => runId).values()].flatMap((own) => {
    const first = least(own, ({ finishMs }) => finishMs ?? Infinity);
    const mayHaveEndedBefore = own.length === 1 && first?.run?.isUnfit && (first.finishMs ?? 0) > first.deadlineMs;
    return first && !mayHaveEndedBefore ? [first] : [];
  });
  const ended = sort(turns, ({ dueMs }) => dueMs);
  const newestMs = Math.max(...all.map(({ headDueMs }) => headDueMs));
  // A DAG that has been paused for so long has been retired, and gets a warning in place of a miss each day.
  if (!now || (now.isPaused && now.ms - newestMs >= RETIRED_MS)) return ended;
  return [...ended, ...unfinished(history, ended, newestMs, deadline, estate, now.ms)];
}

/** A run that is stuck or never began is in no history. It is missed only by a DAG that has kept to a cron line. */
function unfinished(
  { key }: History,
  ended: readonly Turn[],
  newestMs: number,
  deadline: Deadline,
  estate: Estate,
  nowMs: number,
): Turn[] {
  const recent = ended.slice(-LASTING_RUNS);
  const [first, last] = [recent[0], recent.at(-1)];
  if (!first || !last || recent.length < LASTING_RUNS) return [];
  for (const other of chainUpTo(key, estate)) {
    const history = estate.historyOf(other);
    const cron = history && lastOf(history.runs).recorded.setup?.cron;
    const ticks = cron && ticksOf({ kind: 'cron', ...cron, intervalSeconds: 0 }, first.headDueMs, nowMs);
    const dues = (ticks || []).map(({ dueMs }) => dueMs).filter((dueMs) => dueMs > first.headDueMs - ON_TIME_MS);
    if (!recent.every(({ headDueMs }, index) => Math.abs(headDueMs - (dues[index] ?? 0)) <= ON_TIME_MS)) continue;
    return dues
      .filter((headDueMs) => headDueMs > newestMs + ON_TIME_MS)
      .map((headDueMs) => {
        const dueMs = headDueMs + last.dueMs - last.headDueMs;
        return { runId: '', dueMs, headDueMs, deadlineMs: deadlineMsOf(deadline, dueMs, headDueMs) };
      })
      .filter(({ deadlineMs }) => deadlineMs < nowMs);
  }
  return [];
}

export function isMet({ finishMs = Infinity, deadlineMs }: Turn): boolean {
  return finishMs <= deadlineMs;
}
