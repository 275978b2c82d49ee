import type { DagRun } from '../model/run.js';

/** Runs of the base branch may serve as history. Runs of a change under review never do. */
export type Purpose = 'base' | 'review';

const PREFIX: Record<Purpose, string> = { base: 'longpole_base__', review: 'longpole_pr__' };

export function runIdFor(purpose: Purpose, unique: string): string {
  return PREFIX[purpose] + unique;
}

export function wasStartedForReview(run: DagRun): boolean {
  return run.runId.startsWith(PREFIX.review);
}

export function wasStartedByLongpole(run: DagRun): boolean {
  return Object.values(PREFIX).some((prefix) => run.runId.startsWith(prefix));
}

/** Why a run must stay out of every baseline, if it must. */
export function whyIneligible(facts: { failed: boolean; cleared: boolean }): string | undefined {
  if (facts.failed) return 'it failed or ran no task';
  if (facts.cleared) return 'it was cleared';
  return undefined;
}
