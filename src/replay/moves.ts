import { bisector, pairs } from 'd3-array';
import { isNonEmpty, lastOf } from '../model/lists.js';
import { isOnTimetable, type Tick, ticksOf, type Timetable } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import { median } from '../statistics/summary.js';
import { type DeployedDag, type Deployment, isStartedByClock, type PastRun } from './deployment.js';

/** When a DAG's runs would be due on another timetable. */
export interface Moves {
  /** Null for a run that it would not make. */
  dues: Map<PastRun, number | null>;
  /** The runs that it would add, each with the recorded one that stands for it. */
  extras: { pastRun: PastRun; dueMs: number }[];
}

const byDue = bisector(({ dueMs }: Tick) => dueMs);
const known = new WeakMap<DeployedDag, Map<Timetable, Tick[] | undefined>>();

/** A timetable's runs over the days of a DAG's history. Undefined if they cannot be told. */
export function ticksFor(dag: DeployedDag, timetable: Timetable | undefined): Tick[] | undefined {
  if (!timetable || !isNonEmpty(dag.pastRuns)) return undefined;
  const ofDag = known.get(dag) ?? new Map<Timetable, Tick[] | undefined>();
  known.set(dag, ofDag);
  if (!ofDag.has(timetable)) {
    const lastMs = lastOf(dag.pastRuns).profile.dueMs;
    const regularMs = dag.pastRuns.findLast(({ run }) => run?.isRegular)?.profile.dueMs;
    ofDag.set(timetable, ticksOf(timetable, dag.pastRuns[0].profile.dueMs - DAY_MS, lastMs + DAY_MS, regularMs));
  }
  return ofDag.get(timetable);
}

/** Of two that are as near, the later. */
export function nearestTick(ticks: readonly Tick[], ms: number): Tick | undefined {
  const index = byDue.left(ticks, ms);
  const [before, after] = [ticks[index - 1], ticks[index]];
  return before && (!after || ms - before.dueMs < after.dueMs - ms) ? before : after;
}

/** Each run goes to the nearest of the ticks, earlier or later. Where several come to one, the nearest has it. */
export function movesOf(
  pastRuns: readonly PastRun[],
  dueMsOf: (pastRun: PastRun) => number,
  ticks: readonly Tick[],
): Moves {
  const owners = new Map<Tick, PastRun>();
  for (const pastRun of pastRuns) {
    const tick = nearestTick(ticks, dueMsOf(pastRun));
    if (!tick) continue;
    const rival = owners.get(tick);
    const distanceOf = (candidate: PastRun): number => Math.abs(dueMsOf(candidate) - tick.dueMs);
    if (!rival || distanceOf(pastRun) < distanceOf(rival)) owners.set(tick, pastRun);
  }
  const dues = new Map<PastRun, number | null>(pastRuns.map((pastRun) => [pastRun, null]));
  for (const [{ dueMs }, pastRun] of owners) dues.set(pastRun, dueMs);

  // A tick far from every run falls on a night that was not recorded, and is no new run.
  const reachMs = median(pairs(pastRuns, (a, b) => dueMsOf(b) - dueMsOf(a))) / 2;
  const nearest = bisector(dueMsOf);
  const extras: Moves['extras'] = [];
  for (const tick of ticks) {
    const pastRun = pastRuns[nearest.center(pastRuns, tick.dueMs)];
    if (!pastRun || owners.has(tick) || Math.abs(dueMsOf(pastRun) - tick.dueMs) > reachMs) continue;
    extras.push({ pastRun, dueMs: tick.dueMs });
  }
  return { dues, extras };
}

/** Where a DAG's newest run is on its schedule and its oldest is not, the schedule has moved since. */
function runsOnOldSchedule({ timetable, pastRuns: all }: DeployedDag): PastRun[] {
  const pastRuns = all.filter((pastRun) => isStartedByClock(pastRun) && !pastRun.profile.lacksDetail);
  if (timetable?.kind !== 'cron' || !isNonEmpty(pastRuns)) return [];
  const hasMoved =
    !isOnTimetable(timetable, pastRuns[0].profile.dueMs) && isOnTimetable(timetable, lastOf(pastRuns).profile.dueMs);
  return hasMoved ? pastRuns : [];
}

/** When the runs that were made on an older schedule would be due on today's. */
export function todaysDues({ dags }: Deployment): Map<PastRun, number> {
  const all = new Map<PastRun, number>();
  for (const dag of dags.values()) {
    const pastRuns = runsOnOldSchedule(dag);
    const ticks = pastRuns.length > 0 ? ticksFor(dag, dag.timetable) : undefined;
    for (const [pastRun, dueMs] of movesOf(pastRuns, ({ profile }) => profile.dueMs, ticks ?? []).dues) {
      if (dueMs !== null && dueMs !== pastRun.profile.dueMs) all.set(pastRun, dueMs);
    }
  }
  return all;
}
