import { group, sort } from 'd3-array';
import { type History, KEPT_DAYS } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { type DagMemory, type Day, nameOf, subjectNamed } from '../model/watch.js';
import { median } from '../statistics/summary.js';
import { dayOf, type Moment } from './series.js';

/** A day keeps its longest subjects. The rest of a large dbt project cannot use up a margin. */
const MOST_NAMES = 300;

/** The kept days, with those of the recorded runs. The oldest of those may have lost some runs, so it stays as it was kept. */
export function daysOf(key: string, moments: readonly Moment[], kept: readonly Day[], ledger: Ledger): Day[] {
  const days = new Map(kept.map((day) => [dayOf(day.dueMs), day]));
  const recorded = moments.flatMap(({ run, seconds, dueMs }) => (run ? { run, seconds, dueMs } : []));
  const firstDay = dayOf(recorded[0]?.dueMs ?? 0);
  for (const [day, own] of group(recorded, ({ dueMs }) => dayOf(dueMs))) {
    const middle = sort(own, ({ run }) => run.profile.wallSeconds)[Math.floor(own.length / 2)];
    if (!middle || (day === firstDay && days.has(day))) continue;
    const times = [...middle.seconds.keys()].map((name): [string, number] => [
      name,
      median(own.flatMap(({ seconds }) => seconds.get(name) ?? [])),
    ]);
    const { profile } = middle.run;
    const run = ledger.runOf(key, profile.runId);
    days.set(day, {
      dueMs: middle.dueMs,
      headDueMs: ledger.headOf(key, profile).run.dueMs,
      endMs: (run && ledger.finishMsOf(key, run)) ?? profile.endMs,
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
