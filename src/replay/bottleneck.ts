import { greatest, group, groups, sum } from 'd3-array';
import type { Basis, Chain, ChainSegment } from '../model/comparison.js';
import type { Edit } from '../model/edit.js';
import type { Bottleneck } from '../model/forecast.js';
import type { Workload } from '../model/workload.js';
import { median } from '../statistics/summary.js';
import { applyEdits } from './edits.js';
import { replay } from './replay.js';
import { pathOf } from './schedule.js';

/** Each costs a replay of its night. One or two of them may be wild. */
const NIGHTS = 5;

type NamedSegment = Omit<ChainSegment, 'key' | 'isLink'> & { name: string };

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
  const inDag = bottleneckAlong(
    pathOf(replay(workload, endTaskId)).map(({ task, readySeconds, startSeconds, endSeconds, fullLimit }) => ({
      task,
      name: task.id,
      seconds: endSeconds - startSeconds,
      slotWaitSeconds: startSeconds - readySeconds,
      fullLimit,
    })),
  );
  const path = chain?.path(night) ?? [];
  // By itself, a run's sensor waits as long as it did, wherever the run or its data has moved.
  const isOwn = path.length === 0 || (inDag?.kind !== 'sensor' && path.every(({ key }) => key === chain?.key));
  if (isOwn) return inDag;
  return bottleneckAlong(
    path.map((segment) => ({
      ...segment,
      name: segment.key === chain?.key ? segment.task.id : `${segment.key}:${segment.task.id}`,
    })),
  );
}

function bottleneckAlong(path: readonly NamedSegment[]): Bottleneck | undefined {
  // A wait behind one task is as long as that task, and is then the one that is named.
  const limits = path.flatMap((segment) => limitOf(segment) ?? []);
  return greatest([...limits, ...tasksAmong(path)], ({ seconds }) => seconds);
}

/** A task in a loop is on the path once for each iteration. */
function tasksAmong(path: readonly NamedSegment[]): Bottleneck[] {
  return groups(path, (step) => (step.task.iterations ? step.name : step)).map(([, steps]) => {
    const { task, name } = steps[0]!;
    return { kind: task.mode === 'sensor' ? 'sensor' : 'task', name, seconds: sum(steps, ({ seconds }) => seconds) };
  });
}

function limitOf({ task, name, fullLimit: kind, slotWaitSeconds: seconds }: NamedSegment): Bottleneck | undefined {
  if (kind === 'pool') return { kind, name: task.pool, seconds };
  if (kind === 'max_active_tis_per_dag') return { kind: 'task', name, seconds };
  return kind && { kind, seconds };
}
