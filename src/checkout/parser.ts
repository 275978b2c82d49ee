import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LongpoleError } from '../model/errors.js';
import type { Parse } from '../model/parse.js';
import { parserEnvironment } from './environment.js';
import { filesChangedSince } from './git.js';
import { readOutput } from './parser-output.js';
import { copyCheckout, copyCommit } from './trees.js';

export interface ParseOrder {
  python: string;
  root: string;
  dagsFolder: string;
  baseCommit?: string;
  fileSeconds: number;
  /** Values that the DAGs' code must not find in its environment. */
  secrets: readonly string[];
  signal: AbortSignal;
}

/** Each bundle has the Python program in a folder beside it. */
const PROGRAM = join(dirname(fileURLToPath(import.meta.url)), 'python', 'parse.py');
const PYTHON_CURE = 'Set python to an interpreter that has Airflow and can import your DAGs.';

/** Loads the DAGs of the checkout, and those of the base that the change could have reached. */
export async function parseCheckout(order: ParseOrder): Promise<Parse> {
  const { root, dagsFolder, baseCommit } = order;
  if (!(await stat(join(root, dagsFolder)).catch(() => undefined))?.isDirectory()) {
    throw new LongpoleError(`The checkout has no folder ${dagsFolder}. Check out the repository, and set dags-folder.`);
  }
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'longpole-')));
  try {
    const changed = baseCommit === undefined ? [] : await filesChangedSince(root, baseCommit);
    const baseFolder = join(scratch, 'base');
    const request = {
      head: join(scratch, 'head'),
      base: baseCommit === undefined ? null : baseFolder,
      origin: root,
      dags_folder: dagsFolder,
      changed: changed.map(({ path }) => path),
      file_seconds: order.fileSeconds,
      output: join(scratch, 'output.ndjson'),
    };
    await copyCheckout(root, request.head);
    if (baseCommit !== undefined) await copyCommit(root, baseCommit, baseFolder);
    await writeFile(join(scratch, 'request.json'), JSON.stringify(request));
    const lastWords = await runPython(order, scratch);

    const { head, base, fatal, isWhole } = await readOutput(request.output);
    if (fatal !== undefined)
      throw new LongpoleError(`${order.python} cannot import Airflow (${fatal}). ${PYTHON_CURE}`);
    if (!isWhole)
      throw new LongpoleError(`${order.python} ended before the DAGs were read (${lastWords}). ${PYTHON_CURE}`);
    return { head, base: baseCommit === undefined ? undefined : { commit: baseCommit, changed, files: base } };
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Returns the last line of its errors. */
async function runPython({ python, secrets, signal }: ParseOrder, scratch: string): Promise<string> {
  const home = join(scratch, 'airflow');
  await mkdir(home);
  const child = spawn(python, [PROGRAM, join(scratch, 'request.json')], {
    cwd: scratch,
    env: parserEnvironment(home, secrets),
    stdio: ['ignore', 'ignore', 'pipe'],
    signal,
  });
  let lastLine = 'it gave no reason';
  child.stderr.on('data', (chunk: Buffer) => (lastLine = chunk.toString().trim().split('\n').at(-1) || lastLine));
  await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
    signal.throwIfAborted();
    throw new LongpoleError(`${python} cannot be started (${error.code}). ${PYTHON_CURE}`);
  });
  // A process that a DAG left behind may hold the pipe open.
  child.stderr.destroy();
  return lastLine;
}
