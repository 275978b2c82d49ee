import { deadlineName, deadlineWithZone } from '../../model/deadline.js';
import { allowedMsOf, type DeadlineRecord, dueMsOf, isJudged, marginOf, type Occurrence } from '../../model/ledger.js';
import { addressOf } from '../../model/review.js';
import type { LateFinding } from '../../model/watch.js';
import { duration } from '../../model/wording.js';
import { runCausePhrase } from '../excess.js';
import { sparkline } from '../figures.js';
import { code, type Phrase, say, strong } from '../phrase.js';
import { type MaybeBlock, type Plot, tableOf } from '../view.js';
import { dayName, dueName, missPredicate } from './sentences.js';

/** As many as a line of a table has room for. */
const SPARKED_DAYS = 30;

export function missTable(late: Pick<LateFinding, 'misses' | 'deadline' | 'isFrequent'>): MaybeBlock {
  const { misses, deadline } = late;
  const lateBy = (miss: Occurrence): string => (miss.finishMs === undefined ? '–' : duration(marginOf(miss) ?? 0));
  return tableOf(misses, [
    { head: 'Missed', cell: (miss) => dueName(dueMsOf(miss), late) },
    { head: 'Run', dropOrder: 1, cell: ({ runs: [run] }) => (run ? code(run.runId) : '–') },
    { head: `Past ${deadlineName(deadline)} by`, isFigure: true, cell: lateBy },
    { head: 'Why', cell: ({ cause }) => runCausePhrase(cause) },
  ]);
}

/** The counts leave out what is pending or unknown. */
export function tallyOf({ occurrences }: DeadlineRecord): { runs: number; met: number; newest?: Occurrence } {
  const judged = occurrences.filter(isJudged);
  return { runs: judged.length, met: judged.filter(({ status }) => status === 'met').length, newest: judged.at(-1) };
}

export function deadlineRecordTable(all: readonly DeadlineRecord[]): MaybeBlock {
  const deadlines = all.filter(({ occurrences }) => occurrences.some(({ status }) => status !== 'pending'));
  const newestOf = ({ occurrences }: DeadlineRecord): Phrase => {
    const newest = occurrences.findLast(({ status }) => status !== 'pending')!;
    if (newest.status === 'met') return say`${marginName(marginOf(newest))}`;
    return strong(newest.status === 'unknown' ? 'not known' : missPredicate(newest).replace('was ', ''));
  };
  return tableOf(deadlines, [
    { head: 'In production', cell: ({ dagId }) => code(dagId) },
    { head: 'Deadline', isFigure: true, cell: ({ deadline }) => [deadlineWithZone(deadline)] },
    { head: 'Newest run', isFigure: true, cell: newestOf },
    { head: 'On time', isFigure: true, cell: (record) => `${tallyOf(record).met} of ${tallyOf(record).runs}` },
    {
      head: 'Finish, by day',
      dropOrder: 1,
      cell: (record) => code(sparkline(finishesOf(record).slice(-SPARKED_DAYS))),
    },
  ]);
}

/** All from the same time of day, so that a later schedule shows. */
function finishesOf({ margins, occurrences: [oldest] }: DeadlineRecord): (number | null)[] {
  const allowedSeconds = oldest ? allowedMsOf(oldest) / 1000 : 0;
  return margins.map(({ seconds }) => (seconds === null ? null : allowedSeconds - seconds));
}

/** A day that did not finish is drawn as the largest miss that the chart can show. */
export function marginPlot({ dagId, margins, deadline }: DeadlineRecord): Plot {
  const largest = Math.max(1, ...margins.map(({ seconds }) => Math.abs(seconds ?? 0)));
  const values = margins.map(({ dueMs, seconds, occurrence }) => ({
    value: seconds ?? -largest,
    isUnbounded: seconds === null,
    title: `${dayName(occurrence?.deadlineMs ?? dueMs, deadline)}: ${marginName(seconds)}`,
    address: occurrence && addressOf({ dagId, occurrence }),
  }));
  const days = margins.map(({ dueMs, occurrence }) => dayName(occurrence?.deadlineMs ?? dueMs, deadline));
  return { kind: 'columns', values, ends: [...new Set([...days.slice(0, 1), ...days.slice(-1)])] };
}

export function marginName(seconds: number | null): string {
  if (seconds === null) return 'did not finish';
  return `${duration(seconds)} ${seconds < 0 ? 'late' : 'to spare'}`;
}
