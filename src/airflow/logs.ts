import { inflateSync } from 'node:zlib';
import { sum } from 'd3-array';
import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { LogLine } from '../model/inner.js';
import type { InstanceId, Try } from '../model/run.js';
import { instancePath, instanceQuery } from './instances.js';
import { tolerate } from './replies.js';
import type { Need } from './retries.js';
import type { Session } from './session.js';

export type Logged = InstanceId & Pick<Try, 'tryNumber'>;

interface Entry {
  event: string;
  timestamp?: string | null;
  error_detail?: unknown;
}

// Entries are checked by hand: a schema would copy each of a log's millions, and keep an issue for each that is wrong.
const entriesSchema = z.custom<(string | Entry)[]>((value) => Array.isArray(value) && value.every(isEntry));
const logSchema = z.object({ content: z.union([z.string(), entriesSchema]), continuation_token: z.string().nullish() });

/** Elasticsearch gives 1,000 lines at a time. */
const MOST_PAGES = 100;

/** Airflow 2's default: `[date] {file.py:1} INFO - `. An older one's date has a comma and no zone. */
const PREFIX = /^\[(\d{4}-\d\d-\d\d)[T ]([\d:.,]+)(Z|[+-][\d:]+)?\] (?:\{[^}]*\}+ )?[A-Z]+ - /;
const ESCAPES: Partial<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** The lines of an instance's last try, as they are but for blank ones without a date: redact them before showing any. Empty if there is no log. */
export async function readLog(session: Session, instance: Logged, need: Need = 'detail'): Promise<LogLine[]> {
  const path = instancePath(session, instance, 'logs', Math.max(1, instance.tryNumber));
  const query = { full_content: true, ...instanceQuery(instance) };
  const lines: LogLine[] = [];
  let token: string | undefined;
  let mostBytes: number = CAPS.logBytes;
  for (let page = 0; page < MOST_PAGES && mostBytes > 0; page++) {
    const asked = session.call(logSchema, () => ({ method: 'GET', path, query: { ...query, token }, mostBytes }), need);
    const { content = [], continuation_token: next } =
      (await (token ? asked : asked.catch(tolerate(400, 404, ...(need === 'once' ? [] : [403]))))) ?? {};
    const known = lines.length;
    if (typeof content === 'string') addLines(lines, unquoted(content));
    else for (const entry of content) addEntry(lines, entry);
    if (!next || next === token || lines.length === known || isWhole(next)) return lines;
    token = next;
    mostBytes -= sum(lines.slice(known), ({ text }) => text.length);
  }
  throw new LongpoleError(`The log of ${instance.taskId} is over the limit of ${MOST_PAGES} pages or 16 MiB.`);
}

/** Airflow 2 sends a token with the last page too. It is signed JSON, and a log in a file has its position there. */
function isWhole(token: string): boolean {
  const [plain = '', packed = ''] = token.split('.');
  try {
    const json = plain
      ? Buffer.from(plain, 'base64url')
      : inflateSync(Buffer.from(packed, 'base64url'), { maxOutputLength: CAPS.configBytes });
    return /"end_of_log":\s*true|"log_pos"/.test(json.toString());
  } catch {
    return false;
  }
}

function hasText<Key extends string>(value: unknown, key: Key): value is Record<Key, string> {
  return typeof value === 'object' && value !== null && typeof Reflect.get(value, key) === 'string';
}

function isEntry(value: unknown): value is string | Entry {
  if (typeof value === 'string') return true;
  return hasText(value, 'event') && typeof (Reflect.get(value, 'timestamp') ?? '') === 'string';
}

/** Airflow 2 sends the text as Python prints a list of tuples. A secret is found only once it is unescaped. */
function unquoted(content: string): string {
  return content
    .replace(/^\[\]$/, '')
    .replace(/^\[\('[^']*', ['"]/, '')
    .replace(/['"]\)\]$/, '')
    .replace(/\\(?:['\\nrt]|x[\da-f]{2}|u[\da-f]{4})/g, unescaped);
}

function unescaped(escape: string): string {
  const code = escape.slice(1);
  return code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
}

function addEntry(lines: LogLine[], entry: string | Entry): void {
  if (typeof entry === 'string') return addLines(lines, entry);
  const { event, timestamp, error_detail: errors } = entry;
  const atMs = Date.parse(timestamp ?? '') || undefined;
  addLines(lines, event, atMs);
  if (!Array.isArray(errors)) return;
  for (const error of errors) {
    if (hasText(error, 'exc_type') && hasText(error, 'exc_value')) {
      addLines(lines, `${error.exc_type}: ${error.exc_value}`, atMs);
    }
  }
}

/** One at a time, so that millions of blank lines take no memory. A blank first line is kept for its date. */
function addLines(lines: LogLine[], message: string, atMs?: number): void {
  for (let start = 0; start < message.length || start === 0;) {
    const found = message.indexOf('\n', start);
    const end = found < 0 ? message.length : found;
    if (end > start || (start === 0 && atMs !== undefined)) lines.push(lineOf(message.slice(start, end), atMs));
    start = end + 1;
  }
}

/** Airflow 3 passes on the lines of an older log whole, prefix and all, so a prefix's date goes before the message's. */
function lineOf(text: string, messageMs: number | undefined): LogLine {
  const match = PREFIX.exec(text);
  if (!match) return { atMs: messageMs, text };
  const [prefix, day, time, zone = 'Z'] = match;
  return { atMs: Date.parse(`${day}T${time}${zone}`.replace(',', '.')) || undefined, text: text.slice(prefix.length) };
}
