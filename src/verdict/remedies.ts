import { suggestionsFor } from '../edits/supposed/suggestions.js';
import type { Basis } from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { Suggestion } from '../model/forecast.js';
import { mapEach } from '../model/lists.js';
import type { DagResult } from '../model/result.js';
import { applyEdits } from '../replay/edits.js';

/** As many as a comment has room for. */
const MOST_REMEDIES = 3;

/** What would win a regression back: the best changes to the runs as this change leaves them. */
export function remediesFor({ verdict, reason, rules }: DagResult, basis: Basis | undefined): Suggestion[] | undefined {
  if (verdict !== 'regression' || !basis) return undefined;
  // These shorten the DAG's own end, which another DAG need not be waiting for.
  if (
    reason.kind === 'deadline' &&
    reason.comparison.forecast.changeSeconds <= 0 &&
    reason.count !== reason.comparison.forecast.deadline
  )
    return [];
  const edits = editsOf(basis.findings);
  const edited = mapEach(basis.workloads, (workload) => applyEdits(workload, edits));
  return suggestionsFor(edited, rules.endTaskId, edits).slice(0, MOST_REMEDIES);
}
