import parseDuration from 'parse-duration';
import * as z from 'zod';
import { cleanPath } from '../model/paths.js';

// Each schema reads a value as people type it. Its message follows the setting's name.

export type Reader<T> = z.ZodType<T, string>;

function unquoted(value: string): string {
  return value
    .trim()
    .replace(/^(["'])(.*)\1$/s, (whole: string, quote: string, inner: string) =>
      inner.includes(quote) ? whole : inner.trim(),
    );
}

/** `read` returns undefined for a value that it cannot accept. A secret is not echoed. */
export function reader<T>(
  expected: string,
  read: (value: string) => T | undefined,
  { secret = false } = {},
): Reader<T> {
  return z.string().transform((raw, context) => {
    const value = read(unquoted(raw));
    if (value === undefined)
      context.addIssue(`must be ${expected}${secret ? '' : `, not "${raw.trim().slice(0, 100)}"`}`);
    return value ?? z.NEVER;
  });
}

export const text: Reader<string> = z.string().transform(unquoted);

export const folder = reader('a folder inside the repository, such as dags', (value) => {
  const path = cleanPath(value);
  return path.split('/').includes('..') ? undefined : path;
});

/** Quotes may be part of a password or a command, so they stay. */
export const verbatim: Reader<string> = z.string().trim();

export const token = reader('one token, with no spaces', (value) => /^(?:bearer\s+)?([!-~]+)$/i.exec(value)?.[1], {
  secret: true,
});

export const headerName = reader('the name of a header', (value) =>
  /^[\w-]+$/.test(value) ? value.toLowerCase() : undefined,
);

function readFlag(value: string): boolean | undefined {
  if (/^(true|yes|y|on|1)$/i.test(value)) return true;
  return /^(false|no|n|off|0)$/i.test(value) ? false : undefined;
}

export const flag = reader('true or false', readFlag);

/** Also takes a list pasted from YAML or JSON. A comma inside a glob's braces separates nothing. */
export const list: Reader<string[]> = z.string().transform((value) => {
  const body = unquoted(value).replace(/^\[([^\]]*)\]$/, '$1');
  const items = body.split(/[\r\n]|,(?![^{]*\})/).map((item) => unquoted(item.replace(/^\s*- /, '')));
  return [...new Set(items.filter((item) => item !== ''))];
});

const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const DURATION = new RegExp(
  String.raw`^(?:${NUMBER}\s*(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*)+$`,
  'i',
);
const LONGEST_SECONDS = 20 * 86_400;

export function readSeconds(value: string): number | undefined {
  const spelled = new RegExp(`^${NUMBER}$`).test(value) ? `${value}s` : value;
  const seconds = DURATION.test(spelled) ? parseDuration(spelled.toLowerCase(), 's') : null;
  return seconds !== null && seconds <= LONGEST_SECONDS ? seconds : undefined;
}

export const seconds = reader('a duration such as 90s, 30m or 1h30m', readSeconds);
export const positiveSeconds = reader(
  'a duration above zero, such as 90s, 30m or 1h30m',
  (value) => readSeconds(value) || undefined,
);

/** Zero when switched off. */
export function flagOrSeconds(whenTrue: number): Reader<number> {
  return reader('true, false or a duration such as 10m', (value) => {
    const on = readFlag(value);
    return on === undefined ? readSeconds(value) : Number(on) * whenTrue;
  });
}

export const percent = reader('a percentage such as 10% (below 1, write the % sign)', (value) => {
  const [, number, sign] = new RegExp(String.raw`^(${NUMBER})\s*(%?)$`).exec(value) ?? [];
  // A bare 0.1 could mean 10% or 0.1%.
  return number === undefined || (!sign && Number(number) > 0 && Number(number) < 1) ? undefined : Number(number);
});

export function count(least: number, most: number): Reader<number> {
  const fits = (value: string): boolean => /^\d+$/.test(value) && Number(value) >= least && Number(value) <= most;
  return reader(`a whole number from ${least} to ${most}`, (value) => (fits(value) ? Number(value) : undefined));
}

export function choice<const T extends string>(...choices: T[]): Reader<T> {
  const find = (value: string): T | undefined =>
    choices.find((name) => name === value.toLowerCase().replace(/[_ ]/g, '-'));
  return reader(`one of ${choices.join(', ')}`, find);
}

export const commit = reader('a commit id', (value) =>
  /^[\da-f]{7,64}$/i.test(value) ? value.toLowerCase() : undefined,
);

/** A date without a zone is in UTC, as in Airflow. */
export const dateMs = reader('a date such as 2025-01-31 or 2025-01-31T06:00:00Z', (value) => {
  const [, day = '', time = '00:00', zone = 'Z'] =
    /^(\S{10})(?:[T ]([\d:.]+) ?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(value) ?? [];
  const ms = Date.parse(`${day}T${time}${zone.toUpperCase()}`);
  return z.iso.date().safeParse(day).success && !Number.isNaN(ms) ? ms : undefined;
});

/** In place of an address: an Airflow that the job starts for itself. */
export const LOCAL = 'local';

export const baseUrl = reader(
  'an address that starts with https:// or http://, with no password in it, or local',
  (value) => {
    if (value.toLowerCase() === LOCAL) return LOCAL;
    const url = z.url({ protocol: /^https?$/ }).safeParse(value).success ? new URL(value) : undefined;
    if (!url || url.username || url.password) return undefined;
    return url.origin + url.pathname.replace(/(\/api\/v\d+|\/home)?\/*$/, '');
  },
  { secret: true },
);

export const confObject = z.record(z.string(), z.unknown(), 'must be a mapping of keys to values');

export const conf = reader(
  'a JSON object, such as {"rows": 100}',
  (value) => {
    try {
      return confObject.parse(JSON.parse(value));
    } catch {
      return undefined;
    }
  },
  { secret: true },
);

export const headers = reader(
  'one "Name: value" to a line, with no value empty',
  (value) => {
    const lines = value
      .split(/[\r\n]/)
      .map(unquoted)
      .filter((line) => line !== '');
    const pairs = lines.map((line) => /^([\w-]+)\s*:\s*([!-~][ -~]*)$/.exec(line));
    if (!pairs.every((pair) => pair !== null)) return undefined;
    return Object.fromEntries(pairs.map((pair) => [pair[1]!.toLowerCase(), unquoted(pair[2]!)]));
  },
  { secret: true },
);
