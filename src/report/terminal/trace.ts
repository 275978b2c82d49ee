import { greatest } from 'd3-array';
import type { TraceResult } from '../../model/result.js';
import { instanceName } from '../../model/run.js';
import { splitOf, type PathStep } from '../../model/trace.js';
import { duration } from '../../model/wording.js';
import { bestSavings, fullName, timeSplitSentence, totalOf, waitSentences } from '../advice.js';
import { failureSentence } from '../failure.js';
import { reviewSentences } from '../review.js';
import { PLAIN } from '../text.js';
import { list, page, warningLines } from './parts.js';
import { COMPACT_WIDTH, compactTable, flightpathTable } from './path.js';
import { colours, paragraph, styleFor, type Screen } from './screen.js';

const MOST_SLACK_ROWS = 10;

export function traceText({ trace, failure, diagnosis }: TraceResult, whole: Screen): string {
  const screen = diagnosis ? { ...whole, width: Math.min(whole.width, COMPACT_WIDTH) } : whole;
  const style = styleFor(screen);
  const { run, steps } = trace;
  const name = (step: PathStep): string => PLAIN.name(fullName(trace, step.instance));
  const total = totalOf(trace, 'total');
  const longest = greatest(steps, (step) => splitOf(step).total);
  const share = (step: PathStep): string =>
    `${splitOf(step).total.toFixed(1)} seconds, ${((100 * splitOf(step).total) / (total || 1)).toFixed(1)}% of the total`;
  const onPath = new Set(steps.map((step) => step.instance));
  const spare = trace.tasks.filter(
    ({ instance, slackSeconds, savingSeconds }) =>
      !onPath.has(instance) && slackSeconds !== null && savingSeconds === 0,
  );
  const tightest = spare.sort((a, b) => a.slackSeconds! - b.slackSeconds!).slice(0, MOST_SLACK_ROWS);
  return page(
    failure && paragraph(`${colours(screen).red('Failed:')} ${failureSentence(failure, style)}`, screen),
    diagnosis &&
      reviewSentences(trace, diagnosis, style)
        .map((line) => paragraph(line, screen))
        .join('\n'),
    diagnosis ? compactTable(trace, screen, diagnosis) : flightpathTable(trace, screen),
    diagnosis &&
      whole.listsUrls &&
      list(
        'In Airflow',
        steps.map(({ instance }) => instance.url),
        whole,
      ),
    list(
      'Statistics',
      [
        `Ready Time:    ${totalOf(trace, 'ready').toFixed(1)} seconds`,
        `Running Time:  ${totalOf(trace, 'running').toFixed(1)} seconds`,
        `Total Time:    ${total.toFixed(1)} seconds`,
        ...(longest ? [`Longest Task:  ${name(longest)} (${share(longest)})`] : []),
        `Run Id:        ${PLAIN.name(run.runId)}`,
        `End Dag:       ${PLAIN.name(run.dagId)}`,
        ...steps.slice(-1).map((step) => `End Task:      ${name(step)}`),
      ],
      screen,
    ),
    list('Where the time went', [timeSplitSentence(trace), ...waitSentences(trace, style)], screen),
    list(
      'Saved if a task were instant',
      bestSavings(trace).map(
        ({ instance, savingSeconds }) =>
          `${duration(savingSeconds).padStart(7)}  ${PLAIN.name(fullName(trace, instance))}`,
      ),
      screen,
    ),
    list(
      spare.length > tightest.length
        ? `Slack off the path (the least of ${spare.length}; JSON has all)`
        : 'Slack off the path',
      tightest.map(
        ({ instance, slackSeconds }) => `${duration(slackSeconds!).padStart(7)}  ${PLAIN.name(instanceName(instance))}`,
      ),
      screen,
    ),
    warningLines(trace.warnings, screen),
  );
}
