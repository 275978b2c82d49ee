import type { Suggestion } from '../model/forecast.js';
import { changeFigure } from './figures.js';
import { code, type Phrase, say } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

export function suggestionTable(
  suggestions: readonly Suggestion[],
  effectHead: string,
  isEstimate = false,
): MaybeBlock {
  return tableOf(suggestions, [
    { head: 'Change', cell: ({ words }) => say`${words}.` },
    { head: effectHead, isFigure: true, cell: ({ changeSeconds }) => changeFigure(changeSeconds, isEstimate) },
    {
      head: 'Flags of what-if',
      cell: ({ flags }) => flagsPhrase(flags),
    },
  ]);
}

/** As a shell takes them. */
export function flagsPhrase(flags: readonly string[]): Phrase {
  const quoted = flags.map((flag) => (/^[\w%=:/.,+@-]+$/.test(flag) ? flag : `'${flag.replaceAll("'", "'\\''")}'`));
  return code(quoted.join(' '));
}
