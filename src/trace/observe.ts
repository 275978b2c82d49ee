import type { RunRecord, TaskInstance } from '../model/run.js';
import { maxBy } from '../model/statistics.js';
import { someOf } from '../model/wording.js';
import { expand, type Node } from './network.js';
import { CLOCK_TOLERANCE_MS, timingOf, wasCleared, type Timing } from './timing.js';
import { FIRING_STATES, wire, type WiredTask } from './wiring.js';

/** A node of the network, with what happened to it. */
export interface Event {
  task: number;
  instance?: TaskInstance;
  /** Absent for hubs and for instances that did not run. */
  timing?: Timing;
  /** The nodes that it had to wait for. */
  upstream: number[];
  /** The node of the instance that ran and released it, or -1 for the start of the run. */
  releaser: number;
  readyMs: number;
  /** Never before `readyMs`, whatever the workers' clocks said. */
  doneMs: number;
}

export interface Observation {
  record: RunRecord;
  startMs: number;
  /** Without the dependencies that this run's dates contradict. */
  tasks: WiredTask[];
  events: Event[];
  cleared: boolean;
  warnings: string[];
}

/** Works out, for every instance of a run, what released it and when. */
export function observe(record: RunRecord): Observation {
  const warnings = [...record.warnings];
  const firstStarted = maxBy(record.instances, (instance) => -(instance.startMs ?? Infinity));
  const startMs = record.run.startMs ?? firstStarted?.startMs ?? record.run.queuedMs ?? 0;
  const tasks = wire(record, warnings);
  const { nodes } = expand(tasks, (task) => tasks[task]!.instances.length);
  const timings = tasks.map((task) => task.instances.map((instance) => timingOf(instance, startMs)));
  const events: Event[] = [];
  const contradicted: string[] = [];
  const skewed: string[] = [];

  /** The moment by which the node's upstreams must have been done. */
  const deadlineMs = ({ task, item, upstream }: Node): number => {
    if (item >= 0) return timings[task]![item]?.startMs ?? tasks[task]!.instances[item]!.endMs ?? Infinity;
    if (nodes[upstream[0] ?? -1]?.task === task) return Infinity;
    return timings[task]!.reduce((first, timing) => Math.min(first, timing?.startMs ?? Infinity), Infinity);
  };

  for (const node of nodes) {
    const task = tasks[node.task]!;
    const instance = task.instances[node.item];
    const timing = timings[node.task]![node.item];
    const latestMs = Math.max(deadlineMs(node), startMs) + CLOCK_TOLERANCE_MS;
    const isInTime = (index: number): boolean => events[index]!.doneMs <= latestMs;
    let upstream = node.upstream.every(isInTime) ? node.upstream : node.upstream.filter(isInTime);
    if (node.release === 'all' && upstream.length < node.upstream.length) {
      const late = node.upstream.filter((index) => !isInTime(index));
      const ids = new Set(late.map((index) => tasks[events[index]!.task]!.id).filter((id) => id !== task.id));
      if (node.item < 0 || task.instances.length === 1) task.after = task.after.filter((id) => !ids.has(id));
      if (timing || !instance) contradicted.push(...[...ids].slice(0, 3).map((id) => `${task.id} before ${id}`));
    }
    const states = instance?.state === 'upstream_failed' ? FIRING_STATES.get('one_failed') : undefined;
    const firing = states ?? (node.release === 'first' ? FIRING_STATES.get(task.task.triggerRule) : undefined);
    if (firing) upstream = firstToFire(upstream, events, firing);

    const last = maxBy(upstream, (index) => events[index]!.doneMs);
    const cause = events[last ?? -1];
    const readyMs = cause?.doneMs ?? startMs;
    if (timing && (timing.startMs < readyMs - 100 || instance!.endMs! < instance!.startMs!)) skewed.push(task.id);
    const releaser = cause?.timing ? last! : (cause?.releaser ?? -1);
    const doneMs = Math.max(readyMs, timing?.endMs ?? readyMs);
    events.push({ task: node.task, instance, timing, upstream, releaser, readyMs, doneMs });
  }

  const cleared = record.instances.some((instance) => wasCleared(instance, startMs));
  if (cleared) warnings.push('This run was cleared, so only its last pass is traced, and it stays out of baselines.');
  if (contradicted.length > 0) {
    const pairs = someOf([...new Set(contradicted)]);
    warnings.push(
      `Tasks began before an upstream ended (${pairs}). Those dependencies are ignored as newer than the run.`,
    );
  }
  if (skewed.length > 0) {
    warnings.push(`The dates of ${someOf([...new Set(skewed)])} run backwards. Workers' clocks may differ.`);
  }
  return { record, startMs, tasks, events, cleared, warnings };
}

function firstToFire(upstream: number[], events: readonly Event[], states: readonly (string | null)[]): number[] {
  const fired = upstream.filter((index) => !events[index]!.instance || states.includes(events[index]!.instance.state));
  const first = maxBy(fired, (index) => -events[index]!.doneMs);
  return first === undefined ? upstream : [first];
}
