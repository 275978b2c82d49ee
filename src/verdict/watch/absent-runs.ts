import { ascending, bisectCenter, greatest } from 'd3-array';
import { DateTime } from 'luxon';
import { chainUpTo, type Ledger, MOST_DAYS, recordedIn } from '../../model/history.js';
import { ticksOf } from '../../model/schedule.js';
import { DAY_MS } from '../../model/time.js';
import { ON_TIME_MS } from '../../replay/moves.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';

// A run that is stuck or never began is in no history, so it is looked for on the cron line that starts its chain.

/** Before that, a gap may be the history's own. */
const WHOLE_MS = MOST_DAYS * DAY_MS;

/** A tick on which it is known whether the DAG had reason to run. */
interface Seen {
  time: string;
  weekday: number;
  hasRun: boolean;
}

/** `heads` are when the heads of a DAG's runs were due, in order. Undefined if they do not keep to a recorded cron line. */
export function absentDuesOf(
  key: string,
  heads: readonly number[],
  ledger: Ledger,
  nowMs: number,
): number[] | undefined {
  const chain = chainUpTo(key, ledger);
  // A few runs do not show on which of another DAG's ticks this one follows.
  for (const clockKey of heads.length < LASTING_RUNS ? [key] : chain) {
    const runs = recordedIn(clockKey, ledger);
    const cron = greatest(runs, ({ endMs }) => endMs)?.setup?.cron;
    const ticks = cron && ticksOf({ kind: 'cron', ...cron, intervalSeconds: 0 }, heads[0] ?? 0, nowMs);
    const dues = (ticks || []).map(({ dueMs }) => dueMs);
    if (!cron || !heads.slice(-LASTING_RUNS).every((ms) => hasNear(dues, ms))) continue;

    const good = runs.filter(({ hasFailed }) => !hasFailed).map(({ dueMs }) => dueMs);
    const failed = chain.flatMap((own) => recordedIn(own, ledger)).filter(({ hasFailed }) => hasFailed);
    const failedHeads = failed.map((run) => ledger.headOf(run).dueMs);
    const [goodDues, failedDues] = [good.sort(ascending), failedHeads.sort(ascending)];
    const isBroken = (ms: number): boolean => !hasNear(goodDues, ms) || hasNear(failedDues, ms);
    // Runs on an older schedule say nothing of this one.
    const sinceMs = heads[heads.findLastIndex((ms) => !hasNear(dues, ms)) + 1] ?? 0;
    const own = dues.filter((ms) => ms > sinceMs - ON_TIME_MS && ms < nowMs);
    return missedAmong(own, heads, isBroken, cron.zone, nowMs);
  }
  return undefined;
}

/** Where the DAGs before it went well and it has run since, it may have had no reason to run, as on a weekend. */
function missedAmong(
  dues: readonly number[],
  heads: readonly number[],
  isBroken: (ms: number) => boolean,
  zone: string,
  nowMs: number,
): number[] {
  const newestMs = heads.at(-1) ?? 0;
  const seen: Seen[] = [];
  const missed: number[] = [];
  for (const ms of dues) {
    const date = DateTime.fromMillis(ms, { zone });
    const tick = { time: `${date.hour}:${date.minute}`, weekday: date.weekday, hasRun: hasNear(heads, ms) };
    const mayBeMissed = !tick.hasRun && (ms > newestMs || isBroken(ms));
    if (!mayBeMissed || !isExpected(tick, seen, Math.min(LASTING_RUNS, heads.length))) seen.push(tick);
    else if (ms > newestMs || ms > nowMs - WHOLE_MS) missed.push(ms);
  }
  return missed;
}

/** Whether it has run on most of the earlier ticks that are most like this one. */
function isExpected({ time, weekday }: Seen, seen: readonly Seen[], fewestRuns: number): boolean {
  if (seen.filter(({ hasRun }) => hasRun).length < fewestRuns) return false;
  const atTime = seen.filter((own) => own.time === time);
  const onWeekday = atTime.filter((own) => own.weekday === weekday);
  const alike = [onWeekday, atTime].find(({ length }) => length > 0) ?? seen;
  return 2 * alike.filter(({ hasRun }) => hasRun).length >= alike.length;
}

function hasNear(sortedMs: readonly number[], ms: number): boolean {
  return Math.abs((sortedMs[bisectCenter(sortedMs, ms)] ?? Infinity) - ms) <= ON_TIME_MS;
}
