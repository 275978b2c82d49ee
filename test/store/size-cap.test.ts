import { expect, test } from 'vitest';
import { warningTexts } from '../../src/report/warnings.js';
import { Baseline } from '../../src/store/baseline.js';
import { parseBaseline } from '../../src/store/format.js';
import { factsOf } from '../../src/store/inferred.js';
import { textWith } from '../../src/store/size-cap.js';
import { moved } from '../support/night.js';
import { historyOf, ORDERS } from '../support/scenes.js';

/** Each DAG takes 24 MB, so two fit and three do not. */
const runs = historyOf(ORDERS, 30).map((run, day) => ({
  ...moved(run, day * 86_400_000),
  confHash: run.runId.padEnd(800_000, '_'),
}));
const holding = (...keys: string[]) => new Map(keys.map((key) => [key, runs]));

async function add(live: string[] | undefined) {
  const findLiveKeys = async () => live && new Set(live);
  const { text, warnings } = await textWith(Baseline.of(holding('idle', 'old')), {
    facts: new Map([['new', factsOf(runs)]]),
    findLiveKeys,
  });
  const baseline = parseBaseline(text, 'text');
  return {
    warnings: warningTexts(warnings),
    held: baseline.keys().map((key) => `${key} ${baseline.get(key)!.length}`),
  };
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

test.each([[['idle', 'old']], [undefined]])(
  'with %j alive, no more of the oldest runs go than must, and that is said',
  async (live) => {
    expect(await add(live)).toEqual({
      held: ['idle 21', 'new 30', 'old 30'],
      warnings: [expect.stringContaining('lost older runs, down to the newest 21')],
    });
  },
);

test('a small DAG loses nothing to large ones', async () => {
  const monthly = runs.map((run) => ({ ...run, confHash: null }));
  const facts = new Map([['monthly', factsOf(monthly)]]);
  const { text } = await textWith(Baseline.of(holding('a', 'b', 'c')), { facts });
  expect(parseBaseline(text, 'text').get('monthly')).toHaveLength(30);
});
