import { bisectRight, max } from 'd3-array';
import type { Ledger } from '../model/ledger.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import { DEFAULT_POOL } from '../model/run.js';
import { upstreamsOf } from '../model/workload.js';
import { isOnWorker } from './slots.js';

/** Airflow's own default, for each scheduler. */
export const USUAL_PARALLELISM = 32;
/** A scheduler gives a free slot away within a few loops. */
export const PROMPT_SECONDS = 3;
/** Fewer waits at the peak than this may be chance. */
export const FEWEST_WAITS_AT_PEAK = 3;

/** How many tasks of some recorded runs were on workers at each moment. */
export class WorkerUse {
  /** The most at once. */
  readonly peak: number = 0;
  private readonly taken: Float64Array;
  private readonly freed: Float64Array;

  /** `originOf` gives the second at which a run started. `placesOf` gives what one instance of a task counts for. */
  constructor(
    runs: Iterable<Profile>,
    originOf: (run: Profile) => number,
    placesOf = (task: ProfileTask): number => Number(isOnWorker(task)),
  ) {
    const taken: number[] = [];
    const freed: number[] = [];
    for (const run of runs) {
      const originSeconds = originOf(run);
      for (const task of run.tasks) {
        const { admittedSeconds = [], endedSeconds = [] } = task;
        const places = placesOf(task);
        for (let item = 0; item < admittedSeconds.length && places > 0; item++) {
          const [admitted, ended] = [admittedSeconds[item], endedSeconds[item]];
          if (admitted == null || ended == null) continue;
          for (let place = 0; place < places; place++) {
            taken.push(originSeconds + admitted);
            freed.push(originSeconds + ended);
          }
        }
      }
    }
    this.taken = new Float64Array(taken).sort();
    this.freed = new Float64Array(freed).sort();
    for (let index = 0, ended = 0; index < taken.length; index++) {
      while (ended < freed.length && this.freed[ended]! <= this.taken[index]!) ended++;
      this.peak = Math.max(this.peak, index + 1 - ended);
    }
  }

  busyAt(seconds: number): number {
    return bisectRight(this.taken, seconds) - bisectRight(this.freed, seconds);
  }
}

/** As the user gave it, or as Airflow last showed it. */
export function parallelismOf(ledger: Ledger, runs: readonly Profile[]): number | undefined {
  return ledger.parallelism ?? runs.findLast(({ setup }) => setup)?.setup?.parallelism ?? undefined;
}

const spares = new WeakMap<Ledger, number>();

/**
 * How many more tasks could have run at the busiest moment of a whole Airflow, as far as that is known.
 * Negative if its workers or its default pool may have held a task up.
 */
export function spareWorkersIn(ledger: Ledger): number {
  if (!spares.has(ledger)) {
    const runs = ledger.keys.flatMap((key) => ledger.factsOf(key).profiles);
    const use = new WorkerUse(runs, ({ startMs }) => startMs / 1000);
    const parallelism = parallelismOf(ledger, runs) ?? Math.max(USUAL_PARALLELISM, use.peak);
    const room = Math.min(parallelism, ledger.pools.poolSlots.get(DEFAULT_POOL) ?? Infinity);
    // An older history has no dates.
    const mayBeFull = use.peak === 0 || waitsAtPeak(runs, use) >= FEWEST_WAITS_AT_PEAK;
    spares.set(ledger, mayBeFull ? -1 : room - use.peak);
  }
  return spares.get(ledger)!;
}

/** The tasks that were let in late, and at the very moment when the peak eased. */
function waitsAtPeak(runs: readonly Profile[], use: WorkerUse): number {
  let count = 0;
  for (const { tasks, startMs } of runs) {
    for (const task of tasks) {
      const admitted = task.admittedSeconds?.at(-1);
      if (admitted == null || use.busyAt(startMs / 1000 + admitted - PROMPT_SECONDS) < use.peak) continue;
      const upstreams = tasks.filter(({ id }) => upstreamsOf(task).includes(id));
      const readySeconds = max(upstreams, ({ endedSeconds = [] }) => max(endedSeconds, (ended) => ended)) ?? 0;
      if (admitted - readySeconds > 2 * PROMPT_SECONDS) count++;
    }
  }
  return count;
}
