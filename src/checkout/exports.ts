import { realpath } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import * as z from 'zod';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Sided } from '../model/parse.js';
import { readText } from './files.js';
import { gitPaths, textAt } from './git.js';

/** Airflow wraps the value of a Variable that has a description. */
const DESCRIBED = z.object({ value: z.json(), description: z.string().nullable() });
const POOL = z.object({
  slots: z
    .union([
      z.number(),
      z
        .string()
        .regex(/^-?\d+$/)
        .transform(Number),
    ])
    .pipe(z.int().min(-1)),
});

/** Where a file is found from, and the commits that are compared. With no `headCommit`, that side is the checkout. */
export interface Sides {
  root: string;
  workspace: string;
  baseCommit?: string;
  headCommit?: string;
}

/** Each Variable's value as Airflow stores it, which is text. */
export function readVariables(file: string, sides: Sides): Promise<Sided<string>> {
  return readExport('variables', file, sides, (_, entry) => {
    const described = DESCRIBED.safeParse(entry);
    const value: unknown = described.success ? described.data.value : entry;
    return typeof value === 'string' ? value : JSON.stringify(value);
  });
}

/** Each pool's slots. */
export function readPoolsFile(file: string, sides: Sides): Promise<Sided<number>> {
  return readExport('pools', file, sides, (name, entry) => {
    const { data } = POOL.safeParse(entry);
    if (data) return data.slots < 0 ? Infinity : data.slots;
    throw new LongpoleError(`The pools-file ${file} gives "${name}" no whole number of slots. ${cureFor('pools')}`);
  });
}

async function readExport<Value>(
  kind: 'variables' | 'pools',
  file: string,
  { root, workspace, baseCommit, headCommit }: Sides,
  valueOf: (key: string, entry: unknown) => Value,
): Promise<Sided<Value>> {
  const valuesIn = (text: string): Map<string, Value> =>
    new Map(entriesIn(text, kind, file).map(([key, entry]) => [key, valueOf(key, entry)]));
  const text = await readText(resolve(workspace, file), `${kind}-file`, CAPS.replyBytes);
  if (text === undefined) throw new LongpoleError(`The ${kind}-file ${file} does not exist. Check the path.`);
  const ofSide = valuesIn(text);
  const path = relative(await realpath(root), await realpath(resolve(workspace, file)));
  const [tracked] = (await gitPaths(root, '--literal-pathspecs', 'ls-files', '-z', '--', path)) ?? [];
  if (tracked === undefined) return { head: ofSide, base: ofSide };

  // A commit at which the file was missing or broken says nothing of what Airflow had.
  const valuesAt = async (commit: string | undefined): Promise<Map<string, Value> | undefined> => {
    const old = commit && (await textAt(root, commit, tracked));
    try {
      return old ? valuesIn(old.replace(/^\ufeff/, '')) : undefined;
    } catch {
      return undefined;
    }
  };
  const head = (await valuesAt(headCommit)) ?? ofSide;
  return { head, base: (await valuesAt(baseCommit)) ?? head, file: tracked };
}

function entriesIn(text: string, kind: string, file: string): [string, unknown][] {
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
