import { max, sum } from 'd3-array';
import { type DagFacts, type FactsByKey, NO_FACTS } from '../model/facts.js';
import type { Profile } from '../model/profile.js';
import { mergedPools, type PoolLimits } from '../model/run.js';
import type { Memory } from '../model/memory.js';
import { inferredFacts } from './inferred.js';
import { laterOf, memoryUnder } from './merge-memory.js';
import { mergedFacts } from './merge.js';
import { type Outline, outlineOf } from './outline.js';
import { retained, samplesAmong } from './retention.js';

/** One DAG's facts from one source. They are unpacked only when asked for, so that cost follows the DAGs that are checked. */
export interface Entry extends Outline {
  /** Fails if what is stored is corrupt. */
  facts(): DagFacts;
  /** The same, without keeping them unpacked. */
  copy?: () => DagFacts;
  /** Its line, if it is still packed and can be written back as it is. It fails likewise. */
  text?: () => string | undefined;
}

/** What `watch` keeps beside the runs. The other commands pass its text on unread. */
export interface StoredMemory {
  atMs: number;
  text: string;
  /** Fails if it is corrupt. */
  memory(): Memory;
}

/** All of Airflow's pools, and when they were read. */
export interface ListedPools extends PoolLimits {
  /** Those that have no limit. */
  unlimited: readonly string[];
  atMs: number;
}

/** The history of many DAGs, by baseline key. */
export class Baseline {
  static readonly EMPTY = new Baseline(new Map());

  private readonly merged = new Map<string, DagFacts>();
  private knownPools?: PoolLimits;

  constructor(
    readonly entries: ReadonlyMap<string, readonly Entry[]>,
    /** Absent if `watch` has never written it. */
    readonly watch?: StoredMemory,
    readonly listedPools?: ListedPools,
  ) {}

  /** With `mostRuns`, it has the tasks of more runs than a store keeps. */
  static ofFacts(facts: FactsByKey, pools?: ListedPools, mostRuns?: number): Baseline {
    const entries = new Map<string, Entry[]>();
    for (const [key, given] of facts) {
      const kept = retained(mergedFacts(NO_FACTS, given), 1, mostRuns);
      entries.set(key, [{ ...outlineOf(kept), facts: () => kept }]);
    }
    return new Baseline(entries, undefined, pools);
  }

  /** For runs of which only the tasks are at hand. */
  static of(runs: ReadonlyMap<string, readonly Profile[]>): Baseline {
    const readMs = max([...runs.values()].flat(), ({ endMs }) => endMs) ?? 0;
    return Baseline.ofFacts(new Map([...runs].map(([key, profiles]) => [key, inferredFacts(profiles, readMs)])));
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

  factsOf(key: string): DagFacts {
    const [first, ...others] = this.entries.get(key) ?? [];
    if (!first || others.length === 0) return first?.facts() ?? NO_FACTS;
    const facts =
      this.merged.get(key) ?? retained(others.reduce((all, entry) => mergedFacts(all, entry.facts()), first.facts()));
    this.merged.set(key, facts);
    return facts;
  }

  /** The newest runs that say how long a DAG takes, oldest first. */
  get(key: string): readonly Profile[] | undefined {
    return this.has(key) ? samplesAmong(this.factsOf(key).profiles) : undefined;
  }

  /** The same for one use. A check of thousands of DAGs would run out of memory if each stayed unpacked. */
  copyOf(key: string): readonly Profile[] | undefined {
    const [only, ...others] = this.entries.get(key) ?? [];
    return only?.copy && others.length === 0 ? samplesAmong(only.copy().profiles) : this.get(key);
  }

  /** The id that Airflow has for the DAG under a key. */
  idOf(key: string): string {
    return this.entries.get(key)?.findLast(({ dagId }) => dagId !== undefined)?.dagId ?? key;
  }

  knowsIdOf(key: string): boolean {
    return this.entries.get(key)?.some(({ dagId }) => dagId !== undefined) === true;
  }

  /** The same under the ids that Airflow has, for whoever follows links or applies the config file. `ids` add to those that are stored. */
  underIds(ids: ReadonlyMap<string, string> = new Map()): Baseline {
    const idOf = (key: string): string => ids.get(key) ?? this.idOf(key);
    if (this.keys().every((key) => idOf(key) === key)) return this;
    const entries = new Map<string, Entry[]>();
    for (const [key, sources] of this.entries) entries.set(idOf(key), [...(entries.get(idOf(key)) ?? []), ...sources]);
    const { watch } = this;
    return new Baseline(
      entries,
      watch && { ...watch, memory: () => memoryUnder(idOf, watch.memory()) },
      this.listedPools,
    );
  }

  /** When a DAG's newest run ended. */
  newestMs(key: string): number | undefined {
    return max(this.entries.get(key) ?? [], ({ newestMs }) => newestMs);
  }

  /** When Airflow was last read. */
  get readMs(): number {
    return max([...this.entries.values()].flat(), ({ readMs }) => readMs) ?? 0;
  }

  get instances(): number {
    return sum([...this.entries.values()].flat(), ({ sizes }) => sum(sizes, ([, instances]) => instances));
  }

  /** The runs that ended after this moment have no more than so many instances. -Infinity if all of them have no more. */
  sinceMsFor(mostInstances: number): number {
    const sizes = [...this.entries.values()].flat().flatMap((entry) => entry.sizes);
    let total = 0;
    for (const [endMs, instances] of sizes.sort(([aMs], [bMs]) => bMs - aMs)) {
      total += instances;
      if (total > mostInstances) return endMs;
    }
    return -Infinity;
  }

  /** The union of two baselines. */
  with(added: Baseline): Baseline {
    const entries = new Map(this.entries);
    for (const [key, more] of added.entries) entries.set(key, [...(entries.get(key) ?? []), ...more]);
    const hasNewerPools = (added.listedPools?.atMs ?? -Infinity) > (this.listedPools?.atMs ?? -Infinity);
    return new Baseline(
      entries,
      laterOf(this.watch, added.watch),
      hasNewerPools ? added.listedPools : this.listedPools,
    );
  }

  /** Every pool that is known, as it was last seen. */
  get pools(): PoolLimits {
    // Each DAG asks for them, and working them out goes through every DAG.
    if (!this.knownPools) {
      const seen = [...this.entries.values()].flat().map(({ newestMs, pools }) => ({ ...pools, atMs: newestMs }));
      this.knownPools = mergedPools(
        [...seen, ...(this.listedPools ? [this.listedPools] : [])].sort((a, b) => a.atMs - b.atMs),
      );
    }
    return this.knownPools;
  }

  /** Airflow has listed its pools, and this one is not among them. */
  lacksPool(pool: string): boolean {
    return this.listedPools?.poolSlots.has(pool) === false && !this.listedPools.unlimited.includes(pool);
  }

  /** The DAGs that one waits for directly. */
  awaitedBy(key: string): string[] {
    return [...new Set((this.entries.get(key) ?? []).flatMap(({ awaitedIds }) => awaitedIds))];
  }

  /** The keys of the DAGs whose newest run used a pool. */
  usersOf(pool: string): string[] {
    return this.keysWhere(({ pools }) => pools.poolSlots.has(pool));
  }

  /** The keys of the DAGs that wait for one directly. */
  waitersOf(dagId: string): string[] {
    return this.keysWhere(({ awaitedIds }) => awaitedIds.includes(dagId));
  }

  private keysWhere(isWanted: (entry: Entry) => boolean): string[] {
    const keys: string[] = [];
    for (const [key, entries] of this.entries) if (entries.some(isWanted)) keys.push(key);
    return keys;
  }
}
