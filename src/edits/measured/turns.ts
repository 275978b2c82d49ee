import { max, min } from 'd3-array';
import { type TaskTime, timingsOf } from '../../history/timings.js';
import { type Control, type Controlled, runsOf, type TimedTask } from '../../model/control.js';
import { byRise, type Modification } from '../../model/edit.js';
import { mapEach, type NonEmpty } from '../../model/lists.js';
import { hasRun, type Workload } from '../../model/workload.js';
import { toLog } from '../../statistics/noise.js';
import { lowerQuantile, median, toMillisecond } from '../../statistics/summary.js';
import { FEWEST_TURNS, SURE_GAP_SHARE, SURE_FACTOR, HOLLOW_SHARE } from '../../statistics/tuning.js';
import { changedTo, type WorkModifications } from './find-work.js';
import type { Usual, UsualTask } from './usual.js';

/** A task that both sides have run in turn. */
export interface Turned {
  /** As the baseline has it. */
  usual: UsualTask;
  base: NonEmpty<TaskTime>;
  change: NonEmpty<TaskTime>;
}

export function turnedTasks({ tasks, makespanOf }: Usual, control: Control): Turned[] {
  const ids = new Set(control.taskIds);
  const inBase = timingsOf(runsOf(control, 'base'), makespanOf);
  const inChange = timingsOf(runsOf(control, 'change'), makespanOf);
  return tasks.flatMap((usual) => {
    const [base, change] = [inBase.get(usual.task.id), inChange.get(usual.task.id)];
    return ids.has(usual.task.id) && base && change ? [{ usual, base, change }] : [];
  });
}

/** The base as it runs now: a task that has had turns takes what it took in those. */
export function withTurns(usual: Usual, turned: readonly Turned[]): Usual {
  const today = new Map(turned.map((each) => [each.usual.task.id, asInTurns(each)]));
  const restated = (workload: Workload): Workload => ({
    ...workload,
    tasks: workload.tasks.map((task) => (hasRun(task) && today.get(task.id)?.task) || task),
  });
  return {
    ...usual,
    workload: restated(usual.workload),
    samples: mapEach(usual.samples, restated),
    tasks: usual.tasks.map((each) => today.get(each.task.id) ?? each),
  };
}

function asInTurns({ usual, base }: Turned): UsualTask {
  const seconds = middleOf(secondsIn(base));
  const { workSeconds, iterations } = (base.find((timing) => timing.seconds === seconds) ?? base[0]).task;
  const task = { ...usual.task, workSeconds, iterations };
  return { ...usual, task, level: { ...usual.level, seconds, centre: toLog(seconds), all: base, current: base } };
}

/** A task has changed if every turn of one side is clear of every turn of the other. Its medians say by how much. */
export function findByTurns(turned: readonly Turned[]): WorkModifications {
  const found: WorkModifications = { faster: [], slower: [], unsure: [], cleared: [] };
  for (const { base, change } of turned) {
    const [before, after] = [secondsIn(base), secondsIn(change)];
    const from = middleOf(before);
    const to = Math.max(0, from + median(after) - median(before));
    const movedTo = (seconds: number): Modification => changedTo(base[0].task, change[0].task, from, seconds);
    const [quicker, slower] = to > from ? [before, after] : [after, before];
    const gapSeconds = Math.min(...slower) - Math.max(...quicker);
    const isClear = gapSeconds >= SURE_GAP_SHARE * (to - from) && toLog(to) - toLog(from) >= Math.log(SURE_FACTOR);
    if (Math.min(base.length, change.length) < FEWEST_TURNS || gapSeconds <= 0) {
      const riseSeconds = possibleRiseOf(before, after);
      if (riseSeconds > 0) found.unsure.push(movedTo(from + riseSeconds));
    } else if (to < from) found.faster.push(movedTo(to));
    else found.slower.push({ ...movedTo(to), isTentative: !isClear });
  }
  found.slower.sort(byRise);
  return found;
}

/**
 * Each turn of the change is set beside the base's next, as the Airflow may have changed since an earlier one.
 * At least half of them show this rise. One turn of the base that is far slower may have been unlucky, and hides as much.
 */
function possibleRiseOf(before: readonly number[], after: readonly number[]): number {
  const rises = after.map((seconds, index) => seconds - (before[index] ?? before.at(-1) ?? 0));
  const rise = -lowerQuantile(
    rises.map((seconds) => -seconds),
    0.5,
  );
  return before.length === 1 ? Math.max(...rises.map(Math.abs)) : rise;
}

export function timesOf({ usual, base, change }: Turned): TimedTask {
  const rounded = (timings: readonly TaskTime[]): number[] => secondsIn(timings).map(toMillisecond);
  return { taskId: usual.task.id, baseSeconds: rounded(base), changeSeconds: rounded(change) };
}

/**
 * A task's work may be done once it has run, whichever side ran it. Its later turns then say nothing.
 * With no baseline, each side's first turn is all that shows what is usual.
 */
export function hollowAmong(turned: readonly Turned[], toleranceSeconds: number): Controlled['hollow'] {
  const isHollow = (later: readonly TaskTime[], fullSeconds: number): boolean => {
    const mostSeconds = max(later, ({ seconds }) => seconds) ?? Infinity;
    return mostSeconds < HOLLOW_SHARE * fullSeconds && fullSeconds - mostSeconds > toleranceSeconds;
  };
  let hollow: Controlled['hollow'];
  for (const { usual, base, change } of turned) {
    const [first, ...later] = change;
    const isOwnBaseline = base.some(({ run }) => run.runId === usual.level.all[0].run.runId);
    const fullSeconds = isOwnBaseline ? first.seconds : (min([first.seconds, usual.level.seconds]) ?? 0);
    const inChange = isHollow(later, fullSeconds);
    const inBase = isHollow(isOwnBaseline ? base.slice(1) : base, usual.level.seconds);
    const isOnBothSides = inChange && isHollow(isOwnBaseline && base.length > 1 ? base.slice(1) : base, fullSeconds);
    if (isOnBothSides) return { taskId: usual.task.id, isOnBothSides };
    if (inChange || inBase) hollow ??= { taskId: usual.task.id, isOnBothSides };
  }
  return hollow;
}

/** The median, or of two middle times the shorter, as flukes are slow. */
function middleOf(seconds: readonly number[]): number {
  return lowerQuantile(seconds, 0.5);
}

function secondsIn(timings: readonly TaskTime[]): number[] {
  return timings.map(({ seconds }) => seconds);
}
