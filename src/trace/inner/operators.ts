import type { TaskInstance } from '../../model/run.js';

// Airflow's lists do not give a task's command, so its id and its operator decide whether its log is worth a look.

const RUNS_COMMANDS = /bash|pod|docker|ssh|ecs|batch|cloudrun|container|kubernetes/i;
const COSMOS_OPERATOR = /^Dbt(Run|Test|Seed|Snapshot|Source|Build)\w+Operator$/;
const COSMOS_ID = /[._](run|test|seed|snapshot|source|build)$/;
/** A team's own dbt tasks may be named alike, and are seldom more than these. */
const MOST_WHOLE_PROJECTS = 5;

export function isNamedForDbt({ taskId, operator }: TaskInstance): boolean {
  return /dbt/i.test(`${taskId} ${operator}`);
}

export function mayRunDbt(instance: TaskInstance): boolean {
  return isNamedForDbt(instance) || RUNS_COMMANDS.test(instance.operator);
}

/** Tells the tasks that Cosmos made for one node each. Airflow has their times, and there may be hundreds. */
export function cosmosMatcher(instances: readonly TaskInstance[]): (instance: TaskInstance) => boolean {
  const isLikeOne = ({ taskId, operator }: TaskInstance): boolean =>
    COSMOS_OPERATOR.test(operator) && COSMOS_ID.test(taskId);
  return instances.filter(isLikeOne).length > MOST_WHOLE_PROJECTS ? isLikeOne : () => false;
}
