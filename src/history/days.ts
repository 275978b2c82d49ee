import { group, max, sort } from 'd3-array';
import type { Ledger, History, RecordedRun } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import { type DagMemory, type Day, nameOf, subjectNamed } from '../model/watch.js';
import { median } from '../statistics/summary.js';
import { dayOf, type Moment } from './series.js';

/** A quarter and a little more, which shows the end of a month three times. */
export const KEPT_DAYS = 100;
/** A day keeps its longest subjects. The rest of a large dbt project cannot use up a margin. */
const MOST_NAMES = 300;

/** When a run really ended the tasks that its deadline is for. */
export function finishMsOf({ recorded, finishSeconds }: RecordedRun, { endTaskId, ignores }: Rules): number {
  const { startMs, wallSeconds, tasks } = recorded;
  if (recorded.endTaskId === endTaskId && !ignores) return startMs + 1000 * wallSeconds;
  const counted = tasks.filter(({ id }) => (endTaskId === undefined ? !ignores?.(id) : id === endTaskId));
  // An older history has no dates of tasks, and a replay stands in for them.
  return (
    startMs +
    1000 *
      (max(
        counted.flatMap(({ endedSeconds = [] }) => endedSeconds),
        (own) => own,
      ) ?? finishSeconds)
  );
}

/** The kept days, with those of the recorded runs. The oldest of those may have lost some runs, so it stays as it was kept. */
export function daysOf(key: string, moments: readonly Moment[], kept: readonly Day[], ledger: Ledger): Day[] {
  const days = new Map(kept.map((day) => [dayOf(day.dueMs), day]));
  const recorded = moments.flatMap(({ run, seconds, dueMs }) => (run ? { run, seconds, dueMs } : []));
  const firstDay = dayOf(recorded[0]?.dueMs ?? 0);
  const rules = ledger.rulesOf(key);
  for (const [day, own] of group(recorded, ({ dueMs }) => dayOf(dueMs))) {
    const middle = sort(own, ({ run }) => run.profile.wallSeconds)[Math.floor(own.length / 2)];
    if (!middle || (day === firstDay && days.has(day))) continue;
    const times = [...middle.seconds.keys()].map((name): [string, number] => [
      name,
      median(own.flatMap(({ seconds }) => seconds.get(name) ?? [])),
    ]);
    days.set(day, {
      dueMs: middle.dueMs,
      headDueMs: ledger.headOf(middle.run.profile).dueMs,
      endMs: finishMsOf(middle.run, rules),
      seconds: new Map(sort(times, ([, seconds]) => -seconds).slice(0, MOST_NAMES)),
    });
  }
  const newestDay = Math.max(...days.keys());
  return sort(days.values(), ({ dueMs }) => dueMs).filter(({ dueMs }) => dayOf(dueMs) > newestDay - KEPT_DAYS);
}

/** What was kept of a DAG, under the names that its tasks have today. */
export function underTodaysNames(memory: DagMemory | undefined, { runs }: History): DagMemory {
  const renames = new Map(runs.flatMap((run) => [...run.renames]));
  const { days = [], steps = [], noted = [] } = memory ?? {};
  if (renames.size === 0) return { days, steps, noted };
  const taskIdOf = (taskId: string | null): string | null => renames.get(taskId ?? '') ?? taskId;
  const renamed = (name: string): string => {
    const { taskId, step } = subjectNamed(name);
    return nameOf({ taskId: taskIdOf(taskId), step });
  };
  return {
    days: days.map((day) => ({
      ...day,
      seconds: new Map([...day.seconds].map(([name, own]) => [renamed(name), own])),
    })),
    steps: steps.map((step) => ({ ...step, taskId: taskIdOf(step.taskId) })),
    noted,
  };
}
