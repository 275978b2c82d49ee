import type { Environment, Estate, History, Records } from '../model/history.js';
import { isNonEmpty } from '../model/lists.js';
import type { Rules } from '../model/rules.js';
import { Baseline } from '../store/baseline.js';
import { prepareHistory } from './history.js';

/** The records of one DAG in a baseline, with every pool that the baseline knows. */
export function recordsIn(baseline: Baseline, key: string, environment: Environment): Records | undefined {
  const runs = baseline.get(key) ?? [];
  return isNonEmpty(runs) ? { key, environment, runs, pools: baseline.pools } : undefined;
}

/** Each DAG's history is prepared when it is first asked for. */
export function estateOf(baseline: Baseline, environment: Environment, rulesOf: (key: string) => Rules): Estate {
  const histories = new Map<string, History | undefined>();
  return {
    rulesOf,
    waitersOf: (key) => baseline.waitersOf(key),
    historyOf: (key) => {
      if (!histories.has(key)) {
        const records = recordsIn(baseline, key, environment);
        histories.set(key, records && prepareHistory(records, rulesOf(key)));
      }
      return histories.get(key);
    },
  };
}
