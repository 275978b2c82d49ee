import { withNamesOf } from '../../history/renames.js';
import type { DagChange } from '../../model/parse.js';
import { byId, upstreamsOf, type Wiring } from '../../model/workload.js';
import type { GraphDiff } from '../../model/result.js';

/** A diagram with more boxes than this cannot be read in a comment. */
const MOST_TASKS = 16;

/** The changed part of the graph, with as many of its neighbours as fit. */
export function graphDiffOf({ head, touched, suspectedIds, isBaseUnread, ...change }: DagChange): GraphDiff {
  if (isBaseUnread) return { tasks: [], edges: [], hidden: 0 };
  const base = change.base && !change.isSupposed ? withNamesOf(head, change.base) : undefined;
  const [before, after] = [edgesOf(base?.tasks ?? []), edgesOf(head.tasks)];
  const edges: GraphDiff['edges'] = [];
  for (const [key, edge] of new Map([...before, ...after])) {
    edges.push({ ...edge, state: !after.has(key) ? 'removed' : before.has(key) ? 'same' : 'new' });
  }
  const [old, present] = [byId(base?.tasks ?? []), byId(head.tasks)];
  const stateOf = (id: string): GraphDiff['tasks'][number]['state'] => {
    if (!present.has(id)) return 'removed';
    if (!old.has(id)) return 'new';
    return touched.has(id) && !suspectedIds?.has(id) ? 'changed' : 'same';
  };

  const ends = ({ from, to }: Edge): string[] => [from, to];
  const changed = new Set([
    ...edges.filter(({ state }) => state !== 'same').flatMap(ends),
    ...[...old.keys(), ...present.keys()].filter((id) => stateOf(id) !== 'same'),
  ]);
  const neighbours = edges.filter(({ from, to }) => changed.has(from) || changed.has(to)).flatMap(ends);
  const shown = new Set([...new Set([...changed, ...neighbours])].slice(0, MOST_TASKS));
  return {
    tasks: [...shown].map((id) => ({ id, state: stateOf(id) })),
    edges: edges.filter(({ from, to }) => shown.has(from) && shown.has(to)),
    hidden: Math.max(0, changed.size - MOST_TASKS),
  };
}

interface Edge {
  from: string;
  to: string;
}

function edgesOf(tasks: readonly Wiring[]): Map<string, Edge> {
  const edges = new Map<string, Edge>();
  for (const task of tasks)
    for (const from of upstreamsOf(task)) edges.set(JSON.stringify([from, task.id]), { from, to: task.id });
  return edges;
}
