import type { Edit } from '../../model/edit.js';
import { LongpoleError } from '../../model/errors.js';
import { byId, upstreamsOf, withDownstreams, type Workload } from '../../model/workload.js';
import { suggest } from '../../model/suggest.js';
import { applyEdits } from '../../replay/edits.js';

type Pairs<Value> = readonly (readonly [string, Value])[];

/** The flags of `what-if`. A dependency is its upstream, and then the task that waits for it. */
export interface Supposed {
  scale?: Pairs<number>;
  split?: Pairs<number>;
  remove?: readonly string[];
  addDependency?: Pairs<string>;
  dropDependency?: Pairs<string>;
  pool?: Pairs<number>;
  priority?: Pairs<number>;
  maxActiveTasks?: number;
}

/** The edits that the flags stand for, checked against the newest run. */
export function supposedEdits(supposed: Supposed, newest: Workload): Edit[] {
  const {
    scale = [],
    split = [],
    remove = [],
    addDependency = [],
    dropDependency = [],
    pool = [],
    priority = [],
  } = supposed;
  const tasks = byId(newest.tasks);
  const known = (taskId: string): string => {
    if (tasks.has(taskId)) return taskId;
    throw new LongpoleError(
      `The DAG has no task "${taskId}".${suggest(taskId, [...tasks.keys()]) || ' Check its id.'}`,
    );
  };

  const edits: Edit[] = [];
  for (const [upstreamId, taskId] of dropDependency) {
    if (!upstreamsOf(tasks.get(known(taskId))!).includes(known(upstreamId))) {
      throw new LongpoleError(
        `${taskId} does not wait for ${upstreamId} directly. Write a dependency as upstream:downstream.`,
      );
    }
    edits.push({ kind: 'drop-dependency', taskId, upstreamId });
  }
  for (const [upstreamId, taskId] of addDependency) {
    if (withDownstreams([known(taskId)], applyEdits(newest, edits).tasks).has(known(upstreamId))) {
      throw new LongpoleError(
        `${taskId} cannot wait for ${upstreamId}, as that would make a cycle. Write a dependency as upstream:downstream.`,
      );
    }
    edits.push({ kind: 'add-dependency', taskId, upstreamId });
  }
  for (const [id, factor] of scale) edits.push({ kind: 'scale', taskId: known(id), factor });
  for (const [id, parts] of split) edits.push({ kind: 'split', taskId: known(id), parts });
  for (const id of remove) edits.push({ kind: 'remove', taskId: known(id) });
  for (const [id, weight] of priority)
    edits.push({ kind: 'configure', taskId: known(id), settings: { priority: weight } });
  const pools = [...new Set(newest.tasks.map((task) => task.pool))];
  for (const [name, slots] of pool) {
    if (!pools.includes(name))
      throw new LongpoleError(
        `No task of the DAG is in the pool "${name}".${suggest(name, pools) || ' Check its name.'}`,
      );
    edits.push({ kind: 'pool-size', pool: name, slots });
  }
  if (supposed.maxActiveTasks !== undefined) edits.push({ kind: 'max-active-tasks', count: supposed.maxActiveTasks });
  return edits;
}
