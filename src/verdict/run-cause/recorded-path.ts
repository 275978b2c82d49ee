import { bisector, greatest, max, sum } from 'd3-array';
import { runningSecondsOf } from '../../history/timings.js';
import type { RecordedRun } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import type { DagLink, Profile } from '../../model/profile.js';
import { byId, upstreamsOf, type Work } from '../../model/workload.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { withItsWaits } from '../../replay/waits.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';
import type { PathPart } from './excess.js';

/** A sensor pokes so often by default. */
const USUAL_POKE_SECONDS = 60;

const byDue = bisector(({ recorded }: RecordedRun) => recorded.dueMs);

/** When the nights around a row of misses were due, which were on time. */
export interface OnTime {
  beforeMs?: number;
  afterMs?: number;
}

/** A recorded run and those that it waited for, each beside its usual runs. */
export function recordedPathOf(key: string, runId: string, onTime: OnTime, ledger: Ledger): PathPart[] {
  const parts: PathPart[] = [];
  const first = namedAsToday(key, runId, ledger);
  const reached = new Map(first && [[first, { dagId: key, endTaskId: ledger.rulesOf(key).endTaskId }]]);
  // The loop also visits what it adds.
  for (const [run, { dagId, endTaskId }] of reached) {
    const taskIds = pathOf(replay(withItsWaits(run), endTaskId)).map(({ task }) => task.id);
    const awaited = new Map<string, number>();
    for (const link of run.links.filter(({ taskId }) => taskId === null || taskIds.includes(taskId))) {
      const other = namedAsToday(link.dagId, link.runId, ledger);
      if (!other) continue;
      if (!reached.has(other)) reached.set(other, { dagId: link.dagId, endTaskId: link.otherTaskId ?? undefined });
      if (link.taskId === null) continue;
      const lateSeconds = (lagSecondsOf(run, link, other) ?? 0) - (link.pokeSeconds ?? USUAL_POKE_SECONDS);
      awaited.set(link.taskId, Math.min(lateSeconds, awaited.get(link.taskId) ?? Infinity));
    }
    const usual = usualRunsFor(run, ledger.historyOf(dagId)?.runs ?? [], onTime);
    parts.push({ dagId, run, taskIds, awaited, usual, slotWait: () => slotWaitOf(run, taskIds, ledger) });
  }
  return parts;
}

function namedAsToday(key: string, runId: string, ledger: Ledger): Profile | undefined {
  const profile = ledger.profileOf(key, runId);
  const counted =
    profile &&
    ledger
      .historyOf(key)
      ?.runs.findLast(({ recorded }) => recorded.endMs === profile.endMs && recorded.runId === runId);
  return counted?.recorded ?? profile;
}

/** A slow level must not become the usual one, so the runs outside the row of misses come first. */
function usualRunsFor({ dueMs }: Profile, runs: readonly RecordedRun[], { beforeMs, afterMs }: OnTime): Profile[] {
  const upTo = (end: number): RecordedRun[] => runs.slice(Math.max(0, end - RECENT_RUNS), end);
  const from = (start: number): RecordedRun[] => runs.slice(start, start + RECENT_RUNS);
  const [place, next] = [byDue.left(runs, dueMs), byDue.right(runs, dueMs)];
  const choices = [
    upTo(Math.min(place, byDue.right(runs, beforeMs ?? -Infinity))),
    from(Math.max(next, byDue.left(runs, afterMs ?? Infinity))),
    upTo(place),
    from(next),
  ];
  return choices.find(({ length }) => length > 0)?.map(({ recorded }) => recorded) ?? [];
}

/** How long after what it waited for in another run a task ended. */
export function lagSecondsOf(run: Profile, { taskId, otherTaskId }: DagLink, other: Profile): number | undefined {
  const endMsOf = ({ tasks, startMs }: Profile, id: string | null): number | undefined => {
    const { endedSeconds = [], sensorEndSeconds } = tasks.find((task) => task.id === id) ?? {};
    const seconds = max(endedSeconds, (ended) => ended) ?? sensorEndSeconds;
    return seconds === undefined ? undefined : startMs + 1000 * seconds;
  };
  const task = run.tasks.find(({ id }) => id === taskId);
  const [endMs, awaitedMs] = [endMsOf(run, taskId), otherTaskId === null ? other.endMs : endMsOf(other, otherTaskId)];
  if (!task || endMs === undefined || awaitedMs === undefined) return undefined;
  return Math.min(runningSecondsOf(task), Math.max(0, endMs - awaitedMs) / 1000);
}

/** The path's longest wait, if its pool was full in the middle of it. An older history does not tell. */
function slotWaitOf(run: Profile, taskIds: readonly string[], ledger: Ledger): ReturnType<PathPart['slotWait']> {
  const known = byId(run.tasks);
  const lastOf = (dates: Work): number => max(dates, (seconds) => seconds) ?? 0;
  const waits = taskIds
    .flatMap((id) => known.get(id) ?? [])
    .map((task) => {
      const from = lastOf(upstreamsOf(task).flatMap((id) => known.get(id)?.endedSeconds ?? []));
      return { task, from, seconds: Math.max(0, lastOf(task.admittedSeconds ?? []) - from) };
    });
  const longest = greatest(waits, ({ seconds }) => seconds);
  if (!longest || longest.seconds === 0) return undefined;
  const { pool, slots } = longest.task;
  const middleMs = run.startMs + 1000 * (longest.from + longest.seconds / 2);

  const holders = new Set<string>();
  let used = 0;
  for (const key of ledger.usersOf(pool)) {
    for (const { tasks, startMs, endMs } of ledger.factsOf(key).profiles) {
      const at = (middleMs - startMs) / 1000;
      for (const task of at > 0 && endMs > middleMs ? tasks : []) {
        const { id, admittedSeconds = [], endedSeconds = [] } = task;
        const items = admittedSeconds.filter(
          (from, item) => from !== null && from <= at && (endedSeconds[item] ?? 0) > at,
        );
        if (task.pool !== pool || items.length === 0) continue;
        holders.add(`${key}:${id}`);
        used += task.slots * items.length;
      }
    }
  }
  const isFull = used + slots > (run.limits.poolSlots.get(pool) ?? Infinity);
  return isFull
    ? { seconds: sum(waits, ({ task, seconds }) => (task.pool === pool ? seconds : 0)), pool, holders: [...holders] }
    : undefined;
}
