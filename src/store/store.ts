import type { Origin } from '../model/history.js';
import type { Baseline, RunsByKey, StoredMemory } from './baseline.js';

export interface Stored {
  origin: Origin;
  baseline: Baseline;
  /** There is no such file or artifact, or it may not be read. */
  isMissing: boolean;
  /** It is missing, and is known to have been there. */
  hasExpired?: boolean;
  /** Why the store holds less than one would expect. */
  warnings: string[];
}

export interface Addition {
  runs: RunsByKey;
  /** `next` takes the place of what `watch` kept, but only if that is still the one that was `loaded`. */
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
  add(addition: Addition): Promise<string[]>;
}

/** Where the baseline and production's history are kept, if anywhere. */
export interface Stores {
  baseline?: BaselineStore;
  production?: Pick<BaselineStore, 'load'>;
}
