import { greatest } from 'd3-array';
import { hasMoved, type CheckResult, type DagResult, type Failure, type Trends } from '../../model/result.js';
import { instanceName } from '../../model/run.js';
import { splitOf, type Step, type Trace } from '../../model/step.js';
import { duration, plural } from '../../model/wording.js';
import { bestSavings, fullName, timeSplitSentence, totalOf, waitSentences } from '../advice.js';
import { absorbedSentences, causeSentence } from '../causes.js';
import { failureQuote, failureSentence } from '../failure.js';
import { sparkline } from '../figures.js';
import { blocks, type Block } from '../markdown/blocks.js';
import { basisSentence, explanation, headline, ICONS, PROOFS, tally } from '../sentences.js';
import { linesOf, PLAIN, withoutCommands } from '../text.js';
import { touchedSentence } from '../touched.js';
import { colours, paragraph, styleFor, tableText, type Column, type Screen } from './screen.js';

const BAR_WIDTH = 20;
const MOST_SLACK_ROWS = 10;

/** Wrapping may bring any part of a name to the start of a line. */
function page(...parts: Block[]): string {
  return withoutCommands(blocks(...parts));
}

function list(title: string, lines: readonly string[], screen: Screen): Block {
  return (
    lines.length > 0 && [colours(screen).bold(title), ...lines.map((line) => paragraph(`  ${line}`, screen))].join('\n')
  );
}

function warningLines(warnings: readonly string[], screen: Screen): Block {
  return warnings
    .map((warning) => paragraph(`${colours(screen).yellow('Warning:')} ${PLAIN.text(warning)}`, screen))
    .join('\n');
}

/** Light for ready time and solid for running time, placed on the whole path's span. */
function bar({ steps }: Trace, step: Step): string {
  const [fromMs, toMs] = [steps[0]!.readyMs, steps.at(-1)!.endMs];
  const cell = (ms: number): number => Math.round((BAR_WIDTH * (ms - fromMs)) / Math.max(1, toMs - fromMs));
  const start = Math.min(cell(step.startMs), BAR_WIDTH - 1);
  const ready = Math.min(cell(step.readyMs), start);
  return ' '.repeat(ready) + '░'.repeat(start - ready) + '█'.repeat(Math.max(1, cell(step.endMs) - start));
}

function pathTable(trace: Trace, screen: Screen, detailed: boolean): Block {
  const { steps } = trace;
  const column = (head: string, cell: (step: Step, index: number) => string, rest: Partial<Column> = {}): Column => ({
    head,
    cells: steps.map(cell),
    ...rest,
  });
  const date = (ms: number): string => new Date(ms).toISOString().slice(0, 19).replace('T', ' ');
  const unit = screen.width < 160 || !detailed ? 's' : 'Seconds';
  const seconds = (head: string, part: 'ready' | 'running' | 'total'): Column =>
    column(`${head} (${unit})`, (step) => splitOf(step)[part].toFixed(1), { alignRight: true });
  const task = ({ instance }: Step): string => {
    const name = PLAIN.name(detailed && screen.width === Infinity ? instanceName(instance) : fullName(trace, instance));
    return screen.links === 'osc8' ? styleFor(screen).link(name, instance.url) : name;
  };
  const columns = [
    column('DAG ID', ({ instance }) => PLAIN.name(instance.dagId), { dropOrder: 6 }),
    column('Path Index', (_, index) => String(index), { alignRight: true, dropOrder: 4 }),
    column('Task ID', task),
    column('Pool', ({ instance }) => PLAIN.name(instance.pool), { dropOrder: 7 }),
    column('Priority Weight', ({ instance }) => String(instance.priorityWeight), { alignRight: true, dropOrder: 2 }),
    column('Ready Date', (step) => date(step.readyMs), { dropOrder: 1 }),
    column('Start Date', (step) => date(step.startMs), { dropOrder: 5 }),
    column('End Date', (step) => date(step.endMs), { dropOrder: 3 }),
    seconds('Ready', 'ready'),
    seconds('Running', 'running'),
    seconds('Total', 'total'),
    column('Timeline', (step) => bar(trace, step), { dropOrder: 8 }),
  ].filter(({ dropOrder = 8 }) => detailed || dropOrder === 8);
  const links = column('Link', ({ instance }) => instance.url);
  const inTable = detailed && screen.links === 'url' && screen.width === Infinity;
  const beneath = detailed && screen.links === 'url' && !inTable ? steps.map(({ instance }) => instance.url) : [];
  return steps.length > 0 && [tableText(inTable ? [...columns, links] : columns, screen), ...beneath].join('\n');
}

export function traceText(trace: Trace, failure: Failure | undefined, screen: Screen): string {
  const style = styleFor(screen);
  const { run, steps } = trace;
  const name = (step: Step): string => PLAIN.name(fullName(trace, step.instance));
  const total = totalOf(trace, 'total');
  const longest = greatest(steps, (step) => splitOf(step).total);
  const share = (step: Step): string =>
    `${splitOf(step).total.toFixed(1)} seconds, ${((100 * splitOf(step).total) / (total || 1)).toFixed(1)}% of the total`;
  const onPath = new Set(steps.map((step) => step.instance));
  const spare = trace.tasks.filter(
    ({ instance, slackSeconds, savingSeconds }) =>
      !onPath.has(instance) && slackSeconds !== null && savingSeconds === 0,
  );
  const tightest = spare.sort((a, b) => a.slackSeconds! - b.slackSeconds!).slice(0, MOST_SLACK_ROWS);
  return page(
    failure && paragraph(`${colours(screen).red('Failed:')} ${failureSentence(failure, style)}`, screen),
    pathTable(trace, screen, true),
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

function dagText(result: DagResult, nowMs: number, screen: Screen, alone: boolean): string {
  const style = styleFor(screen);
  const { verdict, trace, comparison } = result;
  const title = paragraph(colours(screen).bold(`${ICONS[verdict]} ${headline(result, style)} [${verdict}]`), screen);
  const warnings = warningLines(result.warnings, screen);
  if (verdict === 'unchanged' && !alone) return [title, warnings].filter(Boolean).join('\n');
  const causes = hasMoved(verdict)
    ? (comparison?.change?.causes ?? []).filter(({ seconds }) => Math.abs(seconds) >= 0.05)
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
        'Causes',
        [...causes.slice(0, 10).map((cause) => causeSentence(cause, style)), ...absorbedSentences(result, style)],
        screen,
      ),
    list(
      'Touched',
      (result.touched ?? []).slice(0, MOST_SLACK_ROWS).map((task) => touchedSentence(task, style)),
      screen,
    ),
    trace && pathTable(trace, screen, false),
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

export function trendsText({ dagId, runs, tasks, warnings }: Trends, screen: Screen): string {
  const columns: Column[] = [
    { head: 'Task ID', cells: tasks.map(({ taskId }) => PLAIN.name(taskId)) },
    { head: 'On path', cells: tasks.map(({ runsOnPath }) => `${runsOnPath}/${runs.length}`), alignRight: true },
    { head: 'Median', cells: tasks.map(({ medianSeconds }) => duration(medianSeconds)), alignRight: true },
    { head: 'P90', cells: tasks.map(({ p90Seconds }) => duration(p90Seconds)), alignRight: true },
    { head: 'Oldest to newest', cells: tasks.map(({ seconds }) => sparkline(seconds)), dropOrder: 1 },
  ];
  return page(
    `The last ${plural(runs.length, 'run')} of ${PLAIN.name(dagId)}`,
    tableText(columns, screen),
    warningLines(warnings, screen),
  );
}
