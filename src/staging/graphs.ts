import type { DagChange, ParsedDag } from '../model/parse.js';
import { byId, upstreamsOf, type Wiring } from '../model/workload.js';
import type { Dag, Task } from '../model/run.js';

/** Whether Airflow's copy of a graph is the declared one, in all that its API shows. */
export function hasGraph(dag: Dag, tasks: readonly Task[], declared: ParsedDag): boolean {
  const known = byId(declared.tasks);
  const isAsDeclared = ({ taskId, triggerRule, pool, poolSlots }: Task): boolean => {
    const declaredTask = known.get(taskId);
    return (
      declaredTask?.triggerRule === triggerRule &&
      declaredTask.pool === (pool ?? declaredTask.pool) &&
      declaredTask.slots === (poolSlots ?? declaredTask.slots)
    );
  };
  const waits = (id: string): boolean => known.get(id)?.triggerRule !== 'always';
  const edges = tasks.flatMap(({ taskId, downstream }) => downstream.filter(waits).map((id) => `${taskId} ${id}`));
  const hasLimit = declared.limits.maxActiveTasks === null || declared.limits.maxActiveTasks === dag.maxActiveTasks;
  return (
    hasLimit &&
    tasks.length === known.size &&
    tasks.every(isAsDeclared) &&
    edges.sort().join() === edgesOf(declared.tasks)
  );
}

/** The graph to look for, unless the change also sets something that the scheduler uses and the API hides. */
export function expectedGraph(change: DagChange): ParsedDag | undefined {
  const { base, head } = change;
  if (!base) return head;
  const old = byId(base.tasks);
  const hidesChange = head.tasks.some(({ id, priority, maxActive, mode }) => {
    const before = old.get(id);
    return before && (before.priority !== priority || before.maxActive !== maxActive || before.mode !== mode);
  });
  if (hidesChange && !isRewired(change)) return undefined;
  // A limit that the change leaves alone may be the server's own default.
  const setsLimit = base.limits.maxActiveTasks !== head.limits.maxActiveTasks;
  return setsLimit ? head : { ...head, limits: { ...head.limits, maxActiveTasks: null } };
}

/** Whether finding the new graph in Airflow shows that the deploy has landed. */
export function isRewired({ base, head }: DagChange): boolean {
  return !base || base.tasks.length !== head.tasks.length || edgesOf(base.tasks) !== edgesOf(head.tasks);
}

function edgesOf(tasks: readonly Wiring[]): string {
  return tasks
    .flatMap((task) => upstreamsOf(task).map((id) => `${id} ${task.id}`))
    .sort()
    .join();
}
