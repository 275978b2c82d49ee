import { max } from 'd3-array';
import type { Booking } from '../../model/booking.js';
import type { Cause } from '../../model/cause.js';
import type { DrawnRun, Interval, LimitUse, Timeline } from '../../model/timeline.js';
import { someOf } from '../../model/wording.js';
import { upstreamsOf, type Wiring } from '../../model/workload.js';

export const THE_CAUSE = 'the cause';
export const DAG_LIMIT = 'max_active_tasks';
/** Further from its limit than this, the DAG's own count would only repeat the pools' charts. */
const NOTABLE_FULLNESS = 0.5;

type Parts = Pick<Timeline, 'runs' | 'tasks' | 'bars' | 'upstreams' | 'links' | 'limits'>;

/** Nobody reads a chart to the millisecond, and each digit is in the file thousands of times. */
export function rounded(seconds: number): number {
  return Math.round(seconds * 100) / 100 + 0;
}

/** Gathers the parts that real and replayed timelines share. */
export class Canvas {
  readonly drawn: Omit<Parts, 'limits'> = { runs: [], tasks: [], bars: [], upstreams: [], links: [] };
  private readonly upstreamIndexes = new Map<string, number>();
  private readonly changes = new Map<string, { size?: number; bySecond: Map<number, number> }>();

  /** Returns the index of each task, by its id. `tasks` come after their upstreams. */
  addRun(run: DrawnRun, tasks: readonly Wiring[], usual?: ReadonlyMap<string, Interval>): Map<string, number> {
    const { drawn } = this;
    const indexes = new Map<string, number>();
    for (const task of tasks) {
      const upstreams = this.indexOfList(upstreamsOf(task).flatMap((id) => indexes.get(id) ?? []));
      indexes.set(task.id, drawn.tasks.length);
      drawn.tasks.push({ run: drawn.runs.length, id: task.id, upstreams, usual: usual?.get(task.id) });
    }
    drawn.runs.push(run);
    return indexes;
  }

  /** For a run of which only some tasks are known, and not how they are wired. */
  addLoneTasks(run: DrawnRun, ids: Iterable<string>): Map<string, number> {
    return this.addRun(
      run,
      [...ids].map((id) => ({ id, after: [], afterItem: [], release: 'all' })),
    );
  }

  /** Gives a cause's task the usual times of its steps, draws a new wait, and returns the cause's place. */
  markCause(indexes: ReadonlyMap<string, number> | undefined, cause: Cause | undefined): Timeline['focus'] {
    const index = indexes?.get(cause?.taskId ?? '');
    const task = this.drawn.tasks[index ?? -1];
    if (!task || !cause) return undefined;
    task.usualSteps = cause.steps?.flatMap(({ name, fromSeconds }) =>
      fromSeconds === null ? [] : [[name, fromSeconds]],
    );
    const place = { run: task.run, task: index, step: (cause.step ?? cause.leadingSteps?.[0])?.name };
    if (cause.kind !== 'new_dependency') return { ...place, cause: THE_CAUSE };

    const { others = [] } = cause;
    for (const name of others) {
      const from = cause.step ? { ...place, step: name } : { run: task.run, task: indexes?.get(name) };
      if (from.task !== undefined) this.drawn.links.push({ from, to: place });
    }
    return { ...place, cause: `${THE_CAUSE}: now waits for ${someOf(others, 2)}` };
  }

  hold(name: string, size: number | undefined, slots: number, [startSeconds, endSeconds]: Interval): void {
    if (!(endSeconds > startSeconds)) return;
    if (!this.changes.has(name)) this.changes.set(name, { size, bySecond: new Map() });
    const { bySecond } = this.changes.get(name)!;
    bySecond.set(startSeconds, (bySecond.get(startSeconds) ?? 0) + slots);
    bySecond.set(endSeconds, (bySecond.get(endSeconds) ?? 0) - slots);
  }

  parts(): Parts {
    const limits = [...this.changes].map(([name, { size, bySecond }]): LimitUse => {
      const levels: LimitUse['levels'] = [];
      let used = 0;
      for (const [seconds, change] of [...bySecond].sort(([a], [b]) => a - b)) {
        used += change;
        if (change !== 0) levels.push([seconds, used]);
      }
      return { name, size, levels };
    });
    const fullnessOf = ({ size = Infinity, levels }: LimitUse): number => (max(levels, ([, used]) => used) ?? 0) / size;
    const telling = limits.filter((limit) => limit.name !== DAG_LIMIT || fullnessOf(limit) >= NOTABLE_FULLNESS);
    return { ...this.drawn, limits: telling.sort((a, b) => fullnessOf(b) - fullnessOf(a)) };
  }

  private indexOfList(list: number[]): number {
    const key = list.join();
    if (!this.upstreamIndexes.has(key)) {
      this.upstreamIndexes.set(key, this.drawn.upstreams.length);
      this.drawn.upstreams.push(list);
    }
    return this.upstreamIndexes.get(key)!;
  }
}

/** From each task's first start on a worker to its last end, counted from `zeroSeconds`. */
export function spansOf(bookings: readonly Booking[], zeroSeconds = 0): Map<string, Interval> {
  const spans = new Map<string, Interval>();
  for (const { task, workSeconds, startSeconds, ownSeconds, endSeconds } of bookings) {
    if (workSeconds === null || endSeconds === Infinity) continue;
    const [first, last] = spans.get(task.id) ?? [Infinity, -Infinity];
    const begins = rounded(Math.min(endSeconds, startSeconds + ownSeconds - workSeconds) - zeroSeconds);
    spans.set(task.id, [Math.min(first, begins), Math.max(last, rounded(endSeconds - zeroSeconds))]);
  }
  return spans;
}
