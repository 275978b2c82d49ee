import { group } from 'd3-array';
import type { Cause } from '../../model/cause.js';
import {
  type DbtGraph,
  type DbtNode,
  isSelectedIn,
  isTest,
  type ModelChange,
  type ModelEdit,
  type ModelHistory,
  nodesInOrder,
  stepOf,
} from '../../model/dbt.js';
import { type Modification, modelsEdit } from '../../model/edit.js';
import { testsHolding } from '../../replay/dbt-wiring.js';
import { median } from '../../statistics/summary.js';
import { feedingIds } from './dbt-change.js';

export type NodeTime = Required<Pick<Cause, 'to' | 'timedBy'>>;

/**
 * The edits that turn one graph into the other: what goes, then each node that is new or rewired after its upstreams,
 * so that no step on the way has a cycle. With `timeOf`, a node that is new here gets that time, and a
 * new test that has none gets the time of others like it.
 */
export function graphModifications(
  { base, head }: ModelChange,
  history: ModelHistory,
  timeOf?: (node: DbtNode) => NodeTime | undefined,
): Modification[] {
  const modifications: Modification[] = [];
  const add = (edits: ModelEdit[], cause?: Omit<Cause, 'seconds' | 'taskId'>): void => {
    modifications.push({ edits: [modelsEdit(history, edits)], cause: cause && { ...cause, taskId: history.taskId } });
  };
  const verbsOf = ({ commands }: DbtGraph): string[] => commands.map(({ verb }) => `dbt ${verb}`);
  if (String(verbsOf(base)) !== String(verbsOf(head))) {
    const edits: ModelEdit[] = [
      { kind: 'nodes', nodes: [...head.nodes.values()] },
      { kind: 'commands', commands: head.commands },
    ];
    for (const [command, { threads }] of head.commands.entries())
      if (threads) edits.push({ kind: 'threads', command, count: threads });
    add(edits, { kind: 'dbt_commands', others: verbsOf(head) });
    return modifications;
  }

  // Each edit leaves a node as the head has it, in every command.
  const settled = (nodes: readonly DbtNode[]): ModelEdit[] => [
    { kind: 'nodes', nodes: nodes.map((node) => head.nodes.get(node.id) ?? node) },
    ...head.commands.flatMap(({ selected }, command) =>
      [...group(nodes, ({ id }) => selected.has(id))].map(([isSelected, dbtNodes]): ModelEdit => ({
        kind: 'select',
        command,
        ids: dbtNodes.map(({ id }) => id),
        isSelected,
      })),
    ),
  ];
  const isMoved = ({ id }: DbtNode): boolean =>
    head.commands.some(({ selected }, command) => selected.has(id) !== base.commands[command]?.selected.has(id));
  const gone = [...base.nodes.values()].filter(({ id }) => isSelectedIn(base, id) && !isSelectedIn(head, id));
  const goneIds = new Set(gone.map(({ id }) => id));
  const withItsModel = group(gone, (node) => (isTest(node) && node.after.find((id) => goneIds.has(id))) || node.id);
  for (const [id, nodes] of withItsModel) {
    const edits = base.commands.map((_, command): ModelEdit => ({
      kind: 'select',
      command,
      ids: nodes.map((node) => node.id),
      isSelected: false,
    }));
    add(edits, { kind: 'removed', step: stepOf(base.nodes.get(id)!), from: history.usual.seconds.get(id) });
  }

  const order = nodesInOrder(head);
  const feeding = feedingIds(head);
  const namesOf = (ids: readonly string[]): string[] =>
    ids.map((id) => (head.nodes.get(id) ?? base.nodes.get(id))?.name ?? id);
  const newTests = order.filter((node) => isTest(node) && isSelectedIn(head, node.id) && !isSelectedIn(base, node.id));
  let quiet: DbtNode[] = [];
  for (const node of order) {
    const old = base.nodes.get(node.id);
    const gained = node.after.filter((id) => !old?.after.includes(id));
    const lost = old?.after.filter((id) => !node.after.includes(id)) ?? [];
    const isSame = old && gained.length + lost.length === 0 && (goneIds.has(node.id) || !isMoved(node));
    if (isSame || (isTest(node) && !isSelectedIn(base, node.id))) continue;
    quiet.push(node);
    if (!feeding.has(node.id)) continue;
    const step = stepOf(node);
    const time = isSelectedIn(head, node.id) && !isSelectedIn(base, node.id) ? timeOf?.(node) : undefined;
    if (time)
      add([...settled(quiet), { kind: 'set-work', taskId: node.id, workSeconds: [time.to] }], {
        kind: 'new',
        step,
        ...time,
      });
    else if (!old || gained.length + lost.length === 0) add(settled(quiet), { kind: 'new', step });
    else if (gained.length > 0) add(settled(quiet), { kind: 'new_dependency', step, others: namesOf(gained) });
    else add(settled(quiet), { kind: 'dropped_dependency', step, others: namesOf(lost) });
    quiet = [];
  }
  const fed = quiet.length > 0 ? feedingIds(base) : new Set<string>();
  if (quiet.length > 0 && (modifications.length > 0 || quiet.some(({ id }) => fed.has(id)))) add(settled(quiet));

  const holds = head.commands.some(({ verb }) => verb === 'build');
  for (const test of newTests) {
    const { to = timeOf && likelySecondsOf(test, history), timedBy } = timeOf?.(test) ?? {};
    const guess: ModelEdit[] = to === undefined ? [] : [{ kind: 'set-work', taskId: test.id, workSeconds: [to] }];
    const held = holds && newTests.length <= MOST_NAMED_TESTS ? [...testsHolding(order, [test]).keys()] : [];
    add([...settled([test]), ...guess], {
      kind: 'new_test',
      step: stepOf(test),
      to,
      timedBy,
      others: namesOf(held.filter((id) => isSelectedIn(head, id))),
    });
  }

  const threads = threadEditsOf({ base, head }, history).filter(({ isSure }) => isSure);
  const [first] = threads;
  if (first) add(threads, { kind: 'threads', from: history.threads[first.command], to: first.count });
  return modifications;
}

/** A profile's threads are sure to count only if the logs show that production has been using them. */
export function threadEditsOf(
  { base, head }: Pick<ModelChange, 'base' | 'head'>,
  history: ModelHistory,
): { kind: 'threads'; command: number; count: number; isSure: boolean }[] {
  return head.commands.flatMap(({ threads: count, hasOwnThreads = false }, command) => {
    const from = base.commands[command]?.threads;
    if (count === undefined || (count === from && !hasOwnThreads) || count === history.threads[command]) return [];
    return { kind: 'threads', command, count, isSure: hasOwnThreads || from === history.threads[command] };
  });
}

/** Each costs a pass over the graph, and a report names no more causes than this. */
const MOST_NAMED_TESTS = 40;

/** A test scans its model, so it takes about as long as the model's other tests. Failing those, it takes as long as any. */
function likelySecondsOf({ after }: DbtNode, { graph, usual }: ModelHistory): number | undefined {
  const timed = [...graph.nodes.values()].filter(({ id, kind }) => kind === 'test' && usual.seconds.has(id));
  const alike = timed.filter((node) => node.after.some((id) => after.includes(id)));
  const times = (alike.length > 0 ? alike : timed).flatMap(({ id }) => usual.seconds.get(id) ?? []);
  return times.length > 0 ? median(times) : undefined;
}
