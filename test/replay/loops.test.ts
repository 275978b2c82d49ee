import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Workload, WorkloadTask } from '../../src/model/workload.js';
import { applyEdits } from '../../src/replay/edits.js';
import { makespanUnder } from '../../src/replay/makespan.js';
import { secondsOf } from '../../src/replay/replay.js';

const QUEUEING = { pool: 'pool', slots: 1, priority: 0, maxActive: null, mode: 'worker', release: 'all' } as const;
const task = (id: string, after: string[], workSeconds: number[]): WorkloadTask => ({
  ...QUEUEING,
  id,
  after,
  afterItem: [],
  workSeconds,
});
/** `work` has the items of each iteration. */
const looped = (id: string, after: string[], work: number[][]): WorkloadTask => ({
  ...task(id, after, work.flat()),
  iterations: { loopId: 'loop', numbers: work.flatMap((items, index) => items.map(() => index + 1)) },
});
const workloadOf = (tasks: WorkloadTask[]): Workload => ({
  tasks,
  limits: { maxActiveTasks: null, poolSlots: new Map(), deferredPools: [] },
  hopSeconds: 0,
  markerSeconds: 0,
});

test('a loop takes as long as its iterations written out one after another', () => {
  const items = fc.array(fc.integer({ min: 1, max: 50 }), { maxLength: 3 });
  const body = fc.array(
    fc.record({ after: fc.array(fc.nat(4), { maxLength: 2 }), work: fc.array(items, { minLength: 3, maxLength: 3 }) }),
    { minLength: 1, maxLength: 5 },
  );
  const property = fc.property(body, (parts) => {
    const upstreams = (index: number) => [...new Set(parts[index]!.after)].filter((other) => other < index);
    const copy = (iteration: number, entry: string) => [
      ...parts.map(({ work }, index) =>
        task(
          `${index}.${iteration}`,
          [entry, ...upstreams(index).map((other) => `${other}.${iteration}`)],
          work[iteration]!,
        ),
      ),
      task(
        `gate.${iteration}`,
        parts.map((_, index) => `${index}.${iteration}`),
        [2],
      ),
    ];
    const writtenOut = [
      task('start', [], [7]),
      ...copy(0, 'start'),
      ...copy(1, 'gate.0'),
      ...copy(2, 'gate.1'),
      task('end', ['gate.2'], [5]),
    ];
    const loop = [
      task('start', [], [7]),
      ...parts.map(({ work }, index) => looped(`${index}`, ['start', ...upstreams(index).map(String)], work)),
      looped(
        'gate',
        parts.map((_, index) => `${index}`),
        [[2], [2], [2]],
      ),
      task('end', ['gate'], [5]),
    ];
    expect(secondsOf(workloadOf(loop))).toBe(secondsOf(workloadOf(writtenOut)));
  });
  fc.assert(property, { seed: 34, numRuns: 200 });
});

const LOOP = workloadOf([
  looped('left', [], [[10], [10], [10]]),
  looped('right', [], [[4, 4], [4], [4]]),
  looped('gate', ['left', 'right'], [[1], [1], [1]]),
]);

test('an edit is paid for in every iteration', () => {
  expect(secondsOf(LOOP)).toBe(33);
  expect(secondsOf(applyEdits(LOOP, [{ kind: 'add-dependency', taskId: 'right', upstreamId: 'left' }]))).toBe(45);
  expect(secondsOf(applyEdits(LOOP, [{ kind: 'split', taskId: 'left', parts: 2 }]))).toBe(18);
  expect(LOOP.tasks.map(makespanUnder(LOOP))).toEqual([30, 12, 3]);
});

test('a task that has never run is in the loop if it lies between two of its tasks', () => {
  const between = applyEdits(LOOP, [
    { kind: 'add', task: task('new', ['left'], [0]) },
    { kind: 'add-dependency', taskId: 'right', upstreamId: 'new' },
  ]);
  expect(secondsOf(between)).toBe(45);
});
