import { DateTime } from 'luxon';
import { LongpoleError } from './errors.js';
import type { Period } from './review.js';
import { DAY_MS, type Span } from './time.js';

/** `since` or `until`, as it was given. */
export type GivenDays =
  { kind: 'dates'; period: Period } | { kind: 'day' | 'month'; back: number } | { kind: 'days'; count: number };

const USUAL_DAYS = 30;

function dayAt(date: string, zone = 'UTC'): DateTime {
  return DateTime.fromISO(date, { zone, locale: 'en-GB' });
}

export function dateOf(ms: number, zone = 'UTC'): string {
  return DateTime.fromMillis(ms, { zone }).toISODate()!;
}

export function daysAfter(date: string, days: number): string {
  return dayAt(date).plus({ days }).toISODate()!;
}

export function monthOf(date: string): Period {
  return { since: dayAt(date).startOf('month').toISODate()!, until: dayAt(date).endOf('month').toISODate()! };
}

/** `newest` is the history's last day, and `today` the clock's. */
export function periodOf(given: { since?: GivenDays; until?: GivenDays }, newest: string, today: string): Period {
  const resolved = (days: GivenDays, last: string): Period => {
    if (days.kind === 'days') return { since: daysAfter(last, 1 - days.count), until: daysAfter(last, -days.count) };
    if (days.kind === 'dates') return days.period;
    const date = dayAt(today)
      .minus({ [days.kind]: days.back })
      .toISODate()!;
    return days.kind === 'month' ? monthOf(date) : { since: date, until: date };
  };
  const until = given.until ? resolved(given.until, newest).until : newest;
  const { since } = resolved(given.since ?? { kind: 'days', count: USUAL_DAYS }, until);
  if (since <= until) return { since, until };
  if (given.until) throw new LongpoleError(`since is ${since}, which is after until, ${until}. Swap them.`);
  return { since, until: since > today ? since : today };
}

export function daysIn({ since, until }: Period): number {
  return (Date.parse(until) - Date.parse(since)) / DAY_MS + 1;
}

export function isWholeMonths({ since, until }: Period): boolean {
  return monthOf(since).since === since && monthOf(until).until === until;
}

/** As many days or, for whole months, as many months. */
export function periodBefore(period: Period): Period {
  const [first, next] = [dayAt(period.since), dayAt(daysAfter(period.until, 1))];
  const length = next.diff(first, isWholeMonths(period) ? 'months' : 'days');
  return { since: first.minus(length).toISODate()!, until: daysAfter(period.since, -1) };
}

export function spanOf({ since, until }: Period, zone = 'UTC'): Span {
  return { startMs: dayAt(since, zone).toMillis(), endMs: dayAt(daysAfter(until, 1), zone).toMillis() };
}

/** Undefined if they have no day in common. */
export function overlapOf(a: Period, b: Period): Period | undefined {
  const [since, until] = [a.since > b.since ? a.since : b.since, a.until < b.until ? a.until : b.until];
  return since <= until ? { since, until } : undefined;
}

/** `June 2026`, `3 to 9 June 2026` or `28 May to 3 June 2026`. `month` is Luxon's format of a month and its year. */
export function periodName(period: Period, month = 'MMMM yyyy'): string {
  const [first, last] = [dayAt(period.since), dayAt(period.until)];
  if (isWholeMonths(period) && first.hasSame(last, 'month')) return last.toFormat(month);
  if (first.equals(last)) return last.toFormat(`d ${month}`);
  const format = first.hasSame(last, 'month') ? 'd' : `d ${first.hasSame(last, 'year') ? month.split(' ')[0] : month}`;
  return `${first.toFormat(format)} to ${last.toFormat(`d ${month}`)}`;
}
