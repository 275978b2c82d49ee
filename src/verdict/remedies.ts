import { suggestionsFor } from '../edits/supposed/suggestions.js';
import type { Basis } from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { Suggestion } from '../model/forecast.js';
import { mapEach } from '../model/lists.js';
import type { Rules } from '../model/rules.js';
import { applyEdits } from '../replay/edits.js';

/** As many as a comment has room for. */
const MOST_REMEDIES = 3;

/** What would win a regression back: the best changes to the runs as this change leaves them. */
export function remediesFor({ findings, workloads }: Basis, { endTaskId }: Rules): Suggestion[] {
  const edits = editsOf(findings);
  const edited = mapEach(workloads, (workload) => applyEdits(workload, edits));
  return suggestionsFor(edited, endTaskId, edits).slice(0, MOST_REMEDIES);
}
