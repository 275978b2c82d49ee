import TinyQueue from 'tinyqueue';
import type { Plan } from '../model/profile.js';
import { expand, invert } from './network.js';
import { slackOf } from './slack.js';

export interface ReplayOptions {
  hopSeconds: number;
  endTaskId?: string;
}

export interface Replay {
  seconds: number;
  /** The least slack among each task's instances. */
  slackByTask(): Map<string, number>;
}

interface Pool {
  free: number;
  size: number;
  waiting: TinyQueue<number>;
}

/**
 * Plays a plan on a quiet Airflow. A released instance takes its slots as soon as they are free,
 * higher priority first, and holds them for one scheduler hop plus its work.
 */
export function replay({ tasks, limits }: Plan, { hopSeconds, endTaskId }: ReplayOptions): Replay {
  const { nodes, exits } = expand(tasks, (task) => tasks[task]!.workSeconds.length);
  const taskOf = nodes.map((node) => tasks[node.task]!);
  const work = nodes.map((node, index) => taskOf[index]!.workSeconds[node.item] ?? null);
  const seconds = work.map((value) => (value === null ? 0 : value + hopSeconds));
  const downstreams = invert(nodes.map((node) => node.upstream));
  const pending = nodes.map(({ upstream, release }) => Math.min(upstream.length, release === 'first' ? 1 : Infinity));
  const ends = nodes.map(() => 0);
  const startedBy = nodes.map(() => -1);

  const byPriority = (a: number, b: number): number => taskOf[b]!.priority - taskOf[a]!.priority || a - b;
  const pools = new Map<string, Pool>();
  for (const { pool } of tasks) {
    const size = Math.max(1, limits.poolSlots.get(pool) ?? Infinity);
    if (!pools.has(pool)) pools.set(pool, { size, free: size, waiting: new TinyQueue<number>([], byPriority) });
  }
  const poolOf = (node: number): Pool => pools.get(taskOf[node]!.pool)!;
  const slotsOf = (node: number): number =>
    work[node] === null ? 0 : Math.min(taskOf[node]!.slots, poolOf(node).size);
  const running = new TinyQueue<number>([], (a, b) => ends[a]! - ends[b]! || a - b);
  let places = Math.max(1, limits.maxActiveTasks ?? Infinity);
  let now = 0;
  let lastDone = -1;

  const start = (node: number): void => {
    ends[node] = now + seconds[node]!;
    startedBy[node] = lastDone;
    running.push(node);
  };
  const release = (node: number): void => (slotsOf(node) > 0 ? poolOf(node).waiting.push(node) : start(node));
  const nextToAdmit = (): number | undefined => {
    let best: number | undefined;
    for (const { waiting, free } of pools.values()) {
      const node = waiting.peek();
      if (node !== undefined && slotsOf(node) <= free && (best === undefined || byPriority(node, best) < 0))
        best = node;
    }
    return best;
  };

  pending.forEach((count, node) => count === 0 && release(node));
  for (;;) {
    // All that ends at this instant is released before any slot is given away.
    while (running.length > 0 && ends[running.peek()!]! <= now) {
      lastDone = running.pop()!;
      if (slotsOf(lastDone) > 0) places++;
      poolOf(lastDone).free += slotsOf(lastDone);
      for (const next of downstreams[lastDone]!) if (--pending[next]! === 0) release(next);
    }
    for (let node; places > 0 && (node = nextToAdmit()) !== undefined; places--) {
      poolOf(node).waiting.pop();
      poolOf(node).free -= slotsOf(node);
      start(node);
    }
    if (running.length === 0) break;
    now = ends[running.peek()!]!;
  }

  const exit = exits[tasks.findIndex((task) => task.id === endTaskId)];
  return {
    seconds: exit === undefined ? now : ends[exit]!,
    slackByTask: (): Map<string, number> => {
      const upstreams = nodes.map(({ upstream, release: rule }, node) => {
        const startSeconds = ends[node]! - seconds[node]! + 1e-9;
        const needed = rule === 'all' ? upstream : upstream.filter((other) => ends[other]! <= startSeconds).slice(0, 1);
        const waitedForSlot = needed.every((other) => ends[other]! < startSeconds - 1e-6) && startedBy[node]! >= 0;
        return waitedForSlot ? [...needed, startedBy[node]!] : needed;
      });
      const slack = new Map<string, number>();
      slackOf({ upstreams, seconds }, exit === undefined ? undefined : new Set([exit])).slackSeconds.forEach(
        (value, node) => {
          const { id } = taskOf[node]!;
          if (work[node] !== null) slack.set(id, Math.min(value, slack.get(id) ?? Infinity));
        },
      );
      return slack;
    },
  };
}
