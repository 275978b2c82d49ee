import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitOf } from '../../src/model/trace.js';
import { replay, secondsOf } from '../../src/replay/replay.js';
import { slackByTask } from '../../src/replay/schedule.js';
import { analyse } from '../../src/trace/analysis.js';
import { at, instance, record, task } from '../support/records.js';

const SEEDED = { seed: 1, numRuns: 300 };

/** Tasks in dependency order, each with one to three instances. */
const graphs = fc
  .array(
    fc.record({
      picks: fc.uniqueArray(fc.nat(11), { maxLength: 3 }),
      work: fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1, maxLength: 3 }),
      first: fc.boolean(),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((nodes) =>
    nodes.map((node, index) => ({
      ...node,
      id: `t${index}`,
      after: [...new Set(index > 0 ? node.picks.map((pick) => pick % index) : [])],
    })),
  );
type Graph = typeof graphs extends fc.Arbitrary<infer Value> ? Value : never;

/** Every instance against every upstream instance, with no limits. The fractions keep ends from tying. */
function naiveTimes(graph: Graph, rules: boolean, secondsOf = (_name: string, seconds: number) => seconds) {
  const all: { task: number; item: number; name: string; start: number; end: number; releaser?: string }[] = [];
  graph.forEach(({ id, after, work, first }, index) => {
    const upstreams = all.filter((other) => after.includes(other.task)).sort((a, b) => a.end - b.end);
    const releaser = rules && first ? upstreams[0] : upstreams.at(-1);
    const start = releaser?.end ?? 0;
    work.forEach((seconds, item) => {
      const name = `${id} ${work.length > 1 ? item : -1}`;
      all.push({
        task: index,
        item,
        name,
        start,
        end: start + secondsOf(name, seconds + all.length ** 2 / 1000),
        releaser: releaser?.name,
      });
    });
  });
  return { all, end: Math.max(...all.map(({ end }) => end)) };
}

function traced(graph: Graph, rules: boolean) {
  const tasks = graph.map(({ id, first }, index) =>
    task(
      id,
      graph.filter(({ after }) => after.includes(index)).map((other) => other.id),
      { isMapped: true, triggerRule: rules && first ? 'one_success' : 'all_success' },
    ),
  );
  const instances = naiveTimes(graph, rules).all.map(({ task: index, item, start, end }) =>
    instance(`t${index}`, start, end, { mapIndex: graph[index]!.work.length > 1 ? item : -1 }),
  );
  return analyse(record(tasks.reverse(), instances.reverse())).trace;
}

const nameOf = ({ instance: { taskId, mapIndex } }: any) => `${taskId} ${mapIndex}`;

test('the path is the chain of releasers, and adds up to the clock', () => {
  const property = fc.property(graphs, (graph) => {
    const { all, end } = naiveTimes(graph, true);
    fc.pre(new Set(all.map((node) => at(node.end))).size === all.length);
    const path = [];
    for (
      let node = all.find((other) => other.end === end);
      node;
      node = all.find(({ name }) => name === node!.releaser)
    )
      path.unshift(node.name);
    const { segments, warnings } = traced(graph, true);
    expect([segments.map(nameOf), warnings]).toEqual([path, []]);
    expect(segments.reduce((total, step) => total + splitOf(step).total, 0)).toBeCloseTo(end, 6);
  });
  fc.assert(property, SEEDED);
});

test('slack and savings equal what changing one instance and starting over shows', () => {
  const property = fc.property(graphs, (graph) => {
    const { end } = naiveTimes(graph, false);
    const endWith = (name: string, change: (seconds: number) => number) =>
      naiveTimes(graph, false, (other, seconds) => (other === name ? change(seconds) : seconds)).end;
    const { tasks, segments } = traced(graph, false);
    for (const own of tasks)
      expect(own.slackSeconds).toBeCloseTo(end + 1000 - endWith(nameOf(own), (seconds) => seconds + 1000), 6);
    for (const step of segments) expect(step.savingSeconds).toBeCloseTo(end - endWith(nameOf(step), () => 0), 6);
  });
  fc.assert(property, SEEDED);
});

test('whatever the dates say, no time is negative and the steps leave no gap', () => {
  const dates = fc.array(fc.tuple(fc.integer({ min: -20, max: 60 }), fc.integer({ min: -5, max: 30 })), {
    minLength: 12,
  });
  const property = fc.property(graphs, dates, (graph, spans) => {
    const tasks = graph.map(({ id, first }, index) =>
      task(
        id,
        graph.filter(({ after }) => after.includes(index)).map((other) => other.id),
        { kind: first ? 'sensor' : 'task' },
      ),
    );
    const instances = graph.map(({ id }, index) => instance(id, spans[index]![0], spans[index]![0] + spans[index]![1]));
    const { segments } = analyse(record(tasks, instances, { maxActiveTasks: 2 })).trace;
    expect(segments.map((step) => step.readyMs)).toEqual(
      [at(0), ...segments.map((step) => step.endMs)].slice(0, segments.length),
    );
    expect(segments.flatMap((step) => Object.values(splitOf(step))).filter((seconds) => !(seconds >= 0))).toEqual([]);
  });
  fc.assert(property, SEEDED);
});

test('a chain 50,000 deep and 5,000 instances feeding 5,000 are traced', () => {
  const ids = Array.from({ length: 50_000 }, (_, index) => `t${index}`);
  const chain = record(
    ids.map((id, index) => task(id, ids.slice(index + 1, index + 2))),
    ids.map((id, index) => instance(id, index, index + 1)),
  );
  expect(analyse(chain).trace.segments).toHaveLength(50_000);
  const items = (id: string, start: number) =>
    ids.slice(0, 5000).map((_, mapIndex) => instance(id, start, start + (mapIndex === 77 ? 9 : 1), { mapIndex }));
  const mapped = record(
    [task('a', ['b'], { isMapped: true }), task('b', [], { isMapped: true })],
    [...items('a', 0), ...items('b', 9)],
  );
  expect(analyse(mapped).trace.segments.map(nameOf)).toEqual(['a 77', 'b 77']);
});

test('a task that frees one of the slots that a wide one needs has the slack that a replay shows', () => {
  const pooled = { pool: 'lake' };
  const instances = [
    instance('small', 0, 90, pooled),
    instance('hold', 0, 104, { ...pooled, poolSlots: 2 }),
    instance('wide', 104, 147, { ...pooled, poolSlots: 3, queuedMs: at(104), priorityWeight: 0 }),
  ];
  const tasks = instances.map(({ taskId }) => task(taskId));
  const { trace, profile } = analyse(record(tasks, instances, { poolSlots: new Map([['lake', 3]]) }));
  const withSmall = (seconds: number) =>
    secondsOf({
      ...profile,
      tasks: profile.tasks.map((one) => (one.id === 'small' ? { ...one, workSeconds: [seconds] } : one)),
    });
  expect([withSmall(104), withSmall(105)]).toEqual([147, 148]);
  expect(trace.tasks.find((one) => one.instance.taskId === 'small')!.slackSeconds).toBe(14);
  expect(slackByTask(replay(profile)).get('small')).toBe(14);
  expect(trace.tasks.find((one) => one.instance.taskId === 'hold')!.savingSeconds).toBe(14);
});
