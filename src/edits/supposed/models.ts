import { isTest, type ModelEdit, type ModelHistory } from '../../model/dbt.js';
import { type Edit, modelsEdit } from '../../model/edit.js';
import { LongpoleError } from '../../model/errors.js';
import { suggest } from '../../model/suggest.js';
import { withDownstreams } from '../../model/workload.js';
import { type Place, placesOf } from '../../replay/dbt-wiring.js';
import { usualInsideWith } from '../../replay/inside.js';
import type { Supposed } from './flags.js';

// The flags of what-if that name a dbt model, as `task/model`, or a task's threads.

export function isModelName(name: string): boolean {
  return name.includes('/');
}

/** Each is `task` or `dag:task`. */
export function dbtTasksNamedIn({
  scale = [],
  remove = [],
  addDependency = [],
  dropDependency = [],
  threads = [],
}: Supposed): string[] {
  const models = [...[...scale, ...addDependency, ...dropDependency].map(([name]) => name), ...remove].filter(
    isModelName,
  );
  return [...new Set([...models.map((name) => name.slice(0, name.indexOf('/'))), ...threads.map(([name]) => name)])];
}

/** `modelsOf` fails for a task whose models are not known. */
export function supposedModelEdits(supposed: Supposed, modelsOf: (taskId: string) => ModelHistory): Edit[] {
  const { scale = [], remove = [], addDependency = [], dropDependency = [], threads = [] } = supposed;
  const edits: Edit[] = [];
  const edit = (name: string, make: (places: Place[], history: ModelHistory) => ModelEdit[]): void => {
    if (!isModelName(name)) return;
    const history = modelsOf(name.slice(0, name.indexOf('/')));
    edits.push(modelsEdit(history, make(placesNamed(name, history), history)));
  };
  const rewire = (pairs: typeof addDependency, isAdded: boolean): void => {
    for (const [upstream, downstream] of pairs) {
      edit(upstream, ([first], history) => {
        const { graph } = usualInsideWith(history, edits);
        if (isModelName(downstream) && !downstream.startsWith(`${history.taskId}/`))
          throw new LongpoleError(`A ref joins two models of one task, and ${downstream} is not in ${history.taskId}.`);
        const upstreamId = first!.node!.id;
        const node = graph.nodes.get(placesNamed(downstream, history)[0]!.node!.id)!;
        if (!isAdded && !node.after.includes(upstreamId))
          throw new LongpoleError(
            `${downstream} has no ref to ${upstream}. Write a dependency as upstream:downstream.`,
          );
        if (isAdded && withDownstreams([node.id], placesOf(graph)).has(upstreamId))
          throw new LongpoleError(
            `${downstream} cannot wait for ${upstream}, as that would make a cycle. Write a dependency as upstream:downstream.`,
          );
        const others = node.after.filter((id) => id !== upstreamId);
        return [{ kind: 'nodes', nodes: [{ ...node, after: isAdded ? [...others, upstreamId] : others }] }];
      });
    }
  };

  rewire(dropDependency, false);
  rewire(addDependency, true);
  for (const [name, factor] of scale)
    edit(name, (places) => places.map(({ id }) => ({ kind: 'scale', taskId: id, factor })));
  for (const name of remove) {
    edit(name, ([first], { graph }) => {
      const { id } = first!.node!;
      const tests = [...graph.nodes.values()].filter((node) => isTest(node) && node.after.includes(id));
      const ids = [id, ...tests.map((test) => test.id)];
      return graph.commands.map((_, command) => ({ kind: 'select', command, ids, isSelected: false }));
    });
  }
  for (const [taskId, count] of threads) edits.push(threadsEdit(modelsOf(taskId), count));
  return edits;
}

export function threadsEdit(history: ModelHistory, count: number): Edit {
  return modelsEdit(
    history,
    history.threads.map((_, command) => ({ kind: 'threads', command, count })),
  );
}

/** A model goes by its name, or by its relation's as a log has it. It has a place in each command that runs it. */
function placesNamed(flag: string, { taskId, graph }: ModelHistory): Place[] {
  const name = flag.slice(flag.indexOf('/') + 1);
  const places = placesOf(graph).filter(({ node }) => node);
  const named = places.filter(({ node }) => node?.name === name);
  const [, schema = '', alias = name] = /^([^.]+)\.([^.]+)$/.exec(name) ?? [];
  const found =
    named.length > 0
      ? named
      : places.filter(({ node }) => node?.alias === alias && (node.schema ?? '').endsWith(schema));
  const names = [...new Set(found.map(({ node }) => node?.name ?? ''))];
  if (names.length === 1) return found;
  if (names.length > 1)
    throw new LongpoleError(`${flag} may be any of ${names.join(', ')}. Give the model's own name.`);
  const hint =
    suggest(
      name,
      places.map(({ node }) => node?.name ?? ''),
    ) || ' Check its name.';
  throw new LongpoleError(`${taskId} runs no dbt model "${name}".${hint}`);
}
