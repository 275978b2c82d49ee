import { group, max, min } from 'd3-array';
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

/** The median of each day's, as the least of a frequent DAG is mostly chance. */
function dailyMarginsOf({ occurrences, deadline }: DeadlineRecord): number[] {
  const days = group(
    occurrences.filter(({ finishMs }) => finishMs !== undefined),
    ({ deadlineMs }) => (deadline.kind === 'time' ? deadlineMs : dateOf(deadlineMs)),
  );
  return [...days.values()].map((ofDay) => median(ofDay.map((occurrence) => marginOf(occurrence)!)));
}

/** Sets the period's last third beside its first, beside all before it, and beside the period before. Undefined if none of those tells. */
function trendOf(margins: readonly number[], before: readonly number[], leastSeconds: number): MarginTrend | undefined {
  const third = Math.max(FEW_RUNS, Math.floor(margins.length / 3));
  if (margins.length < FEW_RUNS) return undefined;
  const lately = margins.slice(-third);
  const trends = [margins.slice(0, Math.min(third, margins.length - third)), margins.slice(0, -third), before]
    .filter(({ length }) => length >= FEW_RUNS)
    .flatMap((earlier): MarginTrend | [] => {
      const [fromSeconds, toSeconds] = [toMillisecond(median(earlier)), toMillisecond(median(lately))];
      const spread = robustSpread([
        ...earlier.map((each) => each - fromSeconds),
        ...lately.map((each) => each - toSeconds),
      ]);
      const error = spread * Math.sqrt(1 / earlier.length + 1 / lately.length);
      const movedSeconds = Math.abs(toSeconds - fromSeconds);
      if (movedSeconds <= leastSeconds) return { direction: 'steady', fromSeconds, toSeconds };
      const direction = toSeconds < fromSeconds ? 'shrinking' : 'growing';
      return movedSeconds > CLEAR_DEVIATIONS * error ? { direction, fromSeconds, toSeconds } : [];
    });
  return trends.find(({ direction }) => direction !== 'steady') ?? trends[0];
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
