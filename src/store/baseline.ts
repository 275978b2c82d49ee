import { max } from 'd3-array';
import type { Profile } from '../model/profile.js';
import { mergedPools, type PoolLimits } from '../model/run.js';
import type { Memory } from '../model/watch.js';
import { instancesIn, retained, samplesAmong } from './retention.js';

/** Runs by baseline key, oldest first. */
export type RunsByKey = ReadonlyMap<string, readonly Profile[]>;

/** One DAG's runs from one source. They are unpacked only when asked for, so that cost follows the DAGs that are checked. */
export interface Entry {
  newestMs: number;
  /** Of its newest run. */
  pools: PoolLimits;
  /** The DAGs that its runs waited for. */
  awaitedIds: ReadonlySet<string>;
  /** When each run ended, and how many instances it has. */
  sizes: readonly { endMs: number; instances: number }[];
  /** Fails if the stored runs are corrupt. */
  runs(): readonly Profile[];
  /** Present if it came from a store: its text there, and the same in today's format, which fails likewise. */
  stored?: { text: string; inTodaysFormat(): string };
}

/** What `watch` keeps beside the runs. The other commands pass its text on unread. */
export interface StoredMemory {
  atMs: number;
  text: string;
  /** Fails if it is corrupt. */
  memory(): Memory;
}

/** The history of many DAGs, by baseline key. */
export class Baseline {
  static readonly EMPTY = new Baseline(new Map());
  private last?: { key: string; runs: readonly Profile[] };
  private knownPools?: PoolLimits;

  constructor(
    readonly entries: ReadonlyMap<string, readonly Entry[]>,
    /** Absent if `watch` has never written it. */
    readonly watch?: StoredMemory,
  ) {}

  static of(runs: RunsByKey): Baseline {
    return new Baseline(new Map([...runs].map(([key, own]) => [key, [entryOf(own)]])));
  }

  get size(): number {
    return this.entries.size;
  }

  keys(): string[] {
    return [...this.entries.keys()];
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  /** The newest runs that say how long a DAG takes, oldest first. */
  get(key: string): readonly Profile[] | undefined {
    return this.has(key) ? samplesAmong(this.all(key)) : undefined;
  }

  /** Every run, whatever its state, oldest first. */
  all(key: string): readonly Profile[] {
    const entries = this.entries.get(key) ?? [];
    const [only, ...others] = entries;
    if (this.last?.key !== key) this.last = { key, runs: only && others.length === 0 ? only.runs() : merged(entries) };
    return this.last.runs;
  }

  /** When a DAG's newest run ended. */
  newestMs(key: string): number | undefined {
    return max(this.entries.get(key) ?? [], ({ newestMs }) => newestMs);
  }

  /** The runs that ended after this moment have no more than so many instances. -Infinity if all of them have no more. */
  sinceMsFor(mostInstances: number): number {
    const sizes = [...this.entries.values()].flat().flatMap((entry) => entry.sizes);
    let total = 0;
    for (const { endMs, instances } of sizes.sort((a, b) => b.endMs - a.endMs)) {
      total += instances;
      if (total > mostInstances) return endMs;
    }
    return -Infinity;
  }

  /** The union of two baselines. A run that both hold is kept as this one has it, and so is the newer memory. */
  with(added: Baseline): Baseline {
    const entries = new Map(this.entries);
    for (const [key, more] of added.entries) {
      const own = entries.get(key) ?? [];
      entries.set(key, [...own, ...more.filter((entry) => !own.some((other) => isSame(entry, other)))]);
    }
    const isNewer = (added.watch?.atMs ?? -Infinity) > (this.watch?.atMs ?? -Infinity);
    return new Baseline(entries, isNewer ? added.watch : this.watch);
  }

  /** Every pool that some DAG's newest run used, as the latest of them had it. */
  get pools(): PoolLimits {
    // Each DAG asks for them, and working them out goes through every DAG.
    if (!this.knownPools) {
      const oldestFirst = [...this.entries.values()].flat().sort((a, b) => a.newestMs - b.newestMs);
      this.knownPools = mergedPools(oldestFirst.map(({ pools }) => pools));
    }
    return this.knownPools;
  }

  /** The DAGs that one waits for directly. */
  awaitedBy(key: string): string[] {
    return [...new Set((this.entries.get(key) ?? []).flatMap(({ awaitedIds }) => [...awaitedIds]))];
  }

  /** The keys of the DAGs whose newest run used a pool. */
  usersOf(pool: string): string[] {
    return this.keys().filter((key) => this.entries.get(key)?.some(({ pools }) => pools.poolSlots.has(pool)));
  }

  /** The keys of the DAGs that wait for one directly. */
  waitersOf(dagId: string): string[] {
    const keys: string[] = [];
    for (const [key, entries] of this.entries) {
      if (entries.some(({ awaitedIds }) => awaitedIds.has(dagId))) keys.push(key);
    }
    return keys;
  }
}

function entryOf(runs: readonly Profile[]): Entry {
  return {
    newestMs: max(runs, ({ endMs }) => endMs) ?? 0,
    pools: runs.at(-1)?.limits ?? mergedPools([]),
    awaitedIds: new Set(runs.flatMap(({ links }) => links.map(({ dagId }) => dagId))),
    sizes: runs.map((run) => ({ endMs: run.endMs, instances: instancesIn(run) })),
    runs: () => merged([{ runs: () => runs }]),
  };
}

function isSame(a: Entry, b: Entry): boolean {
  return a.stored !== undefined && a.stored.text === b.stored?.text;
}

function merged(entries: readonly Pick<Entry, 'runs'>[]): Profile[] {
  const byId = new Map<string, Profile>();
  for (const entry of entries.toReversed()) {
    for (const run of entry.runs()) byId.set(`${run.runId} ${run.endMs}`, run);
  }
  return retained([...byId.values()].sort((a, b) => a.endMs - b.endMs || a.runId.localeCompare(b.runId)));
}
