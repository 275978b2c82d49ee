import type { ParsedDag, ParsedTask } from '../../model/parse.js';
import { sensorFaults } from './sensors.js';
import type { Fault, Side } from './side.js';

/** All that stops a DAG as one side stands, apart from a deadlock. Both sides are judged by this alone. */
export function faultsOf(dag: ParsedDag, side: Side): Fault[] {
  const { dagId, movingStart, limits, maxActiveRuns } = dag;
  const faults: Fault[] = [];
  if (movingStart) faults.push({ broken: { dagId, taskId: null, kind: 'start', ...movingStart }, marks: [''] });
  for (const [setting, count] of Object.entries({
    max_active_tasks: limits.maxActiveTasks,
    max_active_runs: maxActiveRuns,
  }))
    if (count === 0) faults.push({ broken: { dagId, taskId: null, kind: 'limit', setting }, marks: [setting] });
  for (const task of dag.tasks) faults.push(...sensorFaults(dag, task, side), ...taskFaults(dag, task, side));
  return faults;
}

function taskFaults(dag: ParsedDag, task: ParsedTask, side: Side): Fault[] {
  const { id: taskId, mode, pool, slots, maxActive, settings, waiting, missingTemplates = [], choices = [] } = task;
  const ids = { dagId: dag.dagId, taskId };
  const faults: Fault[] = [];
  const otherId = waiting?.triggers?.dagId;
  if (otherId !== undefined && !side.dags.has(otherId))
    faults.push({ broken: { ...ids, kind: 'trigger', lacks: 'target', otherId }, marks: [otherId] });
  if (mode === 'marker') return faults;

  const size = pool.includes('stand_in_') ? undefined : side.sizeOf(pool);
  if (size === null || slots > (size ?? Infinity))
    faults.push({ broken: { ...ids, kind: 'pool', pool, slots, size: size ?? null }, marks: [pool] });
  if (maxActive === 0) {
    const setting = settings?.has('max_active_tis_per_dagrun') ? 'max_active_tis_per_dagrun' : 'max_active_tis_per_dag';
    faults.push({ broken: { ...ids, kind: 'limit', setting }, marks: [''] });
  }
  for (const file of missingTemplates)
    faults.push({ broken: { ...ids, kind: 'file', file, isTemplate: true }, marks: [file] });
  for (const [name, line] of task.badTemplates ?? [])
    faults.push({ broken: { ...ids, kind: 'template', name, line }, marks: [name] });
  for (const chosenId of new Set(choices.flatMap((choice) => choice ?? []))) {
    if (!hasId(dag, chosenId)) faults.push({ broken: { ...ids, kind: 'branch', chosenId }, marks: [chosenId] });
  }
  return faults;
}

/** Of a task or of a group. */
export function hasId({ tasks, groupIds = [] }: ParsedDag, id: string): boolean {
  return groupIds.includes(id) || tasks.some((task) => task.id === id);
}
