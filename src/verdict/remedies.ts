import { suggestionsFor } from '../edits/supposed/suggestions.js';
import type { Basis } from '../model/comparison.js';
import type { Suggestion } from '../model/forecast.js';
import type { DagResult } from '../model/result.js';

/** As many as a comment has room for. */
const MOST_REMEDIES = 3;

/** What would win a regression back: the best changes to the runs as this change leaves them. */
export function remediesFor({ verdict, reason, rules }: DagResult, basis: Basis | undefined): Suggestion[] | undefined {
  if (verdict !== 'regression' || !basis) return undefined;
  // These shorten the DAG's own end, which another DAG need not be waiting for.
  const isForAnother =
    reason.kind === 'delays' || (reason.kind === 'deadline' && reason.count !== reason.comparison.forecast.deadline);
  if (isForAnother && reason.comparison.forecast.changeSeconds <= 0) return [];
  return suggestionsFor(basis, rules.endTaskId, true).slice(0, MOST_REMEDIES);
}
