import { describe, expect, test } from 'vitest';
import { readLogOn } from '../../src/history/dbt-log.js';
import { modelHistoryOf } from '../../src/history/models.js';
import type { DbtGraph, ModelHistory } from '../../src/model/dbt.js';
import { testsHolding } from '../../src/replay/dbt-wiring.js';
import { workloadIn } from '../../src/replay/inside.js';
import { replay } from '../../src/replay/replay.js';
import { prepareHistory } from '../../src/history/history.js';
import { dbtNights, graphOf, type Log, stepsOf } from '../support/dbt.js';
import { seeded } from '../support/random.js';

function startsOf(graph: DbtGraph, seconds: Record<string, number>, threads: number) {
  const times = { seconds: new Map(Object.entries(seconds)), gaps: new Map() };
  const { bookings } = replay(
    workloadIn({ graph, threads: graph.commands.map(() => threads), times, usual: times, timeEdits: [] }),
  );
  return Object.fromEntries(
    bookings.filter(({ task }) => task.id in seconds).map(({ task, startSeconds }) => [task.id, startSeconds]),
  );
}

describe("dbt's rules", () => {
  test('threads go to what was ready first, then by depth, then by id', () => {
    const graph = graphOf({ c: [], b: [], z: [], a: ['b'] });
    expect(startsOf(graph, { a: 1, b: 1, c: 1, z: 1 }, 1)).toEqual({ b: 0, c: 1, z: 2, a: 3 });
  });

  test('a test holds up the descendants of all its parents, in a build alone', () => {
    const refs = { a: [], b: [], t_ab: ['a', 'b'], only_a: ['a'], both: ['only_a', 'b'] };
    const seconds = { a: 1, b: 1, t_ab: 10, only_a: 1, both: 1 };
    expect(startsOf(graphOf(refs), seconds, 4)).toMatchObject({ only_a: 1, both: 11 });
    expect(startsOf(graphOf(refs, 'run', ['t_ab']), seconds, 4)).toMatchObject({ both: 2 });
  });

  test("a source's test holds up its readers, and a node that is not selected is bridged", () => {
    const graph = graphOf({ s_raw: [], t_raw: ['s_raw'], a: ['s_raw'], b: ['a'], c: ['b'] }, 'build', ['b']);
    expect(startsOf(graph, { t_raw: 5, a: 2, c: 1 }, 4)).toEqual({ t_raw: 0, a: 5, c: 7 });
  });

  test('commands follow one another', () => {
    const { nodes } = graphOf({ a: [], b: [], t_a: ['a'] });
    const commands = [
      { verb: 'run', selected: new Set(['a', 'b']) },
      { verb: 'test', selected: new Set(['t_a']) },
    ] as const;
    expect(startsOf({ nodes, commands }, { a: 1, b: 9, t_a: 1 }, 4)).toMatchObject({ t_a: 9 });
  });

  test.each([1, 2, 3, 4, 5])('the few edges of tests make all wait that the rule does, on seed %i', (seed) => {
    const random = seeded(seed);
    const refs: Record<string, string[]> = {};
    const some = (below: number) =>
      [...new Set([0, 1].map(() => `m${random.whole(-2, below - 1)}`))].filter((id) => id in refs);
    for (let index = 0; index < 40; index++) refs[`m${index}`] = some(index);
    for (let index = 0; index < 40; index++) refs[`t_${index}`] = some(20);
    const nodes = [...graphOf(refs).nodes.values()];
    const tests = nodes.filter(({ kind, after }) => kind === 'test' && after.length > 0);
    const holding = testsHolding(nodes, tests);
    const ancestorsOf = (id: string): string[] => refs[id]!.flatMap((parent) => [parent, ...ancestorsOf(parent)]);
    for (const { id } of nodes.filter(({ kind }) => kind === 'model')) {
      const ancestors = new Set(ancestorsOf(id));
      const waited = new Set([id, ...ancestors].flatMap((own) => holding.get(own) ?? []));
      expect(waited).toEqual(new Set(tests.filter(({ after }) => after.every((parent) => ancestors.has(parent)))));
    }
  });
});

describe('a log, read against a graph', () => {
  const graph = graphOf({ a: [], b: ['a'], u_b: ['b'] });
  const modelsOf = (log: Log | ((night: number) => Log)) => {
    const history = prepareHistory(
      { key: 'dag', environment: 'production', runs: dbtNights(log) as any },
      { thresholdPercent: 10, minChangeSeconds: 5 },
    );
    return modelHistoryOf(history, 'dbt_build', graph);
  };

  test("counts a unit test as its model's time, and keeps the gap between nodes", () => {
    const { seconds, gaps, threads } = readLogOn(stepsOf({ a: [0, 10], u_b: [12, 3], b: [15, 20] }, 3), graph);
    expect([seconds.get('b'), gaps.get('b'), threads]).toEqual([23, 2, [3]]);
  });

  test('has a model at the level that it has had lately', () => {
    const models = modelsOf((night) => ({ a: [0, 100], b: [100, night < 6 ? 8 : 28] })) as ModelHistory;
    expect([...models.byLog.values()].map(({ seconds }) => Math.round(seconds.get('b')!))).toEqual(Array(10).fill(28));
  });

  test.each<[string, Log]>([
    ['names', { x: [0, 100], y: [100, 100] }],
    ['order', { a: [0, 100], b: [0, 100] }],
  ])('does not fit by its %s', (misfit, log) => {
    expect(modelsOf(log)).toBe(misfit);
  });
});
