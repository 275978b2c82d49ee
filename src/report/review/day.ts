import { timeOfDay } from '../../model/deadline.js';
import { dueMsOf } from '../../model/ledger.js';
import type { DayDrawing } from '../../model/timeline.js';
import { duration, someOf } from '../../model/wording.js';
import { code, joined, nightLink, type Phrase, say } from '../phrase.js';
import { paragraph, type View, viewOf } from '../view.js';
import { missPredicate } from '../watch/sentences.js';
import { missCausePhrase } from './causes.js';
import { deadlineWords, suspectsPhrase } from './tables.js';

const MOST_SENTENCES = 30;

/** As the chooser lists it. */
export function dayTitle({ title, misses }: DayDrawing): string {
  const lateIds = [...new Set(misses.map(({ dagId }) => dagId))];
  return lateIds.length === 0 ? title : `✕ ${title}: ${someOf(lateIds)} missed`;
}

/** What stands above a day's chart. */
export function dayView({ misses, draw, isLeftOut }: DayDrawing): View {
  return viewOf(
    ...misses.slice(0, MOST_SENTENCES).map((miss) => paragraph(missSentence(miss))),
    misses.length > MOST_SENTENCES && paragraph(say`And ${misses.length - MOST_SENTENCES} more.`),
    !draw && !isLeftOut && paragraph(say`There is no chart, as the history no longer has the tasks of that day.`),
  );
}

function missSentence(miss: DayDrawing['misses'][number]): Phrase {
  const { dagId, occurrence, cause, deadline, alike } = miss;
  const from = deadline.kind === 'after' ? ` of ${timeOfDay(dueMsOf(occurrence), deadline, false)} UTC` : '';
  const what = say`${code(dagId)}, wanted ${deadlineWords(deadline)}${from}, ${missPredicate(occurrence)}`;
  const extra = cause.extraSeconds === undefined ? '' : `, which took ${duration(cause.extraSeconds)} more than usual`;
  return joined([
    say`${nightLink(what, miss)}: ${missCausePhrase(cause)}${extra}.`,
    cause.merges.length > 0 && say`That began after ${suspectsPhrase(cause)}.`,
    alike > 1 && say`The same cause was behind ${alike - 1} more ${alike > 2 ? 'misses' : 'miss'} that day.`,
  ]);
}
