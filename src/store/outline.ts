import { groups, max, sum } from 'd3-array';
import type { DagFacts } from '../model/facts.js';
import { mergedPools, type PoolLimits } from '../model/run.js';
import { DAY_MS } from '../model/time.js';
import { instancesIn } from './retention.js';

/** What is known of every DAG without unpacking its runs. */
export interface Outline {
  dagId?: string;
  /** When its newest run ended, and when it was last read. */
  newestMs: number;
  readMs: number;
  /** Of its newest run. */
  pools: PoolLimits;
  /** The DAGs that its runs waited for. */
  awaitedIds: readonly string[];
  /** How many instances it has of the runs that ended by each of some moments, and after the one before. */
  sizes: readonly (readonly [endMs: number, instances: number])[];
}

export function outlineOf({ dagId, runs, profiles, coverage }: DagFacts): Outline {
  const awaitedIds = new Set<string>();
  for (const { links } of profiles) for (const link of links) awaitedIds.add(link.dagId);
  for (const { origin } of runs.slice(-1)) if (origin) awaitedIds.add(origin.dagId);
  const newestMs = profiles.at(-1)?.endMs ?? 0;
  const days = groups(profiles, ({ endMs }) => Math.floor(endMs / DAY_MS));
  return {
    dagId,
    newestMs,
    readMs: Math.max(newestMs, max(coverage, ({ endMs }) => endMs) ?? 0),
    pools: profiles.at(-1)?.limits ?? mergedPools([]),
    awaitedIds: [...awaitedIds],
    sizes: days.map(([, ofDay]) => [ofDay.at(-1)!.endMs, sum(ofDay, instancesIn)]),
  };
}
