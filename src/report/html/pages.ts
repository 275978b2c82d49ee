import type { CheckResult, TraceResult } from '../../model/result.js';
import type { PageCode, Timeline } from '../../model/timeline.js';
import { ALL_DETAIL, checkView } from '../check.js';
import { written } from '../phrase.js';
import { unicodeEscape } from '../text.js';
import { traceView } from '../trace.js';
import type { View } from '../view.js';
import { HTML, toHtml } from './layout.js';

/** The worst DAGs come first, and each timeline may be a megabyte. */
const MOST_DAGS = 20;

/** The page can load nothing, whatever ends up in it. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/** A report above its timelines. */
export function htmlPage(
  view: View,
  timelines: readonly (Timeline | undefined)[],
  { script, style }: PageCode,
): string {
  const [first] = view;
  const title = first?.kind === 'opening' ? written(first.title) : '';
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    '<link rel="icon" href="data:,">',
    `<title>${HTML.words(title)} · Longpole</title>`,
    `<style>${style}</style>`,
    `<header>${toHtml(view)}</header>`,
    '<main></main>',
    `<script type="application/json" id="timelines">${scriptJson(timelines.filter(Boolean))}</script>`,
    `<script>${script}</script>`,
    '</html>',
  ].join('\n');
}

export function checkHtml(result: CheckResult, code: PageCode): string {
  const timelines = result.dags.slice(0, MOST_DAGS).flatMap((dag) => dag.timelines ?? []);
  return htmlPage(checkView(result, { ...ALL_DETAIL, sections: MOST_DAGS, rows: MOST_DAGS }), timelines, code);
}

/** The timeline beneath shows the path, so the page leaves out its table. */
export function traceHtml(result: TraceResult, code: PageCode): string {
  return htmlPage(
    traceView(result).filter(({ kind }) => kind !== 'table'),
    [result.timeline],
    code,
  );
}

/** JSON that cannot end the script element that holds it, nor give a CI runner a command. */
function scriptJson(value: unknown): string {
  return JSON.stringify(value).replace(/[<#\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, unicodeEscape);
}
