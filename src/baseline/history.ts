import { sum } from 'd3-array';
import type { Profile } from '../model/profile.js';

/** Runs by baseline key, oldest first. */
export type Baseline = ReadonlyMap<string, readonly Profile[]>;

export interface Stored {
  source: 'artifact' | 'file';
  /** The branch or the file, for the report. */
  name: string;
  baseline: Baseline;
  /** Why the store holds less than one would expect. */
  warnings: string[];
}

export interface BaselineStore {
  load(): Promise<Stored>;
  /** Merges with what is stored by now, which may be more than `load` saw. */
  add(runs: Baseline): Promise<void>;
}

export const MOST_RUNS = 30;
/** A very large DAG keeps fewer runs, but never fewer than FEWEST_RUNS. */
const MOST_INSTANCES = 150_000;
const FEWEST_RUNS = 5;

/** The union of two baselines. A run that both hold is kept as `stored` has it. */
export function merge(stored: Baseline, added: Baseline): Baseline {
  const merged = new Map(stored);
  for (const [key, runs] of added) {
    const byId = new Map([...runs, ...(stored.get(key) ?? [])].map((run) => [`${run.runId} ${run.endMs}`, run]));
    merged.set(key, newest([...byId.values()].sort((a, b) => a.endMs - b.endMs || a.runId.localeCompare(b.runId))));
  }
  return merged;
}

function newest(runs: Profile[]): Profile[] {
  const size = sum((runs.at(-1)?.tasks ?? []).map((task) => Math.max(1, task.workSeconds.length)));
  return runs.slice(-Math.min(MOST_RUNS, Math.max(FEWEST_RUNS, Math.floor(MOST_INSTANCES / size))));
}

/** The size of every pool that some DAG's newest run used. */
export function poolSlotsIn(baseline: Baseline): Map<string, number> {
  return new Map([...baseline.values()].flatMap((runs) => [...(runs.at(-1)?.limits.poolSlots ?? [])]));
}
