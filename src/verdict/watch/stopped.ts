import { greatest, group, least, max, pairs } from 'd3-array';
import { dayOf } from '../../history/series.js';
import { chainUpTo } from '../../model/chains.js';
import { hasFailed, type Run } from '../../model/facts.js';
import { idOf } from '../../model/finding-ids.js';
import type { Ledger, Stop } from '../../model/ledger.js';
import { cronOf } from '../../model/profile.js';
import { kindOfRun } from '../../model/run-ids.js';
import { shortestGapMsOf } from '../../model/schedule.js';
import { DAY_MS, HOUR_MS } from '../../model/time.js';
import type { Noted } from '../../model/memory.js';
import { isOpen, type StoppedFinding } from '../../model/watch.js';
import { median, quantile, toMillisecond } from '../../statistics/summary.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { absenceOf, stopIn, stopOf } from '../run-cause/stop.js';

type Stoppage = Pick<StoppedFinding, 'how' | 'cause' | 'sinceRunId' | 'sinceMs' | 'runs' | 'among'> &
  Partial<Pick<StoppedFinding, 'fromSeconds' | 'toSeconds'>>;

/** No wait is worth telling that is under this many times `min-change`. */
const PATIENCE = 10;
/** A run hangs once it has taken this many times as long as all but the slowest twentieth did, or a day if that is not known. */
const HANG_FACTOR = 3;
const SLOW_SHARE = 0.95;
/** A schedule is given this many of its gaps to make a run, and at most an hour. */
const MISSED_GAPS = 3;
/** A DAG with no schedule has a rhythm once it has run on so many days. A working week may end in a longer gap than it had. */
const RHYTHM_DAYS = 6;
/** A DAG mostly fails from this share of its last day's runs, and of at least so many. Half of them may come out a little under a half. */
const FAILING_SHARE = 0.4;
const FEWEST_LOOKED_AT = 10;

/** Present if a DAG that is not paused hangs, makes no runs, or mostly fails. */
export function stoppedFindingOf(key: string, noted: readonly Noted[], ledger: Ledger): StoppedFinding | undefined {
  const { runs: all, setups, coverage } = ledger.factsOf(key);
  // Silence is evidence only up to when Airflow was read.
  const knownMs = coverage.at(-1)?.endMs;
  if (setups.at(-1)?.isPaused) return undefined;
  const runs = all.filter((run) => kindOfRun(run) !== 'backfill');
  const patienceMs = 1000 * PATIENCE * ledger.rulesOf(key).minChangeSeconds;
  const stoppage =
    hangIn(runs, patienceMs, ledger) ??
    (knownMs === undefined ? undefined : silenceOf(key, runs, patienceMs, knownMs, ledger)) ??
    failuresIn(runs, ledger);
  if (!stoppage) return undefined;
  const cause = followedUpstream(key, stoppage, ledger);
  const kept = noted.find((finding) => finding.kind === 'stopped' && isOpen(finding));
  return {
    id: kept?.id ?? idOf('stopped', key, '', stoppage.sinceMs),
    kind: 'stopped',
    state: kept?.state === 'accepted' ? 'accepted' : 'standing',
    dagId: key,
    taskId: (!cause.otherId && cause.taskId) || null,
    step: null,
    lastMs: ledger.nowMs,
    fromSeconds: 0,
    toSeconds: 0,
    ...stoppage,
    cause,
  };
}

/** A sensor that waits or fails in vain may only show that the DAG before it has stopped, and so may a DAG that nothing starts. */
function followedUpstream(key: string, { cause, sinceRunId, sinceMs }: Stoppage, ledger: Ledger): Stop {
  const run = ledger.runOf(key, sinceRunId);
  const firstId = ledger.factsOf(key).setups.at(-1)?.setup.timetable
    ? undefined
    : chainUpTo(key, ledger).slice(1).at(-1);
  const nextOfFirstDag =
    firstId === undefined ? undefined : ledger.factsOf(firstId).runs.find((other) => other.dueMs > sinceMs);
  const dueMs = (run ?? nextOfFirstDag)?.dueMs;
  if (dueMs === undefined) return cause;
  const span = { chainDueMs: run ? ledger.chainStartOf(key, run).run.dueMs : dueMs, deadlineMs: dueMs + HOUR_MS };
  const stop = stopOf(key, { ...span, status: 'failed', runs: run ? [run] : [], run, isByHand: false }, ledger);
  return stop?.otherId === undefined ? cause : stop;
}

function hangIn(runs: readonly Run[], patienceMs: number, ledger: Ledger): Stoppage | undefined {
  const going = runs.filter(({ outcome }) => outcome === 'going');
  // A run in the queue is only waiting for its turn while another is at work.
  const run = least(going, ({ startMs }) => startMs ?? Infinity);
  if (!run) return undefined;
  const lengthsMs = runs.flatMap(({ outcome, startMs, endMs }) =>
    outcome === 'succeeded' && startMs && endMs ? endMs - startMs : [],
  );
  const longestMs =
    lengthsMs.length < LASTING_RUNS ? DAY_MS : HANG_FACTOR * quantile(lengthsMs, SLOW_SHARE) + patienceMs;
  const queuedMs = Math.max(run.dueMs, max(runs, ({ endMs }) => endMs) ?? 0);
  const takenMs = (run.seenMs ?? 0) - (run.startMs ?? queuedMs);
  const cause = stopIn({ ...run, failures: undefined }, ledger);
  // One that was cleared just now has been in the queue for no longer than that.
  const wasCleared = run.startMs === null && [...(run.taskFinishes?.values() ?? [])].some((finish) => finish !== null);
  if (takenMs <= longestMs || !cause || wasCleared || (run.startMs === null && run.failures)) return undefined;
  const times = { fromSeconds: toMillisecond(median(lengthsMs) / 1000), toSeconds: toMillisecond(takenMs / 1000) };
  const stuck = runs.filter(
    ({ startMs, finishMs, dueMs }) => dueMs >= run.dueMs && startMs !== null && finishMs === undefined,
  );
  return { how: 'hangs', cause, sinceRunId: run.runId, sinceMs: run.dueMs, runs: Math.max(1, stuck.length), ...times };
}

function silenceOf(
  key: string,
  runs: readonly Run[],
  patienceMs: number,
  knownMs: number,
  ledger: Ledger,
): Stoppage | undefined {
  const { setups } = ledger.factsOf(key);
  if (runs.filter(({ outcome }) => outcome === 'going').length >= (setups.at(-1)?.setup.maxActiveRuns ?? 1))
    return undefined;
  const lastMs = runs.at(-1)?.dueMs ?? -Infinity;
  const cron = cronOf(setups.at(-1)?.setup);
  // Most DAGs have just run, and listing a cron line's times takes long.
  if (cron && knownMs - lastMs < shortestGapMsOf(cron) + patienceMs) return undefined;
  const calendar = ledger.calendarOf(key);
  const silence = { how: 'silent', cause: absenceOf(key, knownMs, ledger), sinceRunId: '' } as const;
  if (setups.at(-1)?.setup.timetable) {
    const [first, second, ...rest] = calendar.dues.filter(({ dueMs, run }) => dueMs > lastMs && !run);
    const graceMs = Math.max(
      patienceMs,
      Math.min(HOUR_MS, MISSED_GAPS * ((second?.dueMs ?? Infinity) - (first?.dueMs ?? 0))),
    );
    const missed = [first, second, ...rest].filter((due) => due && due.dueMs <= knownMs);
    return first && first.dueMs + graceMs <= knownMs
      ? { ...silence, sinceMs: first.dueMs, runs: missed.length }
      : undefined;
  }

  if (ledger.rulesOf(key).deadline?.days === 'with-a-run') return undefined;
  // Where a DAG before it has been paused, or has had no good run either, that is the news.
  const isIdle = (other: string): boolean => {
    const facts = ledger.factsOf(other);
    return facts.runs.length > 0 && !facts.runs.some(({ dueMs, finishMs }) => dueMs > lastMs && finishMs !== undefined);
  };
  const isExplained = ledger.awaitedBy(key).some((other) => other !== key && isIdle(other));
  const days = new Set(runs.map(({ dueMs }) => dayOf(dueMs)));
  const isByAirflow = runs.at(-1) !== undefined && kindOfRun(runs.at(-1)!) === 'scheduled';
  const hasRhythm = days.size >= RHYTHM_DAYS && (isByAirflow || 2 * days.size > dayOf(lastMs) - dayOf(runs[0]!.dueMs));
  const longestGapMs = max(pairs(runs, (a, b) => b.dueMs - a.dueMs)) ?? 0;
  const isOverdue = knownMs - lastMs > Math.max(2 * longestGapMs, DAY_MS);
  if (!hasRhythm || !isOverdue || isExplained) return undefined;
  return { ...silence, sinceMs: lastMs, runs: 0 };
}

function failuresIn(runs: readonly Run[], ledger: Ledger): Stoppage | undefined {
  const ended = runs.filter(({ outcome, unread }) => outcome !== 'going' && unread !== 'tasks');
  const ofLastDay = ended.filter(({ dueMs }) => dueMs > (ended.at(-1)?.dueMs ?? 0) - DAY_MS);
  const inARow = ended.slice(ended.findLastIndex((run) => !hasFailed(run)) + 1);
  const recent = inARow.length >= LASTING_RUNS ? inARow : ended.slice(-Math.max(FEWEST_LOOKED_AT, ofLastDay.length));
  const failed = recent.filter(hasFailed);
  const isMended = !recent.slice(-Math.max(LASTING_RUNS, recent.length / 4)).some(hasFailed);
  if (failed.length < Math.max(LASTING_RUNS, FAILING_SHARE * recent.length) || isMended) return undefined;
  const causes = group(
    failed.flatMap((run) => stopIn(run, ledger) ?? []),
    ({ kind, taskId }) => `${kind} ${taskId}`,
  );
  const [cause = { kind: 'failed' } as const] = greatest(causes.values(), ({ length }) => length) ?? [];
  return {
    how: 'fails',
    cause,
    sinceRunId: failed[0]!.runId,
    sinceMs: failed[0]!.dueMs,
    runs: failed.length,
    among: recent.length,
  };
}
