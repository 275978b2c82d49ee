import { greatest } from 'd3-array';
import { DateTime } from 'luxon';
import { deadlineName, zoneOf } from '../model/deadline.js';
import type { TraceResult } from '../model/result.js';
import { instanceName } from '../model/run.js';
import { type PathSegment, splitOf, type Trace } from '../model/trace.js';
import { duration } from '../model/wording.js';
import { fullName, savingsTable, timeSplitSentence, totalOf, waitSentences } from './advice.js';
import { diagnosisSentences, missingPhrase } from './diagnosis.js';
import { failurePredicate, failureSentence } from './failure.js';
import { modelPathBlocks } from './inner.js';
import { pathBlocks } from './path.js';
import { code, link, type Phrase, say } from './phrase.js';
import { type Block, bullets, fold, type MaybeBlock, tableOf, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

const MOST_SLACK_ROWS = 10;
/** A path may have thousands of steps, which JSON has. */
const MOST_STEPS = 200;

function traceHeadline({ trace, failure }: TraceResult): Phrase {
  const { dagId, runId, url, endMs } = trace.run;
  if (runId === '') return say`${link(code(dagId), url)} has not started yet`;
  const outcome = failure
    ? failurePredicate(failure)
    : endMs === null
      ? 'is still going'
      : `took ${duration(totalOf(trace, 'total'))}`;
  return say`${code(dagId)} ${outcome} in run ${link(code(runId), url)}`;
}

/** A page is read days later, so it has the date. A late run's leads with the miss. Its chart stands for the table. */
export function tracePageView(result: TraceResult): View {
  const { trace, failure, diagnosis } = result;
  const { margin } = diagnosis ?? {};
  const [opening, ...others] = traceView({ ...result, modelPaths: undefined }).filter(({ kind }) => kind !== 'table');
  const rest = viewOf(fold('The path through dbt', ...modelPathBlocks(result)), ...others);
  if (opening?.kind !== 'opening') return [];
  const { dagId, startMs, endMs } = trace.run;
  const lastMs = endMs === null ? startMs : (trace.segments.at(-1)?.endMs ?? endMs);
  const zone = zoneOf(margin?.deadline ?? diagnosis?.outlook?.deadline?.deadline);
  const moment =
    lastMs && DateTime.fromMillis(lastMs, { zone, locale: 'en-GB' }).toFormat("HH:mm:ss z 'on' d MMMM yyyy");
  const when = moment ? [say`It ${endMs === null ? 'began' : 'ended'} at ${moment}.`] : [];
  if (failure || diagnosis?.missing || !margin || margin.seconds >= 0)
    return [{ ...opening, lines: [...opening.lines, ...when] }, ...rest];
  const title = say`${code(dagId)} missed its ${deadlineName(margin.deadline)} deadline by ${duration(margin.seconds)}`;
  const [, cause, ...lines] = opening.lines;
  return [{ ...opening, title, lines: [cause ?? [], ...when, say`${opening.title}.`, ...lines] }, ...rest];
}

export function traceView(result: TraceResult, listsUrls = false): View {
  const { trace, failure, diagnosis } = result;
  const lines = [
    ...(failure ? [failureSentence(failure)] : []),
    ...(diagnosis ? diagnosisSentences(diagnosis, trace.run) : []),
  ];
  const headline = traceHeadline(result);
  const { missing } = diagnosis ?? {};
  const opening: Block = missing
    ? {
        kind: 'opening',
        title: missingPhrase(trace.run.dagId, missing),
        lines: [say`Its newest run is an earlier one. ${headline}.`, ...lines],
      }
    : { kind: 'opening', title: headline, lines };
  if (trace.run.runId === '') return viewOf(opening, warningsBlock(warningTexts(trace.warnings)));
  return viewOf(
    opening,
    ...pathBlocks(trace, diagnosis, MOST_STEPS),
    ...modelPathBlocks(result),
    listsUrls && fold('In Airflow', urlList(trace)),
    ...traceDetails(trace),
  );
}

export function urlList({ segments }: Trace): MaybeBlock {
  return bullets(segments.map(({ instance }) => link([], instance.url, true)));
}

export function traceDetails(trace: Trace): MaybeBlock[] {
  return [
    fold('Statistics', statisticsList(trace)),
    fold('Where the time went', bullets([timeSplitSentence(trace), ...waitSentences(trace)]), savingsTable(trace)),
    slackFold(trace),
    warningsBlock(warningTexts(trace.warnings)),
  ];
}

/** These are flightpath's lines, which scripts read. */
function statisticsList(trace: Trace): MaybeBlock {
  const { run, segments } = trace;
  const nameOf = ({ instance }: PathSegment): Phrase => code(fullName(trace, instance));
  const total = totalOf(trace, 'total');
  const longest = greatest(segments, (segment) => splitOf(segment).total);
  const last = segments.at(-1);
  const share = (seconds: number): string =>
    `${seconds.toFixed(1)} seconds, ${((100 * seconds) / (total || 1)).toFixed(1)}% of the total`;
  return bullets([
    say`Ready Time:    ${totalOf(trace, 'ready').toFixed(1)} seconds`,
    say`Running Time:  ${totalOf(trace, 'running').toFixed(1)} seconds`,
    say`Total Time:    ${total.toFixed(1)} seconds`,
    longest && say`Longest Task:  ${nameOf(longest)} (${share(splitOf(longest).total)})`,
    say`Run Id:        ${code(run.runId)}`,
    say`End Dag:       ${code(run.dagId)}`,
    last && say`End Task:      ${nameOf(last)}`,
  ]);
}

function slackFold({ segments, tasks }: Trace): MaybeBlock {
  const onPath = new Set(segments.map((segment) => segment.instance));
  const spare = tasks.flatMap(({ instance, slackSeconds, savingSeconds }) =>
    !onPath.has(instance) && slackSeconds !== null && savingSeconds === 0 ? { instance, slackSeconds } : [],
  );
  const tightest = spare.sort((a, b) => a.slackSeconds - b.slackSeconds).slice(0, MOST_SLACK_ROWS);
  return fold(
    spare.length > tightest.length
      ? `Slack off the path (the least of ${spare.length}; JSON has all)`
      : 'Slack off the path',
    tableOf(tightest, [
      { head: 'Task', cell: ({ instance }) => code(instanceName(instance)) },
      { head: 'Slack', isFigure: true, cell: ({ slackSeconds }) => duration(slackSeconds) },
    ]),
  );
}
