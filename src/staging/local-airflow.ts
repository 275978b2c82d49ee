import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import * as z from 'zod';
import { jobEnvironment } from '../checkout/environment.js';
import { type Copies, PYTHON_CURE, PYTHON_FOLDER } from '../checkout/parser.js';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import type { Sided } from '../model/parse.js';
import { messageIn, type Quoter } from '../model/quoting.js';

const replySchema = z.union([
  z.object({ fault: z.string() }),
  z.object({ port: z.number(), passed: z.record(z.string(), z.array(z.string())), errors: z.array(z.string()) }),
]);

/** What Airflow made of a side's files. `passed` are the tasks that wait for another DAG, or start one. */
export type Loaded = Exclude<z.infer<typeof replySchema>, { fault: string }>;

/** What to load, and for each DAG the tasks that are to run. */
export interface LoadOrder {
  files: string[];
  tasks: Record<string, string[]>;
  variables?: Sided<string>;
  pools?: Sided<number>;
}

/**
 * A throw-away Airflow. Its first process outlives Longpole, however that ends, to end the others and delete their
 * folder. That folder is the temporary one for as long as the Airflow lives, so the copies of the checkout go with it.
 */
export class LocalAirflow {
  readonly password = randomBytes(24).toString('hex');
  /** Set once the DAGs have been parsed. */
  copies?: Copies;
  private readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), 'longpole-')));
  private readonly outerFolder = process.env.TMPDIR;
  private readonly guardian: ChildProcess;
  private readonly exit: Promise<unknown>;
  private readonly orders: Duplex;
  private readonly replies: AsyncIterator<string, undefined>;

  constructor(
    private readonly python: string,
    private readonly quoter: Quoter,
    private readonly signal: AbortSignal,
  ) {
    process.env.TMPDIR = this.scratch;
    const output = openSync(join(this.scratch, 'output'), 'w');
    this.guardian = spawn(python, [join(PYTHON_FOLDER, 'local.py'), this.scratch], {
      cwd: this.scratch,
      env: { ...jobEnvironment(), PYTHONHASHSEED: '0', PYTHONUTF8: '1' },
      stdio: ['pipe', output, output, 'pipe'],
      detached: true,
    });
    closeSync(output);
    // The parser says what is wrong with an interpreter that cannot be started.
    this.exit = once(this.guardian, 'exit').catch(() => undefined);
    this.orders = this.guardian.stdio[3] as Duplex;
    this.replies = createInterface(this.orders.on('error', () => undefined))[Symbol.asyncIterator]();
  }

  /** Starts Airflow if it has not been started. */
  async load(side: Side, order: LoadOrder): Promise<Loaded> {
    const { copies, password, signal } = this;
    if (!copies) throw new LongpoleError('The DAGs have not been parsed.');
    const copyName = side === 'base' ? 'base' : 'head';
    const variables = Object.fromEntries(order.variables?.[copyName] ?? []);
    const sizes = [...(order.pools?.[copyName] ?? [])].map(
      ([name, slots]) => [name, slots === Infinity ? -1 : slots] as const,
    );
    const inputs = { variables, pools: Object.fromEntries(sizes) };
    this.orders.write(
      `${JSON.stringify({ ...order, ...inputs, ...copies, password, swaps: side !== copies.inPlace })}\n`,
    );
    copies.inPlace = side;
    const cancelled = signal.aborted ? Promise.resolve() : once(signal, 'abort');
    const line = await Promise.race([this.replies.next().catch(() => undefined), cancelled.then(() => undefined)]);
    signal.throwIfAborted();
    const reply = line?.value === undefined ? { fault: '' } : replySchema.parse(JSON.parse(line.value));
    if ('port' in reply) return reply;
    throw this.failure(reply.fault);
  }

  async stop(): Promise<void> {
    this.guardian.stdin?.destroy();
    this.orders.destroy();
    await this.exit;
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
    if (this.outerFolder === undefined) delete process.env.TMPDIR;
    else process.env.TMPDIR = this.outerFolder;
  }

  /** A process of Airflow's that has failed has left its own trace in the output. */
  private failure(fault: string): LongpoleError {
    const output = readFileSync(join(this.scratch, 'output'), 'utf8');
    const start = output.lastIndexOf('Traceback (most recent call last)');
    const trace = /ChildProcessError|^$/.test(fault) && start >= 0 ? output.slice(start) : fault;
    const why = trace === '' ? 'it gave no reason' : messageIn(this.quoter.stackTrace(trace));
    return new LongpoleError(`${this.python} could not start a local Airflow (${why}). ${PYTHON_CURE}`);
  }
}
