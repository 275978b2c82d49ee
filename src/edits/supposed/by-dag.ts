import type { ModelHistory } from '../../model/dbt.js';
import type { Edit, EditsByDag } from '../../model/edit.js';
import { LongpoleError } from '../../model/errors.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import { cronOf } from '../../model/profile.js';
import { isCron } from '../../model/schedule.js';
import { suggest } from '../../model/suggest.js';
import { type Supposed, supposedEdits, tasksNamed } from './flags.js';
import { dbtTasksNamedIn, supposedModelEdits } from './models.js';

export interface SupposedAcross extends Supposed {
  pool?: readonly (readonly [name: string, slots: number])[];
  schedule?: readonly (readonly [dagId: string, cron: { expression: string; zone?: string }])[];
}

export function supposesAnything(supposed: SupposedAcross): boolean {
  const { scale, split, remove, addDependency, dropDependency, priority, threads, pool, schedule } = supposed;
  const lists = [scale, split, remove, addDependency, dropDependency, priority, threads, pool, schedule];
  return supposed.maxActiveTasks !== undefined || lists.some((list) => list?.length);
}

/** Deals the flags of `what-if` out to the DAGs that they name. A task with no DAG before it is the priced DAG's. */
export function supposedByDag(
  supposed: SupposedAcross,
  dagHistory: History,
  ledger: Ledger,
  modelsOf: (key: string, taskId: string) => ModelHistory,
): EditsByDag {
  const historyOf = (key: string): History => {
    const history = key === dagHistory.key ? dagHistory : ledger.historyOf(key);
    if (history) return history;
    throw new LongpoleError(
      `The history has no successful run of "${key}".${suggest(key, ledger.keys) || ' Check its id.'}`,
    );
  };
  const split = (name: string): [key: string, taskId: string] => {
    const colon = name.indexOf(':');
    return colon < 0 ? [dagHistory.key, name] : [name.slice(0, colon), name.slice(colon + 1)];
  };
  const keys = new Set([dagHistory.key]);
  const flagsOf = (key: string): Supposed => {
    const isOwn = (name: string): boolean => keys.add(split(name)[0]) && split(name)[0] === key;
    const tasks = <Value>(pairs: readonly (readonly [string, Value])[] = []): [string, Value][] =>
      pairs.filter(([name]) => isOwn(name)).map(([name, value]) => [split(name)[1], value]);
    const edges = (pairs: Supposed['addDependency']): [string, string][] =>
      tasks(pairs).map(([upstream, name]) => {
        if (name.includes(':') && split(name)[0] !== key) {
          throw new LongpoleError(`A dependency joins two tasks of one DAG, and ${name} is not in ${key}.`);
        }
        return [upstream, split(name)[1]];
      });
    return {
      scale: tasks(supposed.scale),
      split: tasks(supposed.split),
      priority: tasks(supposed.priority),
      threads: tasks(supposed.threads),
      remove: (supposed.remove ?? []).filter(isOwn).map((name) => split(name)[1]),
      addDependency: edges(supposed.addDependency),
      dropDependency: edges(supposed.dropDependency),
      maxActiveTasks: key === dagHistory.key ? supposed.maxActiveTasks : undefined,
    };
  };

  const byDag = new Map<string, Edit[]>();
  // The loop also visits what it adds.
  for (const key of keys) {
    const [flags, today] = [flagsOf(key), lastOf(historyOf(key).runs).workload];
    for (const taskId of dbtTasksNamedIn(flags)) tasksNamed(taskId, today);
    byDag.set(key, [...supposedEdits(flags, today), ...supposedModelEdits(flags, (taskId) => modelsOf(key, taskId))]);
  }
  const add = (key: string, edit: Edit): void => void byDag.set(key, [...(byDag.get(key) ?? []), edit]);
  for (const [pool, slots] of supposed.pool ?? [])
    add(dagHistory.key, { kind: 'pool-size', pool: usedPool(pool, dagHistory, ledger), slots });
  for (const [
    key,
    { expression, zone = cronOf(lastOf(historyOf(key).runs).profile.setup)?.zone ?? 'UTC' },
  ] of supposed.schedule ?? []) {
    historyOf(key);
    if (!isCron(expression, zone)) {
      throw new LongpoleError(`"${expression}" is no cron line. Write a schedule such as '${key}=0 2 * * *'.`);
    }
    add(key, { kind: 'schedule', schedule: { timetable: { kind: 'cron', expression, zone, intervalSeconds: 0 } } });
  }
  return byDag;
}

function usedPool(name: string, { runs }: History, ledger: Ledger): string {
  const pools = [...new Set(lastOf(runs).workload.tasks.map((task) => task.pool))];
  if (pools.includes(name) || ledger.usersOf(name).length > 0) return name;
  const hint = suggest(name, [...pools, ...ledger.pools.poolSlots.keys()]) || ' Check its name.';
  throw new LongpoleError(`No task of the history is in the pool "${name}".${hint}`);
}
