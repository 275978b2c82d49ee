import { z } from 'zod';
import type { TaskInstance } from '../model/run.js';
import { instancePath } from './instances.js';
import { tolerate } from './replies.js';
import type { Session } from './session.js';

const entry = z.object({
  event: z.string(),
  error_detail: z
    .array(z.object({ exc_type: z.string(), exc_value: z.string() }))
    .optional()
    .catch(undefined),
});
const logSchema = z.object({ content: z.union([z.string(), z.array(z.union([z.string(), entry]))]) });

/** The lines of an instance's last try, as they are: redact them before showing any. */
export async function readLog(session: Session, instance: TaskInstance): Promise<string[]> {
  const path = instancePath(session, instance, 'logs', Math.max(1, instance.tryNumber));
  const query = { full_content: true, map_index: instance.mapIndex < 0 ? undefined : instance.mapIndex };
  const content = (await session.get(logSchema, path, query).catch(tolerate(400, 403, 404)))?.content ?? [];
  // Airflow 2 sends the text as Python prints a list of tuples. A secret is found only once it is unescaped.
  const unescaped = (_: string, sign: string): string => ({ n: '\n', r: '\r', t: '\t' })[sign] ?? sign;
  if (typeof content === 'string')
    return content
      .replace(/['"]\)\]$/, '')
      .replace(/\\(['\\nrt])/g, unescaped)
      .split('\n');
  return content.flatMap((line) =>
    typeof line === 'string'
      ? line
      : [line.event, ...(line.error_detail ?? []).map((error) => `${error.exc_type}: ${error.exc_value}`)],
  );
}
