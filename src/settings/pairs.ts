import { Info } from 'luxon';
import * as z from 'zod';
import type { Deadline } from '../model/deadline.js';
import { list, reader, readSeconds, type Reader } from './values.js';

// Values that have two parts: a deadline with its zone, and the flags of what-if.

const anyDeadline = reader(
  'a time such as "07:00 Europe/Berlin", or a duration such as 3h',
  (value): Deadline | undefined => {
    const match = /^(\d\d?)(?::(\d\d)(?::(\d\d))?|(?= ?[ap]m))(?: ?([ap])m)?(?: +(\S+)|Z)?$/i.exec(
      value.replace(/\s/g, ' '),
    );
    if (!match) {
      // A bare 7 could be seven o'clock or seven seconds.
      const seconds = /[a-z]/i.test(value) ? readSeconds(value) : undefined;
      return seconds ? { kind: 'after', seconds } : undefined;
    }
    const [, hours, minute = 0, second = 0, half, zone = 'UTC'] = match;
    const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
    const isTime = Number(hours) < (half ? 13 : 24) && Number(minute) < 60 && Number(second) < 60;
    if (!isTime || !Info.normalizeZone(zone).isValid) return undefined;
    return { kind: 'time', hour, minute: Number(minute), second: Number(second), ...zoneMeantBy(zone) };
  },
);

/** Most who type BST mean London, and the time zone database takes it for Dhaka. */
export const deadline = anyDeadline.refine((given) => given.kind === 'after' || given.abbreviation !== 'BST', {
  error: 'has the zone BST, which stands for two. Write Europe/London for British time, or Asia/Dhaka for Bangladesh',
});

function zoneMeantBy(typed: string): { zone: string; abbreviation?: string } {
  if (!/^[a-z]{3,4}$/i.test(typed) || /^(utc|gmt)$/i.test(typed)) return { zone: typed };
  const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: typed }).resolvedOptions();
  return { zone: timeZone, abbreviation: typed.toUpperCase() };
}

/** A list of items such as `name=value`. */
function pairs<Value>(
  separator: RegExp,
  example: string,
  read: (value: string) => Value | undefined,
): Reader<[string, Value][]> {
  const pair = reader(example, (item): [string, Value] | undefined => {
    const [name, text, ...rest] = item.split(separator).map((part) => part.trim());
    const value = name && text && rest.length === 0 ? read(text) : undefined;
    return value === undefined ? undefined : [name!, value];
  });
  return list.pipe(z.array(pair));
}

/** A thousand times a night's work is over a year, and much more would be past the last date. */
const MOST_FACTOR = 1000;

/** A bare 50 could be half or fifty times, so a whole number needs its sign. */
export const factors = pairs(
  /=/,
  `a task and the share of its time that it takes, such as load=50% or load=2x, and at most ${MOST_FACTOR}x`,
  (value) => {
    const [, number, sign] = /^(\d*\.?\d+) ?([%x×]?)$/i.exec(value) ?? [];
    if (number === undefined || (sign === '' && !number.includes('.'))) return undefined;
    const factor = Number(number) / (sign === '%' ? 100 : 1);
    return factor <= MOST_FACTOR ? factor : undefined;
  },
);

/** Airflow maps a task over at most 1,024 items by default, and no pool is far larger. */
const MOST = 10_000;

export function counts(example: string): Reader<[string, number][]> {
  return pairs(/=/, `a name and a whole number above zero, such as ${example}`, (value) =>
    /^\d+$/.test(value) && Number(value) > 0 && Number(value) <= MOST ? Number(value) : undefined,
  );
}

export const weights = pairs(/=/, 'a task and a whole number, such as load=100', (value) =>
  /^-?\d{1,15}$/.test(value) ? Number(value) : undefined,
);

/** With `>>` between them, either task may be `dag:task`. With colons alone, a DAG's id may come first. */
export const dependencies = list.pipe(
  z.array(
    reader('an upstream and the task that waits for it, such as extract:load', (item): [string, string] | undefined => {
      const parts = item.split(item.includes('>>') ? '>>' : ':').map((part) => part.trim());
      const inUpstream = Math.ceil(parts.length / 2);
      if (parts.length < 2 || parts.length > (item.includes('>>') ? 2 : 4) || parts.includes('')) return undefined;
      return [parts.slice(0, inUpstream).join(':'), parts.slice(inUpstream).join(':')];
    }),
  ),
);

/** One to a line, as a cron line may hold commas. */
export const schedules = z
  .string()
  .transform((value) => value.split(/[\r\n]+/).filter((line) => line.trim() !== ''))
  .pipe(
    z.array(
      reader(
        'a DAG and a cron line, with its zone if that changes, such as "audit=0 2 * * * Europe/Berlin"',
        (line): [string, { expression: string; zone?: string }] | undefined => {
          const [, dagId, text = ''] = /^\s*([^=\s]+)\s*=\s*["']?(.+?)["']?\s*$/.exec(line) ?? [];
          const words = text.split(/\s+/);
          const fields = text.startsWith('@') ? 1 : 5;
          const [zone, ...rest] = words.slice(fields);
          if (!dagId || words.length < fields || rest.length > 0 || !Info.normalizeZone(zone ?? 'UTC').isValid)
            return undefined;
          return [dagId, { expression: words.slice(0, fields).join(' '), zone }];
        },
      ),
    ),
  );
