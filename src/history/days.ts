import { group, sort, sum } from 'd3-array';
import { type History, KEPT_DAYS } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import { kindOfRun } from '../model/run-ids.js';
import type { DagMemory, Day } from '../model/memory.js';
import { nameOf, subjectNamed } from '../model/subject.js';
import { doesWork } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { dayOf, type Moment } from './series.js';

/** A day keeps its longest subjects. The rest of a large dbt project cannot use up a margin. */
const MOST_NAMES = 300;
/** A day's times are stored to three digits. */
const SAME_SHARE = 0.005;

/** The kept days, with those of the recorded runs. The oldest of those may have lost some runs, so it stays as it was kept. */
export function daysOf(key: string, moments: readonly Moment[], kept: readonly Day[], ledger: Ledger): Day[] {
  const days = new Map(kept.map((day) => [dayOf(day.dueMs), day]));
  const recorded = moments.flatMap(({ run, seconds, dueMs }) => (run ? { run, seconds, dueMs } : []));
  const firstDay = dayOf(recorded[0]?.dueMs ?? 0);
  const finished = ledger
    .factsOf(key)
    .runs.filter((run) => run.finishMs !== undefined && kindOfRun(run) !== 'backfill');
  const runsByDay = group(finished, ({ dueMs }) => dayOf(dueMs));
  for (const [day, ofDay] of group(recorded, ({ dueMs }) => dayOf(dueMs))) {
    const middle = sort(ofDay, ({ run }) => run.profile.wallSeconds)[Math.floor(ofDay.length / 2)];
    if (!middle || (day === firstDay && days.has(day))) continue;
    const times = [...middle.seconds.keys()].map((name): [string, number] => [
      name,
      median(ofDay.flatMap(({ seconds }) => seconds.get(name) ?? [])),
    ]);
    const seconds = new Map(sort(times, ([, time]) => -time).slice(0, MOST_NAMES));
    const { profile } = middle.run;
    const run = ledger.runOf(key, profile.runId);
    days.set(day, {
      dueMs: middle.dueMs,
      chainDueMs: ledger.chainStartOf(key, profile).run.dueMs,
      endMs: (run && ledger.finishMsOf(key, run)) ?? profile.endMs,
      seconds,
      totals: totalsOf(
        ofDay.map((moment) => moment.run.recorded),
        runsByDay.get(day)?.length ?? ofDay.length,
        seconds,
      ),
    });
  }
  const newestDay = Math.max(...days.keys());
  return sort(days.values(), ({ dueMs }) => dueMs).filter(({ dueMs }) => dayOf(dueMs) > newestDay - KEPT_DAYS);
}

/** The work of a day's `count` runs, of which `runs` are kept. It leaves out what `medians` already says, as most are of one run and one instance. */
function totalsOf(runs: readonly Profile[], count: number, medians: ReadonlyMap<string, number>): Map<string, number> {
  const sums = new Map<string, number>();
  const add = (name: string, seconds: number): void => void sums.set(name, (sums.get(name) ?? 0) + seconds);
  for (const { tasks, links } of runs) {
    for (const task of tasks) {
      const { id: taskId, workSeconds, tries = [], steps = [] } = task;
      const onlyWaits = !doesWork(task) || links.some((link) => link.taskId === taskId);
      add(taskId, onlyWaits ? 0 : sum(workSeconds) + sum(tries, (attempt) => attempt.workSeconds));
      for (const { name: step, seconds } of steps) add(nameOf({ taskId, step }), seconds);
    }
  }
  const totals = new Map<string, number>();
  for (const [name, seconds] of sums) {
    const [total, known] = [(seconds * count) / runs.length, medians.get(name)];
    if (known !== undefined && Math.abs(total - known) > SAME_SHARE * known) totals.set(name, total);
  }
  return totals;
}

/** What was kept of a DAG, under the names that its tasks have today. */
export function underTodaysNames(memory: DagMemory | undefined, { runs }: History): DagMemory {
  const renames = new Map(runs.flatMap((run) => [...run.renames]));
  const kept = memory ?? { days: [], steps: [], noted: [] };
  if (renames.size === 0) return kept;
  const taskIdOf = (taskId: string | null): string | null => renames.get(taskId ?? '') ?? taskId;
  const renamed = (name: string): string => {
    const { taskId, step } = subjectNamed(name);
    return nameOf({ taskId: taskIdOf(taskId), step });
  };
  const renamedAll = (times: Day['seconds']): Day['seconds'] =>
    new Map([...times].map(([name, seconds]) => [renamed(name), seconds]));
  return {
    ...kept,
    days: kept.days.map((day) => ({
      ...day,
      seconds: renamedAll(day.seconds),
      totals: day.totals && renamedAll(day.totals),
    })),
    steps: kept.steps.map((step) => ({ ...step, taskId: taskIdOf(step.taskId) })),
  };
}
