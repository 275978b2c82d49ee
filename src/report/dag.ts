import { decidingCostOf } from '../model/comparison.js';
import type { DagResult, Outcome } from '../model/result.js';
import type { Trace } from '../model/trace.js';
import { breaksIn, hasMoved } from '../model/verdict.js';
import { savingsTable, timeSplitSentence, waitSentences } from './advice.js';
import { answerOf, headlineOf } from './answer.js';
import { breakSentence } from './breaks.js';
import { causeRowsOf, causeTable } from './cause-table.js';
import { changeList } from './changes.js';
import { lostSentence, placeOf, turnsChart, turnsTable } from './control.js';
import { deadlineTable } from './deadlines.js';
import { delayBlocks, delayedAmong } from './downstream.js';
import { failureQuote } from './failure.js';
import { NOTHING_SECONDS } from './figures.js';
import { gapSentence, missingProductionSentence } from './gaps.js';
import { insideBlocks } from './inner.js';
import { judgementOf } from './judgement.js';
import { lengthTable } from './length-table.js';
import { pathBlocks } from './path.js';
import { code, joined, type Phrase, say, written } from './phrase.js';
import { unreadAnswer } from './reading.js';
import { suggestionTable } from './suggestions.js';
import { touchedBlocks } from './touched.js';
import { bullets, fold, type MaybeBlock, paragraph, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

export const ICONS: Record<Outcome, string> = {
  error: '⚠️',
  failed: '❌',
  regression: '🔴',
  inconclusive: '🟡',
  untimed: '🔵',
  'no-baseline': '⚪',
  improvement: '🟢',
  unchanged: '✅',
  skipped: '⏭️',
};

const MOST_NAMES = 12;

/** All about one DAG: the answer, its cause, the figures, and then the folds. `remarks` go beneath the opening. */
export function dagView(
  result: DagResult,
  nowMs: number,
  { withFolds, isPage }: { withFolds: boolean; isPage?: boolean },
  remarks: View = [],
): View {
  const { dagId, verdict, reason, comparison, trace, graphDiff, remedies = [] } = result;
  const quote = failureQuote(result.failure);
  // The opening names one cause, and the touched task with the least slack.
  const showsCauses = comparison !== undefined && hasMoved(verdict) && causeRowsOf(comparison).length > 1;
  const showsChanges = graphDiff !== undefined && (verdict === 'untimed' || verdict === 'no-baseline');
  // With no history it would only repeat the changes, and where every task is touched alike it says nothing.
  const touched = result.isOnlyReinstalled || result.isBaseUnread ? [] : touchedBlocks(result);
  const showsTouched = showsChanges && (comparison !== undefined || result.changes?.length === 0);
  const changes = changeList(result.changes ?? []);
  // A table of no difference would pass for the price of what was not timed.
  const isPriced =
    comparison !== undefined &&
    reason.kind !== 'unread' &&
    reason.kind !== 'break' &&
    (verdict !== 'untimed' ||
      Math.abs(decidingCostOf(comparison).changeSeconds) >= NOTHING_SECONDS ||
      delayedAmong(comparison.forecast).length > 0 ||
      comparison.forecast.shiftSeconds !== 0);
  // More work is news where the run's length does not show it.
  const showsWork = reason.kind === 'work' || !hasMoved(verdict);
  const environment = reason.kind === 'slower' ? reason.environment : comparison?.forecast.environment;
  const remedyPlace = comparison && environment === 'staging' ? placeOf(comparison) : environment;

  const { cause } = answerOf(result);
  const open = viewOf(
    {
      kind: 'opening',
      icon: ICONS[verdict],
      title: headlineOf(result),
      verdict,
      lines: cause.length > 0 ? [cause] : [],
    },
    ...remarks,
    quote !== undefined && { kind: 'quote', text: quote },
    bullets(
      breaksIn(result)
        .slice(reason.kind === 'break' ? 1 : 0)
        .map(breakSentence),
    ),
    (showsChanges || isPage) && changes,
    ...(showsTouched ? touched : []),
    ...(isPriced
      ? [
          deadlineTable(dagId, comparison.forecast),
          !result.isNew && lengthTable(comparison, showsWork),
          ...delayBlocks(comparison.forecast),
        ]
      : []),
    comparison && (isPage ? turnsChart : turnsTable)(comparison),
    showsCauses && causeTable(comparison),
    isPriced &&
      verdict === 'untimed' &&
      paragraph(say`These figures are for the part of the change that could be priced.`),
    warningsBlock([...warningTexts(result.warnings), ...gapsBeside(result)]),
  );
  if (!withFolds) return open;

  return viewOf(
    ...open,
    fold(
      'What changed',
      !showsChanges && !isPage && changes,
      comparison && !showsCauses && causeTable(comparison),
      ...(comparison ? insideBlocks(comparison.difference) : []),
      ...(showsTouched ? [] : touched),
      diagramOf(result),
    ),
    fold(
      'What would win it back',
      suggestionTable(remedies, `Effect in ${remedyPlace}`, comparison?.forecast.isEstimate),
    ),
    trace && trace.segments.length > 0 && fold('Timeline', ...timelineBlocks(trace, result)),
    (comparison !== undefined || trace !== undefined) && fold('How this was judged', judgementOf(result, nowMs)),
  );
}

/** Only new or dropped dependencies need a picture. */
export function diagramOf({ graphDiff }: DagResult): MaybeBlock {
  return graphDiff?.edges.some(({ state }) => state !== 'same') && { kind: 'graph', diff: graphDiff };
}

/** What is not priced or not there, apart from what the opening already says. */
export function gapsBeside(result: DagResult): Phrase[] {
  const { comparison, reason, missingProduction, unpriced = [], unread } = result;
  const opening = written(answerOf(result).cause);
  const hidden = unpriced.filter(({ kind }) => kind === 'unexplained' || kind === 'untaken');
  const sentences = [...(comparison?.gaps ?? hidden).map(gapSentence), ...(unread ? [unreadAnswer(unread).cause] : [])];
  if (result.lostControl) sentences.unshift(lostSentence(result.lostControl));
  const gaps = sentences.filter((sentence) => !opening.includes(written(sentence)));
  return missingProduction && reason.kind !== 'no-production'
    ? [missingProductionSentence(missingProduction), ...gaps]
    : gaps;
}

function timelineBlocks(trace: Trace, { comparison, isLocal }: DagResult): MaybeBlock[] {
  const baselinePath = comparison?.difference.observed?.baselinePath;
  const names = (baselinePath ?? []).slice(-MOST_NAMES).map(code);
  const usual = joined([(baselinePath?.length ?? 0) > MOST_NAMES && say`…`, ...names], ' → ');
  return [
    paragraph(say`The critical path in ${isLocal ? 'a local Airflow' : 'staging'}: the tasks that the run waited for.`),
    ...pathBlocks(trace),
    bullets([timeSplitSentence(trace), baselinePath && say`The usual path: ${usual}`, ...waitSentences(trace)]),
    comparison && savingsTable(trace),
  ];
}
