import { readFile, stat } from 'node:fs/promises';
import { MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';

/** Undefined if there is no such file. `what` names it in errors. */
export async function readText(path: string, what: string, mostBytes: number): Promise<string | undefined> {
  let bytes: Buffer | undefined;
  try {
    if ((await stat(path)).size <= mostBytes) bytes = await readFile(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw new LongpoleError(`The ${what} ${path} cannot be read (${code}). Check the path and its permissions.`);
  }
  if (!bytes)
    throw new LongpoleError(`The ${what} ${path} is over the limit of ${mostBytes / MEBIBYTE} MiB. Check the path.`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new LongpoleError(`The ${what} ${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}
