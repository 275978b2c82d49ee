import { greatest, least, max } from 'd3-array';
import type { Excess } from '../../model/forecast.js';
import { chainUpTo, type Ledger, recordedIn } from '../../model/history.js';
import { isDbtNode } from '../../model/inner.js';
import type { DagLink, Profile, ProfileTask } from '../../model/profile.js';
import { DAY_MS } from '../../model/time.js';
import type { Stop } from '../../model/watch.js';
import { byId, upstreamsOf } from '../../model/workload.js';
import { makespanUnder } from '../../replay/makespan.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { withItsWaits } from '../../replay/waits.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';
import type { Turn } from './deadline-runs.js';

/** The most by which one thing in a late run, or in the runs that it waited for, exceeded the runs due before `usualMs`. */
export function causeOfMiss(key: string, run: Profile, usualMs: number, ledger: Ledger): Excess | undefined {
  const excesses: Excess[] = [];
  const reached = new Map([[run, { dagId: key, endTaskId: ledger.rulesOf(key).endTaskId }]]);
  // The loop also visits what it adds.
  for (const [own, { dagId, endTaskId }] of reached) {
    const usual = usualRunsFor(own, ledger.historyOf(dagId)?.runs.map(({ recorded }) => recorded) ?? [], usualMs);
    const path = pathOf(replay(withItsWaits(own), endTaskId)).map(({ task }) => task.id);
    const followed = new Set<string | null>();
    for (const link of own.links.filter(({ taskId }) => taskId === null || path.includes(taskId))) {
      const other = linkedRun(link, ledger);
      if (!other) continue;
      followed.add(link.taskId);
      if (!reached.has(other)) reached.set(other, { dagId: link.dagId, endTaskId: link.otherTaskId ?? undefined });
    }
    if (usual.length === 0) continue;
    const tasks = byId(own.tasks);
    const onPath = path.flatMap((id) => tasks.get(id) ?? []);
    const found = [
      ...onPath.filter(({ id }) => !followed.has(id)).flatMap((task) => excessesOfTask(task, own, usual)),
      ...excessesOfRun(own, onPath, usual, ledger),
    ];
    for (const excess of found)
      excesses.push({ ...excess, seconds: toMillisecond(excess.seconds), otherId: dagId === key ? undefined : dagId });
  }
  return greatest(excesses, ({ seconds }) => seconds);
}

/** The oldest run has none before it, so those after it stand in. */
function usualRunsFor({ dueMs }: Profile, runs: readonly Profile[], usualMs: number): Profile[] {
  const earlier = runs.filter((run) => run.dueMs < usualMs);
  if (earlier.length > 0) return earlier.slice(-RECENT_RUNS);
  return runs.filter((run) => run.dueMs > dueMs).slice(0, RECENT_RUNS);
}

/** The failure that kept a run from ending well: its own, unless it only waited in vain for a DAG that failed. */
export function stopOf(key: string, { run, deadlineMs }: Pick<Turn, 'run' | 'deadlineMs'>, ledger: Ledger): Stop {
  const failedIn = ({ tasks }: Profile): ProfileTask | undefined => tasks.find(({ failedItems }) => failedItems);
  const own = run && failedIn(run);
  if (own && own.mode !== 'sensor') return { kind: 'failed', taskId: own.id };
  const failures = chainUpTo(key, ledger).flatMap((otherId) => {
    const due = recordedIn(otherId, ledger).filter(({ dueMs }) => dueMs < deadlineMs && dueMs > deadlineMs - DAY_MS);
    const newest = greatest(due, ({ endMs }) => endMs);
    return otherId !== key && newest?.hasFailed ? [{ otherId, newest }] : [];
  });
  const first = least(failures, ({ newest }) => newest.endMs);
  if (first) return { kind: 'failed', otherId: first.otherId, taskId: failedIn(first.newest)?.id };
  return run ? { kind: 'failed', taskId: own?.id } : { kind: 'unfinished' };
}

function linkedRun({ dagId, runId }: DagLink, ledger: Ledger): Profile | undefined {
  return recordedIn(dagId, ledger).find((run) => run.runId === runId);
}

function excessesOfTask(task: ProfileTask, run: Profile, usual: readonly Profile[]): Excess[] {
  const { id: taskId, steps = [] } = task;
  const earlier = usual.flatMap(({ tasks }) => tasks.find(({ id }) => id === taskId) ?? []);
  const excessOf = (secondsIn: (own: ProfileTask) => number): number =>
    secondsIn(task) - median(earlier.map(secondsIn));
  const seconds = excessOf(makespanUnder(run));

  const usualSteps = earlier.flatMap((own) => own.steps ?? []);
  const longest = steps.filter((step) => isDbtNode(step) && step.seconds >= seconds / 2 && usualSteps.length > 0);
  const riseOf = ({ name, seconds: own }: (typeof steps)[number]): number =>
    own - median(usualSteps.filter((step) => step.name === name).map((step) => step.seconds));
  const model = seconds > 0 ? greatest(longest, riseOf) : undefined;
  return [
    { kind: 'work', taskId, seconds, step: model && riseOf(model) >= seconds / 2 ? model.name : undefined },
    { kind: 'sensor', taskId, seconds: excessOf((own) => own.sensorSeconds) },
    { kind: 'retry', taskId, seconds: excessOf((own) => own.retrySeconds) },
  ];
}

function excessesOfRun(
  run: Profile,
  path: readonly ProfileTask[],
  usual: readonly Profile[],
  ledger: Ledger,
): Excess[] {
  const excessOf = (secondsIn: (own: Profile) => number): number => secondsIn(run) - median(usual.map(secondsIn));
  const start: Excess = { kind: 'start', seconds: excessOf(({ startMs, dueMs }) => (startMs - dueMs) / 1000) };
  const seconds = excessOf(({ delaySeconds }) => delaySeconds.slot + delaySeconds.scheduler);
  const wait = seconds > 0 ? longestWaitOn(path, run) : undefined;
  if (!wait || wait.toMs - wait.fromMs < (1000 * seconds) / 2) return [start, { kind: 'scheduler', seconds }];

  const { pool } = wait;
  const middleMs = (wait.fromMs + wait.toMs) / 2;
  const holders = new Set<string>();
  let used = 0;
  for (const key of ledger.usersOf(pool)) {
    for (const { tasks, startMs } of recordedIn(key, ledger).filter(
      (own) => own.startMs < middleMs && own.endMs > middleMs,
    )) {
      const at = (middleMs - startMs) / 1000;
      for (const { id, slots, admittedSeconds = [], endedSeconds = [] } of tasks.filter((own) => own.pool === pool)) {
        const items = admittedSeconds.filter(
          (from, item) => from !== null && from <= at && (endedSeconds[item] ?? 0) > at,
        );
        if (items.length > 0) holders.add(`${key}:${id}`);
        used += slots * items.length;
      }
    }
  }
  const isFull = used + wait.slots > (run.limits.poolSlots.get(pool) ?? Infinity);
  return [start, isFull ? { kind: 'slot', seconds, pool, holders: [...holders] } : { kind: 'scheduler', seconds }];
}

/** From when a task on the path was ready until it got its slots. An older history does not tell. */
function longestWaitOn(
  path: readonly ProfileTask[],
  { tasks, startMs }: Profile,
): { pool: string; slots: number; fromMs: number; toMs: number } | undefined {
  const known = byId(tasks);
  const msOf = (seconds: readonly (number | null)[]): number => startMs + 1000 * (max(seconds, (own) => own) ?? 0);
  const waits = path.map((task) => ({
    pool: task.pool,
    slots: task.slots,
    fromMs: msOf(upstreamsOf(task).flatMap((id) => known.get(id)?.endedSeconds ?? [])),
    toMs: msOf(task.admittedSeconds ?? []),
  }));
  return greatest(waits, ({ fromMs, toMs }) => toMs - fromMs);
}
