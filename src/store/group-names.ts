import { isNumberedGroup, isTasksGroup, withNumberedGroups } from '../model/inner.js';
import type { StoredHistory, StoredRun } from './schema.js';
import { Table } from './table.js';

/** The same history, with numbers for the groups that are named in a log's own words. Their times stay. */
export function withoutGroupNames(history: StoredHistory): StoredHistory {
  const { step_names: names, runs } = history;
  if (!names.some((name) => isTasksGroup(name) && !isNumberedGroup(name))) return history;

  const table = new Table<StoredHistory['step_names'][number]>();
  const numbered = ({ task, steps }: StoredRun['steps'][number]): StoredRun['steps'][number] => {
    const newNames = withNumberedGroups(steps.map(([name]) => names[name]!));
    return { task, steps: steps.map(([, start, length], index) => [table.indexOf(newNames[index]!), start, length]) };
  };
  const newRuns = runs.map((run) => ({ ...run, steps: run.steps.map(numbered) }));
  return { ...history, step_names: table.values, runs: newRuns };
}
