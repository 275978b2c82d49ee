import { expect, test } from 'vitest';
import { Baseline } from '../../src/store/baseline.js';
import { parseBaseline } from '../../src/store/format.js';
import { textWith } from '../../src/store/size-cap.js';
import { historyOf, ORDERS } from '../support/scenes.js';

/** Each DAG takes 24 MB, so two fit and three do not. */
const runs = historyOf(ORDERS, 30).map((run, day) => ({
  ...run,
  endMs: run.endMs + day * 86_400_000,
  runId: run.runId.padEnd(800_000, '_'),
}));
const holding = (...keys: string[]) => new Map(keys.map((key) => [key, runs]));

async function add(live: string[] | undefined) {
  const findLiveKeys = async () => live && new Set(live);
  const { text, warnings } = await textWith(Baseline.of(holding('idle', 'old')), {
    runs: holding('new'),
    findLiveKeys,
  });
  const baseline = parseBaseline(text, 'text');
  return { warnings, held: baseline.keys().map((key) => `${key} ${baseline.get(key)!.length}`) };
}

test('at the limit, DAGs that no longer exist go first', async () => {
  expect(await add(['idle'])).toEqual({
    held: ['idle 30', 'new 30'],
    warnings: [expect.stringContaining('dropped 1 DAG that Airflow no longer has: old.')],
  });
});

test('no more of them go than must', async () => {
  expect((await add([])).held).toHaveLength(2);
});

test.each([[['idle', 'old']], [undefined]])('with %j alive, the oldest runs go, and that is said', async (live) => {
  expect(await add(live)).toEqual({
    held: ['idle 21', 'new 21', 'old 21'],
    warnings: [expect.stringContaining('keeps only its newest 21 runs')],
  });
});
