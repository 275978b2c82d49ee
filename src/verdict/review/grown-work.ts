import { sort, sum, variance } from 'd3-array';
import { dayOf } from '../../history/series.js';
import { dateOf, daysAfter, daysIn, overlapOf, periodBefore, spanOf } from '../../model/period.js';
import type { GrownWork, Period } from '../../model/review.js';
import { type Day, totalSecondsOf } from '../../model/memory.js';
import { subjectNamed, WHOLE_RUN } from '../../model/subject.js';
import { average, toMillisecond } from '../../statistics/summary.js';
import { CLEAR_DEVIATIONS } from '../../statistics/tuning.js';

/** Each of the two stretches has every weekday. */
const FEWEST_DAYS = 7;
const LEAST_GROWN_SHARE = 0.05;
/** The same days of the week fall up to a quarter more often in one month than in the next. */
const MORE_OFTEN = 1.5;
/** A task is left out where one of its models makes up this share of its growth. */
const MODEL_SHARE = 0.8;

export type Grown = Omit<GrownWork, 'owners'>;

/** A DAG's days, and the span in which no other day had a run. */
export interface KnownDays {
  dagId: string;
  days: readonly Day[];
  known: Period;
  leastSeconds: number;
}

/** The tasks and models of one DAG that ran for longer in a day than they used to. Undefined if it has too few days. */
export function grownWorkIn({ dagId, days, known, leastSeconds }: KnownDays, period: Period): Grown[] | undefined {
  const stretches = stretchesOf(known, period);
  if (!stretches) return undefined;
  const [from, to] = stretches;
  const [earlier, later] = [daysWithin(days, from), daysWithin(days, to)];

  const grown: Grown[] = [];
  for (const name of new Set(later.flatMap(({ seconds }) => [...seconds.keys()]))) {
    if (name === WHOLE_RUN) continue;
    const [before, after] = [totalsOf(earlier, name), totalsOf(later, name)];
    const [fromSecondsADay, toSecondsADay] = [sum(before) / daysIn(from), sum(after) / daysIn(to)];
    const isLarge = toSecondsADay - fromSecondsADay > LEAST_GROWN_SHARE * fromSecondsADay;
    const isOftener = after.length / daysIn(to) > (MORE_OFTEN * (before.length + 1)) / daysIn(from);
    const error = Math.sqrt((variance(before) ?? 0) / before.length + (variance(after) ?? 0) / after.length);
    const isLonger = average(after) - average(before) > Math.max(leastSeconds, (CLEAR_DEVIATIONS / 2) * error);
    if (!isLarge || !(isLonger || (isOftener && average(after) > leastSeconds))) continue;
    const rates = { fromSecondsADay: toMillisecond(fromSecondsADay), toSecondsADay: toMillisecond(toSecondsADay) };
    const extraSeconds = toMillisecond((toSecondsADay - fromSecondsADay) * daysIn(to));
    const newest = totalsOf(daysWithin(days, { since: to.since, until: known.until }), name).slice(-FEWEST_DAYS);
    const isOver = !isOftener && average(newest) - average(before) < (average(after) - average(before)) / 4;
    grown.push({ dagId, ...subjectNamed(name), ...rates, extraSeconds, isOver, from, to });
  }
  const isOfModel = (task: Grown): boolean =>
    task.step === null &&
    grown.some(
      (model) => model.taskId === task.taskId && model.step !== null && riseOf(model) >= MODEL_SHARE * riseOf(task),
    );
  return grown.filter((each) => !isOfModel(each));
}

function riseOf({ fromSecondsADay, toSecondsADay }: Grown): number {
  return toSecondsADay - fromSecondsADay;
}

export function largestFirst(grown: readonly Grown[]): Grown[] {
  return sort(grown, ({ extraSeconds }) => -extraSeconds);
}

/** The period before and the period or, where the history does not reach so far back, the period's two halves. */
function stretchesOf(known: Period, period: Period): [from: Period, to: Period] | undefined {
  const [before, within] = [overlapOf(known, periodBefore(period)), overlapOf(known, period)];
  if (!within) return undefined;
  if (before && daysIn(before) >= Math.min(FEWEST_DAYS, daysIn(period))) return [before, within];
  const half = Math.floor(daysIn(within) / 2);
  if (half < FEWEST_DAYS - 1) return undefined;
  return [
    { since: within.since, until: daysAfter(within.since, half - 1) },
    { since: daysAfter(within.until, 1 - half), until: within.until },
  ];
}

function daysWithin(days: readonly Day[], period: Period): Day[] {
  const { startMs, endMs } = spanOf(period);
  return days.filter(({ dueMs }) => dueMs >= startMs && dueMs < endMs);
}

/** Of the days on which it ran. */
function totalsOf(days: readonly Day[], name: string): number[] {
  return days.map((day) => totalSecondsOf(day, name) ?? 0).filter((seconds) => seconds > 0);
}

/** The days whose totals are whole. The first may have lost its earlier runs, and today has more to come. */
export function wholeDaysOf(days: readonly Day[], nowMs: number): Period | undefined {
  const firstMs = days[days.findLastIndex(({ totals }) => !totals) + 1]?.dueMs;
  if (firstMs === undefined || dayOf(firstMs) + 1 >= dayOf(nowMs)) return undefined;
  return { since: daysAfter(dateOf(firstMs), 1), until: daysAfter(dateOf(nowMs), -1) };
}
