import { bisector } from 'd3-array';
import { DateTime } from 'luxon';
import type { DagFacts, DatedSetup, Run } from '../model/facts.js';
import type { Calendar, Due } from '../model/ledger.js';
import type { Setup } from '../model/profile.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import { isOnTimetable, MOST_TICKS, ON_TIME_MS, shortestGapMsOf, ticksOf } from '../model/schedule.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../model/time.js';
import { withoutUnusual } from './habits.js';

type Timetable = NonNullable<Setup['timetable']>;

/** A time in which a DAG had one timetable, or none. It was seen from `startMs` to `endMs`, and may have begun before. */
interface Period {
  timetable: Timetable | null;
  startMs: number;
  endMs: number;
}

/** A window is a day at most, as a rule, so this reaches the run of the next deadline. */
const AHEAD_MS = 2 * DAY_MS;
/** A scheduler makes a run within moments of its time. */
const PROMPT_MS = 10 * MINUTE_MS;

const byDue = bisector(({ dueMs }: { dueMs: number }) => dueMs);

/** When a DAG had a run due: the runs that its schedule made, and the times at which it should have made one. */
export function calendarOf({ runs, setups }: DagFacts, nowMs: number): Calendar {
  const made = runs.filter((run) => kindOfRun(run) === 'scheduled' && starterOf(run) === undefined);
  // A DAG that has always been paused is started in some other way, or not at all.
  const periods = made.length === 0 && setups.every(({ isPaused }) => isPaused) ? [] : periodsOf(setups);
  const dues: Due[] = made
    .filter(
      (run, index) => !wasMadeByChange(run, made[index - 1], periods) || replacesMissed(run, made[index - 1], periods),
    )
    .map((run) => ({ dueMs: run.dueMs, run }));
  const known: { startMs: number; endMs: number }[] = [];

  for (const [index, period] of periods.entries()) {
    const { timetable } = period;
    if (!timetable) continue;
    const [previous, next] = [periods[index - 1], periods[index + 1]];
    const startMs = earliestMsOf(period, previous, made);
    const endMs = next ? Math.max(period.endMs, lastMsOf(period, next, made)) : nowMs + AHEAD_MS;
    known.push({ startMs, endMs: next?.startMs ?? Infinity });
    const ofPeriod = made.slice(byDue.left(made, startMs), byDue.right(made, endMs));
    const missed =
      timetable.kind === 'unread'
        ? announcedAmong(setups, ofPeriod, startMs, endMs)
        : ticksWithoutRuns(timetable, ofPeriod, startMs, endMs).filter((ms) => !isAnnouncedFree(setups, ms));

    // Before its first sight and after its last, the DAG may have had another timetable.
    const earlier = missed.filter((ms) => ms < period.startMs);
    const hasChanged = (ms: number): boolean =>
      made.some((run) => previous && run.dueMs > previous.endMs && run.dueMs < ms && isOff(previous, run));
    const believed = previous
      ? earlier.filter((ms) => previous.timetable && (hasChanged(ms) || isDueEitherWay(ms, timetable, previous, made)))
      : withoutUnusual(
          // The last run of an older schedule stands for this one's time nearest to it.
          earlier.filter((ms) => ms - (made[byDue.left(made, startMs) - 1]?.dueMs ?? 0) > reachMsOf(timetable)),
          ofPeriod.map(({ dueMs }) => dueMs),
          timetable.kind === 'cron' ? timetable.zone : 'UTC',
        );
    const later = missed
      .slice(earlier.length)
      .filter((ms) => !next || ms <= period.endMs || isDueEitherWay(ms, timetable, next, made));
    for (const dueMs of [...believed, ...later]) dues.push({ dueMs });
  }
  return {
    dues: dues.sort((a, b) => a.dueMs - b.dueMs),
    hasTimetableAt: (ms) => known.some(({ startMs, endMs }) => ms >= startMs && ms < endMs),
    mayHaveBeenFree(fromMs, toMs) {
      const next = periods.find(({ startMs }) => startMs > toMs)?.timetable;
      return next?.kind === 'cron' && ticksWithoutRuns(next, [], fromMs, toMs).length === 0;
    },
  };
}

function periodsOf(setups: readonly DatedSetup[]): Period[] {
  const periods: Period[] = [];
  for (const { setup, startMs, endMs } of setups) {
    const last = periods.at(-1);
    if (last && JSON.stringify(last.timetable) === JSON.stringify(setup.timetable)) last.endMs = endMs;
    else periods.push({ timetable: setup.timetable, startMs, endMs });
  }
  return periods;
}

/** A timetable may have held since another was last seen, and since the last run that it would not have made. */
function earliestMsOf({ timetable, startMs }: Period, previous: Period | undefined, made: readonly Run[]): number {
  const floorMs = previous?.endMs ?? Math.min(startMs, made[0]?.dueMs ?? Infinity);
  const first = byDue.left(made, floorMs);
  const last = byDue.right(made, startMs) - 1;
  if (timetable?.kind === 'unread') return floorMs;
  const gapMs = timetable?.kind === 'cron' ? shortestGapMsOf(timetable) : 1000 * (timetable?.seconds ?? 0);
  for (let index = last; index >= first && timetable; index--) {
    const { dueMs } = made[index]!;
    const nextGapMs = (made[index + 1]?.dueMs ?? NaN) - dueMs;
    // Most runs are in step with the one after them, and asking a cron line takes long.
    if (index < last && Math.abs(nextGapMs - gapMs) <= ON_TIME_MS) continue;
    const isOff = timetable.kind === 'cron' ? !isOnTimetable(timetable, dueMs) : nextGapMs < gapMs - ON_TIME_MS;
    if (isOff) return dueMs + ON_TIME_MS;
  }
  return floorMs;
}

/** When the last run was due that a timetable made, and the one after it would not have. */
function lastMsOf(period: Period, next: Period, made: readonly Run[]): number {
  const between = made.slice(byDue.right(made, period.endMs), byDue.left(made, earliestMsOf(next, period, made)));
  return between.findLast((run) => !isOff(period, run))?.dueMs ?? period.endMs;
}

/**
 * Airflow at once makes the latest run of a new schedule, though it was not due when its time came. Such a run starts late,
 * and is the first that the older schedule would not have made. A schedule may have come and gone between two looks.
 */
function wasMadeByChange(run: Run, before: Run | undefined, periods: readonly Period[]): boolean {
  const madeMs = run.startMs ?? run.seenMs ?? 0;
  if (madeMs - run.dueMs <= PROMPT_MS) return false;
  const older = periods.findLast(({ startMs }) => startMs <= run.dueMs);
  const newer = periods.find(({ endMs }) => endMs >= madeMs) ?? periods.at(-1);
  if (older && !(before && isOff(older, before))) return isOff(older, run);
  if (!before || !newer) return false;
  const zone = newer.timetable?.kind === 'cron' ? newer.timetable.zone : 'UTC';
  const timeOf = ({ dueMs }: Run): string => DateTime.fromMillis(dueMs, { zone }).toFormat('HH:mm');
  return newer.timetable !== null && (isOff(newer, before) || isOff(newer, run)) && timeOf(before) !== timeOf(run);
}

/** The older schedule's run of the same night had been missed by then, as in an outage. So one was due either way. */
function replacesMissed(run: Run, before: Run | undefined, periods: readonly Period[]): boolean {
  const days = before ? Math.round((run.dueMs - before.dueMs) / DAY_MS) : 0;
  if (!before || days === 0) return false;
  const missedMs = before.dueMs + days * DAY_MS;
  const older = periods.findLast(({ startMs }) => startMs <= run.dueMs);
  // An hour's leeway is for a change of the clocks.
  const hadNoneDue =
    older?.timetable?.kind === 'cron' &&
    !isOff(older, before) &&
    [0, -HOUR_MS, HOUR_MS].every((ms) => isOff(older, { dueMs: missedMs + ms }));
  return !hadNoneDue && missedMs + PROMPT_MS < (run.startMs ?? run.seenMs ?? 0);
}

function isOff({ timetable }: Period, { dueMs }: Pick<Run, 'dueMs'>): boolean {
  return timetable === null || (timetable.kind === 'cron' && !isOnTimetable(timetable, dueMs));
}

function ticksWithoutRuns(
  timetable: Exclude<Timetable, { kind: 'unread' }>,
  runs: readonly Run[],
  startMs: number,
  endMs: number,
): number[] {
  const gapMs = timetable.kind === 'cron' ? shortestGapMsOf(timetable) : 1000 * timetable.seconds;
  const missed: number[] = [];
  for (let index = 0; index <= runs.length; index++) {
    const [before, after] = [runs[index - 1]?.dueMs, runs[index]?.dueMs];
    if (before !== undefined && after !== undefined && after - before <= gapMs + ON_TIME_MS) continue;
    // An interval counts anew from each run, which may come a little later each time.
    const slackMs = timetable.kind === 'cron' ? ON_TIME_MS : gapMs / 2;
    const toMs = after === undefined ? endMs : after - slackMs;
    const fromMs = Math.max(before === undefined ? startMs : before + ON_TIME_MS, toMs - (MOST_TICKS - 10) * gapMs);
    for (const { dueMs } of (fromMs < toMs && ticksOf(timetable, fromMs, toMs, before)) || [])
      if (dueMs >= fromMs && dueMs <= toMs) missed.push(dueMs);
  }
  return missed;
}

/** Airflow said that the next run would come later, as before a start date or over a holiday. */
function isAnnouncedFree(setups: readonly DatedSetup[], ms: number): boolean {
  return setups.some(({ startMs, nextDueMs = -Infinity }) => ms >= startMs && ms < nextDueMs - ON_TIME_MS);
}

/** A timetable of a team's own gives only its next date. */
function announcedAmong(setups: readonly DatedSetup[], runs: readonly Run[], startMs: number, endMs: number): number[] {
  const isMade = (ms: number): boolean =>
    Math.abs((runs[byDue.center(runs, ms)]?.dueMs ?? Infinity) - ms) <= ON_TIME_MS;
  const announced = new Set(setups.flatMap(({ nextDueMs }) => nextDueMs ?? []));
  return [...announced].filter((ms) => ms >= startMs && ms <= endMs && !isMade(ms)).sort((a, b) => a - b);
}

/** Whether another timetable had a run due at about a time too, and none was made. */
function isDueEitherWay(ms: number, timetable: Timetable, other: Period, made: readonly Run[]): boolean {
  const reachMs = reachMsOf(timetable);
  const isNear = ({ dueMs }: { dueMs: number }): boolean => Math.abs(dueMs - ms) <= reachMs;
  const ticks = other.timetable && ticksOf(other.timetable, ms - reachMs, ms + reachMs, made[0]?.dueMs);
  return (ticks ?? []).some(isNear) && !made.some(isNear);
}

/** Two times that are no further apart are for the same night, or the same hour. */
function reachMsOf(timetable: Timetable): number {
  return Math.min(DAY_MS, timetable.kind === 'cron' ? shortestGapMsOf(timetable) : DAY_MS) / 2;
}
