import { hasMoved, type CheckResult, type DagResult, type Trends } from '../../model/result.js';
import { duration, plural } from '../../model/wording.js';
import { basisSentence } from '../basis.js';
import { absorbedSentences, causePhrase, causeSentence, isMeasured } from '../causes.js';
import { failureQuote } from '../failure.js';
import { NOTHING_SECONDS, sparkline } from '../figures.js';
import { productionCell } from '../forecast.js';
import { moveSentences, spanPhrase } from '../review.js';
import { explanation, headline, ICONS, PROOFS, tally } from '../sentences.js';
import { linesOf, PLAIN } from '../text.js';
import { touchedSentence } from '../touched.js';
import { list, page, warningLines } from './parts.js';
import { compactTable } from './path.js';
import { colours, paragraph, styleFor, tableText, type Column, type Screen } from './screen.js';
import { suggestionLines } from './what-if.js';

const MOST_ROWS = 10;

function dagText(result: DagResult, nowMs: number, screen: Screen, alone: boolean): string {
  const style = styleFor(screen);
  const { verdict, trace, comparison } = result;
  const title = paragraph(colours(screen).bold(`${ICONS[verdict]} ${headline(result, style)} [${verdict}]`), screen);
  const warnings = warningLines(result.warnings, screen);
  if (verdict === 'unchanged' && !alone) return [title, warnings].filter(Boolean).join('\n');
  const causes =
    hasMoved(verdict) && !(result.graphDiff && comparison?.forecast)
      ? (comparison?.change?.causes ?? []).filter(({ seconds }) => Math.abs(seconds) >= NOTHING_SECONDS)
      : [];
  const quoted = failureQuote(result.failure);
  const footnote = [basisSentence(result, nowMs, style), trace && PROOFS[result.proof]].filter(Boolean).join(' ');
  return page(
    `${title}\n${paragraph(explanation(result, style), screen)}`,
    quoted &&
      linesOf(quoted)
        .map((line) => `| ${line}`)
        .join('\n'),
    causes.length > 0 &&
      list(
        comparison?.forecast ? 'In staging' : 'Causes',
        [...causes.slice(0, 10).map((cause) => causeSentence(cause, style)), ...absorbedSentences(result, style)],
        screen,
      ),
    list(
      'Touched',
      (result.touched ?? []).slice(0, MOST_ROWS).map((task) => touchedSentence(task, style)),
      screen,
    ),
    list(
      'In production',
      (comparison?.forecast?.causes ?? [])
        .slice(0, MOST_ROWS)
        .map(
          (cause) => `${causePhrase(cause, style)}: ${productionCell(cause, !result.graphDiff && isMeasured(cause))}.`,
        ),
      screen,
    ),
    list('What would win it back', suggestionLines(result.remedies ?? []), screen),
    trace && compactTable(trace, screen),
    paragraph(footnote, screen),
    warnings,
  );
}

export function checkText(result: CheckResult, screen: Screen): string {
  const { dags, nowMs, reason } = result;
  return page(
    reason && `${ICONS[result.verdict]} ${PLAIN.text(reason)}`,
    dags.length > 1 && colours(screen).bold(`${tally(result)}.`),
    ...dags.map((dag) => dagText(dag, nowMs, screen, dags.length === 1)),
    warningLines(result.warnings, screen),
  );
}

export function trendsText(trends: Trends, screen: Screen): string {
  const { dagId, runs, tasks, warnings } = trends;
  const columns: Column[] = [
    { head: 'Task ID', cells: tasks.map(({ taskId }) => PLAIN.name(taskId)) },
    { head: 'On path', cells: tasks.map(({ runsOnPath }) => `${runsOnPath}/${runs.length}`), alignRight: true },
    { head: 'Median', cells: tasks.map(({ medianSeconds }) => duration(medianSeconds)), alignRight: true },
    { head: 'P90', cells: tasks.map(({ p90Seconds }) => duration(p90Seconds)), alignRight: true },
    { head: 'Oldest to newest', cells: tasks.map(({ seconds }) => sparkline(seconds)), dropOrder: 1 },
  ];
  return page(
    `The last ${plural(runs.length, 'run')} of ${PLAIN.name(dagId)}, ${spanPhrase(trends)}`,
    tableText(columns, screen),
    list('When a level moved', moveSentences(trends, PLAIN), screen),
    warningLines(warnings, screen),
  );
}
