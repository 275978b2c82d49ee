import { type DagChange, type ParsedDag, producersIn } from '../model/parse.js';
import { assetsIn } from '../model/schedule.js';
import type { Today } from './history.js';
import type { DeclaredGraph } from './graph.js';
import { withNamesOf } from './renames.js';

/** The graph that the base declares. Its `max_active_tasks` counts only if the change sets another. */
export function declaredGraphOf(base: ParsedDag, head: ParsedDag): DeclaredGraph {
  const { maxActiveTasks } = base.limits;
  return maxActiveTasks === head.limits.maxActiveTasks ? { tasks: base.tasks } : { tasks: base.tasks, maxActiveTasks };
}

/** What a change's code says of its DAG as it is before that change, under the names that it has after it. */
export function todayOf({ base, head }: DagChange): Today {
  return { named: head, declared: base && declaredGraphOf(withNamesOf(head, base), head) };
}

/** The DAGs that each one waits for, by its sensors, its assets and the triggers on either side. */
export function declaredLinks(dags: readonly ParsedDag[]): [waiter: string, awaited: string][] {
  const producers = producersIn(dags);
  const links: [string, string][] = [];
  for (const { dagId, tasks, schedule } of dags) {
    for (const asset of assetsIn(schedule?.assets)) {
      for (const producer of producers.get(asset) ?? []) links.push([dagId, producer.dagId]);
    }
    for (const { waiting: { sensed, triggers } = {} } of tasks) {
      if (sensed) links.push([dagId, sensed.dagId]);
      if (triggers) links.push([triggers.dagId, dagId]);
      if (triggers?.waits) links.push([dagId, triggers.dagId]);
    }
  }
  return links;
}
