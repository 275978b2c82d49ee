import type { FactsByKey } from '../model/facts.js';
import type { Origin } from '../model/history.js';
import type { Warning } from '../model/warning.js';
import type { Baseline, ListedPools, StoredMemory } from './baseline.js';

export interface Stored {
  origin: Origin;
  baseline: Baseline;
  /** There is no such file or artifact, or it may not be read. */
  isMissing: boolean;
  /** It is missing, and is known to have been there. */
  hasExpired?: boolean;
  /** Why the store holds less than one would expect. */
  warnings: Warning[];
}

export interface Addition {
  facts: FactsByKey;
  pools?: ListedPools;
  /** `next` takes the place of what `watch` kept. If another job has written since that was `loaded`, both count. */
  watch?: { loaded: StoredMemory | undefined; next: StoredMemory };
  /** The keys of the DAGs that still exist, or undefined if that cannot be told. It is asked only of a full baseline. */
  findLiveKeys?: () => Promise<ReadonlySet<string> | undefined>;
}

export interface BaselineStore {
  /** Unless `isStrict`, a store that cannot be reached gives an older baseline or none, with a warning. */
  load(isStrict?: boolean): Promise<Stored>;
  /** Fails now for what would make `add` fail. */
  requireWritable?(): Promise<void>;
  /** Merges with what is stored by now, which may be more than `load` saw. Returns warnings of what had to go. */
  add(addition: Addition): Promise<Warning[]>;
}

/** Where the baseline and production's history are kept, if anywhere. */
export interface Stores {
  baseline?: BaselineStore;
  production?: Pick<BaselineStore, 'load'>;
}
