import { editsBeside } from '../edits/declared/other-dags.js';
import type { Gap } from '../model/comparison.js';
import { editsOf } from '../model/edit.js';
import type { History } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import { applyEdits } from '../replay/edits.js';
import { poolBreaks, timeoutsIn } from './breaks.js';
import { forecastOf, type Priced, type Question } from './forecast.js';
import { linkGaps, pokeGaps, unlinkedGaps } from './link-gaps.js';
import { newSkipsIn } from './new-skips.js';

/** A change's forecast, with all that its history shows it to break and all of its waiting that the history cannot price. */
export function priceOn(history: History, question: Question, change: DagChange | undefined): Priced {
  const { ledger } = question;
  const edits = editsOf(question.modifications);
  // A DAG that only waits for an edited one is in that one's report, whatever else of it has changed.
  const others = edits.length > 0 ? editsBeside(history.key, ledger, edits) : undefined;
  const priced = forecastOf(history, { others, ...question });
  const today = lastOf(history.runs).quiet;
  const timeouts = timeoutsIn(change, history);
  const skips = newSkipsIn(change, history, ledger);
  const gaps: Gap[] = ledger
    ? linkGaps(edits, history, ledger, priced.forecast)
    : [...unlinkedGaps(edits, change), ...pokeGaps(edits, history)];
  const tooWide = poolBreaks(change?.head.dagId ?? history.key, today, applyEdits(today, edits));
  return {
    ...priced,
    gaps: [...gaps, ...priced.gaps, ...timeouts.gaps, ...skips.gaps],
    breaks: [...tooWide, ...timeouts.breaks, ...skips.breaks, ...priced.breaks],
  };
}
