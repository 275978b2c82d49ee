import { execFile } from 'node:child_process';
import { access } from 'node:fs/promises';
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
  env: NodeJS.ProcessEnv;
  /** The task's own variables. dbt gets only those that it asks for. */
  ownEnv?: Readonly<Record<string, string>>;
}

export class DbtError extends Error {
  constructor(
    readonly fault: DbtFault | 'missing',
    /** dbt's own words, if they may be shown. */
    readonly said?: string,
    /** The file that dbt gave up on, from the project's folder, and what that refers to in vain. */
    readonly place?: { file: string; name?: string },
  ) {
    super(fault);
  }
}

/** As long as `prepare` has. */
const TIMEOUT_MS = 15 * 60_000;
/** Of the variables whose names a project works out, dbt tells one at a time, and each costs a parse. */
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

/** Gives each of the variables that a project names the task's value, or the job's, or else 1 if it has no default. */
export function environmentOf(
  { secrets }: DbtOrder,
  variables: ReadonlyMap<string, boolean>,
  extraEnv: Readonly<Record<string, string>> = {},
  env = parserEnvironment('', secrets),
): NodeJS.ProcessEnv {
  for (const [name, hasDefault] of variables)
    env[name] =
      extraEnv[name]?.includes(UNKNOWN) === false ? extraEnv[name] : (env[name] ?? (hasDefault ? undefined : '1'));
  return env;
}

/** Runs a command that needs no warehouse. */
export async function runDbt(order: DbtOrder, place: Workplace, args: readonly string[]): Promise<void> {
  const { project, profiles, output, ownEnv: projectEnv = {} } = place;
  const env: NodeJS.ProcessEnv = {
    ...place.env,
    AIRFLOW_HOME: output,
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

  for (let tries = 1; ; tries++) {
    try {
      const options = { cwd: project, env, signal: order.signal, timeout: TIMEOUT_MS, maxBuffer: CAPS.replyBytes };
      return void (await promisify(execFile)(order.program, ['--quiet', ...args], options));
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
        hidden.add([...Object.values(projectEnv), ...args.filter((_, index) => args[index - 1] === '--vars')]);
        throw new DbtError(
          faultIn(said),
          order.quoter.text(hidden.redact(said))?.slice(0, LONGEST_ERROR),
          placeIn(said),
        );
      }
      environmentOf(order, new Map([[lacked, false]]), projectEnv, env);
    }
  }
}

function faultIn(said: string): DbtFault {
  if (said.includes('dbt deps')) return 'packages';
  if (/depends on a (node|source) named/.test(said)) return 'reference';
  if (/^(Compilation|Parsing) Error|Syntax error near line/.test(said)) return 'code';
  if (/adapter/i.test(said)) return 'adapter';
  return /profile/i.test(said) ? 'profile' : 'other';
}

/** Only a plain path and a plain name, since they are shown whatever `quote-log` says. */
function placeIn(said: string): DbtError['place'] {
  const [, inBrackets, afterColon] = /\(([\w./-]+\.(?:sql|py|ya?ml))\)|reading \w+: ([\w./-]+\.ya?ml)/.exec(said) ?? [];
  const file = inBrackets ?? afterColon;
  return file === undefined ? undefined : { file, name: /depends on a \w+ named '([\w.]+)'/.exec(said)?.[1] };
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
