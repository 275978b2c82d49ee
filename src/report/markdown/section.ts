import type { Diagnosis } from '../../model/forecast.js';
import { hasMoved, type DagResult } from '../../model/result.js';
import { splitOf, type Trace } from '../../model/trace.js';
import { duration, someOf } from '../../model/wording.js';
import { bestSavings, fullName, timeSplitSentence, waitSentences } from '../advice.js';
import { basisSentence } from '../basis.js';
import { absorbedSentences, causeRows } from '../causes.js';
import { failureQuote } from '../failure.js';
import { largest, sparkline } from '../figures.js';
import { OVERLAP_NOTE, stepRows } from '../inner.js';
import { usualCell } from '../review.js';
import { explanation, headline, ICONS, PROOFS } from '../sentences.js';
import { MARKDOWN as md } from '../text.js';
import { roomOf } from '../touched.js';
import { blocks, bullets, fold, quote, table, warningBlock, type Block } from './blocks.js';
import { sideBySide, suggestionTable } from './forecast.js';
import { gantt } from './gantt.js';
import { sketchBlock } from './sketch.js';

const MOST_STEPS = 30;
const MOST_NAMES = 12;

/** Two lines for someone who has never opened Airflow. The spaces at the end of the first break the line. */
export function opening(icon: string, title: string, line: string): string {
  return `**${icon} ${title}**  \n${line}`;
}

/** All about one DAG. `remark` goes beneath its opening. */
export function section(result: DagResult, nowMs: number, withFolds: boolean, remark?: Block): string {
  const { verdict, comparison, trace } = result;
  const moved = hasMoved(verdict) && !comparison?.isForWork;
  const quoted = failureQuote(result.failure);
  const footnote = [
    ...(moved ? absorbedSentences(result, md) : []),
    basisSentence(result, nowMs, md),
    trace && PROOFS[result.proof],
  ];
  return blocks(
    opening(ICONS[verdict], headline(result, md), explanation(result, md)),
    remark,
    comparison?.forecast && sideBySide(result, comparison),
    moved &&
      !comparison?.forecast &&
      table(
        'lrrr',
        ['Task', 'Baseline', result.graphDiff ? 'This change' : 'This run', 'Effect on the run'],
        causeRows(comparison!.change?.causes ?? [], md),
      ),
    quoted && quote(quoted),
    result.graphDiff && touchedTable(result),
    withFolds && result.graphDiff && sketchBlock(result.graphDiff),
    footnote.filter(Boolean).join(' '),
    warningBlock(result.warnings),
    withFolds && fold('What would win it back', suggestionTable(result.remedies ?? [])),
    ...(withFolds && trace ? folds(result, trace) : []),
  );
}

function folds(result: DagResult, trace: Trace): Block[] {
  const { comparison } = result;
  const change = comparison?.change;
  const chain = (ids: string[]): string => {
    const names = ids.slice(-MOST_NAMES).map((id) => md.name(id));
    return (ids.length > MOST_NAMES ? ['…', ...names] : names).join(' → ');
  };
  const inside =
    change &&
    table(
      'llrr',
      ['Task', 'Step', 'Baseline', 'This run'],
      stepRows([...change.causes, ...change.absorbed, ...change.work.causes], md),
    );
  const paths = change && [
    `This run: ${chain(trace.steps.map(({ instance }) => fullName(trace, instance)))}`,
    `Baseline: ${chain(change.observed!.baselinePath)}`,
  ];
  return [
    trace.steps.length > 0 &&
      fold('Critical path: the tasks that the run waited for', paths && bullets(paths), ...pathBlocks(trace)),
    change && fold('Inside the tasks', inside && blocks(inside, OVERLAP_NOTE)),
    fold('What the change touches', touchedTable(result)),
    change && fold('Trend', trend(change.historySeconds, comparison.adjustedSeconds)),
    comparison && fold('Where to speed it up', ...adviceBlocks(trace)),
    comparison && fold('How this was judged', judgement(result)),
  ];
}

function touchedTable({ touched = [] }: DagResult): Block {
  const rows = touched
    .slice(0, MOST_NAMES)
    .map((task) => [
      md.name(task.taskId) + (task.isNew ? ' (new)' : ''),
      someOf(task.files.map((file) => md.name(file))),
      roomOf(task),
    ]);
  const more = touched.length - rows.length;
  return blocks(
    table('llr', ['Touched task', 'Through', 'Room before the run gets longer'], rows),
    more > 0 && `The JSON report has ${more} more.`,
  );
}

export function pathBlocks(trace: Trace, review?: Diagnosis): Block[] {
  const shown = largest(trace.steps, MOST_STEPS, (step) => splitOf(step).total);
  const rows = shown.map((step) => {
    const { ready, running, total } = splitOf(step);
    return [
      md.link(md.name(fullName(trace, step.instance)), step.instance.url),
      ...[ready, running, total].map(duration),
      ...(review?.runs ? [usualCell(trace, step, review)] : []),
    ];
  });
  const cut =
    shown.length < trace.steps.length
      ? ` The table has the longest ${shown.length} of its ${trace.steps.length} steps.`
      : '';
  return [
    table('lrrrr', ['Task', 'Waited to start', 'Ran', 'Total', ...(review?.runs ? ['Usually runs'] : [])], rows),
    timeSplitSentence(trace) + cut + (shown.length > 0 ? ' In the chart, ● and a red edge mark the path.' : ''),
    gantt(trace),
  ];
}

export function adviceBlocks(trace: Trace): Block[] {
  const rows = bestSavings(trace).map(({ instance, runningSeconds, savingSeconds }) => [
    md.name(fullName(trace, instance)),
    duration(runningSeconds),
    duration(savingSeconds),
  ]);
  return [table('lrr', ['Task', 'Ran', 'Saved if it were instant'], rows), bullets(waitSentences(trace, md))];
}

function trend(history: readonly number[], now: number): string {
  const line = sparkline([...history, now]);
  const range = `${duration(Math.min(...history))} to ${duration(Math.max(...history))}`;
  return `\`${line.slice(0, -1)} ${line.at(-1)}\` The baseline's runs, oldest first (${range}), then this one (${duration(now)}).`;
}

function judgement({ runs, rules, comparison }: DagResult): Block {
  const links = runs
    .slice(0, 5)
    .map((run) => md.link(md.name(run.runId), run.url))
    .join(', ');
  const { change, adjustedSeconds } = comparison!;
  return bullets([
    runs.length === 1 ? `One run was judged: ${links}.` : `${runs.length} runs were judged together: ${links}.`,
    `On a quiet Airflow it would have taken ${duration(adjustedSeconds)}. That figure is judged, so waiting for other DAGs' slots, for sensors and for a chance retry does not count.`,
    change &&
      `A change counts when it is over ${rules.thresholdPercent}%, over ${duration(rules.minChangeSeconds)}, and comes from the shape or from tasks beyond their own noise. Here that takes ${duration(change.detectableSeconds)}.`,
    comparison!.forecast &&
      "The verdict is production's: the same limits, on what the findings would have cost its runs. Work is carried over as a ratio, so it is an estimate.",
    rules.endTaskId !== undefined && `Time is counted up to the end of ${md.name(rules.endTaskId)}.`,
  ]);
}
