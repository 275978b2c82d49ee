import { Baseline } from './baseline.js';
import type { BaselineStore } from './store.js';

/** A store that lasts as long as the command. */
export function memoryStore(name: string): BaselineStore {
  let baseline = Baseline.EMPTY;
  return {
    load: () => Promise.resolve({ origin: { source: 'file', name }, baseline, isMissing: false, warnings: [] }),
    add: ({ facts, pools }) => {
      baseline = baseline.with(Baseline.ofFacts(facts, pools));
      return Promise.resolve([]);
    },
  };
}
