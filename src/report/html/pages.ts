import type { WhatIf } from '../../model/forecast.js';
import type { CheckResult, DagResult, TraceResult } from '../../model/result.js';
import type { PageCode } from '../../model/timeline.js';
import type { WatchResult } from '../../model/watch.js';
import { ALL_DETAIL, checkView, isOfOneDag } from '../check.js';
import { dagView, ICONS } from '../dag.js';
import { tracePageView } from '../trace.js';
import { watchView } from '../watch/summary.js';
import { whatIfView } from '../what-if.js';
import { type Choice, htmlDocument } from './document.js';

/** A report takes a few thousand bytes for each. The worst come first. */
const MOST_DAGS = 300;
const MOST_FINDINGS = 200;
const DETAIL = { ...ALL_DETAIL, isPage: true };
const LABEL = 'Timeline of';

export function checkHtml(result: CheckResult, code: PageCode): string {
  const choicesOf = (dag: DagResult): Choice[] => {
    const { dagId, verdict, drawings = [] } = dag;
    if (isOfOneDag(result)) return drawings;
    const name = `${ICONS[verdict]} ${dagId}: ${verdict}`;
    const top = dagView(dag, result.nowMs, DETAIL);
    return drawings.length > 0
      ? drawings.map(({ title, draw }) => ({ title: `${name}. ${title}`, top, draw }))
      : [{ title: name, top }];
  };
  const choices = result.dags.slice(0, MOST_DAGS).flatMap(choicesOf);
  return htmlDocument({ view: checkView(result, DETAIL), choices, label: LABEL }, code);
}

export function traceHtml(result: TraceResult, code: PageCode): string {
  const { timeline } = result;
  const view = tracePageView(result);
  return htmlDocument({ view, choices: timeline ? [{ title: '', draw: () => timeline }] : [], label: LABEL }, code);
}

export function whatIfHtml(result: WhatIf, code: PageCode): string {
  const choices = result.stoppedIds.length > 0 ? [] : [result.drawing];
  return htmlDocument({ view: whatIfView(result, true), choices, label: LABEL }, code);
}

export function watchHtml(result: WatchResult, code: PageCode, repositoryUrl?: string): string {
  const view = watchView(result, MOST_FINDINGS, true);
  return htmlDocument({ view, choices: result.drawings(), label: 'Day', repositoryUrl }, code);
}
