import type { Suggestion, WhatIf } from '../../model/forecast.js';
import { signed } from '../figures.js';
import { suggestionText } from '../forecast.js';
import { PLAIN } from '../text.js';
import { whatIfHeadline, whatIfSentences } from '../what-if.js';
import { list, page, warningLines } from './parts.js';
import { colours, paragraph, type Screen } from './screen.js';

export function suggestionLines(suggestions: readonly Suggestion[]): string[] {
  return suggestions.flatMap((own) => [
    `${signed(own.changeSeconds).padStart(8)}  ${suggestionText(own, PLAIN)}.`,
    `${' '.repeat(8)}  ${PLAIN.text(own.flags.join(' '))}`,
  ]);
}

export function whatIfText(result: WhatIf, screen: Screen): string {
  const lines = [colours(screen).bold(`${whatIfHeadline(result, PLAIN)}.`), ...whatIfSentences(result, PLAIN)];
  return page(
    lines.map((line) => paragraph(line, screen)).join('\n'),
    list('What would gain most', suggestionLines(result.suggestions), screen),
    warningLines(result.warnings, screen),
  );
}
