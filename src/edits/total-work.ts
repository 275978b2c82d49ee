import { sum } from 'd3-array';
import type { Cause } from '../model/cause.js';
import type { TotalWork } from '../model/comparison.js';
import { isTimeEdit } from '../model/dbt.js';
import { type Edit, editsOf, type Modification } from '../model/edit.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { byId, doesWork, type Workload, type WorkloadTask } from '../model/workload.js';
import { applyEdits } from '../replay/edits.js';
import { toMillisecond } from '../statistics/summary.js';

/** As many as a sentence can name. */
const MOST_NAMED = 3;
/** Without a `work-threshold`, a change of this share of all work is worth a sentence. */
const NOTABLE_PERCENT = 5;

/** The sum of a workload's work, and what modifications do to it. */
export function totalWorkOf(workload: Workload, modifications: readonly Modification[], rules: Rules): TotalWork {
  const edited = applyEdits(workload, editsOf(modifications));
  const before = byId(workload.tasks);
  const after = byId(edited.tasks);
  const causes = new Map<string, Cause>();
  for (const { cause, edits } of modifications) {
    if (!cause?.taskId || !edits.some(changesWork)) continue;
    const seconds = secondsOfWork(after.get(cause.taskId)) - secondsOfWork(before.get(cause.taskId));
    causes.set(cause.taskId, { ...cause, seconds });
  }
  const usualSeconds = toMillisecond(sum(workload.tasks, secondsOfWork));
  const changeSeconds = toMillisecond(sum(edited.tasks, secondsOfWork) - usualSeconds);
  const notablePercent = Math.min(NOTABLE_PERCENT, rules.workThresholdPercent ?? Infinity);
  const along = [...causes.values()].filter(({ seconds }) => seconds * changeSeconds > 0);
  return {
    usualSeconds,
    changeSeconds,
    isNotable: Math.abs(changeSeconds) > toleranceOf({ ...rules, thresholdPercent: notablePercent }, usualSeconds),
    causes: along.sort((a, b) => Math.abs(b.seconds) - Math.abs(a.seconds)).slice(0, MOST_NAMED),
  };
}

export function changesWork(edit: Edit): edit is Edit & { taskId: string } {
  return isTimeEdit(edit) || edit.kind === 'remove' || edit.kind === 'models';
}

export function secondsOfWork(task: WorkloadTask | undefined): number {
  return task && doesWork(task) ? sum(task.workSeconds) : 0;
}
