import { group, sort } from 'd3-array';
import { type Deadline, deadlineWithZone, finishWithMargin, zoneOf } from '../../model/deadline.js';
import { isMiss } from '../../model/ledger.js';
import { dateOf, periodName } from '../../model/period.js';
import type { CauseTotal, DeadlineReview, Fix, GrownWork, Miss, Period, Tally } from '../../model/review.js';
import { changesAmong } from '../../model/attribution.js';
import { duration } from '../../model/wording.js';
import { shareOf } from '../figures.js';
import { code, joined, nightLink, type Phrase, say, someNames, strong } from '../phrase.js';
import { type MaybeBlock, tableOf } from '../view.js';
import { mergesPhrase } from '../watch/blame.js';
import { marginName, marginPlot } from '../watch/deadline-tables.js';
import { capitalised, missCausePhrase, subjectInDagPhrase } from './causes.js';

const MOST_DATES = 3;
const DAY_SECONDS = 86_400;

export function deadlineWords(deadline: Deadline): string {
  return deadline.kind === 'time' ? `by ${deadlineWithZone(deadline)}` : `within ${deadlineWithZone(deadline)}`;
}

function tallyText({ met, judged, unknown }: Tally): string {
  if (judged === 0) return unknown > 0 ? 'not known' : '–';
  return `${met} of ${judged}${unknown > 0 ? `, and ${unknown} not known` : ''}`;
}

export function standingTable(deadlines: readonly DeadlineReview[], isPage: boolean): MaybeBlock {
  const spareOf = ({ trend, usualMarginSeconds }: DeadlineReview): Phrase => {
    if (usualMarginSeconds === undefined) return say`–`;
    if (!trend || trend.direction === 'steady') return say`${marginName(usualMarginSeconds)}${trend ? ', steady' : ''}`;
    const word = trend.direction === 'shrinking' ? strong('shrinking') : say`growing`;
    return say`${word}: from ${marginName(trend.fromSeconds)} (${shortName(trend.from)}) to ${marginName(trend.toSeconds)} (${shortName(trend.to)})`;
  };
  return tableOf(deadlines, [
    { head: 'Deadline', cell: ({ record }) => say`${code(record.dagId)} ${deadlineWords(record.deadline)}` },
    {
      head: 'On time',
      isFigure: true,
      cell: ({ tally }) => (tally.met < tally.judged ? strong(tallyText(tally)) : tallyText(tally)),
    },
    deadlines.some(({ before }) => before.judged > 0) && {
      head: 'In the period before',
      isFigure: true,
      cell: ({ before }) => tallyText(before),
    },
    { head: 'Usual margin', cell: spareOf },
    { head: 'Could have promised', cell: keepableText },
    isPage && { head: 'Margin, by day', plots: deadlines.map(({ record }) => marginPlot(record)), cell: () => '' },
  ]);
}

function keepableText({
  record: { deadline, occurrences },
  keepableMarginSeconds: seconds,
  tally,
}: DeadlineReview): string {
  const undelivered = occurrences.filter((each) => isMiss(each) && each.finishMs === undefined).length;
  if (seconds === undefined) return tally.judged > 0 ? `nothing: ${undelivered} of ${tally.judged} not delivered` : '–';
  if (deadline.kind === 'after') return finishWithMargin(deadline, seconds);
  const days = Math.floor((3600 * deadline.hour + 60 * deadline.minute + deadline.second - seconds) / DAY_SECONDS);
  const away = Math.abs(days) === 1 ? 'the day' : `${Math.abs(days)} days`;
  return finishWithMargin(deadline, seconds) + (days === 0 ? '' : `, ${away} ${days < 0 ? 'before' : 'after'}`);
}

export function suspectsPhrase({ merges }: CauseTotal['cause']): Phrase {
  return say`${changesAmong(merges).length > 1 ? 'one of ' : ''}${mergesPhrase(merges)}`;
}

export function causesTable(causes: readonly CauseTotal[], hasSeveralDeadlines: boolean): MaybeBlock {
  const lateOf = ({ misses, lateSeconds }: CauseTotal): string => {
    const never = misses.filter(({ occurrence }) => occurrence.finishMs === undefined).length;
    if (never === misses.length) return 'not delivered';
    return duration(lateSeconds) + (never > 0 ? `, and ${never} not delivered` : '');
  };
  return tableOf(causes, [
    {
      head: 'Cause',
      cell: ({ cause, isFixed }) => say`${capitalised(missCausePhrase(cause))}${isFixed ? ' (since fixed)' : ''}`,
    },
    { head: 'Misses', isFigure: true, cell: ({ misses }) => `${misses.length}` },
    hasSeveralDeadlines && { head: 'Deadline', dropOrder: 2, cell: ({ misses }) => deadlinesAmong(misses) },
    { head: 'Total delay', isFigure: true, dropOrder: 1, cell: lateOf },
    { head: 'When', cell: ({ misses }) => datesOf(misses) },
    causes.some(({ cause }) => cause.merges.length > 0) && {
      head: 'Began after',
      cell: ({ cause }) => (cause.merges.length > 0 ? suspectsPhrase(cause) : '–'),
    },
    causes.some(({ owners }) => owners.length > 0) && { head: 'Owner', cell: ownersCell },
  ]);
}

/** Each leads to the first miss of its day. */
function datesOf(misses: readonly Miss[]): Phrase {
  const days = group(misses, ({ deadline, occurrence }) => dateOf(occurrence.deadlineMs, zoneOf(deadline)));
  const links = sort(days, ([date]) => date).map(([date, [first]]) =>
    nightLink(say`${shortName({ since: date, until: date })}`, first!),
  );
  return links.length > MOST_DATES
    ? say`${links.length} days, from ${links[0]!} to ${links.at(-1)!}`
    : joined(links, ', ');
}

/** `3 to 9 Jun`. */
function shortName(period: Period): string {
  return periodName(period, 'MMM');
}

function deadlinesAmong(misses: readonly Miss[]): Phrase {
  return someNames([...new Set(misses.map(({ dagId }) => dagId))]);
}

function ownersCell({ owners }: { owners: readonly string[] }): Phrase | string {
  return owners.length > 0 ? someNames(owners) : '–';
}

export function fixesTable(fixes: readonly Fix[], hasSeveralDeadlines: boolean): MaybeBlock {
  return tableOf(fixes, [
    { head: 'Change', cell: ({ words, isDone }) => say`${words}.${isDone ? ' That has since been done.' : ''}` },
    { head: 'Misses saved', isFigure: true, cell: ({ saved }) => `${saved.length}` },
    { head: 'When', dropOrder: 1, cell: ({ saved }) => datesOf(saved) },
    hasSeveralDeadlines && { head: 'Deadline', cell: ({ saved }) => deadlinesAmong(saved) },
  ]);
}

export function growthTable(growth: readonly GrownWork[]): MaybeBlock {
  const riseOf = ({ fromSecondsADay, toSecondsADay }: GrownWork): number => toSecondsADay - fromSecondsADay;
  return tableOf(growth, [
    {
      head: 'Task or model',
      cell: (grown) => say`${capitalised(subjectInDagPhrase(grown))}${grown.isOver ? ' (since back to usual)' : ''}`,
    },
    {
      head: 'Average day, before',
      isFigure: true,
      cell: ({ fromSecondsADay }) => (fromSecondsADay > 0 ? duration(fromSecondsADay) : 'new'),
    },
    {
      head: 'After',
      isFigure: true,
      cell: (grown) => duration(grown.toSecondsADay) + shareOf(riseOf(grown), grown.fromSecondsADay),
    },
    {
      head: 'Extra in all',
      isFigure: true,
      dropOrder: 1,
      cell: (grown) => duration(grown.extraSeconds),
    },
    growth.some(({ owners }) => owners.length > 0) && { head: 'Owner', cell: ownersCell },
  ]);
}
