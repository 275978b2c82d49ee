import { group } from 'd3-array';
import {
  type DbtGraph,
  type Inside,
  isTimeEdit,
  type ModelEdit,
  type ModelHistory,
  type ModelTimes,
  stepOf,
  type TimeEdit,
  START_UP,
} from '../model/dbt.js';
import type { Edit, ModelsEdit } from '../model/edit.js';
import type { InnerStep } from '../model/inner.js';
import type { Workload } from '../model/workload.js';
import { placesOf, poolOf } from './dbt-wiring.js';
import { replay, Replayer } from './replay.js';

// A task holds its slot while dbt works, so its models play by themselves and only their length goes on to the DAG.

// A report asks for the same edits on the same runs many times, and each answer is a replay of thousands of nodes.
const starts = new WeakMap<ModelTimes, Inside>();
const insides = new WeakMap<Inside, WeakMap<ModelsEdit, Inside>>();
const graphs = new WeakMap<DbtGraph, WeakMap<ModelsEdit, DbtGraph>>();
const lengths = new WeakMap<Inside, number>();
const replayer = new Replayer(undefined);

/** As it is today, with one run's times. */
export function insideOf({ graph, threads, usual }: ModelHistory, times = usual): Inside {
  const inside = starts.get(times) ?? { graph, threads, times, usual, timeEdits: [] };
  starts.set(times, inside);
  return inside;
}

/** The usual run, with those of the edits that are for its models. */
export function usualInsideWith(history: ModelHistory, edits: readonly Edit[]): Inside {
  let inside = insideOf(history);
  for (const edit of edits) if (edit.kind === 'models' && edit.history === history) inside = editedInside(inside, edit);
  return inside;
}

export function editedInside(inside: Inside, edit: ModelsEdit): Inside {
  return remembered(insides, inside, edit, () => {
    const graph = remembered(graphs, inside.graph, edit, () => edit.edits.reduce(editedGraph, inside.graph));
    const threads = graph.commands.map((_, command) => inside.threads[command] ?? inside.threads.at(-1) ?? 1);
    for (const modelEdit of edit.edits) if (modelEdit.kind === 'threads') threads[modelEdit.command] = modelEdit.count;
    return { ...inside, graph, threads, timeEdits: [...inside.timeEdits, ...edit.edits.filter(isTimeEdit)] };
  });
}

function remembered<Value extends object>(
  memory: WeakMap<Value, WeakMap<ModelsEdit, Value>>,
  value: Value,
  edit: ModelsEdit,
  make: () => Value,
): Value {
  const byEdit = memory.get(value) ?? new WeakMap<ModelsEdit, Value>();
  memory.set(value, byEdit);
  const edited = byEdit.get(edit) ?? make();
  byEdit.set(edit, edited);
  return edited;
}

function editedGraph(graph: DbtGraph, edit: ModelEdit): DbtGraph {
  const { nodes, commands } = graph;
  if (edit.kind === 'commands') return { nodes, commands: edit.commands };
  if (edit.kind === 'nodes') {
    const edited = new Map(nodes);
    for (const node of edit.nodes) edited.set(node.id, node);
    return { nodes: edited, commands };
  }
  const command = edit.kind === 'select' && edit.ids.length > 0 && commands[edit.command];
  if (!command) return graph;
  const selected = new Set(command.selected);
  for (const id of edit.ids) {
    if (edit.isSelected) selected.add(id);
    else selected.delete(id);
  }
  return { nodes, commands: commands.with(edit.command, { ...command, selected }) };
}

/** A node that no run has timed takes no time. */
export function workloadIn({ graph, threads, times, usual, timeEdits }: Inside): Workload {
  const edits = group(timeEdits, ({ taskId }) => taskId);
  const tasks = placesOf(graph).map((place) => {
    const { id, after, afterItem, release, mode, pool, slots, priority, maxActive } = place;
    if (place.workSeconds[0] === null) return place;
    let seconds = times.seconds.get(id) ?? usual.seconds.get(id) ?? 0;
    for (const edit of edits.get(id) ?? []) seconds = editedSeconds(seconds, edit);
    seconds += (times.seconds.has(id) ? times : usual).gaps.get(id) ?? 0;
    return { id, after, afterItem, release, mode, pool, slots, priority, maxActive, workSeconds: [seconds] };
  });
  const poolSlots = new Map(threads.map((count, command) => [poolOf(command), count]));
  const limits = { maxActiveTasks: null, poolSlots, deferredPools: [] };
  return { tasks, limits, hopSeconds: 0, markerSeconds: 0, isFirstCome: true };
}

function editedSeconds(seconds: number, edit: TimeEdit): number {
  if (edit.kind === 'scale') return seconds * edit.factor;
  return edit.kind === 'lengthen' ? Math.max(0, seconds + edit.seconds) : (edit.workSeconds[0] ?? 0);
}

export function secondsInside(inside: Inside): number {
  const seconds = lengths.get(inside) ?? replayer.secondsOf(workloadIn(inside));
  lengths.set(inside, seconds);
  return seconds;
}

/** Its nodes as a log would show them. */
export function stepsInside(inside: Inside): InnerStep[] {
  const steps: InnerStep[] = [];
  const { bookings } = replay(workloadIn(inside));
  for (const [index, { node }] of placesOf(inside.graph).entries()) {
    const { workSeconds, startSeconds } = bookings[index]!;
    if (workSeconds === null) continue;
    const step = node ? stepOf(node) : ({ kind: 'start-up', name: START_UP } as const);
    steps.push({ ...step, startSeconds, seconds: workSeconds });
  }
  return steps;
}
