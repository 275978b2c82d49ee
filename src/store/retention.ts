import { sum } from 'd3-array';
import { MOST_DAYS } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import { kindOfRun, type RunKind } from '../model/run-ids.js';
import { DAY_MS } from '../model/time.js';

export const MOST_RUNS = 30;
/** A very large DAG keeps fewer runs, but never fewer than FEWEST_RUNS. */
const MOST_INSTANCES = 150_000;
const FEWEST_RUNS = 5;

export interface Keep {
  runs: number;
  days: number;
}

export function instancesIn({ tasks }: Profile): number {
  return sum(tasks, (task) => Math.max(1, task.workSeconds.length));
}

/** What a baseline keeps of some runs, given oldest first: its samples, and all that ran in the last days. */
export function retained(runs: readonly Profile[], keep: Keep = { runs: MOST_RUNS, days: MOST_DAYS }): Profile[] {
  const kept = new Set(samplesAmong(runs, keep.runs));
  const sinceMs = (runs.at(-1)?.endMs ?? 0) - keep.days * DAY_MS;
  let instances = 0;
  for (const run of runs.toReversed()) {
    instances += instancesIn(run);
    if (run.endMs <= sinceMs || instances > MOST_INSTANCES) break;
    kept.add(run);
  }
  return runs.filter((run) => kept.has(run));
}

/**
 * The newest runs that say how long a DAG takes. Scheduled and manual runs each have `mostRuns` places of their own,
 * so that neither pushes the other out. Backfills get only the places that both leave free.
 */
export function samplesAmong(all: readonly Profile[], mostRuns = MOST_RUNS): Profile[] {
  const runs = all.filter(({ isUnfit }) => !isUnfit);
  const last = runs.at(-1);
  const places = Math.min(mostRuns, Math.max(FEWEST_RUNS, Math.floor(MOST_INSTANCES / (last ? instancesIn(last) : 1))));
  const newest = (kind: RunKind, count: number): Profile[] =>
    count > 0 ? runs.filter((run) => kindOfRun(run) === kind).slice(-count) : [];

  const ordinary = [...newest('scheduled', places), ...newest('manual', places)];
  const kept = new Set([...ordinary, ...newest('backfill', places - ordinary.length)]);
  return runs.filter((run) => kept.has(run));
}
