import type { WhatIf } from '../../model/forecast.js';
import { hasMoved, type CheckResult, type DagResult, type TraceResult } from '../../model/result.js';
import type { Timeline } from '../../model/timeline.js';
import { duration, plural } from '../../model/wording.js';
import { timeSplitSentence, totalOf, waitSentences } from '../advice.js';
import { basisSentence } from '../basis.js';
import { causePhrase, causeRows, isMeasured } from '../causes.js';
import { failureSentence } from '../failure.js';
import { signed } from '../figures.js';
import { productionCell, suggestionText } from '../forecast.js';
import { reviewSentences } from '../review.js';
import { acceptance, explanation, headline, tally } from '../sentences.js';
import { PLAIN } from '../text.js';
import { whatIfHeadline, whatIfSentences } from '../what-if.js';
import { element, HTML as html, scriptJson, table, type Markup } from './markup.js';

/** The built code of src/page. */
export interface PageCode {
  script: string;
  style: string;
}

/** The worst DAGs come first, and each timeline may be a megabyte. */
const MOST_DAGS = 20;
/** The page can load nothing, whatever ends up in it. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

function page(title: string, summary: Markup[], timelines: readonly Timeline[], { script, style }: PageCode): string {
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    '<link rel="icon" href="data:,">',
    `<title>${html.text(title)} · Longpole</title>`,
    `<style>${style}</style>`,
    element('header', ...summary),
    '<main></main>',
    `<script type="application/json" id="timelines">${scriptJson(timelines)}</script>`,
    `<script>${script}</script>`,
    '</html>',
  ].join('\n');
}

function warningList(warnings: readonly string[]): Markup {
  return element('ul class="warnings"', ...warnings.map((warning) => element('li', `⚠️ ${html.text(warning)}`)));
}

function dagSummary(result: DagResult, nowMs: number, heading: string): Markup[] {
  const { verdict, comparison, graphDiff } = result;
  const forecast = comparison?.forecast;
  const causes = hasMoved(verdict) && !(forecast && graphDiff) ? (comparison?.change?.causes ?? []) : [];
  const inProduction = (forecast?.causes ?? []).map((cause) => [
    causePhrase(cause, html),
    productionCell(cause, !graphDiff && isMeasured(cause)),
  ]);
  return [
    element(heading, headline(result, html), element('small', verdict)),
    element('p', explanation(result, html)),
    table(['Task', 'Baseline', graphDiff ? 'This change' : 'This run', 'Effect on the run'], causeRows(causes, html)),
    table(['Change', 'Effect in production'], inProduction),
    element('p class="note"', basisSentence(result, nowMs, html)),
    warningList(result.warnings),
  ];
}

export function checkHtml(result: CheckResult, code: PageCode): string {
  const { dags, nowMs, reason = '' } = result;
  const shown = dags.slice(0, MOST_DAGS);
  const [worst, ...others] = shown;
  const isAlone = dags.length === 1;
  const more = dags.length > shown.length && `The JSON report has ${plural(dags.length - shown.length, 'more DAG')}.`;
  const summary = [
    !isAlone && element('h1', worst ? tally(result) : html.text(reason)),
    ...(worst ? dagSummary(worst, nowMs, isAlone ? 'h1' : 'h2') : []),
    element('p', acceptance(result, html)),
    others.length > 0 &&
      element(
        'details',
        element('summary', 'The other DAGs'),
        ...others.flatMap((dag) => dagSummary(dag, nowMs, 'h2')),
        more,
      ),
    warningList(result.warnings),
  ];
  const timelines = shown.flatMap((dag) => dag.timelines ?? []);
  return page(worst ? headline(worst, PLAIN) : reason, summary, timelines, code);
}

export function traceHtml({ trace, failure, diagnosis, timeline }: TraceResult, code: PageCode): string {
  const { dagId, runId, url, endMs } = trace.run;
  const outcome = failure ? 'failed' : endMs === null ? 'is still going' : `took ${duration(totalOf(trace, 'total'))}`;
  const summary = [
    element('h1', `${html.name(dagId)} ${outcome}`),
    element(
      'p',
      failure && failureSentence(failure, html),
      ...(diagnosis ? reviewSentences(trace, diagnosis, html) : []),
    ),
    element(
      'p class="note"',
      `Run ${html.link(html.name(runId), url)}.`,
      timeSplitSentence(trace),
      ...waitSentences(trace, html),
    ),
    warningList(trace.warnings),
  ];
  return page(`${dagId} ${outcome}`, summary, [timeline!], code);
}

export function whatIfHtml(result: WhatIf, code: PageCode): string {
  const rows = result.suggestions.map((own) => [
    suggestionText(own, html),
    signed(own.changeSeconds),
    html.name(own.flags.join(' ')),
  ]);
  const summary = [
    element('h1', whatIfHeadline(result, html)),
    element('p', ...whatIfSentences(result, html)),
    table(['What would gain most', 'Effect', 'Flags'], rows),
    warningList(result.warnings),
  ];
  return page(whatIfHeadline(result, PLAIN), summary, [result.timeline!], code);
}
