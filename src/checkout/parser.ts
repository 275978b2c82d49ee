import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import type { ChangedFile } from '../model/git.js';
import type { Parse, Sided } from '../model/parse.js';
import { messageIn, type Quoter } from '../model/quoting.js';
import { likelyDagsFolder } from './dag-folders.js';
import { addManifests, withDbtFault } from './dbt/cosmos.js';
import { DbtParser } from './dbt/parser.js';
import { type DbtError, usualDbt } from './dbt/program.js';
import { DbtCopy } from './dbt/side.js';
import { type DbtWanted, pathsByProject, readDbtTasks } from './dbt/tasks.js';
import { parserEnvironment, withheldNames } from './environment.js';
import { type Output, readOutput } from './parser-output.js';
import { changesWithinSubmodules, emptySubmodulesOf } from './submodules.js';
import { copyCheckout, copyCommit } from './trees.js';

export interface ParseOrder {
  python: string;
  root: string;
  workspace: string;
  dagsFolder: string;
  baseCommit?: string;
  /** It is loaded in place of the checkout. */
  head?: { commit: string; changed: ChangedFile[] };
  prepare?: string;
  variables?: Sided<string>;
  fileSeconds: number;
  /** Values that the DAGs' code must not find in its environment. */
  secrets: readonly string[];
  quoter: Quoter;
  dbt: Pick<DbtWanted, 'settingsOf' | 'isWanted' | 'tasksBefore'> & { program?: string };
  signal: AbortSignal;
  /** With it, the copies stay, for whoever deletes the temporary folder. */
  keep?: (copies: Copies) => void;
  onProgress: (side: string, done: number, total: number) => void;
}

/** The two sides, ready to be loaded. They take turns at one path. */
export interface Copies {
  /** The file that tells Python where they are. */
  request: string;
  inPlace: Side;
  /** The folders in which the DAGs find their programs. */
  path: string;
}

/** Each bundle has the Python programs in a folder beside it. */
export const PYTHON_FOLDER = join(dirname(fileURLToPath(import.meta.url)), 'python');
export const PYTHON_CURE = 'Set python to an interpreter that has Airflow and can import your DAGs.';

export async function hasFolder(root: string, folder: string): Promise<boolean> {
  return (await stat(join(root, folder)).catch(() => undefined))?.isDirectory() === true;
}

/** Loads the DAGs of the checkout, and those of the base that the change could have reached. */
export async function parseCheckout(order: ParseOrder): Promise<Parse> {
  const { root, dagsFolder, baseCommit, prepare, variables } = order;
  if (prepare === undefined && !(await hasFolder(root, dagsFolder))) {
    const likely = await likelyDagsFolder(order.workspace, dagsFolder);
    const cure = likely
      ? `Its DAGs seem to be in ${likely}: set dags-folder.`
      : 'Check out the repository, and set dags-folder.';
    throw new LongpoleError(`The checkout has no folder ${dagsFolder}. ${cure}`);
  }
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'longpole-')));
  try {
    const changed =
      baseCommit === undefined ? [] : (order.head?.changed ?? (await changesWithinSubmodules(root, baseCommit)));
    // A repository that is itself a package goes by its folder's name.
    const [headFolder, baseFolder] = [join(scratch, 'side', basename(root)), join(scratch, 'base')];
    if (order.head) await copyCommit(root, order.head.commit, headFolder, prepare !== undefined);
    else await copyCheckout(root, headFolder, prepare !== undefined);
    if (baseCommit !== undefined) await copyCommit(root, baseCommit, baseFolder, prepare !== undefined);
    const dbt = { ...order, ...order.dbt, program: order.dbt.program ?? (await usualDbt(order.python)) };
    const parser = new DbtParser(scratch, dbt);
    const folders = baseCommit === undefined ? [headFolder] : [headFolder, baseFolder];
    const isPrepared = /\bdbt\S* +(parse|compile|ls)|manifest\.json/.test(prepare ?? '');
    const unprepared = folders.map((folder) => new DbtCopy(folder, parser));
    const broken = isPrepared ? new Map<string, DbtError>() : await addManifests(root, unprepared);
    const request = {
      head: headFolder,
      base: baseCommit === undefined ? null : baseFolder,
      origin: root,
      started_in: order.workspace,
      dags_folder: dagsFolder,
      changed: changed.map(({ path }) => path),
      untracked: changed.filter(({ isUntracked }) => isUntracked).map(({ path }) => path),
      prepare: prepare ?? null,
      variables: Object.fromEntries(variables?.head ?? []),
      base_variables: Object.fromEntries(variables?.base ?? []),
      variables_file: variables?.file ?? null,
      dbt_projects: await pathsByProject(unprepared),
      withheld: withheldNames(order.secrets),
      file_seconds: order.fileSeconds,
      output: join(scratch, 'output.ndjson'),
    };
    await writeFile(join(scratch, 'request.json'), JSON.stringify(request));
    const lastWords = await runPython(order, scratch, dbt.program);

    const output = await readOutput(request.output, order.quoter);
    if (!output.isWhole) throw new LongpoleError(whyUnread(output, lastWords, order));
    const { base, account } = output;
    const head = output.head.map((file) => withDbtFault(file, broken));
    const parse: Parse = {
      head,
      emptySubmodules:
        head.some(({ status }) => status !== 'ok') || head.length === 0 ? await emptySubmodulesOf(root) : [],
      likelyFolder: head.some(({ dags }) => dags.length > 0)
        ? undefined
        : await likelyDagsFolder(order.workspace, dagsFolder),
      base: baseCommit === undefined ? undefined : account && { commit: baseCommit, changed, files: base, ...account },
    };
    // Both sides are loaded at one path, so they have changed places if the base was.
    const [now, before] = account?.isSwapped ? [baseFolder, headFolder] : [headFolder, baseFolder];
    const copies = { head: new DbtCopy(now, parser), base: new DbtCopy(before, parser) };
    parser.forgetFiles();
    order.keep?.({
      request: join(scratch, 'request.json'),
      inPlace: account?.isSwapped ? 'base' : 'change',
      path: pathWith(dbt.program),
    });
    return { ...parse, dbt: await readDbtTasks(parse, copies, dbt) };
  } finally {
    if (!order.keep) rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

function whyUnread({ fatal, airflowVersion }: Output, lastWords: string, { python, quoter }: ParseOrder): string {
  const said = fatal?.trace ?? lastWords;
  const quoted = said === '' ? 'it gave no reason' : messageIn(quoter.stackTrace(said));
  switch (fatal?.fatal) {
    case 'prepare':
      return `prepare failed in the checkout's copy. ${fatal.error} ${said && (quoter.text(said) ?? 'Set quote-log to see what it printed.')}`.trimEnd();
    case 'no-airflow':
      return `${python} cannot import Airflow (${quoted}). ${PYTHON_CURE}`;
    case 'importer':
      return `${python} cannot load an importer that dag_importer_configs names (${quoted}). Install it there.`;
    case 'longpole': {
      const airflow = airflowVersion === undefined ? '' : ` with Airflow ${airflowVersion}`;
      const why = quoter.isOn ? `${fatal.error}: ${quoted}` : fatal.error;
      return `Longpole failed while it read the DAGs${airflow} (${why}). This is a fault of Longpole's, and not of your set-up. Upgrade Longpole, or report it.`;
    }
    case undefined:
      return airflowVersion === undefined
        ? `${python} ended before it had imported Airflow (${quoted}). ${PYTHON_CURE}`
        : `The process that read the DAGs ended early (${quoted}). It may have run out of memory.`;
  }
}

/** Cosmos looks for dbt there. */
function pathWith(dbt: string): string {
  return [process.env.PATH ?? '', ...(dbt.includes('/') ? [dirname(dbt)] : [])].join(delimiter);
}

/** Returns the last line of its errors. */
async function runPython(
  { python, secrets, signal, onProgress }: ParseOrder,
  scratch: string,
  dbt: string,
): Promise<string> {
  const home = join(scratch, 'airflow');
  await mkdir(home);
  const child = spawn(python, [join(PYTHON_FOLDER, 'parse.py'), join(scratch, 'request.json')], {
    cwd: scratch,
    env: { ...parserEnvironment(home, secrets), PATH: pathWith(dbt) },
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  });
  createInterface(child.stdout).on('line', (line) => {
    const [, side, done, total] = /^longpole-progress (\w+) (\d+) (\d+)$/.exec(line) ?? [];
    if (side) onProgress(side, Number(done), Number(total));
  });
  let lastLine = '';
  child.stderr.on('data', (chunk: Buffer) => (lastLine = chunk.toString().trim().split('\n').at(-1) || lastLine));
  await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
    signal.throwIfAborted();
    throw new LongpoleError(`${python} cannot be started (${error.code}). ${PYTHON_CURE}`);
  });
  // A process that a DAG left behind may hold the pipes open.
  child.stdout.destroy();
  child.stderr.destroy();
  return lastLine;
}
