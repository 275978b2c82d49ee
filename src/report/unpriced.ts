import type { DagResult } from '../model/result.js';
import type { Answer } from './answer.js';
import { changeLines } from './changes.js';
import { code, joined, type Phrase, say, withoutStop } from './phrase.js';
import { expectedTimesSentence, touchedSentences } from './touched.js';
import { catchUpWords } from './warnings.js';

/** For a plan that has no price to give: what changed, and only then `caveat`. Undefined if nothing is known to have. */
export function factAnswer(result: DagResult, caveat?: Phrase): Answer | undefined {
  const { dagId, isNew, touched = [], changes = [], comparison, warnings } = result;
  const isInProduction = comparison?.forecast.environment === 'production';
  const hint = (isInProduction || result.lacksExpectedTimes) && expectedTimesSentence(result);
  if (isNew) {
    const flood = warnings.find((warning) => warning.kind === 'catch-up');
    return { predicate: say`is new${flood ? `, and ${catchUpWords(flood)}` : ''}`, cause: joined([caveat, hint]) };
  }
  const [change] = changeLines(changes.filter(({ bearing }) => bearing !== 'work'));
  const [fact, more] = (touched.some(({ isSure }) => isSure) || !change ? touchedSentences(result) : undefined) ?? [
    change,
  ];
  if (!fact) return undefined;
  const later = isInProduction && more && say`${code('watch')} will report its real time here after the merge.`;
  return {
    headline: say`In ${code(dagId)}, ${withoutStop(fact)}`,
    predicate: say`has changed`,
    cause: joined([more, caveat, hint || (!caveat && later)]),
  };
}
