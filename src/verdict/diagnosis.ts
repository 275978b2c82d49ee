import { greatest, group, max, pairs, sum } from 'd3-array';
import { runningSecondsOf, usualSecondsByTask } from '../history/timings.js';
import type { Diagnosis, Excess } from '../model/forecast.js';
import type { History } from '../model/history.js';
import { isNonEmpty } from '../model/lists.js';
import { iterationsIn } from '../model/loops.js';
import type { Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';
import { type DagRun, instanceName, isFinished, type TaskInstance } from '../model/run.js';
import { type PathStep, splitOf, type Trace } from '../model/trace.js';
import type { StepFinding } from '../model/watch.js';
import { marginOf } from '../replay/deadlines.js';
import { median } from '../statistics/summary.js';

/** A run, with its path through other DAGs if that was followed. */
export interface Traced {
  profile: Profile;
  path: Trace;
  countedFromMs: number;
}

/** Sets a run beside the runs before it. `others` are the histories of the other DAGs on its path. */
export function diagnose(
  { profile, path, countedFromMs }: Traced,
  earlier: History | undefined,
  others: ReadonlyMap<string, History>,
  rules: Rules,
  slowLevels: StepFinding[] = [],
): Diagnosis {
  const { run, steps, linked } = path;
  const all = earlier ? [...others, [run.dagId, earlier] as const] : [...others];
  const histories = new Map(all.map(([dagId, own]) => [dagId, beforeSlowLevels(own, slowLevels)]));
  const history = earlier && histories.get(run.dagId);
  const usualByTask = new Map<string, Map<string, number>>();
  const excesses: Excess[] = [];
  const byDag = group(steps, ({ instance }) => instance.dagId);
  for (const [dagId, own] of histories) {
    const ownSteps = byDag.get(dagId) ?? [];
    const usual = usualSecondsByTask(own, new Set(ownSteps.map(({ instance }) => instance.taskId)));
    for (const { dagId: key, taskId, step, shape, fromSeconds, toSeconds, sinceMs } of slowLevels) {
      const seconds = usual.get(taskId ?? '');
      // No run from before it is left.
      if (key === own.key && taskId !== null && seconds && !shape && sinceMs <= own.runs[0].profile.dueMs)
        usual.set(taskId, step === null ? fromSeconds : Math.max(0, seconds - toSeconds + fromSeconds));
    }
    for (const { taskId } of splicedAmong(steps, dagId)) {
      const lags = lagsOf(taskId, own, histories);
      if (lags.length > 0) usual.set(taskId, median(lags));
      else usual.delete(taskId);
    }
    usualByTask.set(dagId, usual);
    const other = dagId === run.dagId ? undefined : linked.find((trace) => trace.run.dagId === dagId)?.run;
    for (const excess of excessesIn(other ?? run, ownSteps, own, usual))
      excesses.push({ ...excess, otherId: other?.dagId });
  }

  const firstId = steps[0]?.instance.dagId ?? run.dagId;
  const chainSeconds = history && firstId !== run.dagId ? chainLengths(history, firstId, histories) : [];
  const usualSeconds = median(
    chainSeconds.length > 0 ? chainSeconds : (history?.runs ?? []).map(({ seconds }) => seconds),
  );
  const worst = greatest(excesses, ({ seconds }) => seconds);
  // Half of what would fail a pull request is already worth a sentence.
  const isNotable = history !== undefined && (worst?.seconds ?? 0) > toleranceOf(rules, usualSeconds) / 2;

  const { deadline } = rules;
  const margin =
    deadline && isFinished(run) && kindOfRun(run) !== 'backfill'
      ? { deadline, seconds: marginOf({ profile, finishSeconds: profile.wallSeconds }, deadline, countedFromMs) }
      : undefined;
  return {
    runs: history?.runs.length ?? 0,
    usualSeconds,
    chain: firstId === run.dagId ? undefined : { firstId, isKnown: chainSeconds.length > 0 },
    usualByTask,
    lateStartSeconds: lateStartOf(profile),
    excess: isNotable ? worst : undefined,
    slowLevels,
    margin,
  };
}

/** A slow level does not become the usual one until it is accepted. */
function beforeSlowLevels(history: History, slowLevels: readonly StepFinding[]): History {
  const sinceMs = Math.min(...slowLevels.filter(({ dagId }) => dagId === history.key).map((level) => level.sinceMs));
  const runs = history.runs.filter(({ profile }) => profile.dueMs < sinceMs);
  return isNonEmpty(runs) ? { ...history, runs } : history;
}

/** A DAG's steps that the path enters from another DAG in the middle of their wait. */
function splicedAmong(steps: readonly PathStep[], dagId: string): TaskInstance[] {
  return pairs(steps).flatMap(([before, { instance, startMs }]) => {
    const isEntered = instance.dagId === dagId && before.instance.dagId !== dagId;
    return isEntered && (instance.startMs ?? startMs) < startMs ? [instance] : [];
  });
}

/** How long after what it waited for a task ended, in each run in which that held it up. */
function lagsOf(taskId: string, { runs }: History, histories: ReadonlyMap<string, History>): number[] {
  return runs.flatMap(({ recorded }) => {
    const awaitedMs = max(recorded.links, (link) => {
      if (link.taskId !== taskId) return undefined;
      const other = histories.get(link.dagId)?.runs.find((run) => run.recorded.runId === link.runId)?.recorded;
      return other && (link.otherTaskId === null ? other.endMs : endMsOf(link.otherTaskId, other));
    });
    const task = recorded.tasks.find(({ id }) => id === taskId);
    const endMs = endMsOf(taskId, recorded);
    if (!task || awaitedMs === undefined || endMs === undefined) return [];
    return Math.min(runningSecondsOf(task), Math.max(0, endMs - awaitedMs) / 1000);
  });
}

function endMsOf(taskId: string, { tasks, startMs }: Profile): number | undefined {
  const { endedSeconds = [], sensorEndSeconds } = tasks.find(({ id }) => id === taskId) ?? {};
  const seconds = max(endedSeconds, (own) => own) ?? sensorEndSeconds;
  return seconds === undefined ? undefined : startMs + 1000 * seconds;
}

function lateStartOf({ startMs, dueMs }: Pick<DagRun, 'startMs' | 'dueMs'>): number {
  return startMs === null || dueMs === null ? 0 : Math.max(0, startMs - dueMs) / 1000;
}

/** `steps` are those of the path that lie in the run. */
function excessesIn(
  run: DagRun,
  allSteps: readonly PathStep[],
  { runs }: History,
  usualByTask: ReadonlyMap<string, number>,
): Excess[] {
  const { steps, extras } = withoutExtraIterations(allSteps, runs);
  const usualOf = (valueOf: (own: Profile) => number): number => median(runs.map(({ profile }) => valueOf(profile)));
  // An earlier run does not tell a wait for another DAG's slot from a wait for the scheduler, so the two are weighed together.
  const waitedSeconds =
    sum(steps, (step) => splitOf(step).ready) -
    usualOf(({ delaySeconds }) => delaySeconds.slot + delaySeconds.scheduler);
  const slotSeconds = sum(steps, (step) => splitOf(step).slot) - usualOf(({ delaySeconds }) => delaySeconds.slot);
  const { pool, holders = [] } = greatest(steps, (step) => splitOf(step).slot)?.slotWait ?? {};
  const names = [...new Set(holders.map((holder) => `${holder.dagId}:${instanceName(holder)}`))];

  const excesses: Excess[] = [
    ...extras,
    { kind: 'start', seconds: lateStartOf(run) - usualOf(lateStartOf) },
    { kind: 'slot', seconds: Math.min(slotSeconds, waitedSeconds), pool, holders: names },
    { kind: 'scheduler', seconds: waitedSeconds - Math.max(0, slotSeconds) },
  ];
  // A task's iterations are weighed together.
  for (const own of group(steps, (step) => (step.instance.loop ? step.instance.taskId : step)).values()) {
    const { taskId } = own[0]!.instance;
    const [sensor, retry] = [sum(own, (step) => splitOf(step).sensor), sum(own, (step) => splitOf(step).retry)];
    const seconds = sum(own, (step) => splitOf(step).work) + sensor - own.length * (usualByTask.get(taskId) ?? 0);
    const usualRetry = retry && usualOf(({ tasks }) => tasks.find(({ id }) => id === taskId)?.retrySeconds ?? 0);
    excesses.push({ kind: 'retry', taskId, seconds: retry - usualRetry });
    if (sensor === 0 || usualByTask.has(taskId))
      excesses.push({ kind: sensor > 0 ? 'sensor' : 'work', taskId, seconds });
  }
  return excesses;
}

/** The work and the waits of iterations that a loop does not usually make are all put down to their count. */
function withoutExtraIterations(
  steps: readonly PathStep[],
  runs: History['runs'],
): { steps: PathStep[]; extras: Excess[] } {
  const extraSteps = new Set<PathStep>();
  const extras: Excess[] = [];
  const iterationOf = ({ instance }: PathStep): number => instance.loop?.iteration ?? 0;
  for (const [loopId, own] of group(steps, ({ instance }) => instance.loop?.id)) {
    if (loopId === undefined) continue;
    const usualCount = Math.ceil(median(runs.map(({ profile }) => iterationsIn(profile.tasks, loopId))));
    const extra = usualCount > 0 ? own.filter((step) => iterationOf(step) > usualCount) : [];
    const count = max(extra, iterationOf);
    if (count === undefined) continue;
    for (const step of extra) extraSteps.add(step);
    const seconds = sum(extra.map(splitOf), ({ ready, work, sensor, retry }) => ready + work + sensor + retry);
    extras.push({ kind: 'iterations', loopId, count, usualCount, seconds });
  }
  return { steps: steps.filter((step) => !extraSteps.has(step)), extras };
}

/** For each earlier run whose links lead to the first DAG: from that DAG's start to its own end. */
function chainLengths({ runs }: History, firstId: string, histories: ReadonlyMap<string, History>): number[] {
  return runs.flatMap(({ profile, seconds }) => {
    const reached = new Set([profile]);
    // The loop also visits what it adds.
    for (const { links } of reached) {
      for (const { dagId, runId } of links) {
        const other = histories.get(dagId)?.runs.find((run) => run.profile.runId === runId)?.profile;
        if (other && dagId === firstId) return (profile.startMs - other.startMs) / 1000 + seconds;
        if (other) reached.add(other);
      }
    }
    return [];
  });
}
