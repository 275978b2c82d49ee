import { greatest, group, sum } from 'd3-array';
import { usualSecondsByTask } from '../history/timings.js';
import type { Diagnosis } from '../model/forecast.js';
import type { History } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';
import { type DagRun, instanceName, isFinished } from '../model/run.js';
import { type PathStep, splitOf, type Trace } from '../model/trace.js';
import { marginOf } from '../replay/deadlines.js';
import { median } from '../statistics/summary.js';

type Oddity = NonNullable<Diagnosis['oddity']>;

/** A run, with its path through other DAGs if that was followed. */
export interface Traced {
  profile: Profile;
  path: Trace;
  headDueMs: number;
}

/** Sets a run beside the runs before it. `others` are the histories of the other DAGs on its path. */
export function diagnose(
  { profile, path, headDueMs }: Traced,
  history: History | undefined,
  others: ReadonlyMap<string, History>,
  rules: Rules,
): Diagnosis {
  const { run, steps, linked } = path;
  const histories = new Map(history ? [...others, [run.dagId, history]] : others);
  const usualByTask = new Map<string, Map<string, number>>();
  const oddities: Oddity[] = [];
  const byDag = group(steps, ({ instance }) => instance.dagId);
  for (const [dagId, own] of histories) {
    const ownSteps = byDag.get(dagId) ?? [];
    const usual = usualSecondsByTask(own, new Set(ownSteps.map(({ instance }) => instance.taskId)));
    usualByTask.set(dagId, usual);
    const other = dagId === run.dagId ? undefined : linked.find((trace) => trace.run.dagId === dagId)?.run;
    for (const oddity of odditiesIn(other ?? run, ownSteps, own, usual))
      oddities.push({ ...oddity, otherId: other?.dagId });
  }

  const firstId = steps[0]?.instance.dagId ?? run.dagId;
  const chainSeconds = history && firstId !== run.dagId ? chainLengths(history, firstId, histories) : [];
  const usualSeconds = median(
    chainSeconds.length > 0 ? chainSeconds : (history?.runs ?? []).map(({ seconds }) => seconds),
  );
  const worst = greatest(oddities, ({ seconds }) => seconds);
  // Half of what would fail a pull request is already worth a sentence.
  const isNotable = history !== undefined && (worst?.seconds ?? 0) > toleranceOf(rules, usualSeconds) / 2;

  const { deadline } = rules;
  const margin =
    deadline && isFinished(run) && kindOfRun(run) !== 'backfill'
      ? { deadline, seconds: marginOf({ profile, finishSeconds: profile.wallSeconds }, deadline, headDueMs) }
      : undefined;
  return {
    runs: history?.runs.length ?? 0,
    usualSeconds,
    chain: firstId === run.dagId ? undefined : { firstId, isKnown: chainSeconds.length > 0 },
    usualByTask,
    lateStartSeconds: lateStartOf(profile),
    oddity: isNotable ? worst : undefined,
    margin,
  };
}

function lateStartOf({ startMs, dueMs }: Pick<DagRun, 'startMs' | 'dueMs'>): number {
  return startMs === null || dueMs === null ? 0 : Math.max(0, startMs - dueMs) / 1000;
}

/** `steps` are those of the path that lie in the run. */
function odditiesIn(
  run: DagRun,
  steps: readonly PathStep[],
  { runs }: History,
  usualByTask: ReadonlyMap<string, number>,
): Oddity[] {
  const usualOf = (valueOf: (own: Profile) => number): number => median(runs.map(({ profile }) => valueOf(profile)));
  // An earlier run does not tell a wait for another DAG's slot from a wait for the scheduler, so the two are weighed together.
  const waitedSeconds =
    sum(steps, (step) => splitOf(step).ready) -
    usualOf(({ delaySeconds }) => delaySeconds.slot + delaySeconds.scheduler);
  const slotSeconds = sum(steps, (step) => splitOf(step).slot) - usualOf(({ delaySeconds }) => delaySeconds.slot);
  const { pool, holders = [] } = greatest(steps, (step) => splitOf(step).slot)?.slotWait ?? {};
  const names = [...new Set(holders.map((holder) => `${holder.dagId}:${instanceName(holder)}`))];

  const oddities: Oddity[] = [
    { kind: 'start', seconds: lateStartOf(run) - usualOf(lateStartOf) },
    { kind: 'slot', seconds: Math.min(slotSeconds, waitedSeconds), pool, holders: names },
    { kind: 'scheduler', seconds: waitedSeconds - Math.max(0, slotSeconds) },
  ];
  for (const step of steps) {
    const { taskId } = step.instance;
    const { work, sensor, retry } = splitOf(step);
    const seconds = work + sensor - (usualByTask.get(taskId) ?? 0);
    oddities.push({ kind: 'retry', taskId, seconds: retry });
    oddities.push({ kind: sensor > 0 ? 'sensor' : 'work', taskId, seconds });
  }
  return oddities;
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
