import type { CheckResult, DagResult } from '../model/result.js';
import { hasMoved, type Verdict } from '../model/verdict.js';
import { plural } from '../model/wording.js';
import { headlineOf, summaryOf } from './answer.js';
import { dagView, ICONS } from './dag.js';
import { changeFigure, shareOf, signed } from './figures.js';
import { leadCauseOf } from './lead.js';
import { code, link, type Phrase, quoted, say } from './phrase.js';
import { type Block, fold, type MaybeBlock, paragraph, tableOf, type View, viewOf, warningsBlock } from './view.js';

/** How much of a check to show. */
export interface Detail {
  /** The most DAGs to report in full. The others get a row in a table. */
  sections: number;
  rows: number;
  withFolds: boolean;
  /** Where to find what is left out. */
  rest: string;
}

export const ALL_DETAIL: Detail = { sections: Infinity, rows: Infinity, withFolds: true, rest: 'the JSON report' };

const OPEN_ROWS = 10;

/** The report of `check` and of `plan`. */
export function checkView(result: CheckResult, detail: Detail): View {
  const { dags, nowMs, verdict, timelineUrl, warnings } = result;
  const [worst] = dags;
  if (!worst) {
    const title = verdict === 'error' ? say`Longpole could not check this change` : say`Longpole checked nothing`;
    const lines = [say`Why: ${quoted(result.reason ?? '')}`];
    return viewOf({ kind: 'opening', icon: ICONS[verdict], title, verdict, lines }, warningsBlock(warnings));
  }

  const remarks = viewOf(paragraph(acceptanceSentence(result)));
  const timeline = timelineUrl !== undefined && paragraph(say`📊 ${link(say`Open the whole timeline`, timelineUrl)}`);
  if (dags.length > 1 || detail.rows === 0) return severalView(result, worst, detail, viewOf(...remarks, timeline));
  const alone = dagView({ ...worst, warnings: [...warnings, ...worst.warnings] }, nowMs, detail.withFolds, remarks);
  return viewOf(...alone, !detail.withFolds && paragraph(say`The rest is in ${detail.rest}.`), timeline);
}

function severalView(result: CheckResult, worst: DagResult, detail: Detail, remarks: View): View {
  const { dags, nowMs, verdict } = result;
  const listed = dags.slice(0, detail.rows);
  const notable = listed.filter((dag) => dag.verdict !== 'unchanged');
  const quiet = listed.filter((dag) => dag.verdict === 'unchanged');
  const inFull = notable.slice(0, detail.sections);
  const warned = [...notable.slice(inFull.length), ...quiet].filter((dag) => dag.warnings.length > 0);
  const left = dags.length - quiet.length - inFull.length;
  const lead = verdict === 'unchanged' ? say`None takes much longer than it usually does.` : summaryOf(worst);

  return viewOf(
    { kind: 'opening', icon: ICONS[verdict], title: [tally(dags)], verdict, lines: [lead] },
    ...remarks,
    notable.length > 1 && overview(notable.slice(0, OPEN_ROWS)),
    fold(plural(notable.length - OPEN_ROWS, 'more DAG'), overview(notable.slice(OPEN_ROWS))),
    fold(plural(quiet.length, 'unchanged DAG'), overview(quiet)),
    fold(
      `Warnings for ${plural(warned.length, 'DAG')}`,
      ...warned.map((dag) => warningsBlock(dag.warnings.map((warning) => say`${code(dag.dagId)}: ${quoted(warning)}`))),
    ),
    warningsBlock(result.warnings),
    left > 0 && paragraph(say`The details of ${plural(left, 'more DAG')} are in ${detail.rest}.`),
    ...inFull.map((dag): Block => ({
      kind: 'section',
      title: headlineOf(dag),
      blocks: dagView(dag, nowMs, detail.withFolds),
    })),
  );
}

function overview(dags: readonly DagResult[]): MaybeBlock {
  const nameOf = ({ dagId, verdict, trace }: DagResult): Phrase =>
    say`${ICONS[verdict]} ${trace ? link(code(dagId), trace.run.url) : code(dagId)}`;
  return tableOf(dags, [
    { head: 'DAG', cell: nameOf },
    { head: 'Change', isFigure: true, cell: changeCell },
    { head: 'Cause', cell: causeCell },
    {
      head: 'History',
      dropOrder: 2,
      cell: ({ baseline }) => (baseline ? `${plural(baseline.runs, 'run')} (${baseline.origin.source})` : ''),
    },
    dags.some(({ trace }) => trace) && { head: 'Proof of code', dropOrder: 1, cell: ({ proof }) => proof },
  ]);
}

function changeCell(result: DagResult): string {
  const { reason } = result;
  if (reason.kind === 'deadline') return 'misses a deadline';
  if (reason.kind === 'some-runs')
    return `${signed(reason.costly.changeSeconds)} on some runs in ${reason.comparison.forecast.environment}`;
  if (reason.kind !== 'slower' && reason.kind !== 'faster' && reason.kind !== 'same') return standingOf(result);
  const { forecast, difference } = reason.comparison;
  const environment = reason.kind === 'slower' ? reason.environment : forecast.environment;
  if (environment === 'production') return `${changeFigure(forecast.changeSeconds, forecast.isEstimate)} in production`;
  return `${signed(difference.seconds)}${shareOf(difference.seconds, difference.baselineSeconds)} in staging`;
}

function causeCell({ reason, verdict }: DagResult): Phrase {
  if (reason.kind === 'failure' && reason.failure.kind === 'task') return code(reason.failure.first.taskId);
  const taskId = 'comparison' in reason && hasMoved(verdict) && leadCauseOf(reason, reason.comparison)?.taskId;
  return taskId ? code(taskId) : [];
}

type Standing = Verdict | 'over a limit' | 'starts its baseline';

/** The verdict, or better words where it would mislead. */
function standingOf({ verdict, reason, isRecorded }: DagResult): Standing {
  if (verdict === 'no-baseline' && isRecorded) return 'starts its baseline';
  return reason.kind === 'budget' || reason.kind === 'work' ? 'over a limit' : verdict;
}

const TALLY_WORDS: [Standing, one: string, several?: string][] = [
  ['error', 'could not be checked'],
  ['failed', 'failed'],
  ['regression', 'is slower', 'are slower'],
  ['over a limit', 'is over a limit', 'are over a limit'],
  ['inconclusive', 'is inconclusive', 'are inconclusive'],
  ['untimed', 'could not be timed'],
  ['no-baseline', 'has no baseline', 'have no baseline'],
  ['starts its baseline', 'starts its baseline', 'start their baselines'],
  ['improvement', 'is faster', 'are faster'],
];

/** `Of 12 DAGs, 1 failed and 2 are slower`. */
function tally(dags: readonly DagResult[]): string {
  const parts = TALLY_WORDS.flatMap(([standing, one, several = one]) => {
    const count = dags.filter((dag) => standingOf(dag) === standing).length;
    return count === 0 ? [] : `${count} ${count === 1 ? one : several}`;
  });
  if (parts.length === 0) return `${dags.length === 2 ? 'Both' : `All ${dags.length}`} DAGs are unchanged`;
  return `Of ${dags.length} DAGs, ${new Intl.ListFormat('en-GB').format(parts)}`;
}

function acceptanceSentence({ acceptance, dags }: CheckResult): Phrase | undefined {
  const has = (verdict: Verdict): boolean => dags.some((dag) => dag.verdict === verdict);
  if (!acceptance || !(has('regression') || has('inconclusive'))) return undefined;
  const { label, pullAhead } = acceptance;
  const where = pullAhead === undefined ? '' : ` on pull request ${pullAhead}, ahead in the queue,`;
  return say`✔️ The label ${code(label)}${where} accepts ${has('regression') ? 'the' : 'any'} slowdown, so it does not fail the check.`;
}
