import { access, chmod, constants, mkdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Warning } from '../model/warning.js';
import { Baseline } from '../store/baseline.js';
import { parseBaseline, serializeBaseline } from '../store/format.js';
import { textWith } from '../store/size-cap.js';
import type { Addition, BaselineStore, Stored } from '../store/store.js';
import { readText } from './files.js';

export function fileStore(name: string, workspace: string, quotesLogs: boolean): BaselineStore {
  const path = resolve(workspace, name);
  // A job reads the file again before it writes, and as a rule finds the same text.
  let last: { text: string; baseline: Baseline } | undefined;
  const parsed = (text: string): Baseline => {
    if (last?.text !== text) last = { text, baseline: parseBaseline(text, name, quotesLogs) };
    return last.baseline;
  };
  const load = async (): Promise<Stored> => {
    const text = await readText(path, 'baseline', CAPS.baselineBytes);
    const warnings: Warning[] = text === undefined ? [{ kind: 'file-lacking', name }] : [];
    return {
      origin: { source: 'file', name },
      isMissing: text === undefined,
      baseline: text === undefined ? Baseline.EMPTY : parsed(text),
      warnings,
    };
  };
  /** `work` is given the file itself, so that a link to it stays a link. */
  const underLock = async <T>(work: (target: string) => Promise<T>): Promise<T> => {
    await mkdir(dirname(path), { recursive: true });
    const release = await lock(path, { realpath: false, retries: { retries: 60, minTimeout: 50, maxTimeout: 500 } });
    try {
      return await work(await realpath(path).catch(() => path));
    } finally {
      await release();
    }
  };
  const rehearse = async (target: string): Promise<void> => {
    await access(dirname(target), constants.W_OK);
    serializeBaseline((await load()).baseline);
  };
  const add = async (target: string, addition: Addition): Promise<Warning[]> => {
    const { text, warnings } = await textWith((await load()).baseline, addition);
    await replace(target, text);
    return warnings;
  };
  const explain = (error: NodeJS.ErrnoException): never => {
    if (error.code === 'ELOCKED')
      throw new LongpoleError(`The baseline ${name} is locked. If no other job is writing it, delete ${path}.lock.`);
    throw error.code
      ? new LongpoleError(`The baseline ${name} cannot be written (${error.code}). Check the path and its permissions.`)
      : error;
  };
  return {
    load,
    requireWritable: () => underLock(rehearse).catch(explain),
    add: (addition) => underLock((target) => add(target, addition)).catch(explain),
  };
}

/** A reader sees the old file or the new, never a part. */
async function replace(path: string, text: string): Promise<void> {
  const draft = `${path}.new`;
  const old = await stat(path).catch(() => undefined);
  try {
    await writeFile(draft, text, { flush: true });
    if (old) await chmod(draft, old.mode);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
