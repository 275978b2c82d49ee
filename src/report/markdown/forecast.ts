import type { Cause, Comparison } from '../../model/comparison.js';
import type { Suggestion, WhatIf } from '../../model/forecast.js';
import type { DagResult } from '../../model/result.js';
import { plural } from '../../model/wording.js';
import { causePhrase, isMeasured } from '../causes.js';
import { signed } from '../figures.js';
import { productionCell, suggestionText } from '../forecast.js';
import { MARKDOWN as md } from '../text.js';
import { whatIfHeadline, whatIfSentences } from '../what-if.js';
import { blocks, table, warningBlock, type Block } from './blocks.js';

const MOST_ROWS = 8;

/** Each cause's effect on staging, if a run was made, beside its effect on production. */
export function sideBySide({ runs, graphDiff }: DagResult, { change, forecast }: Comparison): Block {
  const keyOf = ({ kind, taskId }: Cause): string => `${kind} ${taskId}`;
  const inProduction = new Map(forecast!.causes.map((cause) => [keyOf(cause), cause]));
  const inStaging = new Map([...change!.causes, ...change!.absorbed].map((cause) => [keyOf(cause), cause]));
  const causes = [...new Map([...inProduction, ...inStaging]).values()]
    .filter(({ kind }) => kind !== 'noise')
    .slice(0, MOST_ROWS);
  const rows = causes.map((cause) => {
    const isTimed = !graphDiff && isMeasured(cause);
    const staging = graphDiff ? [] : [signed(inStaging.get(keyOf(cause))?.seconds ?? 0)];
    return [
      causePhrase(cause, md),
      isTimed ? plural(runs.length, 'run') : 'the code',
      ...staging,
      productionCell(inProduction.get(keyOf(cause)), isTimed),
    ];
  });
  return graphDiff
    ? table('llr', ['Change', 'Known from', 'Production'], rows)
    : table('llrr', ['Change', 'Known from', 'Staging', 'Production'], rows);
}

export function suggestionTable(suggestions: readonly Suggestion[]): Block {
  const rows = suggestions.map((own) => [
    suggestionText(own, md),
    signed(own.changeSeconds),
    md.name(own.flags.join(' ')),
  ]);
  return table('lrl', ['Change', 'Effect', 'Flags of `longpole what-if`'], rows);
}

export function whatIfMarkdown(result: WhatIf): string {
  return blocks(
    `**${whatIfHeadline(result, md)}**`,
    whatIfSentences(result, md).join(' '),
    suggestionTable(result.suggestions),
    warningBlock(result.warnings),
  );
}
