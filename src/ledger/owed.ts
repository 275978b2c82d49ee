import { bisector, greatest, group, pairs } from 'd3-array';
import { DateTime } from 'luxon';
import { chainUpTo } from '../model/chains.js';
import { type Deadline, deadlineMsOf, firstAfter, type TimeOfDay, windowMsOf, zoneOf } from '../model/deadline.js';
import { hasFailed, type Run } from '../model/facts.js';
import type { Calendar, Due, Ledger } from '../model/ledger.js';
import { cronOf } from '../model/profile.js';
import { kindOfRun } from '../model/run-ids.js';
import { DAY_MS, HOUR_MS } from '../model/time.js';
import { median, quantile } from '../statistics/summary.js';
import { LASTING_RUNS } from '../statistics/tuning.js';
import { withoutUnusual } from './habits.js';

// Each time that a deadline fell, from the calendar, and the runs that could deliver it.

export interface Owed {
  deadlineMs: number;
  chainDueMs: number;
  /** The runs that the schedule set off for it. */
  owed: Run[];
  /** Those that something else did, before the next was due. */
  others: Run[];
}

/** One of the DAG's runs, and what set it off. */
interface Started {
  run: Run;
  /** The time on the calendar that it is for, if it is for one. */
  due?: Due;
  /** When its chain was due or was asked for. */
  askedMs: number;
  /** A person started this DAG alone, where another usually does. */
  isAlone: boolean;
}

/** The calendar of a chain's first DAG, without the times that do not lead to this one. */
interface Chain extends Calendar {
  isFirstDag: boolean;
  /** By `askedMs`. */
  started: Started[];
  byDue: Map<Due | undefined, Started[]>;
  /** Nothing is owed from before the first run that is known. */
  firstMs: number;
}

/** An outside scheduler's run may come this much earlier than usual: the evening before, and not yesterday's rescue. */
const AHEAD_MS = 6 * HOUR_MS;

const byDue = bisector(({ dueMs }: { dueMs: number }) => dueMs);
const byAsked = bisector(({ askedMs }: Started) => askedMs);

export function owedBy(key: string, deadline: Deadline, ledger: Ledger): Owed[] {
  const chain = chainOf(key, deadline, ledger);
  const all = deadline.kind === 'time' ? byDay(chain, deadline, ledger.nowMs) : byRun(chain, deadline, ledger.nowMs);
  const { days } = deadline;
  if (!days || days === 'with-a-run') return all;
  const zone = deadline.kind === 'time' ? deadline.zone : zoneOfClock(firstDagOf(key, ledger), ledger);
  const msOf = (owed: Owed): number => (deadline.kind === 'time' ? owed.deadlineMs : owed.chainDueMs);
  return all.filter((owed) => days.includes(DateTime.fromMillis(msOf(owed), { zone }).weekday));
}

/** The DAG whose clock starts the chain: this one if it has a schedule, or else the one that most of its newest runs go back to. */
export function firstDagOf(key: string, ledger: Ledger): string {
  const { runs, setups } = ledger.factsOf(key);
  if (setups.at(-1)?.setup.timetable) return key;
  const read = runs
    .filter(({ unread, origin }) => origin !== undefined || unread !== 'tasks')
    .slice(-10 * LASTING_RUNS);
  const chainStarts = group(read.toReversed(), (run) => ledger.chainStartOf(key, run).key);
  // Runs by hand start their own chains, and say nothing of the usual way.
  const isUsual = ([other, started]: [string, Run[]]): boolean =>
    other !== key || started.some((run) => kindOfRun(run) === 'scheduled');
  const usual = [...chainStarts].filter((chainStart) => isUsual(chainStart) && chainStart[1].length >= read.length / 4);
  return greatest(usual, ([, started]) => started.length)?.[0] ?? key;
}

function zoneOfClock(key: string, ledger: Ledger): string {
  return cronOf(ledger.factsOf(key).setups.at(-1)?.setup)?.zone ?? 'UTC';
}

function chainOf(key: string, deadline: Deadline, ledger: Ledger): Chain {
  const firstKey = firstDagOf(key, ledger);
  const calendar = ledger.calendarOf(firstKey);
  const { dues } = calendar;
  const dueOf = new Map(dues.map((due) => [due.run, due]));
  const runs = ledger.factsOf(key).runs.filter((run) => kindOfRun(run) !== 'backfill');
  const started = runs.flatMap((run): Started | [] => {
    const chainStart = ledger.chainStartOf(key, run);
    if (kindOfRun(chainStart.run) === 'backfill') return [];
    // A run that waits for several assets is started by whichever comes last.
    const isByPartner = chainStart.isJoint && chainStart.key !== firstKey && kindOfRun(chainStart.run) === 'scheduled';
    const due =
      chainStart.key === firstKey
        ? dueOf.get(chainStart.run)
        : isByPartner
          ? dues[byDue.center(dues, chainStart.run.dueMs)]
          : undefined;
    const isAlone = firstKey !== key && chainStart.key === key && chainStart.isKnown;
    // A run that a change of schedule made is dated before anyone asked for it.
    const isBackdated =
      !due && chainStart.isKnown && kindOfRun(chainStart.run) === 'scheduled' && chainStart.key === firstKey;
    const askedMs = isBackdated
      ? Math.min(
          chainStart.run.startMs ?? chainStart.run.dueMs,
          chainStart.run === run ? (run.finishMs ?? Infinity) : run.dueMs,
        )
      : chainStart.key === firstKey
        ? chainStart.run.dueMs
        : run.dueMs;
    // Where the way back is not known, a run is for the last time that was due before it.
    const assumed =
      !chainStart.isKnown && firstKey !== key ? dues[byDue.right(dues, chainStart.run.dueMs) - 1] : undefined;
    return { run, due: due ?? assumed, askedMs: assumed?.dueMs ?? askedMs, isAlone };
  });
  started.sort((a, b) => a.askedMs - b.askedMs);
  const grouped = group(started, ({ due }) => due);
  const askedMs = started[0]?.askedMs ?? Infinity;
  // Its very first run may be the rescue of a night that failed.
  const rescued = dues
    .slice(0, byDue.right(dues, askedMs))
    .slice(-1)
    .find(({ run }) => run && hasFailed(run));
  const firstMs = Math.min(askedMs, (firstKey === key ? dues[0] : rescued)?.dueMs ?? Infinity);
  const chain = { ...calendar, isFirstDag: firstKey === key, started, byDue: grouped, firstMs };
  if (chain.isFirstDag) return chain;

  // A DAG that follows only some of the first DAG's runs, as on weekdays, owes nothing for the others.
  const since = dues.filter(({ dueMs }) => dueMs >= firstMs);
  const keys = chainUpTo(key, ledger);
  const wasPaused = ({ dueMs }: Due): boolean =>
    keys.some((other) => ledger.factsOf(other).setups.find(({ endMs }) => endMs >= dueMs)?.isPaused);
  const troubled = new Set(
    keys.flatMap((other) =>
      ledger
        .factsOf(other)
        .runs.flatMap((run) => (run.outcome === 'succeeded' ? [] : ledger.chainStartOf(other, run).run)),
    ),
  );
  const passed = since.filter((due) => !grouped.has(due) && due.run && !troubled.has(due.run) && !wasPaused(due));
  const followedMs = since.filter((due) => grouped.has(due)).map(({ dueMs }) => dueMs);
  const passedMs = passed.map(({ dueMs }) => dueMs);
  const expected = new Set(
    withoutUnusual(passedMs, followedMs, zoneOfClock(firstKey, ledger), deadline.days === undefined),
  );
  const unusual = new Set(passed.filter(({ dueMs }) => !expected.has(dueMs)));
  return { ...chain, dues: since.filter((due) => !unusual.has(due)) };
}

/** The runs for one time on the calendar, and those that stood in for them until `untilMs`. */
function runsFor({ byDue: grouped, started }: Chain, due: Due, untilMs: number): Pick<Owed, 'owed' | 'others'> {
  const owed = (grouped.get(due) ?? []).map(({ run }) => run);
  const since = started.slice(byAsked.left(started, due.dueMs), byAsked.left(started, untilMs));
  // A run that never got its data is not made up for by starting the last DAG alone.
  const others = since.filter((other) => !other.due && (!other.isAlone || owed.length > 0));
  return { owed, others: others.map(({ run }) => run) };
}

/** A span has one for each run that was due, whether or not Airflow made it. */
function byRun(chain: Chain, deadline: Deadline, nowMs: number): Owed[] {
  const { dues, started } = chain;
  const lagMs = median(started.map(({ run, askedMs }) => run.dueMs - askedMs));
  const all: Owed[] = [];
  for (const [index, due] of dues.entries()) {
    const { dueMs: chainDueMs } = due;
    if (chainDueMs > nowMs) break;
    const { owed, others } = runsFor(chain, due, dues[index + 1]?.dueMs ?? Infinity);
    for (const run of owed)
      all.push({ deadlineMs: deadlineMsOf(deadline, run.dueMs, chainDueMs), chainDueMs, owed: [run], others });
    if (owed.length > 0) continue;
    const deadlineMs = deadlineMsOf(deadline, chainDueMs + lagMs, chainDueMs);
    // Several events can start one run, which names only the first.
    const isMerged =
      !chain.isFirstDag &&
      started.some(
        ({ run }) => (run.startMs ?? 0) > (due.run?.finishMs ?? Infinity) && (run.startMs ?? 0) < deadlineMs,
      );
    if (!isMerged) all.push({ deadlineMs, chainDueMs, owed, others });
  }

  const [first, last] = [dues.find(({ run }) => run), dues.findLast(({ run }) => run)];
  for (const { run, due, askedMs } of started) {
    const isExtra = first && last && (chain.hasTimetableAt(askedMs) || askedMs < last.dueMs + DAY_MS);
    if (!due && !isExtra)
      all.push({
        deadlineMs: deadlineMsOf(deadline, run.dueMs, askedMs),
        chainDueMs: askedMs,
        owed: [run],
        others: [],
      });
  }
  return all.sort((a, b) => a.deadlineMs - b.deadlineMs);
}

interface Day {
  deadlineMs: number;
  /** From when its window opens until the next one does. */
  startMs: number;
  endMs: number;
}

/** A time of day falls on each day on which a run was due. The one that is owed is the last before it, or else the first after it. */
function byDay(chain: Chain, deadline: TimeOfDay, nowMs: number): Owed[] {
  const { dues, firstMs } = chain;
  if (firstMs === Infinity) return [];
  const windowMs = windowMsOf(deadline);
  const days: Day[] = [];
  for (let deadlineMs = deadlineMsOf(deadline, firstMs, firstMs); deadlineMs - windowMs <= nowMs + DAY_MS;) {
    const nextMs = firstAfter(deadline, deadlineMs);
    days.push({ deadlineMs, startMs: deadlineMs - windowMs, endMs: nextMs - windowMs });
    deadlineMs = nextMs;
  }

  const all: Owed[] = [];
  const unscheduled: Day[] = [];
  for (const day of days) {
    const { deadlineMs } = day;
    const ofDay = dues.slice(byDue.left(dues, day.startMs), byDue.left(dues, day.endMs));
    const due = ofDay.findLast(({ dueMs }) => dueMs < deadlineMs) ?? ofDay[0];
    const next = due && dues[byDue.right(dues, Math.max(deadlineMs, due.dueMs))];
    if (due) all.push({ deadlineMs, chainDueMs: due.dueMs, ...runsFor(chain, due, next?.dueMs ?? Infinity) });
    else if (!chain.hasTimetableAt(day.endMs) && !chain.hasTimetableAt(deadlineMs)) unscheduled.push(day);
  }
  return [...all, ...byHabit(chain, unscheduled, days, deadline)].sort((a, b) => a.deadlineMs - b.deadlineMs);
}

/** With no schedule, it falls on the weekdays on which the DAG usually runs, and a run is due at its usual time. */
function byHabit(chain: Chain, unscheduled: readonly Day[], days: readonly Day[], deadline: TimeOfDay): Owed[] {
  const { started } = chain;
  if (unscheduled.length === 0) return [];
  const within = (fromMs: number, toMs: number): Started[] =>
    started.slice(byAsked.left(started, fromMs), byAsked.left(started, toMs));
  const lastInTime = (day: Day): Started | undefined => within(day.startMs, Math.min(day.deadlineMs, day.endMs)).at(-1);
  const active = new Set(days.filter(lastInTime));
  const leadsMs = [...active].map((day) => day.deadlineMs - lastInTime(day)!.askedMs);
  const gapMs = median(pairs(started, (a, b) => b.askedMs - a.askedMs)) || DAY_MS;
  const [leadMs, earliestLeadMs] = [median(leadsMs), quantile(leadsMs, 0.75) + Math.min(AHEAD_MS, gapMs / 2)];

  const weekdayOf = ({ deadlineMs }: Day): number =>
    DateTime.fromMillis(deadlineMs, { zone: zoneOf(deadline) }).weekday;
  const lived = days.slice(0, days.findLastIndex((day) => active.has(day)) + 1);
  const byWeekday = group(lived, weekdayOf);
  const isUsual = (day: Day): boolean => {
    if (Array.isArray(deadline.days)) return deadline.days.includes(weekdayOf(day));
    if (chain.mayHaveBeenFree(day.startMs, day.endMs)) return false;
    const alike = (byWeekday.get(weekdayOf(day)) ?? []).filter((other) => other !== day);
    return active.size >= LASTING_RUNS && 2 * alike.filter((other) => active.has(other)).length > alike.length;
  };
  const usual = new Set(unscheduled.filter(isUsual));

  const all: Owed[] = [];
  const taken = new Set<Run>();
  for (const [index, day] of unscheduled.entries()) {
    const { deadlineMs, startMs, endMs } = day;
    const fromMs = Math.max(startMs, deadlineMs - earliestLeadMs);
    const next = unscheduled.slice(index + 1).find((other) => usual.has(other) || active.has(other));
    const atUsualTime = within(fromMs, endMs).filter(({ run }) => !taken.has(run));
    const first = atUsualTime[0] ?? within(startMs, fromMs).findLast(({ run }) => !taken.has(run));
    // A run on a day off is held to the deadline only if it came in time to meet it.
    const isDayOff =
      usual.size > 0 && !active.has(day) && (byWeekday.has(weekdayOf(day)) || deadline.days !== undefined);
    if (!usual.has(day) && (!first || isDayOff)) continue;
    const untilMs = next ? Math.max(endMs, next.deadlineMs - earliestLeadMs) : endMs;
    const runs = within(first?.askedMs ?? fromMs, untilMs)
      .map(({ run }) => run)
      .filter((run) => !taken.has(run));
    const needed = runs.slice(0, runs.findIndex(({ finishMs }) => finishMs !== undefined) + 1 || undefined);
    for (const run of needed) taken.add(run);
    const isLate = !first || (active.size > 0 && usual.has(day) && first.askedMs >= deadlineMs);
    const [owed, others] = isLate ? [[], runs] : [runs.slice(0, 1), runs.slice(1)];
    all.push({ deadlineMs, chainDueMs: isLate ? deadlineMs - leadMs : first.askedMs, owed, others });
  }
  return all;
}
