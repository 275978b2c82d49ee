// What became of each deadline, from what the scheduler did and not from what its API shows.
import { DateTime } from 'luxon';
import { DAY, HOUR, MINUTE } from './clock.js';
import type { Instance, Run, Scheduler } from './scheduler.js';
import type { Promised } from './team.js';

export interface Truth {
  deadlineMs: number;
  dueMs: number;
  status: 'met' | 'late' | 'failed' | 'absent';
  finishMs?: number;
  run?: Run;
}

const WINDOW = 18 * HOUR;
const headOf = (run: Run): Run => (run.source ? headOf(run.source.run) : run);

export class Witness {
  /** When each run first gave what was promised of it. */
  private readonly deliveries = new Map<Run, number>();

  constructor(
    private readonly scheduler: Scheduler,
    promises: readonly Promised[],
  ) {
    scheduler.onSuccess = (run: Run, { task }: Instance) => {
      const { endTaskId } = promises.find(({ dag }) => dag === run.dag) ?? {};
      const needed = run.instances.slice(0, endTaskId ? run.instances.findIndex((own) => own.task === task) : Infinity);
      const isEnd = endTaskId ? task.id === endTaskId : task === run.instances.at(-1)!.task;
      if (isEnd && needed.every(({ state }) => state === 'success') && !this.deliveries.has(run))
        this.deliveries.set(run, scheduler.nowMs);
    };
  }

  /** Those that have passed, oldest first. */
  deadlinesOf({ dag, head, time, minutes }: Promised): Truth[] {
    const { nowMs, ticks, runs, major } = this.scheduler;
    const dues = ticks.get(head.id)!;
    const owed: { deadlineMs: number; dueMs: number; untilMs: number }[] = [];
    for (const [index, dueMs] of (minutes ? dues : []).entries())
      owed.push({ dueMs, deadlineMs: dueMs + minutes! * MINUTE, untilMs: dues[index + 1] ?? Infinity });
    for (let ms = (dues[0] ?? nowMs) - DAY; time && ms < nowMs + DAY; ms += DAY) {
      const day = DateTime.fromMillis(ms, { zone: 'UTC' }).setZone(time.zone, { keepLocalTime: true });
      const at = day.set({ hour: time.hour, minute: time.minute, second: 0, millisecond: 0 });
      const [deadlineMs, nextMs] = [at.toMillis(), at.plus({ days: 1 }).toMillis()];
      const ofDay = dues.filter((dueMs) => dueMs >= deadlineMs - WINDOW && dueMs < nextMs - WINDOW);
      const dueMs = ofDay.findLast((own) => own < deadlineMs) ?? ofDay[0];
      // A person can stand in for it until the next run is due.
      const untilMs = dues.find((own) => own > Math.max(deadlineMs, dueMs!)) ?? Infinity;
      if (dueMs !== undefined) owed.push({ deadlineMs, dueMs, untilMs });
    }

    const own = runs.get(dag.id)!.filter(({ type }) => type !== 'backfill');
    return owed
      .filter(({ deadlineMs }) => deadlineMs < nowMs)
      .map(({ deadlineMs, dueMs, untilMs }): Truth => {
        const forIt = own.filter((run) => {
          const first = headOf(run);
          const madeMs = first.type === 'scheduled' ? first.madeMs : first.dueMs;
          // Airflow 2 does not say when a person asked for a run, so there it counts from its start.
          const startedMs = major === 2 && first.type === 'manual' ? first.firstStartMs : undefined;
          const askedMs = first.isExtra ? (startedMs ?? madeMs) : first.dueMs;
          return first.isExtra ? askedMs >= dueMs && askedMs < untilMs : Math.abs(askedMs - dueMs) < 1000;
        });
        const finishMs = Math.min(...forIt.map((run) => this.deliveries.get(run) ?? Infinity));
        const run = forIt.find((other) => this.deliveries.get(other) === finishMs) ?? forIt[0];
        if (finishMs < Infinity)
          return { deadlineMs, dueMs, run, finishMs, status: finishMs <= deadlineMs ? 'met' : 'late' };
        const status = forIt.some(({ endMs }) => endMs === null) ? 'late' : run ? 'failed' : 'absent';
        return { deadlineMs, dueMs, run, status };
      });
  }
}
