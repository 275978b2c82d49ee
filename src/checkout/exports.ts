import { resolve } from 'node:path';
import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { readText } from './files.js';

/** Airflow wraps the value of a Variable that has a description. */
const DESCRIBED = z.object({ value: z.json(), description: z.string().nullable() });
const POOL = z.object({ slots: z.int().min(-1) });

/** Each Variable's value as Airflow stores it, which is text. */
export async function readVariables(file: string, workspace: string): Promise<Record<string, string>> {
  const entries = (await readExport('variables', file, workspace)).map(([key, entry]): [string, string] => {
    const described = DESCRIBED.safeParse(entry);
    const value: unknown = described.success ? described.data.value : entry;
    return [key, typeof value === 'string' ? value : JSON.stringify(value)];
  });
  return Object.fromEntries(entries);
}

/** Each pool's slots. */
export async function readPoolsFile(file: string, workspace: string): Promise<Record<string, number>> {
  const entries = (await readExport('pools', file, workspace)).map(([name, entry]): [string, number] => {
    const { data } = POOL.safeParse(entry);
    if (data) return [name, data.slots];
    throw new LongpoleError(`The pools-file ${file} gives "${name}" no whole number of slots. ${cureFor('pools')}`);
  });
  return Object.fromEntries(entries);
}

async function readExport(kind: 'variables' | 'pools', file: string, workspace: string): Promise<[string, unknown][]> {
  const text = await readText(resolve(workspace, file), `${kind}-file`, CAPS.replyBytes);
  if (text === undefined) throw new LongpoleError(`The ${kind}-file ${file} does not exist. Check the path.`);
  let exported: unknown;
  try {
    exported = JSON.parse(text);
  } catch {
    // The parser's own message would quote a value.
    throw new LongpoleError(`The ${kind}-file ${file} is not JSON. ${cureFor(kind)}`);
  }
  if (typeof exported !== 'object' || exported === null || Array.isArray(exported))
    throw new LongpoleError(`The ${kind}-file ${file} is not an object of keys and values. ${cureFor(kind)}`);
  return Object.entries(exported);
}

function cureFor(kind: string): string {
  return `Write it with "airflow ${kind} export".`;
}
