import type { SupposedChange, WhatIf } from '../../model/forecast.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import { cronOf } from '../../model/profile.js';
import type { SupposedAcross } from './by-dag.js';

/** The flags of `what-if`, each with today's value. */
export function supposedChanges(
  supposed: SupposedAcross,
  { key, runs }: History,
  ledger: Ledger,
  dbtTasks: WhatIf['dbtTasks'],
): SupposedChange[] {
  const { limits, tasks } = lastOf(runs).workload;
  const changes: SupposedChange[] = [];
  for (const [name, to] of supposed.pool ?? [])
    changes.push({ kind: 'pool', name, from: ledger.pools.poolSlots.get(name) ?? limits.poolSlots.get(name), to });
  if (supposed.maxActiveTasks !== undefined)
    changes.push({
      kind: 'max-active-tasks',
      name: key,
      from: limits.maxActiveTasks ?? undefined,
      to: supposed.maxActiveTasks,
    });
  for (const [name, { expression, zone }] of supposed.schedule ?? []) {
    const from = cronOf(ledger.historyOf(name)?.runs.at(-1)?.profile.setup)?.expression;
    changes.push({ kind: 'schedule', name, from, to: zone === undefined ? expression : `${expression} ${zone}` });
  }
  for (const [name, to] of supposed.threads ?? []) {
    const task = dbtTasks.find(({ dagId, taskId }) => name === taskId || name === `${dagId}:${taskId}`);
    changes.push({ kind: 'threads', name, from: task?.threads, to });
  }
  for (const [name, to] of supposed.priority ?? [])
    changes.push({ kind: 'priority', name, from: tasks.find(({ id }) => id === name)?.priority, to });
  for (const [name, to] of supposed.scale ?? []) changes.push({ kind: 'scale', name, to });
  for (const [name, to] of supposed.split ?? []) changes.push({ kind: 'split', name, to });
  for (const name of supposed.remove ?? []) changes.push({ kind: 'remove', name });
  for (const [upstream, name] of supposed.addDependency ?? []) changes.push({ kind: 'add-dependency', name, upstream });
  for (const [upstream, name] of supposed.dropDependency ?? [])
    changes.push({ kind: 'drop-dependency', name, upstream });
  return changes;
}
