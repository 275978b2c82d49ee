import { greatest, group, groups, sum } from 'd3-array';
import type { Booking } from '../model/booking.js';
import type { Basis, Chain, ChainSegment } from '../model/comparison.js';
import type { Edit } from '../model/edit.js';
import type { Bottleneck } from '../model/forecast.js';
import type { Workload, WorkloadTask } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { applyEdits } from './edits.js';
import { replay } from './replay.js';
import { pathOf, type Schedule } from './schedule.js';
import { needsSlots } from './slots.js';

/** Each costs a replay of its night. One or two of them may be wild. */
const NIGHTS = 5;

/** What holds the end up most on most of the newest nights, with some edits made. */
export function bottleneckOf(
  { workloads, chain }: Basis,
  edits: readonly Edit[],
  endTaskId: string | undefined,
): Bottleneck | undefined {
  const nights = [...workloads.entries()].slice(-NIGHTS).reverse();
  const all = nights.flatMap(
    ([index, workload]) => bottleneckOn(applyEdits(workload, edits), endTaskId, chain, index) ?? [],
  );
  const alike = group(all, (bottleneck) => JSON.stringify({ ...bottleneck, seconds: 0 }));
  const usual = greatest(alike.values(), ({ length }) => length) ?? [];
  return usual[0] && { ...usual[0], seconds: median(usual.map(({ seconds }) => seconds)) };
}

/** The longest task on the path, or the limit that the path waits for, whichever takes more of it. */
function bottleneckOn(
  workload: Workload,
  endTaskId: string | undefined,
  chain: Chain | undefined,
  night: number,
): Bottleneck | undefined {
  const inDag = bottleneckWithin(workload, endTaskId);
  const path = chain?.path(night) ?? [];
  // By itself, a run's sensor waits as long as it did, wherever the run or its data has moved.
  const isOwn = path.length === 0 || (inDag?.kind !== 'sensor' && path.every(({ key }) => key === chain?.key));
  if (isOwn) return inDag;
  const across = bottleneckAcross(path, chain?.key);
  // The chain's path does not tell which limit a task waited for, and the run's own replay does.
  const isOwnWait =
    inDag?.kind === 'max_active_tasks' && across?.kind === 'pool' && inDag.seconds >= across.seconds / 2;
  return isOwnWait ? inDag : across;
}

function bottleneckWithin(workload: Workload, endTaskId: string | undefined): Bottleneck | undefined {
  const schedule = replay(workload, endTaskId);
  const path = pathOf(schedule);
  const candidates = tasksAmong(
    path.map(({ task, startSeconds, endSeconds }) => ({ task, name: task.id, seconds: endSeconds - startSeconds })),
  );
  const longestWait = greatest(path, waitOf);
  if (longestWait && waitOf(longestWait) > 0) candidates.push(limitBehind(longestWait, schedule, workload));
  return greatest(candidates, ({ seconds }) => seconds);
}

/** A task in a loop is on the path once for each iteration. */
function tasksAmong(path: readonly { task: WorkloadTask; name: string; seconds: number }[]): Bottleneck[] {
  return groups(path, (step) => (step.task.iterations ? step.name : step)).map(([, steps]) => {
    const { task, name } = steps[0]!;
    return { kind: task.mode === 'sensor' ? 'sensor' : 'task', name, seconds: sum(steps, ({ seconds }) => seconds) };
  });
}

function waitOf({ readySeconds, startSeconds }: Booking): number {
  return startSeconds - readySeconds;
}

function limitBehind(waiter: Booking, { bookings }: Schedule, { limits }: Workload): Bottleneck {
  const { id, pool, slots, maxActive } = waiter.task;
  const seconds = waitOf(waiter);
  const isHolding = ({ task, workSeconds, startSeconds, endSeconds }: Booking): boolean =>
    workSeconds !== null &&
    needsSlots(task, limits) &&
    startSeconds < waiter.startSeconds &&
    endSeconds >= waiter.startSeconds;
  let used = 0;
  for (const booking of bookings) if (booking.task.pool === pool && isHolding(booking)) used += booking.task.slots;
  if (used + slots > (limits.poolSlots.get(pool) ?? Infinity)) return { kind: 'pool', name: pool, seconds };
  return maxActive === null ? { kind: 'max_active_tasks', seconds } : { kind: 'task', name: id, seconds };
}

function bottleneckAcross(path: readonly ChainSegment[], ownKey: string | undefined): Bottleneck | undefined {
  const pools = path.map(({ task, slotWaitSeconds }): Bottleneck => ({
    kind: 'pool',
    name: task.pool,
    seconds: slotWaitSeconds,
  }));
  const named = path.map(({ key, task, seconds }) => ({
    task,
    name: key === ownKey ? task.id : `${key}:${task.id}`,
    seconds,
  }));
  return greatest([...pools, ...tasksAmong(named)], ({ seconds }) => seconds);
}
