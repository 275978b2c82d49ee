import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import type { LogLine } from '../model/inner.js';
import type { InstanceId, Try } from '../model/run.js';
import { instancePath } from './instances.js';
import { tolerate } from './replies.js';
import type { Need } from './retries.js';
import type { Session } from './session.js';

export type Logged = InstanceId & Pick<Try, 'tryNumber'>;

const entry = z.object({
  event: z.string(),
  timestamp: z.string().nullish(),
  error_detail: z
    .array(z.object({ exc_type: z.string(), exc_value: z.string() }))
    .optional()
    .catch(undefined),
});
const logSchema = z.object({ content: z.union([z.string(), z.array(z.union([z.string(), entry]))]) });

/** Airflow 2's default: `[date] {file.py:1} INFO - `. An older one's date has a comma and no zone. */
const PREFIX = /^\[(\d{4}-\d\d-\d\d)[T ]([\d:.,]+)(Z|[+-][\d:]+)?\] (?:\{[^}]*\}+ )?[A-Z]+ - /;
const ESCAPES: Partial<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** The lines of an instance's last try, as they are: redact them before showing any. Empty if there is no log. */
export async function readLog(session: Session, instance: Logged, need: Need = 'detail'): Promise<LogLine[]> {
  const path = instancePath(session, instance, 'logs', Math.max(1, instance.tryNumber));
  const query = { full_content: true, map_index: instance.mapIndex < 0 ? undefined : instance.mapIndex };
  const reply = await session
    .call(logSchema, () => ({ method: 'GET', path, query, mostBytes: CAPS.logBytes }), need)
    .catch(tolerate(400, 403, 404));
  const content = reply?.content ?? [];
  if (typeof content === 'string') return unquoted(content).split('\n').map(lineOf);
  return content.flatMap((line) => (typeof line === 'string' ? lineOf(line) : linesOfEntry(line)));
}

/** Airflow 2 sends the text as Python prints a list of tuples. A secret is found only once it is unescaped. */
function unquoted(content: string): string {
  const unescaped = (_: string, code: string): string =>
    code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
  return content
    .replace(/^\[\('[^']*', ['"]/, '')
    .replace(/['"]\)\]$/, '')
    .replace(/\\(['\\nrt]|x[\da-f]{2}|u[\da-f]{4})/g, unescaped);
}

function lineOf(text: string): LogLine {
  const [prefix, day, time, zone = 'Z'] = PREFIX.exec(text) ?? [];
  if (prefix === undefined) return { text };
  return { atMs: Date.parse(`${day}T${time!.replace(',', '.')}${zone}`) || undefined, text: text.slice(prefix.length) };
}

function linesOfEntry({ event, timestamp, error_detail: errors = [] }: z.infer<typeof entry>): LogLine[] {
  const atMs = Date.parse(timestamp ?? '') || undefined;
  const texts = [...event.split('\n'), ...errors.map((error) => `${error.exc_type}: ${error.exc_value}`)];
  // Airflow 3 passes on the lines of an older log whole, prefix and all.
  return texts.map((text) => ({ atMs, ...lineOf(text) }));
}
