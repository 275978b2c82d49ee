import type { Outlook } from '../../model/forecast.js';
import { hasMoved, type CheckResult, type DagResult, type TraceResult, type Trends } from '../../model/result.js';
import type { DagRun } from '../../model/run.js';
import { duration, plural } from '../../model/wording.js';
import { totalOf } from '../advice.js';
import { failureSentence } from '../failure.js';
import { signed, signedPercent, sparkline } from '../figures.js';
import { moveSentences, outlookSentence, reviewSentences, spanPhrase } from '../review.js';
import { acceptance, explanation, headline, ICONS, standingOf, tally } from '../sentences.js';
import { MARKDOWN as md } from '../text.js';
import { blocks, bullets, fold, table, warningBlock, type Block } from './blocks.js';
import { adviceBlocks, opening, pathBlocks, section } from './section.js';

export interface Page {
  mostBytes: number;
  /** The most DAGs to report in full. The rest get a row in a table. */
  mostSections: number;
  /** Where to find what did not fit. */
  rest: string;
}

// GitHub's limits are 65,536 characters and 1 MiB. The margin is for the comment's footer and marker.
export const COMMENT: Page = { mostBytes: 63_000, mostSections: 3, rest: 'the job summary' };
export const SUMMARY: Page = { mostBytes: 1_000_000, mostSections: 200, rest: 'the JSON report' };

const OPEN_ROWS = 10;

/** Gives up detail until the text fits the page: first whole sections, then folds, then rows. */
export function checkMarkdown(result: CheckResult, page: Page): string {
  let detail = { sections: page.mostSections, folds: true, rows: result.dags.length };
  for (;;) {
    const text = layOut(result, detail, page.rest);
    if (Buffer.byteLength(text) <= page.mostBytes || detail.rows === 0) return text;
    if (detail.sections > 1) detail = { ...detail, sections: Math.floor(detail.sections / 2) };
    else if (detail.folds) detail = { ...detail, folds: false };
    else detail = { ...detail, rows: Math.floor(detail.rows * 0.7) };
  }
}

function layOut(result: CheckResult, detail: { sections: number; folds: boolean; rows: number }, rest: string): string {
  const { dags, nowMs, verdict } = result;
  const [worst] = dags;
  const warnings = warningBlock(result.warnings);
  const accepted = acceptance(result, md);
  const timeline = result.timelineUrl && `📊 ${md.link('Timeline', result.timelineUrl)}`;
  const remark = blocks(accepted && `✔️ ${accepted}`, timeline);
  if (!worst) {
    const title = verdict === 'error' ? 'Longpole could not check this change' : 'Longpole checked nothing';
    return blocks(opening(ICONS[verdict], title, `Why: ${md.text(result.reason ?? '')}`), warnings);
  }
  if (dags.length === 1 && detail.rows > 0) {
    const whole = section({ ...worst, warnings: [...result.warnings, ...worst.warnings] }, nowMs, detail.folds, remark);
    return blocks(whole, !detail.folds && `The rest is in ${rest}.`);
  }

  const listed = dags.slice(0, detail.rows);
  const notable = listed.filter((dag) => dag.verdict !== 'unchanged');
  const quiet = listed.filter((dag) => dag.verdict === 'unchanged');
  const inFull = notable.slice(0, detail.sections);
  const others = listed.filter((dag) => !inFull.includes(dag));
  const lead =
    worst.verdict === 'unchanged'
      ? 'None takes much longer than it usually does.'
      : `${headline(worst, md)}. ${explanation(worst, md)}`;
  const left = dags.filter((dag) => dag.verdict !== 'unchanged' || !listed.includes(dag)).length - inFull.length;
  const warned = others.filter((dag) => dag.warnings.length > 0);
  return blocks(
    opening(ICONS[verdict], tally(result), lead),
    remark,
    notable.length > 1 && overview(notable.slice(0, OPEN_ROWS)),
    fold(plural(notable.length - OPEN_ROWS, 'more DAG'), overview(notable.slice(OPEN_ROWS))),
    fold(plural(quiet.length, 'unchanged DAG'), overview(quiet)),
    fold(
      `Warnings for ${plural(warned.length, 'DAG')}`,
      ...warned.map((dag) => warningBlock(dag.warnings, `${md.name(dag.dagId)}: `)),
    ),
    warnings,
    left > 0 && `The details of ${plural(left, 'more DAG')} are in ${rest}.`,
    ...inFull.flatMap((dag) => ['---', section(dag, nowMs, detail.folds)]),
  );
}

function overview(dags: readonly DagResult[]): Block {
  const rows = dags.map((dag) => {
    const { dagId, verdict, comparison, failure, trace, baseline, proof } = dag;
    const forecast = comparison?.forecast;
    const change = forecast
      ? { seconds: forecast.changeSeconds, percent: null, causes: forecast.causes }
      : comparison?.change;
    const cause = change?.causes.find(({ taskId, seconds }) => taskId !== null && seconds * change.seconds > 0)?.taskId;
    const task = failure?.kind === 'task' ? failure.first.taskId : hasMoved(verdict) && cause;
    const percent = change?.percent == null ? '' : ` (${signedPercent(change.percent)})`;
    return [
      `${ICONS[verdict]} ${trace ? md.link(md.name(dagId), trace.run.url) : md.name(dagId)}`,
      (hasMoved(verdict) || verdict === 'unchanged') && change ? signed(change.seconds) + percent : standingOf(dag),
      task ? md.name(task) : '',
      baseline ? `${plural(baseline.runs, 'run')} (${baseline.source})` : '',
      proof,
    ];
  });
  return table('lrlll', ['DAG', 'Change', 'Cause', 'Baseline', 'Proof of code'], rows);
}

export function runningMarkdown(runs: readonly { run: DagRun; outlook?: Outlook }[]): string {
  const links = runs
    .slice(-OPEN_ROWS)
    .map(({ run, outlook }) => md.link(md.name(run.dagId), run.url) + (outlook ? `. ${outlookSentence(outlook)}` : ''));
  return blocks(
    opening('⏳', 'Longpole is running', 'It is timing this commit in Airflow. The verdict will replace this comment.'),
    bullets([...new Set(links)]),
  );
}

export function cancelledMarkdown(): string {
  return opening(
    '⚠️',
    'Longpole was stopped',
    'The job ended before this commit had a verdict. Run it again to get one.',
  );
}

/** Says which commit a comment is about, so that an old one does not pass for current. */
export function signature(commit: string, jobUrl: string, key?: string): string {
  const parts = ['Longpole', ...(key === undefined ? [] : [md.name(key)]), `commit ${md.name(commit.slice(0, 7))}`];
  return `<sub>${[...parts, md.link('job summary', jobUrl)].join(' · ')}</sub>`;
}

export function traceMarkdown({ trace, failure, diagnosis }: TraceResult): string {
  const { dagId, runId, url } = trace.run;
  return blocks(
    `**${md.name(dagId)} took ${duration(totalOf(trace, 'total'))}** in run ${md.link(md.name(runId), url)}.`,
    failure && failureSentence(failure, md),
    diagnosis && reviewSentences(trace, diagnosis, md).join(' '),
    ...pathBlocks(trace, diagnosis),
    ...adviceBlocks(trace),
    warningBlock(trace.warnings),
  );
}

export function trendsMarkdown(trends: Trends): string {
  const { dagId, runs, tasks, warnings } = trends;
  const rows = tasks.map((task) => [
    md.name(task.taskId),
    `${task.runsOnPath}/${runs.length}`,
    duration(task.medianSeconds),
    duration(task.p90Seconds),
    `\`${sparkline(task.seconds)}\``,
  ]);
  return blocks(
    `**${md.name(dagId)} over its last ${plural(runs.length, 'run')}**, ${spanPhrase(trends)}`,
    table('lrrrl', ['Task', 'On the path', 'Median', '90th percentile', 'Oldest to newest'], rows),
    bullets(moveSentences(trends, md)),
    warningBlock(warnings),
  );
}
