import type { DagRun } from './run.js';

/** Runs of the base branch may serve as history. Runs of a change under review never do. */
export type Purpose = 'base' | 'review';

const PREFIX: Record<Purpose, string> = { base: 'longpole_base__', review: 'longpole_pr__' };
/** Long enough to be unique in any repository, and short enough to read in Airflow's lists. */
const COMMIT_LENGTH = 12;

/** The id names the commit, so that Airflow's own history knows it too. */
export function runIdFor(purpose: Purpose, unique: string, commit: string | undefined): string {
  return PREFIX[purpose] + unique + (commit === undefined ? '' : `__${commit.slice(0, COMMIT_LENGTH)}`);
}

export function commitInRunId(runId: string): string | undefined {
  return /^longpole_(?:base|pr)__.+__([\da-f]{7,})$/.exec(runId)?.[1];
}

export function wasStartedForReview(run: DagRun): boolean {
  return run.runId.startsWith(PREFIX.review);
}

export function wasStartedByLongpole(run: DagRun): boolean {
  return Object.values(PREFIX).some((prefix) => run.runId.startsWith(prefix));
}

/** `scheduled` is any run that Airflow starts by itself: at a time, for an asset, or for another DAG. */
export type RunKind = 'scheduled' | 'manual' | 'backfill';

const SCHEDULED_TYPES = ['scheduled', 'asset_triggered', 'dataset_triggered', 'operator_triggered'];

/** A run's id begins with its type, unless a timetable or a person chose the id. */
export function kindOfRun({ runId, runType }: { runId: string; runType?: string }): RunKind {
  const isOfType = (type: string): boolean => runType === type || runId.startsWith(`${type}__`);
  if (isOfType('backfill')) return 'backfill';
  return SCHEDULED_TYPES.some(isOfType) ? 'scheduled' : 'manual';
}

/** What started a run, where its type says that it was neither the clock nor a person. */
export function starterOf({ runId, runType }: { runId: string; runType?: string }): 'asset' | 'trigger' | undefined {
  const type = /^(asset|dataset|operator)_triggered(__|$)/.exec(runType ?? runId)?.[1];
  return type === undefined ? undefined : type === 'operator' ? 'trigger' : 'asset';
}
