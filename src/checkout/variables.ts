import { resolve } from 'node:path';
import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { readText } from './files.js';

/** Airflow wraps the value of a Variable that has a description. */
const DESCRIBED = z.object({ value: z.json(), description: z.string().nullable() });
const CURE = 'Write it with "airflow variables export".';

/** Each Variable's value as Airflow stores it, which is text. */
export async function readVariables(file: string, workspace: string): Promise<Record<string, string>> {
  const text = await readText(resolve(workspace, file), 'variables-file', CAPS.replyBytes);
  if (text === undefined) throw new LongpoleError(`The variables-file ${file} does not exist. Check the path.`);
  let exported: unknown;
  try {
    exported = JSON.parse(text);
  } catch {
    // The parser's own message would quote a value.
    throw new LongpoleError(`The variables-file ${file} is not JSON. ${CURE}`);
  }
  if (typeof exported !== 'object' || exported === null || Array.isArray(exported))
    throw new LongpoleError(`The variables-file ${file} is not an object of keys and values. ${CURE}`);
  const entries = Object.entries(exported).map(([key, entry]): [string, string] => {
    const described = DESCRIBED.safeParse(entry);
    const value: unknown = described.success ? described.data.value : entry;
    return [key, typeof value === 'string' ? value : JSON.stringify(value)];
  });
  return Object.fromEntries(entries);
}
