import { mkdir, realpath, rename, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { parseBaseline, serializeBaseline } from '../baseline/format.js';
import { merge, type Baseline, type BaselineStore, type Stored } from '../baseline/history.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { readText } from './files.js';

export function fileStore(name: string, workspace: string): BaselineStore {
  const path = resolve(workspace, name);
  const load = async (): Promise<Stored> => {
    const text = await readText(path, 'baseline', CAPS.baselineBytes);
    const warnings = text === undefined ? [`The baseline file ${name} does not exist yet.`] : [];
    return { source: 'file', name, baseline: text === undefined ? new Map() : parseBaseline(text, name), warnings };
  };
  const add = async (runs: Baseline): Promise<void> => {
    await mkdir(dirname(path), { recursive: true });
    const release = await lock(path, { realpath: false, retries: { retries: 60, minTimeout: 50, maxTimeout: 500 } });
    try {
      // A reader sees the old file or the new, never a part. A link to the file stays a link.
      const target = await realpath(path).catch(() => path);
      await writeFile(`${target}.new`, serializeBaseline(merge((await load()).baseline, runs)), { flush: true });
      await rename(`${target}.new`, target);
    } finally {
      await release();
    }
  };
  const explain = (error: NodeJS.ErrnoException): never => {
    throw error.code
      ? new LongpoleError(`The baseline ${name} cannot be written (${error.code}). Check the path and its permissions.`)
      : error;
  };
  return { load, add: (runs) => add(runs).catch(explain) };
}
