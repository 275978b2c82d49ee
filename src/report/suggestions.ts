import type { Suggestion } from '../model/forecast.js';
import { signed } from './figures.js';
import { code, say } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

export function suggestionTable(suggestions: readonly Suggestion[], effectHead: string): MaybeBlock {
  return tableOf(suggestions, [
    { head: 'Change', cell: ({ words }) => say`${words}.` },
    { head: effectHead, isFigure: true, cell: ({ changeSeconds }) => signed(changeSeconds) },
    { head: 'Flags of what-if', cell: ({ flags }) => code(flags.join(' ')) },
  ]);
}
