import { group, sum } from 'd3-array';
import { dateOf, overlapOf, periodName } from '../../model/period.js';
import { bestFixes, type DeadlineReview, isCovered, type Review } from '../../model/review.js';
import { plural } from '../../model/wording.js';
import { code, joined, type Phrase, say, someNames, strong } from '../phrase.js';
import { flagsPhrase } from '../suggestions.js';
import { bullets, fold, type MaybeBlock, paragraph, type View, viewOf } from '../view.js';
import { dayName } from '../watch/sentences.js';
import { missCausePhrase } from './causes.js';
import { causesTable, fixesTable, growthTable, standingTable, suspectsPhrase } from './tables.js';

const OPEN_ROWS = 10;
const MOST_GROWN = 5;

/** A period in review, for a reader who does not know Airflow. `most` is how many deadlines and causes are given. */
export function reviewView(review: Review, { most = Infinity, isPage = false } = {}): View {
  const { deadlines, causes } = review;
  const listed = <Row>(rows: readonly Row[], noun: string, tableOf: (some: Row[]) => MaybeBlock): MaybeBlock[] => [
    tableOf(rows.slice(0, Math.min(most, OPEN_ROWS))),
    fold(plural(rows.length - OPEN_ROWS, `more ${noun}`), tableOf(rows.slice(OPEN_ROWS, most))),
    rows.length > most && paragraph(say`The JSON report has the other ${rows.length - most}.`),
  ];
  return viewOf(
    openingOf(review),
    ...listed(deadlines, 'deadline', (some) => standingTable(some, isPage)),
    paragraph(
      deadlines.some(({ tally }) => tally.judged > 0) &&
        say`The margin is the time that was left. What could have been promised is the earliest time that was met 95% of the time.`,
      isPage &&
        causes.length > 0 &&
        say`Choose a red bar or a date to see that day and its cause. A striped one was not delivered.`,
    ),
    causes.length > 0 && paragraph(strong('Why deadlines were missed')),
    ...listed(causes, 'cause', (some) => causesTable(some, deadlines.length > 1)),
    ...fixBlocks(review),
    ...growthBlocks(review),
  );
}

function openingOf(review: Review): MaybeBlock {
  const { period, deadlines, causes } = review;
  const [met, judged] = [sum(deadlines, ({ tally }) => tally.met), sum(deadlines, ({ tally }) => tally.judged)];
  const doubts = doubtsOf(review);
  const name = periodName(period);
  if (deadlines.length === 0) {
    const advice = say`Give the DAGs that people wait for a ${code('deadline')} in ${code('.github/longpole.yml')}.`;
    return {
      kind: 'opening',
      icon: '⚪',
      title: say`${name}: no DAG has a deadline to review`,
      lines: [advice, ...doubts],
    };
  }
  if (judged === 0) {
    const title = say`${name}: ${doubts.length > 0 ? 'it is not known whether deadlines were met' : 'no deadline fell'}`;
    return { kind: 'opening', icon: '⚪', title, lines: doubts };
  }

  const [only] = deadlines.length === 1 ? deadlines : [];
  const count = met === judged ? `every time, ${met} of ${judged}` : `${plural(judged - met, 'time')} out of ${judged}`;
  const verb = met === judged ? 'met' : 'missed';
  const title = only
    ? say`${name}: ${code(only.record.dagId)} ${verb} its deadline ${count}`
    : say`${name}: deadlines were ${verb} ${count}`;
  const shrinking = deadlines.filter(({ trend }) => trend?.direction === 'shrinking').map(({ record }) => record.dagId);
  const icon = met < judged ? '🔴' : doubts.length > 0 ? '⚪' : shrinking.length > 0 ? '🟠' : '✅';
  const lines = [
    causes.length > 0 && leadingCauseOf(review, judged - met),
    joined([comparisonOf(review), shrinking.length > 0 && say`The margin of ${someNames(shrinking)} is shrinking.`]),
    ...doubts,
  ];
  return {
    kind: 'opening',
    icon,
    title,
    lines: lines.filter((line) => line !== false).filter(({ length }) => length > 0),
  };
}

function leadingCauseOf({ causes }: Review, missed: number): Phrase {
  const { cause, misses, owners, isFixed } = causes.find((total) => total.cause.kind !== 'not-kept') ?? causes[0]!;
  const share = misses.length === missed ? '' : `, behind ${misses.length} of them`;
  return joined([
    say`The ${share ? 'largest ' : ''}cause${share}: ${missCausePhrase(cause)}${cause.merges.length > 0 ? say`, after ${suspectsPhrase(cause)}` : ''}.`,
    isFixed && say`That has since been fixed.`,
    owners.length > 0 && say`${owners.length > 1 ? 'Owners' : 'Owner'}: ${someNames(owners)}.`,
  ]);
}

function comparisonOf({ before, deadlines }: Review): Phrase {
  const [met, judged] = [sum(deadlines, (each) => each.before.met), sum(deadlines, (each) => each.before.judged)];
  if (judged === 0) return say`The history has nothing from the period before.`;
  const isWhole = deadlines.every((deadline) => isCovered(deadline, before));
  const when = isWhole ? `In the period before, ${periodName(before)}` : `In what the history has of the period before`;
  return say`${when}, ${judged - met || 'none'} of ${judged} ${judged - met > 1 ? 'were' : 'was'} missed.`;
}

/** What the counts lack. */
function doubtsOf({ period, deadlines, staleSinceMs, isToCome }: Review): Phrase[] {
  if (isToCome) return [say`That is still to come.`];
  const knownOf = ({ known }: DeadlineReview): string | undefined => {
    const part = known && overlapOf(known, period);
    return part && periodName(part);
  };
  const lacking = group(
    deadlines.filter((deadline) => !isCovered(deadline, period)),
    knownOf,
  );
  const sentences = [...lacking].slice(0, 3).map(([part, some]) => {
    const whose = some.length < deadlines.length ? say` of ${someNames(some.map(({ record }) => record.dagId))}` : '';
    return say`The history${whose} ${part === undefined ? 'does not cover this period' : `covers only ${part}`}.`;
  });
  if (lacking.size > sentences.length) sentences.push(say`It covers only a part for other deadlines too.`);
  const unknown = sum(deadlines, ({ tally }) => tally.unknown);
  if (unknown > 0)
    sentences.push(say`For ${plural(unknown, 'more time')}, it is not known whether the deadline was met.`);
  if (staleSinceMs !== undefined && period.until >= dateOf(staleSinceMs))
    sentences.push(say`Production has not been read since ${dayName(staleSinceMs)}.`);
  return sentences;
}

function fixBlocks({ fixes, causes, deadlines }: Review): MaybeBlock[] {
  const [missed, replayed] = [sum(causes, ({ misses }) => misses.length), sum(deadlines, (each) => each.replayed)];
  if (missed === 0) return [];
  const best = bestFixes(fixes);
  const open = best.filter(({ isDone }) => !isDone);
  const saved = best.flatMap((fix) => fix.saved);
  const rest =
    replayed < missed &&
    say`The other ${missed - replayed === 1 ? 'one' : missed - replayed} failed, never ran or could not be replayed.`;
  const nights = replayed === 1 ? 'the one miss' : `the ${replayed} misses`;
  return [
    paragraph(strong('What would have saved most of them')),
    fixesTable(best, deadlines.length > 1),
    replayed === 0
      ? paragraph(say`No change of speed is offered: these runs failed, never ran, or are too old to replay.`)
      : paragraph(
          best.length > 0
            ? say`Each change was replayed by itself on ${nights} that only took too long.`
            : say`No one change that was replayed would have saved ${nights} that only took too long.`,
          rest,
          new Set(saved).size < saved.length &&
            say`Between them these changes save ${new Set(saved).size}, as some save the same ones.`,
        ),
    open.length > 0 &&
      fold(
        'To try these on today’s runs',
        paragraph(say`Add ${code('--production-file')} with the history's file.`),
        bullets(open.map((fix) => flagsPhrase(['longpole', 'what-if', '--dag-id', fix.saved[0]!.dagId, ...fix.flags]))),
      ),
  ];
}

function growthBlocks({ growth, before }: Review): MaybeBlock[] {
  const heading = paragraph(strong('Where running time grew'));
  if (!growth) return [heading, paragraph(say`The history has too few days of this period to tell.`)];
  const shown = growth.slice(0, MOST_GROWN);
  const [first] = shown;
  if (!first) return [heading, paragraph(say`No task or model runs for clearly longer in a day than it did.`)];
  const isAlike = shown.every(({ from }) => from.until === first.from.until);
  const halves =
    shown.some(({ from }) => from.until > before.until) &&
    say`Where the history lacks the period before, this period's two halves are compared.`;
  return [
    heading,
    growthTable(shown),
    paragraph(
      say`This is the running time of all runs together, which is what a warehouse bills.`,
      isAlike ? say`“Before” is ${periodName(first.from)}, and “after” is ${periodName(first.to)}.` : halves,
    ),
  ];
}
