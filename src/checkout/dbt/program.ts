import { execFile } from 'node:child_process';
import { access, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CAPS } from '../../model/caps.js';
import type { DbtFault } from '../../model/dbt.js';
import type { Quoter } from '../../model/quoting.js';
import { Secrets } from '../../model/secrets.js';
import { parserEnvironment } from '../environment.js';
import { UNKNOWN } from './command-lines.js';
import { dbtEnvironment, dbtSettingIn } from './environment.js';

export interface DbtOrder {
  program: string;
  secrets: readonly string[];
  quoter: Quoter;
  signal: AbortSignal;
}

/** Where one dbt process works. `output` is a folder for all that it writes. */
export interface Workplace {
  project: string;
  profiles?: string;
  output: string;
  /** The task's own variables. dbt gets only those that it asks for. */
  env?: Readonly<Record<string, string>>;
}

export class DbtError extends Error {
  constructor(
    readonly fault: DbtFault | 'missing',
    /** dbt's own words, if they may be shown. */
    readonly said?: string,
  ) {
    super(fault);
  }
}

/** As long as `prepare` has. */
const TIMEOUT_MS = 15 * 60_000;
/** dbt names one missing variable at a time, and each costs a parse. */
const MOST_TRIES = 6;
const LONGEST_ERROR = 300;
const LACKED = /Env var required but not provided: '(\w+)'/;

export async function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  );
}

/** The one beside the interpreter, or else the one on the PATH. */
export async function usualDbt(python: string): Promise<string> {
  const beside = join(dirname(python), 'dbt');
  return python.includes('/') && (await exists(beside)) ? beside : 'dbt';
}

/** Runs a command that needs no warehouse, and gives what it printed. A variable that nothing sets gets the value 1. */
export async function runDbt(order: DbtOrder, place: Workplace, args: readonly string[]): Promise<string> {
  const { project, profiles, output, env: own = {} } = place;
  const env: NodeJS.ProcessEnv = {
    ...parserEnvironment(output, order.secrets),
    // dbt imports each module there whose name starts with dbt_.
    PYTHONPATH: undefined,
    ...dbtEnvironment({
      PROJECT_DIR: project,
      PROFILES_DIR: profiles ?? dbtSettingIn(process.env, 'PROFILES_DIR'),
      TARGET_PATH: output,
      LOG_PATH: output,
      LOG_FORMAT: 'text',
      // dbt 1 calls the quietest level none, and dbt 2 calls it off.
      LOG_LEVEL_FILE: 'error',
      USE_COLORS: 'false',
      WRITE_JSON: 'true',
      SEND_ANONYMOUS_USAGE_STATS: 'false',
    }),
    DO_NOT_TRACK: '1',
  };
  const provide = (name: string, fallback?: string): void => {
    env[name] = own[name]?.includes(UNKNOWN) === false ? own[name] : (env[name] ?? fallback);
  };
  for (const file of [join(project, 'dbt_project.yml'), join(profiles ?? project, 'profiles.yml')]) {
    const text = await readFile(file, 'utf8').catch(() => '');
    for (const [, name = '', end] of text.matchAll(/env_var\(\s*["']+(\w+)["']+\s*([,)])/g))
      provide(name, end === ')' ? '1' : undefined);
  }

  for (let tries = 1; ; tries++) {
    try {
      const options = { cwd: project, env, signal: order.signal, timeout: TIMEOUT_MS, maxBuffer: CAPS.replyBytes };
      return (await promisify(execFile)(order.program, ['--quiet', ...args], options)).stdout;
    } catch (error) {
      order.signal.throwIfAborted();
      const {
        code,
        killed,
        stdout = '',
        stderr = '',
      } = error as Record<'code' | 'killed' | 'stdout' | 'stderr', string | undefined>;
      if (code === 'ENOENT' || code === 'EACCES') throw new DbtError('missing');
      if (killed) throw new DbtError('timeout');
      const lacked = LACKED.exec(stdout + stderr)?.[1];
      if (!lacked || tries === MOST_TRIES) {
        const said = gistOf(stdout + stderr).replaceAll(project, '.');
        const hidden = new Secrets();
        hidden.add([...Object.values(own), ...args.filter((_, index) => args[index - 1] === '--vars')]);
        throw new DbtError(faultIn(said), order.quoter.text(hidden.redact(said))?.slice(0, LONGEST_ERROR));
      }
      provide(lacked, '1');
    }
  }
}

function faultIn(said: string): DbtFault {
  if (said.includes('dbt deps')) return 'packages';
  if (/depends on a (node|source) named/.test(said)) return 'reference';
  if (/adapter/i.test(said)) return 'adapter';
  return /profile/i.test(said) ? 'profile' : 'other';
}

function gistOf(output: string): string {
  const said = output.split(/Encountered an error:|^Traceback/m).at(1) ?? output;
  return (
    said
      .replace(/^\d\d:\d\d:\d\d /gm, '')
      .replace(/\s+/g, ' ')
      .trim() || 'It gave no reason.'
  );
}
