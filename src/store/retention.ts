import { sum } from 'd3-array';
import type { Profile } from '../model/profile.js';
import { kindOfRun, type RunKind } from '../model/run-ids.js';

export const MOST_RUNS = 30;
/** A very large DAG keeps fewer runs, but never fewer than FEWEST_RUNS. */
const MOST_INSTANCES = 150_000;
const FEWEST_RUNS = 5;

/**
 * The runs that a baseline keeps, of those given oldest first. Scheduled and manual runs each have `mostRuns` places
 * of their own, so that neither pushes the other out. Backfills get only the places that both leave free.
 */
export function retained(runs: readonly Profile[], mostRuns = MOST_RUNS): Profile[] {
  const instances = sum(runs.at(-1)?.tasks ?? [], (task) => Math.max(1, task.workSeconds.length));
  const places = Math.min(mostRuns, Math.max(FEWEST_RUNS, Math.floor(MOST_INSTANCES / instances)));
  const newest = (kind: RunKind, count: number): Profile[] =>
    count > 0 ? runs.filter((run) => kindOfRun(run) === kind).slice(-count) : [];

  const ordinary = [...newest('scheduled', places), ...newest('manual', places)];
  const kept = new Set([...ordinary, ...newest('backfill', places - ordinary.length)]);
  return runs.filter((run) => kept.has(run));
}
