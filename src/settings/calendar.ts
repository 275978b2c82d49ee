import { DateTime } from 'luxon';
import type { Deadline } from '../model/deadline.js';
import { type GivenDays, monthOf } from '../model/period.js';
import { reader, readSeconds } from './values.js';

// The settings that say on which days something holds.

const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const LONGEST_WINDOW_SECONDS = 7 * 86_400;

export const deadlineDays = reader('days such as Mon-Fri or [Mon, Thu], or with-a-run', (text): Deadline['days'] => {
  if (/^with[- ]a[- ]run$/i.test(text)) return 'with-a-run';
  const numberOf = (name: string): number =>
    name.length < 2 ? 0 : 1 + WEEKDAYS.findIndex((day) => day.startsWith(name.replace(/\.$/, '')));
  const days = new Set<number>();
  for (const part of text
    .toLowerCase()
    .replace(/\s*(?:[-–—]|\bto\b)\s*/g, '-')
    .split(/[\s,]+/)
    .filter(Boolean)) {
    const [first = 0, last = first, ...rest] = part.split('-').map(numberOf);
    if (first === 0 || last === 0 || rest.length > 0) return undefined;
    for (let day = first; day <= (last < first ? last + 7 : last); day++) days.add(((day - 1) % 7) + 1);
  }
  return days.size > 0 ? [...days] : undefined;
});

export const deadlineWindow = reader('a duration of up to a week, such as 18h', (text) => {
  // A bare 18 is surely not meant as seconds.
  const seconds = /[a-z]/i.test(text) ? readSeconds(text) : undefined;
  return seconds && seconds <= LONGEST_WINDOW_SECONDS ? seconds : undefined;
});

/** What is only digits and their separators is meant as a date. */
export const ignoredRun = reader('a date such as 2026-08-21, or the id of a run', (text) => {
  if (!/^\d+([-./]\d+){2}($|[.\s–-]+\d+[-./])/.test(text)) return text;
  return DateTime.fromFormat(text, 'yyyy-M-d').toISODate() ?? undefined;
});

const NAMED_DAYS = new Map<string, GivenDays>([
  ['today', { kind: 'day', back: 0 }],
  ['yesterday', { kind: 'day', back: 1 }],
  ['this-month', { kind: 'month', back: 0 }],
  ['last-month', { kind: 'month', back: 1 }],
]);

/** A time of day after a date is dropped, as a script's `date` may give one. */
export const givenDays = reader(
  'a day of the calendar such as 2026-06-01, a month such as 2026-06, last-month or 90d',
  (text): GivenDays | undefined => {
    const named = NAMED_DAYS.get(text.toLowerCase().replace(/[_ ]/, '-'));
    if (named) return named;
    const [, number, weeks] = /^(\d{1,4}) ?(?:d(?:ays?)?|(w)(?:eeks?)?)(?: ago)?$/i.exec(text) ?? [];
    const count = Number(number) * (weeks ? 7 : 1);
    if (count > 0) return { kind: 'days', count };
    const [, year, month, day] =
      /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ][\d:.]+ ?(?:Z|[+-][\d:]+)?)?)?$/i.exec(text) ?? [];
    const date = year && DateTime.fromObject({ year: +year, month: +month!, day: +(day ?? 1) }).toISODate();
    if (!date) return undefined;
    return { kind: 'dates', period: day ? { since: date, until: date } : monthOf(date) };
  },
);
