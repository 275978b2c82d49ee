import type { DagFacts } from '../model/facts.js';
import { type InnerStep, isNumberedGroup, isTasksGroup, withNumberedGroups } from '../model/inner.js';

export function hasGroupNames(steps: readonly Pick<InnerStep, 'kind' | 'name'>[]): boolean {
  return steps.some((step) => isTasksGroup(step) && !isNumberedGroup(step));
}

/** The same facts, with numbers for the groups that are named in a log's own words. Their times stay. */
export function withoutGroupNames(facts: DagFacts): DagFacts {
  const profiles = facts.profiles.map((run) => ({
    ...run,
    tasks: run.tasks.map((task) => (task.steps ? { ...task, steps: withNumberedGroups(task.steps) } : task)),
  }));
  return { ...facts, profiles };
}
