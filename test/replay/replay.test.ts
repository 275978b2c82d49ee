import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Edit } from '../../src/model/edit.js';
import type { Limits } from '../../src/model/run.js';
import type { Workload, WorkloadTask } from '../../src/model/workload.js';
import { applyEdits } from '../../src/replay/edits.js';
import { price } from '../../src/replay/price.js';
import { replay, Replayer, secondsOf } from '../../src/replay/replay.js';
import { pathOf, slackByTask } from '../../src/replay/schedule.js';
import { withItsWaits } from '../../src/replay/waits.js';
import { parseBaseline } from '../../src/store/format.js';
import { analyse } from '../../src/trace/analysis.js';
import { nightFile } from '../support/night.js';
import { instance, record, task } from '../support/records.js';
import { changed, LINE, runOf } from '../support/scenes.js';

const DEFAULTS = {
  after: [],
  afterItem: [],
  release: 'all',
  mode: 'worker',
  pool: 'a',
  slots: 1,
  priority: 0,
  maxActive: null,
} as const;
const job = (id: string, work: number | null | number[], rest: Partial<WorkloadTask> = {}): WorkloadTask => ({
  ...DEFAULTS,
  id,
  workSeconds: [work].flat(),
  ...rest,
});
const planOf = (tasks: WorkloadTask[], limits: Partial<Limits> = {}): Workload => ({
  tasks,
  limits: { maxActiveTasks: null, poolSlots: new Map(), deferredPools: [], ...limits },
  hopSeconds: 1,
  markerSeconds: 0.25,
});
const spans = (plan: Workload) =>
  replay(plan)
    .bookings.filter(({ workSeconds }) => workSeconds !== null)
    .map(
      ({ task, readySeconds, startSeconds, endSeconds }) => `${task.id} ${readySeconds} ${startSeconds}-${endSeconds}`,
    );
const pool = (slots: number) => ({ poolSlots: new Map([['a', slots]]) });

describe('the schedule', () => {
  test('lets a small task pass one that does not fit', () => {
    const plan = planOf(
      [job('long', 9, { priority: 9 }), job('wide', 1, { slots: 2, priority: 5 }), job('small', 4)],
      pool(2),
    );
    expect(spans(plan)).toEqual(['long 0 0-10', 'wide 0 10-12', 'small 0 0-5']);
    expect(Object.fromEntries(slackByTask(replay(plan)))).toMatchObject({ long: 0, wide: 0 });
  });

  test('gives markers and sensors no slot, and markers no worker', () => {
    const tasks = [
      job('busy', 9),
      job('mark', 0, { mode: 'marker' }),
      job('wait', 0, { mode: 'sensor', notBeforeSeconds: 7 }),
    ];
    expect(spans(planOf(tasks, { ...pool(1), maxActiveTasks: 1 }))).toEqual([
      'busy 0 0-10',
      'mark 0 0-0.25',
      'wait 0 0-7',
    ]);
  });

  test('counts a deferred task only in a pool that does, and never toward max_active_tasks', () => {
    const tasks = [job('a', 9, { mode: 'deferred', slots: 0 }), job('b', 9, { mode: 'deferred' })];
    const limits = [pool(1), { ...pool(1), deferredPools: ['a'] }, { maxActiveTasks: 1, deferredPools: ['a'] }];
    expect(limits.map((own) => secondsOf(planOf(tasks, own)))).toEqual([10, 20, 10]);
  });

  test('releases a task under one_success by the first upstream that ran', () => {
    const upstreams = [job('skipped', null), job('quick', [4, 19]), job('slow', 30)];
    const first = (after: string[], work: number[]) =>
      secondsOf(planOf([...upstreams, job('z', work, { after, release: 'first' })]), 'z');
    expect([
      first(['skipped', 'quick', 'slow'], [1]),
      first(['skipped', 'slow'], [1, 1]),
      first(['skipped'], [1]),
    ]).toEqual([7, 33, 2]);
  });

  test('runs a mapped group item by item', () => {
    const plan = planOf([job('a', [9, 0]), job('b', [0, 19], { afterItem: ['a'] }), job('aside', 4)]);
    expect([secondsOf(plan), secondsOf(plan, 'a'), secondsOf(plan, 'gone')]).toEqual([21, 10, 21]);
    expect(Object.fromEntries(slackByTask(replay(plan)))).toEqual({ a: 0, b: 0, aside: 16 });
    expect(slackByTask(replay(plan, 'a')).get('aside')).toBe(Infinity);
  });
});

/** Ticks second by second, and starts whichever released instance of the highest priority fits. */
function naiveSeconds({ tasks, limits }: Workload) {
  const all = tasks.flatMap((task) =>
    task.workSeconds.map((seconds, item, { length }) => ({
      ...task,
      seconds: seconds!,
      index: length > 1 ? item : -1,
      end: Infinity,
    })),
  );
  for (let now = 0; all.some(({ end }) => end === Infinity); now++) {
    for (;;) {
      const running = all.filter(({ end }) => end > now && end < Infinity);
      const released = all.filter(({ end, after, release }) => {
        const done = all.filter(({ id }) => after.includes(id)).map((other) => other.end <= now);
        return end === Infinity && (release === 'first' && done.length > 0 ? done.some(Boolean) : done.every(Boolean));
      });
      const used = (name: string) => running.reduce((total, own) => total + (own.pool === name ? own.slots : 0), 0);
      const fits = (own: WorkloadTask) =>
        used(own.pool) + own.slots <= limits.poolSlots.get(own.pool)! &&
        running.filter(({ id }) => id === own.id).length < (own.maxActive ?? Infinity);
      const next = released.sort((a, b) => b.priority - a.priority || a.index - b.index).find(fits);
      if (!next || running.length >= limits.maxActiveTasks!) break;
      next.end = now + 1 + next.seconds;
    }
  }
  return Math.max(...all.map(({ end }) => end));
}

test('the replay equals a second-by-second simulation under the same limits', () => {
  const task = fc.record({
    picks: fc.uniqueArray(fc.nat(11), { maxLength: 3 }),
    workSeconds: fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1, maxLength: 4 }),
    release: fc.constantFrom('all', 'first'),
    slots: fc.integer({ min: 1, max: 2 }),
    pool: fc.constantFrom('a', 'b'),
    priority: fc.nat(3),
    maxActive: fc.constantFrom(null, 1, 2),
  });
  const sizes = [fc.integer({ min: 1, max: 6 }), fc.integer({ min: 2, max: 5 })] as const;
  const property = fc.property(
    fc.array(task, { minLength: 1, maxLength: 10 }),
    ...sizes,
    (graph, maxActiveTasks, size) => {
      const tasks = graph.map(({ picks, ...rest }, index) =>
        job(`t${index}`, null, {
          ...rest,
          after: [...new Set(index > 0 ? picks.map((pick) => `t${pick % index}`) : [])],
        }),
      );
      const plan = planOf(tasks, { maxActiveTasks, poolSlots: new Map(['a', 'b'].map((name) => [name, size])) });
      const doubled = applyEdits(plan, [{ kind: 'scale', taskId: 't0', factor: 2 }]);
      expect([replay(plan).seconds, secondsOf(plan), secondsOf(doubled)]).toEqual(
        [plan, plan, doubled].map(naiveSeconds),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe('a price', () => {
  const plan = planOf([job('a', 9), job('b', [19, 4], { after: ['a'] }), job('c', 4), job('d', 9, { after: ['b'] })]);

  test.each<[Edit[], number]>([
    [[], 0],
    [[{ kind: 'scale', taskId: 'b', factor: 2 }], 19],
    [[{ kind: 'scale', taskId: 'c', factor: 2 }], 0],
    [[{ kind: 'scale', taskId: 'gone', factor: 2 }], 0],
    [[{ kind: 'lengthen', taskId: 'b', seconds: 7 }], 7],
    [[{ kind: 'lengthen', taskId: 'a', seconds: -99 }], -9],
    [[{ kind: 'set-work', taskId: 'c', workSeconds: [49] }], 10],
    [[{ kind: 'remove', taskId: 'b' }], -20],
    [
      [
        { kind: 'add', task: job('e', 4) },
        { kind: 'add-dependency', taskId: 'a', upstreamId: 'e' },
      ],
      5,
    ],
    [[{ kind: 'add-dependency', taskId: 'c', upstreamId: 'd' }], 5],
    [[{ kind: 'drop-dependency', taskId: 'd', upstreamId: 'b' }], -10],
    [
      [
        { kind: 'set-work', taskId: 'd', workSeconds: [0, 9] },
        { kind: 'add-dependency', taskId: 'd', upstreamId: 'b', byItem: true },
      ],
      -9,
    ],
    [[{ kind: 'configure', taskId: 'b', settings: { maxActive: 1 } }], 5],
    [[{ kind: 'pool-size', pool: 'a', slots: 1 }], 10],
    [[{ kind: 'max-active-tasks', count: 1 }], 10],
    [[{ kind: 'launch', seconds: 2 }], 6],
  ])('of %j is %i s', (edits, seconds) => {
    expect(price(edits, [plan], new Replayer(undefined)).seconds).toBe(seconds);
  });

  test('is the median over the runs, with a range', () => {
    const history = Array.from({ length: 11 }, (_, index) => planOf([job('a', 10 * index), job('b', 50)]));
    const figures = price([{ kind: 'scale', taskId: 'a', factor: 2 }], history, new Replayer(undefined));
    expect(figures).toEqual({ seconds: 50, lowSeconds: 0, highSeconds: 90 });
  });
});

test('a run with its own waits takes as long as it did, and its sensor ends when its data came', () => {
  const parts = {
    ...changed({ transform: { retry: 30 } }, LINE),
    wait: { seconds: 99, sensor: true, after: ['load'] },
  };
  const { profile } = runOf(parts, 0, { jitter: 0 });
  expect([secondsOf(profile), secondsOf(withItsWaits(profile)), secondsOf(withItsWaits(profile), 'load')]).toEqual([
    204, 333, 233,
  ]);
  expect(
    price([{ kind: 'scale', taskId: 'load', factor: 2 }], [withItsWaits(profile)], new Replayer(undefined)).seconds,
  ).toBe(0);
  const inFormat1 = { ...profile, tasks: profile.tasks.map((task) => ({ ...task, sensorEndSeconds: undefined })) };
  expect(secondsOf(withItsWaits(inFormat1))).toBe(333);
});

describe('edits', () => {
  const plan = planOf([job('a', [9, 0]), job('b', [0, 19]), job('c', [1, 1], { after: ['a'], afterItem: ['b'] })]);
  const after = (...edits: Edit[]) => applyEdits(plan, edits);

  test('split work, and hold a task until a time', () => {
    expect(after({ kind: 'split', taskId: 'a', parts: 3 }).tasks[0]!.workSeconds).toEqual([3, 3, 3, 0, 0, 0]);
    expect(secondsOf(after({ kind: 'not-before', taskId: 'a', seconds: 50 }))).toBe(52);
  });

  test('drop one dependency, of either kind, and keep the rest', () => {
    const without = (upstreamId: string) => after({ kind: 'drop-dependency', taskId: 'c', upstreamId }).tasks[2];
    expect([without('a'), without('b')]).toMatchObject([
      { after: [], afterItem: ['b'] },
      { after: ['a'], afterItem: [] },
    ]);
  });

  test('add a dependency on all items, and put the tasks in order', () => {
    const { tasks } = after(
      { kind: 'scale', taskId: 'a', factor: 1 },
      { kind: 'add-dependency', taskId: 'a', upstreamId: 'b' },
    );
    expect(tasks).toMatchObject([{ id: 'b' }, { id: 'a', after: ['b'], afterItem: [] }, { id: 'c' }]);
  });

  test('do not lengthen a task that did not run', () => {
    const edited = after({ kind: 'remove', taskId: 'a' }, { kind: 'lengthen', taskId: 'a', seconds: 5 });
    expect(edited.tasks[0]!.workSeconds.filter((seconds) => seconds !== null)).toEqual([]);
  });
});

test.each<Partial<WorkloadTask>>([
  { after: [] },
  { afterItem: ['b'] },
  { release: 'first' },
  { workSeconds: [1, 1, 50] },
  { id: 'other' },
])('a replay after that of a plan that differs only in %j is its own', (difference) => {
  const tasks = [job('a', 9), job('d', 3), job('b', [29, 0]), job('c', [40, 1], { after: ['a', 'd'] })];
  const other = planOf(tasks.with(3, { ...tasks[3]!, ...difference }));
  const end = other.tasks[3]!.id;
  const withTail = (plan: Workload) => ({ ...plan, tasks: [...plan.tasks, job('tail', 99)] });
  expect(secondsOf(planOf(tasks), 'c')).toBe(51);
  expect(secondsOf(withTail(other), end)).toBe(replay(other, end).seconds);
  expect(secondsOf(withTail(planOf(tasks)), 'c')).toBe(51);
  expect(secondsOf(planOf(tasks))).toBe(51);
  expect(secondsOf(other, end)).toBe(replay(other, end).seconds);
});

describe('a path', () => {
  const tasks = [job('a', 9), job('skipped', null, { after: ['a'] }), job('b', 4, { after: ['skipped'] })];
  const idsOf = (plan: Workload, end?: string) => pathOf(replay(plan, end)).map(({ task }) => task.id);

  test('passes over what did not run, and stops at the end task', () => {
    const plan = planOf([...tasks, job('c', 1, { after: ['b'] })]);
    expect([idsOf(plan), idsOf(plan, 'b')]).toEqual([
      ['a', 'b', 'c'],
      ['a', 'b'],
    ]);
    expect(Object.fromEntries(slackByTask(replay(plan, 'b')))).toEqual({ a: 0, b: 0, c: Infinity });
  });

  test('starts at a sensor that waited, whose upstreams have slack', () => {
    const sensor = job('wait', 0, { mode: 'sensor', after: ['b'], notBeforeSeconds: 100 });
    const plan = planOf([...tasks, sensor, job('c', 1, { after: ['wait'] })]);
    expect(idsOf(plan)).toEqual(['wait', 'c']);
    expect(slackByTask(replay(plan)).get('a')).toBe(84);
  });
});

test('slots go to no skipped task or sensor, and a deferred task passes one that max_active_tasks holds', () => {
  const tasks = [
    job('a', 9),
    job('skipped', null),
    job('b', 9),
    job('away', 4, { mode: 'deferred', after: ['skipped'] }),
    job('wait', 0, { mode: 'sensor' }),
  ];
  const plan = planOf(tasks, { ...pool(2), maxActiveTasks: 1, deferredPools: ['a'] });
  expect(spans(plan)).toEqual(['a 0 0-10', 'b 0 10-20', 'away 0 0-5', 'wait 0 0-1']);
});

test("a task's own limit frees up for items that are released later", () => {
  const plan = planOf([job('a', [0, 9, 9]), job('b', [4, 4, 4], { afterItem: ['a'], maxActive: 1 })]);
  expect(spans(plan).slice(3)).toEqual(['b 1 1-6', 'b 10 10-15', 'b 10 15-20']);
});

test('a task is skipped as soon as its branch has chosen, in a run as it is read and in format 2', () => {
  const tasks = [
    task('branch', ['fast', 'opt']),
    task('slow', ['opt']),
    task('fast', ['join']),
    task('opt', ['join']),
    task('join', [], { triggerRule: 'none_failed' }),
  ];
  const instances = [
    instance('branch', 0, 10),
    instance('slow', 0, 600),
    instance('fast', 10, 14),
    instance('opt', 10, 10, { state: 'skipped' }),
    instance('join', 14, 614),
  ];
  const { profile } = analyse(record(tasks, instances));
  const [stored] = parseBaseline(readFileSync(nightFile({ dag: [profile] }, { format: 2 }), 'utf8'), 'file').get(
    'dag',
  )!;
  expect([secondsOf(profile), secondsOf(stored!)]).toEqual([614, 614]);
});

test('two mapped tasks of equal priority take turns', () => {
  const plan = planOf(
    [job('a', [99, 99, 99, 99]), job('b', [99, 99, 99, 99]), job('c', 399, { after: ['a'], pool: 'b' })],
    pool(2),
  );
  expect(secondsOf(plan)).toBe(800);
});

describe('a sensor', () => {
  const waiting = (rest: Partial<WorkloadTask>) => job('wait', 0, { mode: 'sensor', notBeforeSeconds: 3600, ...rest });

  test('holds its slot only if it pokes', () => {
    const lengthWith = (holdsSlot: boolean) =>
      secondsOf(planOf([job('work', 3599), waiting({ holdsSlot })], { maxActiveTasks: 1 }));
    expect([lengthWith(true), lengthWith(false)]).toEqual([7200, 3600]);
  });

  test('ends at its first poke after its data', () => {
    expect(secondsOf(planOf([waiting({ pokeSeconds: 1000 })]))).toBe(4001);
  });
});
