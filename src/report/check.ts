import type { CheckResult, DagResult } from '../model/result.js';
import { hasMoved, type Verdict } from '../model/verdict.js';
import { plural } from '../model/wording.js';
import { headlineOf, summaryOf } from './answer.js';
import { changeList, sharedChanges } from './changes.js';
import { placeOf } from './control.js';
import { dagView, ICONS } from './dag.js';
import { changeFigure, shareOf, signed } from './figures.js';
import { leadCauseOf } from './lead.js';
import { code, link, type Phrase, quoted, say } from './phrase.js';
import { planComment } from './plan-comment.js';
import { environmentSentence, readingBlocks } from './reading.js';
import { type Block, fold, type MaybeBlock, paragraph, tableOf, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

/** How much of a check to show. */
export interface Detail {
  /** The most DAGs to report in full. The others get a row in a table. */
  sections: number;
  rows: number;
  withFolds: boolean;
  /** Where to find what is left out. */
  rest: string;
  /** A plan that blocks nothing gets a few lines. */
  isBrief?: boolean;
  /** A page shows one DAG at a time beneath this, and leads with what changed. */
  isPage?: boolean;
}

export const ALL_DETAIL: Detail = { sections: Infinity, rows: Infinity, withFolds: true, rest: 'the JSON report' };

const OPEN_ROWS = 10;
const WHOLE_FILES: readonly string[] = ['file', 'files', 'no-dags'];

/** The report of `check` and of `plan`. */
export function checkView(result: CheckResult, detail: Detail): View {
  const { reading, dags } = result;
  if (!reading) return verdictView(result, detail, []);
  const isPlan = dags.every(({ runs }) => runs.length === 0);
  if (detail.isBrief && isPlan) return planComment(result, reading, detail, remarksOn(result));
  const isInDoubt = dags.some(({ unread }) => unread !== undefined);
  const installed = viewOf(paragraph(environmentSentence(reading)));
  return viewOf(...verdictView(result, detail, installed), ...readingBlocks(reading, isInDoubt, detail.withFolds));
}

export function isOfOneDag({ dags, verdict }: CheckResult): boolean {
  return dags.length === 1 && dags[0]?.verdict === verdict;
}

/** `installed` says what changed among the workers' packages. */
function verdictView(result: CheckResult, detail: Detail, installed: View): View {
  const { dags, nowMs, verdict, timelineUrl, warnings, unclaimedFiles } = result;
  const [worst] = dags;
  if (!worst) {
    let title = say`Longpole checked nothing`;
    if (unclaimedFiles.length > 0)
      title = say`Longpole cannot tell what ${plural(unclaimedFiles.length, 'changed file')} would do`;
    if (verdict === 'error') title = say`Longpole could not check this change`;
    const lines = [say`Why: ${quoted(result.reason ?? '')}`];
    return viewOf(
      { kind: 'opening', icon: ICONS[verdict], title, verdict, lines },
      ...installed,
      warningsBlock(warningTexts(warnings)),
    );
  }

  const remarks = viewOf(...remarksOn(result), ...installed);
  const timeline = timelineUrl !== undefined && paragraph(say`📊 ${link(say`Open the whole timeline`, timelineUrl)}`);
  if (!isOfOneDag(result) || detail.rows === 0) return severalView(result, worst, detail, viewOf(...remarks, timeline));
  const alone = dagView({ ...worst, warnings: [...warnings, ...worst.warnings] }, nowMs, detail, remarks);
  return viewOf(...alone, !detail.withFolds && paragraph(say`The rest is in ${detail.rest}.`), timeline);
}

function severalView(result: CheckResult, worst: DagResult, detail: Detail, remarks: View): View {
  const { dags, nowMs, verdict } = result;
  const listed = dags.slice(0, detail.rows);
  const notable = listed.filter((dag) => dag.verdict !== 'unchanged');
  const quiet = listed.filter((dag) => dag.verdict === 'unchanged');
  // What there is to say of these is said once: by the packages' sentence, or by the reading at the foot.
  const isSaid = ({ isOnlyReinstalled, reason }: DagResult): boolean =>
    reason.kind === 'unread' ? WHOLE_FILES.includes(reason.why.kind) : isOnlyReinstalled === true;
  const inFull = notable.filter((dag) => !isSaid(dag)).slice(0, detail.sections);
  const warned = listed.filter((dag) => !inFull.includes(dag) && dag.warnings.length > 0);
  const left = dags.length - quiet.length - inFull.length - notable.filter(isSaid).length;
  const { shared, isShared } = sharedChanges(dags);
  const isForUnclaimed = verdict !== worst.verdict;
  const title = isForUnclaimed
    ? `No DAG is slower, but ${plural(result.unclaimedFiles.length, 'changed file')} could not be timed`
    : tally(dags);
  const lead = worst.verdict === 'unchanged' ? say`None takes much longer than it usually does.` : summaryOf(worst);

  if (detail.isPage) {
    const opening = { kind: 'opening', icon: ICONS[verdict], title: [title], verdict, lines: [] } as const;
    return viewOf(opening, ...remarks, fold('All DAGs', overview(dags)), warningsBlock(warningTexts(result.warnings)));
  }
  return viewOf(
    { kind: 'opening', icon: ICONS[verdict], title: [title], verdict, lines: [lead] },
    ...remarks,
    detail.withFolds && changeList(shared),
    notable.length > 1 && overview(notable.slice(0, OPEN_ROWS)),
    fold(plural(notable.length - OPEN_ROWS, 'more DAG'), overview(notable.slice(OPEN_ROWS))),
    fold(plural(quiet.length, 'unchanged DAG'), overview(quiet)),
    fold(
      `Warnings for ${plural(warned.length, 'DAG')}`,
      ...warned.map((dag) =>
        warningsBlock(warningTexts(dag.warnings).map((warning) => say`${code(dag.dagId)}: ${quoted(warning)}`)),
      ),
    ),
    warningsBlock(warningTexts(result.warnings)),
    left > 0 && paragraph(say`The details of ${plural(left, 'more DAG')} are in ${detail.rest}.`),
    ...inFull.map((dag): Block => ({
      kind: 'section',
      title: headlineOf(dag),
      blocks: dagView({ ...dag, changes: dag.changes?.filter((change) => !isShared(change)) }, nowMs, detail),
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
  if (reason.kind === 'break') return 'stops a DAG';
  if (reason.kind === 'longer-wait') return 'waits longer';
  if (reason.kind === 'delays') return 'delays another DAG';
  if (reason.kind === 'some-runs')
    return `${signed(reason.costly.changeSeconds)} on some runs in ${reason.comparison.forecast.environment}`;
  if (reason.kind !== 'slower' && reason.kind !== 'faster' && reason.kind !== 'same') return standingOf(result);
  const { forecast, difference } = reason.comparison;
  const environment = reason.kind === 'slower' ? reason.environment : forecast.environment;
  if (environment === 'production') return `${changeFigure(forecast.finishSeconds, forecast.isEstimate)} in production`;
  return `${signed(difference.seconds)}${shareOf(difference.seconds, difference.baselineSeconds)} in ${placeOf(reason.comparison)}`;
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

/** Why a red verdict does not fail the check. */
function remarksOn(result: CheckResult): View {
  const { isOnlyReported } = result;
  return viewOf(
    paragraph(
      isOnlyReported
        ? say`It is not seen to miss a deadline, so it does not fail the check.`
        : acceptanceSentence(result),
    ),
  );
}

function acceptanceSentence({ acceptance, dags }: CheckResult): Phrase | undefined {
  const has = (verdict: Verdict): boolean => dags.some((dag) => dag.verdict === verdict);
  const hasBreak = dags.some(({ reason }) => reason.kind === 'break');
  if (!acceptance || !(hasBreak || has('regression') || has('inconclusive'))) return undefined;
  const { label, pullAhead } = acceptance;
  const what = hasBreak ? 'this change' : `${has('regression') ? 'the' : 'any'} slowdown`;
  const where = pullAhead === undefined ? '' : ` on pull request ${pullAhead}, ahead in the queue,`;
  return say`✔️ The label ${code(label)}${where} accepts ${what}, so it does not fail the check.`;
}
