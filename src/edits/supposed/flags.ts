import { sum } from 'd3-array';
import { CAPS } from '../../model/caps.js';
import type { Edit } from '../../model/edit.js';
import { LongpoleError } from '../../model/errors.js';
import { suggest } from '../../model/suggest.js';
import { plural } from '../../model/wording.js';
import { upstreamsOf, withDownstreams, type Workload, type WorkloadTask } from '../../model/workload.js';
import { applyEdits } from '../../replay/edits.js';
import { isModelName } from './models.js';

type Pairs<Value> = readonly (readonly [string, Value])[];

/** The flags of `what-if`. A dependency is its upstream, and then the task that waits for it. */
export interface Supposed {
  scale?: Pairs<number>;
  split?: Pairs<number>;
  remove?: readonly string[];
  addDependency?: Pairs<string>;
  dropDependency?: Pairs<string>;
  priority?: Pairs<number>;
  maxActiveTasks?: number;
  threads?: Pairs<number>;
}

/** The edits that the flags stand for, checked against today's graph. A task group's id stands for its tasks. */
export function supposedEdits(supposed: Supposed, today: Workload): Edit[] {
  const { split = [], priority = [] } = supposed;
  const ofTasks = <Value>(pairs: Pairs<Value> = []): Pairs<Value> => pairs.filter(([name]) => !isModelName(name));
  const [scale, addDependency, dropDependency] = [
    ofTasks(supposed.scale),
    ofTasks(supposed.addDependency),
    ofTasks(supposed.dropDependency),
  ];
  const remove = supposed.remove?.filter((name) => !isModelName(name)) ?? [];
  const idsOf = (name: string): string[] => tasksNamed(name, today).map(({ id }) => id);

  const edits: Edit[] = [];
  for (const [upstream, downstream] of dropDependency) edits.push(...dropped(upstream, downstream, today));
  for (const [upstream, downstream] of addDependency)
    edits.push(...added(upstream, downstream, applyEdits(today, edits)));
  for (const [name, factor] of scale) for (const taskId of idsOf(name)) edits.push({ kind: 'scale', taskId, factor });
  for (const [name, parts] of split) edits.push(...splitInto(parts, name, applyEdits(today, edits)));
  for (const name of remove) for (const taskId of idsOf(name)) edits.push({ kind: 'remove', taskId });
  for (const [name, weight] of priority) {
    for (const taskId of idsOf(name)) edits.push({ kind: 'configure', taskId, settings: { priority: weight } });
  }
  if (supposed.maxActiveTasks !== undefined) edits.push({ kind: 'max-active-tasks', count: supposed.maxActiveTasks });
  return edits;
}

export function tasksNamed(name: string, { tasks }: Workload): WorkloadTask[] {
  const exact = tasks.filter(({ id }) => id === name);
  const named = exact.length > 0 ? exact : tasks.filter(({ id }) => id.startsWith(`${name}.`));
  if (named.length > 0) return named;
  const ids = tasks.map(({ id }) => id);
  const groups = ids.filter((id) => id.includes('.')).map((id) => id.slice(0, id.lastIndexOf('.')));
  throw new LongpoleError(`The DAG has no task "${name}".${suggest(name, [...ids, ...groups]) || ' Check its id.'}`);
}

function dropped(upstream: string, downstream: string, today: Workload): Edit[] {
  const upstreamIds = new Set(tasksNamed(upstream, today).map(({ id }) => id));
  const edits: Edit[] = [];
  for (const task of tasksNamed(downstream, today)) {
    for (const upstreamId of upstreamsOf(task)) {
      if (upstreamIds.has(upstreamId)) edits.push({ kind: 'drop-dependency', taskId: task.id, upstreamId });
    }
  }
  if (edits.length > 0) return edits;
  throw new LongpoleError(
    `${downstream} does not wait for ${upstream} directly. Write a dependency as upstream:downstream.`,
  );
}

/** As in Airflow, one group's first tasks wait for the other's last. */
function added(upstream: string, downstream: string, today: Workload): Edit[] {
  const before = tasksNamed(upstream, today);
  const after = tasksNamed(downstream, today);
  const afterIds = new Set(after.map(({ id }) => id));
  const waiting = withDownstreams(afterIds, today.tasks);
  if (before.some(({ id }) => waiting.has(id))) {
    throw new LongpoleError(
      `${downstream} cannot wait for ${upstream}, as that would make a cycle. Write a dependency as upstream:downstream.`,
    );
  }
  const awaited = new Set(before.flatMap(upstreamsOf));
  const leaves = before.filter(({ id }) => !awaited.has(id));
  const roots = after.filter((task) => !upstreamsOf(task).some((id) => afterIds.has(id)));
  return roots.flatMap(({ id: taskId }) =>
    leaves.map(({ id: upstreamId }): Edit => ({ kind: 'add-dependency', taskId, upstreamId })),
  );
}

function splitInto(parts: number, name: string, today: Workload): Edit[] {
  const tasks = tasksNamed(name, today);
  const instances = parts * sum(tasks, ({ workSeconds }) => workSeconds.length);
  if (instances > CAPS.instancesInRun) {
    throw new LongpoleError(
      `Splitting ${name} makes ${plural(instances, 'instance')}, and a run may have ${CAPS.instancesInRun.toLocaleString('en-US')}. Use fewer parts.`,
    );
  }
  return tasks.map(({ id: taskId }) => ({ kind: 'split', taskId, parts }));
}
