import { group, max } from 'd3-array';
import { type DbtCommand, type DbtGraph, type DbtNode, isTest, nodesInOrder } from '../model/dbt.js';
import type { WorkloadTask } from '../model/workload.js';

// dbt's rules for what waits for what. docs/method.md has them in words.

/** A node in one of a task's commands, a command's start-up, or a joint that takes no time. */
export interface Place extends WorkloadTask {
  command: number;
  /** Present if dbt runs it here. */
  node?: DbtNode;
  /** They run just before it on its thread, so their time counts as its own. */
  unitTests?: readonly DbtNode[];
}

const known = new WeakMap<DbtGraph, readonly Place[]>();

export function poolOf(command: number): string {
  return `threads ${command}`;
}

export function startUpOf(command: number): string {
  return `start-up ${command}`;
}

/** In dependency order. A node has its own id in the first command that runs it. */
export function placesOf(graph: DbtGraph): readonly Place[] {
  const places = known.get(graph) ?? allPlaces(graph);
  known.set(graph, places);
  return places;
}

function allPlaces(graph: DbtGraph): Place[] {
  const order = nodesInOrder(graph);
  const places: Place[] = [];
  const taken = new Set<string>();
  for (const [index, command] of graph.commands.entries()) {
    const pool = poolOf(index);
    const add = (wanted: string, after: readonly string[], runs: boolean, node?: DbtNode): Place => {
      const id = taken.has(wanted) ? `${wanted} ${index}` : wanted;
      taken.add(id);
      // The fields are spelt out, as spreading them is far slower and there are thousands.
      const place: Place = {
        id,
        after,
        afterItem: NONE,
        release: 'all',
        mode: 'worker',
        pool,
        slots: 1,
        priority: 0,
        maxActive: null,
        workSeconds: [runs ? 0 : null],
        command: index,
        node,
        unitTests: undefined,
      };
      places.push(place);
      return place;
    };
    const lastIds = (): string[] => places.slice(-1).map(({ id }) => id);
    const addHooks = (when: string): void => {
      const hooks = order.filter(
        ({ id, kind, name }) => kind === 'hook' && name.includes(when) && command.selected.has(id),
      );
      for (const hook of hooks) add(hook.id, lastIds(), true, hook);
    };

    add(startUpOf(index), lastIds(), true);
    addHooks('on-run-start');
    const opening = lastIds();
    const body = bodyOf(order, command, (node, after, runs) =>
      add(runs ? node.id : `past ${node.id}`, after.length > 0 ? after : opening, runs, runs ? node : undefined),
    );
    add(`end ${index}`, body.length > 0 ? body.map(({ id }) => id) : opening, false);
    addHooks('on-run-end');
  }
  return places;
}

const NONE: readonly string[] = [];

/** Nodes that are not selected stay as joints, so that what they lie between still waits. */
function bodyOf(
  order: readonly DbtNode[],
  { verb, selected }: DbtCommand,
  add: (node: DbtNode, after: string[], runs: boolean) => Place,
): Place[] {
  const isFolded = ({ kind, after: [model = ''] }: DbtNode): boolean =>
    verb === 'build' && kind === 'unit-test' && selected.has(model);
  const chosen = order.filter(({ id }) => selected.has(id));
  const unitTests = group(chosen.filter(isFolded), ({ after }) => after[0]);
  const holding = testsHolding(order, verb === 'build' ? chosen.filter(({ kind }) => kind === 'test') : []);

  const placed = new Map<string, Place>();
  const depths = new Map<string, number>();
  const place = (node: DbtNode): void => {
    if (placed.has(node.id) || node.kind === 'hook' || isFolded(node)) return;
    const tests = holding.get(node.id) ?? [];
    for (const test of tests) place(test);
    const upstreams = [...node.after, ...tests.map(({ id }) => id)].flatMap((id) => placed.get(id) ?? []);
    const runs = selected.has(node.id);
    if (!runs && (upstreams.length === 0 || isTest(node))) return;
    const nodePlace = add(
      node,
      upstreams.map(({ id }) => id),
      runs,
    );
    nodePlace.unitTests = unitTests.get(node.id);
    placed.set(node.id, nodePlace);
    depths.set(nodePlace.id, (max(upstreams, ({ id }) => depths.get(id)) ?? 0) + Number(runs));
  };
  for (const node of order) place(node);

  const body = [...placed.values()];
  const depthOf = ({ id }: Place): number => depths.get(id) ?? 0;
  const byTurn = body.toSorted((a, b) => depthOf(a) - depthOf(b) || (a.id < b.id ? -1 : 1));
  for (const [turn, inTurn] of byTurn.entries()) inTurn.priority = -turn;
  return body;
}

/**
 * In `dbt build`, a test holds up each node whose ancestors include all of the test's parents. This gives it only to
 * the first of those, as the others wait for them.
 */
export function testsHolding(order: readonly DbtNode[], tests: readonly DbtNode[]): Map<string, DbtNode[]> {
  const holding = new Map<string, DbtNode[]>();
  if (tests.length === 0) return holding;
  // Sets of nodes are bits here. The highest bit is the earliest node.
  const nodes = order.filter((node) => !isTest(node)).reverse();
  const descendants = new Map<string, bigint>();
  const andItself = nodes.map(({ id, after }, bit) => {
    const bits = (descendants.get(id) ?? 0n) | (1n << BigInt(bit));
    for (const parent of after) descendants.set(parent, (descendants.get(parent) ?? 0n) | bits);
    return bits;
  });
  for (const test of tests) {
    let held = test.after.length > 0 ? -1n : 0n;
    for (const parent of test.after) held &= descendants.get(parent) ?? 0n;
    while (held > 0n) {
      const bit = held.toString(2).length - 1;
      const { id } = nodes[bit]!;
      holding.set(id, [...(holding.get(id) ?? []), test]);
      held &= ~andItself[bit]!;
    }
  }
  return holding;
}
