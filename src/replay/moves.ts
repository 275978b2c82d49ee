import { bisector, pairs } from 'd3-array';
import { chainUpTo, type Estate, type History } from '../model/history.js';
import { isNonEmpty, lastOf } from '../model/lists.js';
import { type Tick, ticksOf, type Timetable } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import { median } from '../statistics/summary.js';
import { type Cast, type CastDag, dagOf, isStartedByClock, type Member } from './cast.js';

/** When a DAG's runs would be due on another timetable. */
export interface Moves {
  /** Null for a run that it would not make. */
  dues: Map<Member, number | null>;
  /** The runs that it would add, each with the recorded one that stands for it. */
  extras: { member: Member; dueMs: number }[];
}

/** An older history infers a run's due time from its start. */
export const ON_TIME_MS = 30_000;

const byDue = bisector(({ dueMs }: Tick) => dueMs);
const known = new WeakMap<CastDag, Map<Timetable, Tick[] | undefined>>();

/** A timetable's runs over the days of a DAG's history. Undefined if they cannot be told. */
export function ticksFor(dag: CastDag, timetable: Timetable | undefined): Tick[] | undefined {
  if (!timetable || !isNonEmpty(dag.members)) return undefined;
  const own = known.get(dag) ?? new Map<Timetable, Tick[] | undefined>();
  known.set(dag, own);
  if (!own.has(timetable)) {
    const lastMs = lastOf(dag.members).profile.dueMs;
    const regularMs = dag.members.findLast(({ run }) => run?.isRegular)?.profile.dueMs;
    own.set(timetable, ticksOf(timetable, dag.members[0].profile.dueMs - DAY_MS, lastMs + DAY_MS, regularMs));
  }
  return own.get(timetable);
}

/** Of two that are as near, the later. */
export function nearestTick(ticks: readonly Tick[], ms: number): Tick | undefined {
  const index = byDue.left(ticks, ms);
  const [before, after] = [ticks[index - 1], ticks[index]];
  return before && (!after || ms - before.dueMs < after.dueMs - ms) ? before : after;
}

function isOnTimetable(timetable: Timetable, dueMs: number): boolean {
  const tick = nearestTick(ticksOf(timetable, dueMs, dueMs, dueMs) ?? [], dueMs);
  return tick !== undefined && Math.abs(tick.dueMs - dueMs) <= ON_TIME_MS;
}

/** Each run goes to the nearest of the ticks, earlier or later. Where several come to one, the nearest has it. */
export function movesOf(
  members: readonly Member[],
  dueMsOf: (member: Member) => number,
  ticks: readonly Tick[],
): Moves {
  const owners = new Map<Tick, Member>();
  for (const member of members) {
    const tick = nearestTick(ticks, dueMsOf(member));
    if (!tick) continue;
    const rival = owners.get(tick);
    const distanceOf = (own: Member): number => Math.abs(dueMsOf(own) - tick.dueMs);
    if (!rival || distanceOf(member) < distanceOf(rival)) owners.set(tick, member);
  }
  const dues = new Map<Member, number | null>(members.map((member) => [member, null]));
  for (const [{ dueMs }, member] of owners) dues.set(member, dueMs);

  // A tick far from every run falls on a night that was not recorded, and is no new run.
  const reachMs = median(pairs(members, (a, b) => dueMsOf(b) - dueMsOf(a))) / 2;
  const nearest = bisector(dueMsOf);
  const extras: Moves['extras'] = [];
  for (const tick of ticks) {
    const member = members[nearest.center(members, tick.dueMs)];
    if (!member || owners.has(tick) || Math.abs(dueMsOf(member) - tick.dueMs) > reachMs) continue;
    extras.push({ member, dueMs: tick.dueMs });
  }
  return { dues, extras };
}

/** Where a DAG's newest run is on its schedule and its oldest is not, the schedule has moved since. */
function runsOnOldSchedule({ timetable, members: all }: CastDag): Member[] {
  const members = all.filter((member) => isStartedByClock(member) && !member.profile.lacksDetail);
  if (timetable?.kind !== 'cron' || !isNonEmpty(members)) return [];
  const hasMoved =
    !isOnTimetable(timetable, members[0].profile.dueMs) && isOnTimetable(timetable, lastOf(members).profile.dueMs);
  return hasMoved ? members : [];
}

/** When the runs that were made on an older schedule would be due on today's. */
export function todaysDues({ dags }: Cast): Map<Member, number> {
  const all = new Map<Member, number>();
  for (const dag of dags.values()) {
    const members = runsOnOldSchedule(dag);
    const ticks = members.length > 0 ? ticksFor(dag, dag.timetable) : undefined;
    for (const [member, dueMs] of movesOf(members, ({ profile }) => profile.dueMs, ticks ?? []).dues) {
      if (dueMs !== null && dueMs !== member.profile.dueMs) all.set(member, dueMs);
    }
  }
  return all;
}

/** Whether a DAG, or one that it waits for, has runs that were made on an older schedule. */
export function hasOldSchedule(history: History, estate: Estate): boolean {
  return chainUpTo(history.key, estate).some(
    (key) => runsOnOldSchedule(dagOf(key, key === history.key ? history : estate.historyOf(key), estate)).length > 0,
  );
}
