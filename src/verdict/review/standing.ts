import { group, max, min, sort } from 'd3-array';
import { zoneOf } from '../../model/deadline.js';
import {
  allowedMsOf,
  type DeadlineRecord,
  isJudged,
  type Ledger,
  marginOf,
  type Occurrence,
} from '../../model/ledger.js';
import { dateOf, periodBefore, spanOf } from '../../model/period.js';
import type { DeadlineReview, MarginTrend, Period, Tally } from '../../model/review.js';
import type { Rules } from '../../model/rules.js';
import { median, robustSpread, toMillisecond } from '../../statistics/summary.js';
import { CLEAR_DEVIATIONS, FEW_RUNS } from '../../statistics/tuning.js';
import { marginsByDay } from '../run-cause/explain.js';

const PROMISED_SHARE = 0.95;
/** A margin has moved only if that is this share of the time that the chain takes. */
const LEAST_MOVED_SHARE = 0.05;
/** Below this, a deadline's span is given to the second. */
const SHORT_SECONDS = 600;

export type Standing = Omit<DeadlineReview, 'causes' | 'fixes' | 'replayed'>;

/** How a deadline stood in a period, and in the one before. */
export function standingOf(all: DeadlineRecord, period: Period, rules: Rules, ledger: Ledger): Standing {
  const [record, earlier] = [partOf(all, period), partOf(all, periodBefore(period))];
  const judged = record.occurrences.filter(isJudged);
  const margins = judged.flatMap((occurrence) => marginOf(occurrence) ?? []);
  const usualSeconds = median(
    judged.flatMap((each) => (each.finishMs ? allowedMsOf(each) / 1000 - marginOf(each)! : [])),
  );
  const leastSeconds = Math.max(rules.minChangeSeconds, LEAST_MOVED_SHARE * usualSeconds);
  return {
    record,
    tally: tallyOf(record.occurrences),
    before: tallyOf(earlier.occurrences),
    known: knownDaysOf(all, ledger),
    usualMarginSeconds: margins.length > 0 ? toMillisecond(median(margins)) : undefined,
    trend: trendOf(dailyMarginsOf(record), dailyMarginsOf(earlier), leastSeconds),
    keepableMarginSeconds: keepableMarginOf(record),
  };
}

/** An occurrence belongs to the day on which its deadline fell. */
function partOf(record: DeadlineRecord, period: Period): DeadlineRecord {
  const { startMs, endMs } = spanOf(period, zoneOf(record.deadline));
  const occurrences = record.occurrences.filter(({ deadlineMs }) => deadlineMs >= startMs && deadlineMs < endMs);
  return { ...record, occurrences, margins: marginsByDay(occurrences) };
}

function tallyOf(occurrences: readonly Occurrence[]): Tally {
  return {
    met: occurrences.filter(({ status }) => status === 'met').length,
    judged: occurrences.filter(isJudged).length,
    unknown: occurrences.filter(({ status }) => status === 'unknown').length,
  };
}

function knownDaysOf({ dagId, deadline, occurrences }: DeadlineRecord, ledger: Ledger): Period | undefined {
  const { coverage } = ledger.factsOf(dagId);
  const settled = occurrences.filter(({ status }) => status !== 'pending').map(({ deadlineMs }) => deadlineMs);
  const moments = [...settled, ...coverage.flatMap(({ startMs, endMs }) => [startMs, endMs])];
  const [firstMs, lastMs] = [min(moments), max(moments)];
  if (firstMs === undefined || lastMs === undefined) return undefined;
  const zone = zoneOf(deadline);
  return { since: dateOf(firstMs, zone), until: dateOf(lastMs, zone) };
}

interface DailyMargin {
  date: string;
  seconds: number;
}

/** The median of each day's, as the least of a frequent DAG is mostly chance. */
function dailyMarginsOf({ occurrences, deadline }: DeadlineRecord): DailyMargin[] {
  const days = group(
    occurrences.filter(({ finishMs }) => finishMs !== undefined),
    ({ deadlineMs }) => dateOf(deadlineMs, zoneOf(deadline)),
  );
  return [...days].map(([date, ofDay]) => ({ date, seconds: median(ofDay.map((each) => marginOf(each)!)) }));
}

/**
 * Sets the period's last third beside its first, beside all before it, and beside the period before. Undefined if none of those tells.
 * One is enough for a loss. A gain takes all, or the end of a bad week would pass for one.
 */
function trendOf(
  days: readonly DailyMargin[],
  before: readonly DailyMargin[],
  leastSeconds: number,
): MarginTrend | undefined {
  const third = Math.max(FEW_RUNS, Math.floor(days.length / 3));
  if (days.length < FEW_RUNS) return undefined;
  const trends = [days.slice(0, Math.min(third, days.length - third)), days.slice(0, -third), before]
    .filter(({ length }) => length >= FEW_RUNS)
    .flatMap((earlier) => trendBetween(earlier, days.slice(-third), leastSeconds) ?? []);
  return sort(trends, ({ direction }) => ['shrinking', 'steady', 'growing'].indexOf(direction))[0];
}

function trendBetween(
  earlier: readonly DailyMargin[],
  later: readonly DailyMargin[],
  leastSeconds: number,
): MarginTrend | undefined {
  const middleOf = (days: readonly DailyMargin[]): number => toMillisecond(median(days.map(({ seconds }) => seconds)));
  const periodOf = (days: readonly DailyMargin[]): Period => ({ since: days[0]!.date, until: days.at(-1)!.date });
  const [fromSeconds, toSeconds] = [middleOf(earlier), middleOf(later)];
  const stretches = { fromSeconds, toSeconds, from: periodOf(earlier), to: periodOf(later) };
  const movedSeconds = Math.abs(toSeconds - fromSeconds);
  if (movedSeconds <= leastSeconds) return { direction: 'steady', ...stretches };

  const spread = robustSpread([
    ...earlier.map(({ seconds }) => seconds - fromSeconds),
    ...later.map(({ seconds }) => seconds - toSeconds),
  ]);
  const isClear = movedSeconds > CLEAR_DEVIATIONS * spread * Math.sqrt(1 / earlier.length + 1 / later.length);
  return isClear ? { direction: toSeconds < fromSeconds ? 'shrinking' : 'growing', ...stretches } : undefined;
}

/** Rounded down, so that the time which it gives was really met. */
function keepableMarginOf({ occurrences, deadline }: DeadlineRecord): number | undefined {
  const margins = occurrences.filter(isJudged).map((occurrence) => marginOf(occurrence) ?? -Infinity);
  const seconds = margins.sort((a, b) => b - a)[Math.ceil(PROMISED_SHARE * margins.length) - 1];
  if (seconds === undefined || seconds === -Infinity) return undefined;
  if (deadline.kind === 'time') return deadline.second + 60 * Math.floor((seconds - deadline.second) / 60);
  const taken = deadline.seconds - seconds;
  const unit = taken < SHORT_SECONDS ? 1 : 60;
  return deadline.seconds - unit * Math.ceil(taken / unit);
}
