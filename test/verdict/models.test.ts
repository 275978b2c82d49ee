import { expect, test } from 'vitest';
import type { ModelChange } from '../../src/model/dbt.js';
import { causeSentence } from '../../src/report/causes.js';
import { written } from '../../src/report/phrase.js';
import { dbtNights, graphOf, type Log } from '../support/dbt.js';
import { changeOf, compare, parsed } from '../support/judging.js';
import { seeded } from '../support/random.js';

const REFS = { zones: [], areas: ['zones'], fares: [], a: [], b: [], c: [], d: [] };
const STAGING = { zones: 10, areas: 10, fares: 100, a: 20, b: 20, c: 20, d: 20 };
const DAG = parsed({ dbt_build: { seconds: 1 }, publish: { seconds: 1, after: ['dbt_build'] } });

/** On eight threads. Each time varies by 2%. */
function nights(seconds: Record<string, number>, count = 10, seed = 1) {
  const random = seeded(seed);
  const logOf = (): Log => {
    const log: Log = Object.fromEntries(
      Object.entries(seconds).map(([id, own]) => [id, [0, own * (1 + 0.02 * random.normal())]]),
    );
    log.areas![0] = log.zones![1];
    return log;
  };
  const logs = Array.from({ length: count }, logOf);
  return dbtNights((night) => logs[night]!, 8, count);
}

/** `zones` was edited. */
function checked(
  seconds: Record<string, number>,
  production?: Record<string, number>,
  more: Partial<ModelChange> = {},
) {
  const graph = graphOf(REFS);
  const changed = [{ node: graph.nodes.get('zones')!, why: 'sql', files: [] } as const];
  const models = { base: graph, head: graph, changed, changedIds: new Set(['zones']), isAlone: true, ...more };
  const declared = { ...changeOf(DAG, DAG, 'dbt_build'), models: new Map([['dbt_build', models]]) };
  const options = { declared, touched: new Set(['dbt_build']), production: production && nights(production, 10, 3) };
  return compare(nights({ ...STAGING, ...seconds }, 2, 2), nights(STAGING), options);
}

test('a model that staging has the slack for is priced by its own size in production', () => {
  expect(checked({ zones: 30 }).verdict).toBe('unchanged');
  const { verdict, forecast } = checked({ zones: 30 }, { ...STAGING, zones: 1000, fares: 1200 });
  expect([verdict, forecast.changeSeconds]).toEqual(['regression', expect.closeTo(1810, -2.5)]);
  expect(written(causeSentence(forecast.causes[0]!))).toMatch(/^In dbt_build, model zones went from (9.9|10)/);
});

test('a model that is large only in staging costs production little', () => {
  expect(checked({ zones: 200 }).verdict).toBe('regression');
  expect(checked({ zones: 200 }, { ...STAGING, fares: 3000 }).verdict).toBe('unchanged');
});

test('a descendant is a suspect, and another model is not', () => {
  expect(checked({ areas: 150 })).toMatchObject({ verdict: 'regression', lead: { step: { name: 'areas' } } });
  expect(checked({ fares: 125 }).verdict).not.toBe('regression');
  expect(checked({ fares: 125 }, undefined, { isAlone: false }).verdict).toBe('regression');
});

test('a new model counts at the time that it took', () => {
  const head = graphOf({ ...REFS, extra: [] });
  const { verdict, lead } = checked({ extra: 200 }, undefined, { head, changedIds: new Set(['extra']) });
  expect([verdict, lead]).toMatchObject([
    'regression',
    { kind: 'new', step: { name: 'extra' }, seconds: expect.closeTo(100, -1.5) },
  ]);
});

test('a warehouse that slows every model neither fails a change nor clears it', () => {
  const slow = Object.fromEntries(Object.entries(STAGING).map(([id, seconds]) => [id, 2 * seconds]));
  expect(checked(slow).verdict).toBe('inconclusive');
});
