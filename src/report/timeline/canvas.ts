import { max } from 'd3-array';
import { upstreamsOf, type Wiring } from '../../model/workload.js';
import type { Profile } from '../../model/profile.js';
import type { DrawnTask, Interval, LimitUse, Timeline } from '../../model/timeline.js';
import type { Schedule } from '../../replay/schedule.js';

/** Each costs a few bytes for every task of the page. */
const HISTORY_RUNS = 20;

export const DAG_LIMIT = 'max_active_tasks';
/** Further from its limit than this, the DAG's own count would only repeat the pools' charts. */
const NOTABLE_FULLNESS = 0.5;

type Parts = Pick<Timeline, 'runs' | 'tasks' | 'bars' | 'upstreams' | 'path' | 'limits'>;

/** What a run is shown beside. */
export interface Backdrop {
  usual?: Schedule;
  history: readonly Profile[];
}

/** Nobody reads a chart to the millisecond, and each digit is in the file thousands of times. */
export function rounded(seconds: number): number {
  return Math.round(seconds * 100) / 100 + 0;
}

/** Gathers the parts that real and replayed timelines share. */
export class Canvas {
  readonly drawn: Omit<Parts, 'limits'> = { runs: [], tasks: [], bars: [], upstreams: [], path: [] };
  private readonly upstreamIndexes = new Map<string, number>();
  private readonly changes = new Map<string, { size?: number; bySecond: Map<number, number> }>();

  /** Returns the index of each task, by its id. `tasks` come after their upstreams. */
  addRun(run: Timeline['runs'][number], tasks: readonly Wiring[], backdrop?: Backdrop): Map<string, number> {
    const { drawn } = this;
    const usual = spansOf(backdrop?.usual);
    const history = historyOf(backdrop?.history ?? []);
    const indexes = new Map<string, number>();
    for (const task of tasks) {
      const upstreams = this.indexOfList(upstreamsOf(task).flatMap((id) => indexes.get(id) ?? []));
      const own: DrawnTask = { run: drawn.runs.length, id: task.id, upstreams };
      indexes.set(task.id, drawn.tasks.length);
      drawn.tasks.push({ ...own, usual: usual.get(task.id), history: history.get(task.id) });
    }
    drawn.runs.push(run);
    return indexes;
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

/** From each task's first start on a worker to its last end. */
function spansOf(schedule: Schedule | undefined): Map<string, Interval> {
  const spans = new Map<string, Interval>();
  for (const { task, workSeconds, startSeconds, ownSeconds, endSeconds } of schedule?.bookings ?? []) {
    if (workSeconds === null) continue;
    const [first, last] = spans.get(task.id) ?? [Infinity, 0];
    const begins = rounded(startSeconds + ownSeconds - workSeconds);
    spans.set(task.id, [Math.min(first, begins), Math.max(last, rounded(endSeconds))]);
  }
  return spans;
}

function historyOf(runs: readonly Profile[]): Map<string, number[]> {
  const history = new Map<string, number[]>();
  for (const { tasks } of runs.slice(-HISTORY_RUNS)) {
    for (const { id, workSeconds, sensorSeconds } of tasks) {
      const seconds = max(workSeconds, (own) => own);
      if (seconds === undefined) continue;
      if (!history.has(id)) history.set(id, []);
      history.get(id)!.push(Math.round((seconds + sensorSeconds) * 10) / 10);
    }
  }
  return history;
}
