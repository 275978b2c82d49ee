import { deadlineName } from '../../model/deadline.js';
import type { RecordResult } from '../../model/result.js';
import { type DeadlineRecord, type LateFinding, type WatchFinding, type WatchResult } from '../../model/watch.js';
import { duration, plural } from '../../model/wording.js';
import { deadlineWithZone } from '../deadlines.js';
import { minuteOf, sparkline } from '../figures.js';
import { code, joined, type Phrase, say, someNames, strong } from '../phrase.js';
import { recordView } from '../record.js';
import {
  bullets,
  fold,
  type MaybeBlock,
  paragraph,
  type Plot,
  tableOf,
  type View,
  viewOf,
  warningsBlock,
} from '../view.js';
import { causeOf, dayName, headlineOf, ICONS, missPhrase, stepSentence } from './sentences.js';
import { missingHistorySentence, unaccountedBlocks } from './unaccounted.js';

/** As many as a line of a table has room for. */
const SPARKED_DAYS = 30;
const ENDINGS = { accepted: 'Accepted', fixed: 'Over', withdrawn: 'Taken back', standing: '', dismissed: '' } as const;

/** On a page, more than these would push the day out of sight. */
const OPEN_FINDINGS = 4;

/** `most` is how many findings are given in full. A page puts the deadlines before all but the first. */
export function watchView(result: WatchResult, most = Infinity, isPage = false): View {
  const { findings, newIds, closed, pending, deadlines, recorded, errors, warnings } = result;
  const [first, ...rest] = findings;
  const isNew = ({ id }: WatchFinding): boolean => newIds.has(id);
  const tally = say`${plural(findings.length, 'finding')} in ${plural(result.watchedIds.length, 'DAG')}, ${newIds.size || 'none'} of them new.`;
  const ended = closed.filter(({ kind, state }) => kind !== 'faster' || state !== 'accepted').slice(0, most);
  const others = rest.slice(0, most).map((own) => findingBlocks(own, isNew(own) && newIds.size < findings.length));
  const folded = isPage ? others.splice(OPEN_FINDINGS) : [];
  return viewOf(
    first
      ? { kind: 'opening', icon: ICONS[first.kind], title: headlineOf(first), lines: [causeOf(first)] }
      : quietOpening(result),
    first?.kind === 'late' && missTable(first),
    isPage && deadlineTable(deadlines),
    ...others.flat(),
    fold(plural(folded.length, 'more finding'), ...folded.flat()),
    first &&
      paragraph(findings.length > 1 ? tally : isNew(first) ? say`This finding is new.` : say`This finding is not new.`),
    rest.length > most && paragraph(say`The JSON report has the other ${rest.length - most}.`),
    ...unaccountedBlocks(result.unaccounted, most),
    !isPage && deadlineTable(deadlines),
    paragraph(...coverage(result), missingHistorySentence(result)),
    fold(
      'Slow, and not yet a finding',
      bullets(pending.slice(0, most).map((own) => say`${code(own.dagId)}: ${stepSentence(own)}`)),
      pending.length > 0 &&
        paragraph(say`Chance or a busy cluster could explain these, so more runs must bear them out.`),
    ),
    fold('No longer open', bullets(ended.map((own) => say`${ENDINGS[own.state]}: ${headlineOf(own)}.`))),
    recorded && recordedFold(recorded, 10 * most),
    warningsBlock([...errors, ...warnings]),
  );
}

function recordedFold({ dags }: RecordResult, most: number): MaybeBlock {
  const idle = dags.filter(({ error }) => error?.includes('has no finished run'));
  const others = dags.filter((dag) => !idle.includes(dag)).slice(0, most);
  const ofIdle = idle.length > 0 && say`No finished run yet: ${someNames(idle.map(({ dagId }) => dagId))}.`;
  return fold('What was recorded', ...recordView({ dags: others, warnings: [] }), paragraph(ofIdle));
}

/** It is green only if every DAG was read, some had runs enough, and none is failing, late or in doubt, and nothing was lost. */
function quietOpening({
  watchedIds,
  youngIds,
  unreadIds,
  failingIds,
  silentIds,
  nextDayIds,
  pending,
  deadlines,
  unaccounted,
  missingHistory,
  isFeedbackPartial,
}: WatchResult): MaybeBlock {
  const judged = watchedIds.length - youngIds.length;
  if (unreadIds.length > 0) {
    const title = say`Airflow did not give the new runs of ${someNames(unreadIds)}`;
    return {
      kind: 'opening',
      icon: '⚠️',
      title,
      lines: [say`The runs that were read show no finding. The next job catches up.`],
    };
  }
  if (failingIds.length > 0) {
    const title = failure(failingIds);
    return { kind: 'opening', icon: '⚠️', title, lines: [say`The runs before that show no finding.`] };
  }
  if (silentIds.length > 0)
    return {
      kind: 'opening',
      icon: '⚠️',
      title: silence(silentIds),
      lines: [say`The runs that it has show no finding.`],
    };
  const inDoubt = (title: Phrase): MaybeBlock => ({
    kind: 'opening',
    icon: '⚠️',
    title,
    lines: [say`The runs that Longpole has show no finding.`],
  });
  if (missingHistory === 'lost') return inDoubt(say`Production's history is lost`);
  if (unaccounted.length > 0) return inDoubt(say`${plural(unaccounted.length, 'earlier finding')} may still stand`);
  if (isFeedbackPartial) return inDoubt(say`GitHub did not give the earlier findings`);
  if (judged === 0)
    return { kind: 'opening', icon: '⚪', title: say`Production has too few runs to show a slowdown yet`, lines: [] };
  const title = say`No findings in ${plural(judged, 'DAG')}`;
  const lateIds = deadlines
    .filter(({ newestMarginSeconds }) => (newestMarginSeconds ?? -1) < 0)
    .map(({ dagId }) => dagId);
  if (lateIds.length > 0)
    return { kind: 'opening', icon: '⚪', title, lines: [say`Still late, which was accepted: ${someNames(lateIds)}.`] };
  if (nextDayIds.length > 0) return { kind: 'opening', icon: '⚪', title, lines: [nextDayDoubt(nextDayIds)] };
  if (pending.length === 0) return { kind: 'opening', icon: '✅', title, lines: [] };
  const lines = [
    say`${someNames([...new Set(pending.map(({ dagId }) => dagId))])} ran slow lately, and it is too early to say why.`,
  ];
  return { kind: 'opening', icon: '⚪', title: say`${title} yet`, lines };
}

function failure(dagIds: readonly string[]): Phrase {
  return say`The newest run of ${someNames(dagIds)} failed`;
}

function nextDayDoubt(dagIds: readonly string[]): Phrase {
  return say`The runs of ${someNames(dagIds)} are due after the deadline's time of day, so they are held to the next day's.`;
}

function silence(dagIds: readonly string[]): Phrase {
  return say`The history has no recent run of ${someNames(dagIds)} to hold to a deadline`;
}

function coverage({
  findings,
  failingIds,
  silentIds,
  nextDayIds,
  youngIds,
  watchedIds,
  deadlines,
  newestMs,
}: WatchResult): (Phrase | false)[] {
  return [
    newestMs !== undefined && say`The newest run ended at ${minuteOf(newestMs)} UTC.`,
    findings.length > 0 && failingIds.length > 0 && say`${failure(failingIds)}.`,
    findings.length + failingIds.length > 0 && silentIds.length > 0 && say`${silence(silentIds)}.`,
    findings.length > 0 && nextDayIds.length > 0 && nextDayDoubt(nextDayIds),
    youngIds.length > 0 &&
      youngIds.length < watchedIds.length &&
      say`Too few runs to show a slowdown yet: ${someNames(youngIds)}.`,
    deadlines.length + silentIds.length === 0 && say`No DAG has a ${code('deadline')}, so none was checked.`,
  ];
}

export function findingBlocks(finding: WatchFinding, isMarkedNew = false): MaybeBlock[] {
  const title = joined([say`${ICONS[finding.kind]}`, [{ strong: headlineOf(finding) }], isMarkedNew && say`(new)`]);
  return [paragraph(say`${title}.`, causeOf(finding)), finding.kind === 'late' && missTable(finding)];
}

/** A lone miss has its cause in the sentence. */
function missTable({ misses, deadline }: LateFinding): MaybeBlock {
  return (
    misses.length > 1 &&
    tableOf(misses, [
      { head: 'Missed', cell: ({ dueMs }) => dayName(dueMs, deadline) },
      { head: 'Run', dropOrder: 1, cell: ({ runId }) => (runId === '' ? '–' : code(runId)) },
      {
        head: `Past ${deadlineName(deadline)} by`,
        isFigure: true,
        cell: ({ lateSeconds }) => (lateSeconds === null ? '–' : duration(lateSeconds)),
      },
      { head: 'Why', cell: missPhrase },
    ])
  );
}

function deadlineTable(deadlines: readonly DeadlineRecord[]): MaybeBlock {
  const newestOf = ({ newestMarginSeconds: seconds }: DeadlineRecord): Phrase =>
    (seconds ?? -1) < 0 ? strong(marginName(seconds)) : say`${marginName(seconds)}`;
  return tableOf(deadlines, [
    { head: 'In production', cell: ({ dagId }) => code(dagId) },
    { head: 'Deadline', isFigure: true, cell: ({ deadline }) => deadlineWithZone(deadline) },
    { head: 'Newest run', isFigure: true, cell: newestOf },
    { head: 'On time', isFigure: true, cell: ({ met, runs }) => `${met} of ${runs}` },
    {
      head: 'Finish, by day',
      dropOrder: 1,
      plots: { head: 'Margin, by day', cells: deadlines.map(marginPlot) },
      cell: (record) => code(sparkline(finishesOf(record).slice(-SPARKED_DAYS))),
    },
  ]);
}

/** All from the same time of day, so that a later schedule shows. */
function finishesOf({ margins, allowedSeconds }: DeadlineRecord): (number | null)[] {
  return margins.map(({ seconds }) => (seconds === null ? null : allowedSeconds - seconds));
}

/** A day that did not finish is drawn as the largest miss that the chart can show. */
function marginPlot({ margins, deadline }: DeadlineRecord): Plot {
  const largest = Math.max(1, ...margins.map(({ seconds }) => Math.abs(seconds ?? 0)));
  return margins.map(({ dueMs, seconds }) => ({
    value: seconds ?? -largest,
    title: `${dayName(dueMs, deadline)}: ${marginName(seconds)}`,
  }));
}

function marginName(seconds: number | null): string {
  if (seconds === null) return 'did not finish';
  return `${duration(seconds)} ${seconds < 0 ? 'late' : 'to spare'}`;
}
