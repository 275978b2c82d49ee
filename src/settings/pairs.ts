import { Info } from 'luxon';
import * as z from 'zod';
import type { Deadline } from '../model/deadline.js';
import { list, reader, readSeconds, type Reader } from './values.js';

// Values that have two parts: a deadline with its zone, and the flags of what-if.

export const deadline = reader(
  'a time such as "07:00 Europe/Berlin", or a duration such as 3h',
  (value): Deadline | undefined => {
    const match = /^(\d\d?)(?::(\d\d)(?::(\d\d))?|(?= ?[ap]m))(?: ?([ap])m)?(?: +(\S+)|Z)?$/i.exec(value);
    if (!match) {
      // A bare 7 could be seven o'clock or seven seconds.
      const seconds = /[a-z]/i.test(value) ? readSeconds(value) : undefined;
      return seconds ? { kind: 'after', seconds } : undefined;
    }
    const [, hours, minute = 0, second = 0, half, zone = 'UTC'] = match;
    const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
    const isTime = Number(hours) < (half ? 13 : 24) && Number(minute) < 60 && Number(second) < 60;
    return isTime && Info.normalizeZone(zone).isValid
      ? { kind: 'time', hour, minute: Number(minute), second: Number(second), zone }
      : undefined;
  },
);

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

/** A bare 50 could be half or fifty times, so a whole number needs its sign. */
export const factors = pairs(
  /=/,
  'a task and the share of its time that it takes, such as load=50% or load=2x',
  (value) => {
    const [, number, sign] = /^(\d*\.?\d+) ?([%x×]?)$/i.exec(value) ?? [];
    if (number === undefined || (sign === '' && !number.includes('.'))) return undefined;
    return Number(number) / (sign === '%' ? 100 : 1);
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
  /^-?\d+$/.test(value) ? Number(value) : undefined,
);

export const dependencies = pairs(
  /:|>>/,
  'an upstream and the task that waits for it, such as extract:load',
  (value) => value,
);
