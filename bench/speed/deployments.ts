// Two large Airflows for the simulator.
import { dailyAt, every } from '../../test/months/clock.js';
import type { Dag, Task } from '../../test/months/scheduler.js';

/** `width` lines of tasks side by side, each after one or two of the row before. */
function tasksOf(count: number, seconds: number, width: number, pool?: string): Task[] {
  return Array.from({ length: count }, (_, index) => ({
    id: `t${index}`,
    seconds: seconds * (0.5 + ((37 * index) % 10) / 10),
    after: index < width ? [] : [...new Set([`t${index - width}`, `t${index - Math.max(1, width - 1)}`])],
    pool,
    isOutlet: index === count - 1,
  }));
}

const many = (count: number, dagOf: (index: number) => Dag) =>
  Array.from({ length: count }, (_, index) => dagOf(index));
const hourly = (minute: number) => dailyAt(0, minute, { hours: every(1, 24) });
const fiveMinutes = dailyAt(0, 0, { minutes: every(5, 60), hours: every(1, 24) });
/** In each four, a chain by assets. */
const nightly = (index: number, count: number, pool: string): Dag => ({
  id: `nightly_${index}`,
  ...(index % 4 === 0 ? { clock: dailyAt(index % 5) } : { upstreamId: `nightly_${index - 1}` }),
  tasks: tasksOf(count, 120, 4, pool),
});

export const DEPLOYMENTS: Record<string, { title: string; dags: Dag[] }> = {
  frequent: {
    title: '20 five-minute, 50 hourly, 20 nightly',
    dags: [
      ...many(20, (index) => ({ id: `often_${index}`, clock: fiveMinutes, tasks: tasksOf(3, 20, 1) })),
      ...many(50, (index) => ({ id: `hourly_${index}`, clock: hourly(index), tasks: tasksOf(8, 60, 2) })),
      ...many(20, (index) => nightly(index, 40, 'pool_0')),
    ],
  },
  wide: {
    title: '270 nightly, 30 hourly',
    dags: [
      ...many(270, (index) => nightly(index, 61, `pool_${Math.floor(index / 28)}`)),
      ...many(30, (index) => ({ id: `hourly_${index}`, clock: hourly(index), tasks: tasksOf(5, 120, 2) })),
    ],
  },
};
