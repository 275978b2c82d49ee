import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, rmSync } from 'node:fs';
import { appendFile, mkdtemp, readFile, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, relative } from 'node:path';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import type { Quoter } from '../model/quoting.js';
import { duration } from '../model/wording.js';
import { jobEnvironment, jobSecrets } from './environment.js';
import { copyCheckout, copyCommit } from './trees.js';

export interface DeployOrder {
  command: string;
  root: string;
  workspace: string;
  side: Side;
  /** The change is the checkout as it is, whatever its commit. */
  commit: string;
  /** Text to add to some files of the copy. */
  endings?: ReadonlyMap<string, string>;
  limit: { seconds: number; setting: string };
  quoter: Quoter;
  signal?: AbortSignal;
}

const QUOTED_LINES = 5;

/** Each deploy has a new copy, as Airflow 2 and rsync both take a file with an old date for one that they have. */
export async function runDeploy(order: DeployOrder): Promise<void> {
  const { root, side, commit, endings = [] } = order;
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'longpole-')));
  const copy = join(scratch, 'side', basename(root));
  const remove = (): void => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', remove);
  try {
    if (side === 'change') await copyCheckout(root, copy, true);
    else {
      await copyCommit(root, commit, copy, true);
      await writeFile(join(copy, '.git/HEAD'), `${commit}\n`);
    }
    for (const [path, text] of endings) await appendFile(join(copy, path), text);
    await runCommand(order, join(copy, relative(root, await realpath(order.workspace))), join(scratch, 'output'));
  } finally {
    process.off('exit', remove);
    remove();
  }
}

/** Its output goes to a file, since a process that it leaves behind would hold a pipe open. */
async function runCommand(order: DeployOrder, cwd: string, outputPath: string): Promise<void> {
  const { command, side, commit, limit, quoter, signal } = order;
  const output = openSync(outputPath, 'w');
  const env = { ...jobEnvironment(), PWD: cwd, LONGPOLE_SIDE: side, LONGPOLE_COMMIT: commit };
  // As in a workflow's own steps, a line that fails ends the script.
  const child = spawn('bash', ['-e', '-c', command], { cwd, env, stdio: ['ignore', output, output], detached: true });
  closeSync(output);
  const end = (): void =>
    void (child.pid && child.exitCode === null && child.signalCode === null && process.kill(-child.pid, 'SIGKILL'));
  process.once('exit', end);
  const limits = AbortSignal.any([AbortSignal.timeout(Math.ceil(1000 * limit.seconds)), ...(signal ? [signal] : [])]);
  let trouble: string;
  try {
    const [status, killer] = (await once(child, 'exit', { signal: limits })) as [number | null, string | null];
    if (status === 0) return;
    trouble = status === null ? `was ended by ${killer}.` : `exited with status ${status}.`;
  } catch (error) {
    end();
    signal?.throwIfAborted();
    if (!limits.aborted)
      throw new LongpoleError(`deploy needs bash, which cannot be started (${(error as NodeJS.ErrnoException).code}).`);
    trouble = `was still running after ${duration(limit.seconds)}, and was ended. If it needs longer, raise ${limit.setting}.`;
  } finally {
    process.off('exit', end);
  }
  const said = (await readFile(outputPath, 'utf8')).trim().split('\n').slice(-QUOTED_LINES).join(' ');
  quoter.secrets.add(jobSecrets());
  const quote = said && (quoter.text(`It printed: ${said}`) ?? 'Set quote-log to see what it printed.');
  throw new LongpoleError(`The deploy of the ${side} ${trouble} ${quote}`.trimEnd());
}
