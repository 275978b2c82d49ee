import type { WhatIf } from '../../model/forecast.js';
import type { CheckResult, DagResult, TraceResult, Trends } from '../../model/result.js';
import type { DayDrawing, PageCode } from '../../model/timeline.js';
import type { WatchResult } from '../../model/watch-result.js';
import { ALL_DETAIL, checkView, isOfOneDag } from '../check.js';
import { dagView, ICONS } from '../dag.js';
import { dayTitle, dayView } from '../review/day.js';
import { reviewView } from '../review/summary.js';
import { tracePageView } from '../trace.js';
import { trendsView } from '../trends.js';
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

/** The production page. It opens with the review, unless there is no deadline to review. */
export async function watchHtml(result: WatchResult, code: PageCode, repositoryUrl?: string): Promise<string> {
  const { review, days } = await result.page();
  const [reviewed, today] = [reviewView(review, { isPage: true }), watchView(result, MOST_FINDINGS, true)];
  const view = review.deadlines.length > 0 ? [...reviewed, ...today] : [...today, ...reviewed];
  return htmlDocument({ view, choices: days().map(choiceOfDay), label: 'Day', repositoryUrl }, code);
}

export function trendsHtml(result: Trends, code: PageCode, repositoryUrl?: string): string {
  const choices =
    result
      .days?.()
      .map((day) => ({ ...choiceOfDay(day), isOpening: day.misses.length > 0 && day.draw !== undefined })) ?? [];
  return htmlDocument({ view: trendsView(result, { isPage: true }), choices, label: 'Day', repositoryUrl }, code);
}

function choiceOfDay(day: DayDrawing): Choice {
  return { ...day, title: dayTitle(day), top: dayView(day) };
}
