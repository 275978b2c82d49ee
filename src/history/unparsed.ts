import type { Records } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { ParsedDag } from '../model/parse.js';
import type { Input } from '../model/reading.js';
import { byId } from '../model/workload.js';
import { withNamesOf } from './renames.js';

/** The tasks of a history's newest run that a parse lacks. They suggest that the job loads another DAG than Airflow does. */
export function unparsedTasks(dag: ParsedDag, { runs }: Records, inputs: readonly Input[]): string[] {
  const parsed = byId(dag.tasks);
  const hasStandIns = inputs.some(({ answer }) => answer === 'stand-in' || answer === 'default');
  // A task that is named after a stand-in or a default would pass for one that was renamed.
  const { tasks } = hasStandIns ? lastOf(runs) : withNamesOf(dag, lastOf(runs));
  return tasks.map(({ id }) => id).filter((id) => !parsed.has(id));
}
