import type { Suggestion } from '../model/forecast.js';
import { changeFigure } from './figures.js';
import { code, say } from './phrase.js';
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
      cell: ({ flags }) => code(flags.map((flag) => (flag.includes(' ') ? `'${flag}'` : flag)).join(' ')),
    },
  ]);
}
