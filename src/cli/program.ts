import { Command as Program, Option } from 'commander';
import { findBase } from '../checkout/base.js';
import { checkedOutCommit, filesChangedSince, lineageInCheckout, rootOf } from '../checkout/git.js';
import { mainLineOf } from '../checkout/main-line.js';
import { type Host, isDrawn, type Undo } from '../job/host.js';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import {
  parseSettings,
  type Setting,
  type SettingKey,
  SETTINGS,
  type Settings,
  type Shell,
} from '../settings/schema.js';
import { LOCAL } from '../settings/values.js';
import { REDEPLOY } from '../staging/deployer.js';
import { interruption } from '../staging/interruption.js';
import { choreOf } from '../staging/undo.js';
import {
  checkCommand,
  type Command,
  doctorCommand,
  flightpathCommand,
  planCommand,
  recordCommand,
  traceCommand,
  trendsCommand,
  watchCommand,
  whatIfCommand,
} from './commands.js';
import { logger, print, printError, screen } from './console.js';
import { demoCommand } from './demo.js';
import { readFlightpathConfig } from './flightpath.js';
import manifest from '../../package.json' with { type: 'json' };

type Flags = Partial<Record<string, string | true>>;

interface Entry {
  name: Exclude<Shell, 'action'> | 'demo';
  run: Command;
  help: string;
  /** Its flags. AIRFLOW_URL and a login are taken to be set. */
  example: string;
}

const COMMANDS: Entry[] = [
  {
    name: 'doctor',
    run: doctorCommand,
    help: 'Load the DAGs once, and say what stands in the way and how to cure it. Run this first.',
    example: '--python .venv/bin/python --dags-folder dags',
  },
  {
    name: 'watch',
    run: watchCommand,
    help: "Record production's new runs, and say what got slower or late, and after which merge.",
    example: '--production-file production.json',
  },
  {
    name: 'check',
    run: checkCommand,
    help: 'Compare a run with the baseline, and name the cause if it is slower.',
    example: '--dag-id nightly_orders --trigger --baseline-file baseline.json',
  },
  {
    name: 'record',
    run: recordCommand,
    help: 'Add runs to a baseline file.',
    example: '--dag-id nightly_orders --runs 10 --baseline-file baseline.json',
  },
  {
    name: 'plan',
    run: planCommand,
    help: "Price what the checkout changes on the DAGs' history, without running anything.",
    example: '--base-ref origin/main --production-file production.json',
  },
  {
    name: 'what-if',
    run: whatIfCommand,
    help: 'Price changes that you suppose or, with none, suggest some.',
    example: '--dag-id nightly_orders --scale load_orders=50% --deadline 07:00',
  },
  {
    name: 'trace',
    run: traceCommand,
    help: "Print one run's critical path, and what was unusual in it.",
    example: '--dag-id nightly_orders --external -f html > timeline.html',
  },
  {
    name: 'trends',
    run: trendsCommand,
    help: "Review the deadlines: how often each was met, why not, and what to fix. For one DAG, also show its tasks' times.",
    example: '--production-file production.json --since last-month --until last-month',
  },
  {
    name: 'demo',
    run: demoCommand,
    help: 'Run check and watch offline, with a forecast and a deadline, on runs recorded from a real Airflow.',
    example: '-f markdown',
  },
];
const SHORT: Partial<Record<SettingKey, string>> = { username: '-u', password: '-p', external: '-e', format: '-f' };
/** flightpath's names for the same settings. */
const ALIASES: Partial<Record<SettingKey, string>> = { airflowUrl: 'baseurl', dagId: 'endDagId' };
const LISTS: readonly SettingKey[] = [
  'dagId',
  'dagRunId',
  'headers',
  'scale',
  'split',
  'remove',
  'addDependency',
  'dropDependency',
  'pool',
  'priority',
  'schedule',
  'accept',
];

export function buildProgram(): Program {
  const program = new Program('longpole')
    .description('Did this change make the Airflow DAG slower, and where?')
    .version(manifest.version)
    .option('-v, --verbose', 'Log each request.')
    .exitOverride()
    // A mistyped flag's value may be a secret.
    .configureOutput({
      outputError: (text) =>
        printError(
          text
            .trim()
            .replace(/^error: /, '')
            .replace(/('--[^=']*)=.*'|('-[^-]).*'/s, "$1$2'"),
        ),
    });
  program.command('version', { hidden: true }).action(() => print(manifest.version));

  for (const { name, run, help, example } of COMMANDS) {
    const command = program.command(name).description(help);
    command.addHelpText('after', `\nExample:\n  longpole ${name} ${example}`);
    const keys = [...SETTINGS].filter(([key, { shells }]) =>
      name === 'demo' ? key === 'format' : shells.includes(name),
    );
    for (const [key, setting] of keys) command.addOption(optionOf(key, setting));
    if (name === 'trace') {
      command.optionsGroup("flightpath's flags:");
      command.option('--url', "Print each task's address in full, in place of a hyperlink.");
      command.addOption(new Option('--baseurl <value>', 'The same as --airflow-url.').conflicts('airflowUrl'));
      command.addOption(new Option('--end-dag-id <value>', 'The same as --dag-id.').conflicts('dagId'));
    }
    command.action(async () => {
      const flags = command.optsWithGlobals<Flags>();
      const isFlightpath = flags.baseurl !== undefined || flags.endDagId !== undefined;
      process.exitCode = await execute(name, isFlightpath ? flightpathCommand : run, flags);
    });
  }
  return program;
}

function optionOf(key: SettingKey, { name, group, help, isFlag, env, default: preset }: Setting): Option {
  const flags = `${SHORT[key] ? `${SHORT[key]}, ` : ''}--${name} ${isFlag ? '[value]' : '<value>'}`;
  const remark = env ? ` Or set ${env}.` : preset && !isFlag ? ` Default: ${preset}.` : '';
  const option = new Option(flags, help.replaceAll('`', '') + remark).helpGroup(`${group}:`);
  return LISTS.includes(key)
    ? option.argParser((value, earlier?: string) => (earlier ? `${earlier}\n${value}` : value))
    : option;
}

function requireFormat(name: string, settings: Settings): void {
  const { format } = settings;
  if (!isDrawn(settings)) return;
  const commands = format === 'html' ? ['trace', 'check', 'plan', 'what-if', 'watch', 'trends', 'demo'] : ['trace'];
  if (!commands.includes(name))
    throw new LongpoleError(`${name} has no format ${format}. That is for ${commands.join(', ')}.`);
  const file = format === 'html' ? 'timeline.html' : 'trace.json';
  if (process.stdout.isTTY) throw new LongpoleError(`The format ${format} is a file. Add "> ${file}" to the command.`);
}

async function execute(name: string, run: Command, flags: Flags): Promise<number> {
  const given = (key: SettingKey, { env }: Setting): string | undefined =>
    (flags[key] ?? flags[ALIASES[key] ?? key] ?? (env && name !== 'demo' ? process.env[env] : undefined))?.toString();
  const lacksLogin =
    !given('airflowUrl', SETTINGS.get('airflowUrl')!) || (flags.baseurl !== undefined && !flags.password);
  const saved: Flags = name === 'trace' && lacksLogin ? await readFlightpathConfig() : {};
  const settings = parseSettings((key, setting) => given(key, setting) ?? saved[key]?.toString());
  requireFormat(name, settings);
  const workspace = process.cwd();
  const root = await rootOf(workspace);
  const baseRef = { ref: settings.baseRef, isExact: false };
  const log = logger(flags.verbose === true);
  let leftInAirflow: Undo = [];
  process.once('exit', () => leftInAirflow.forEach((entry) => printError(`${choreOf(entry)}, as Longpole was ended.`)));
  let sideOnStaging: Side = 'change';
  process.once('exit', () => sideOnStaging === 'base' && printError(`${REDEPLOY}, as Longpole was ended.`));
  const host: Host = {
    log,
    signal:
      settings.trigger || settings.python || settings.airflowUrl === LOCAL || ['plan', 'doctor'].includes(name)
        ? interruption(log)
        : new AbortController().signal,
    workspace,
    root,
    purpose: name === 'record' || name === 'watch' ? 'base' : 'review',
    commits: async () => [settings.commit ?? (await checkedOutCommit(workspace)) ?? []].flat(),
    lineage: (commit, others) => lineageInCheckout(workspace, commit, others),
    baseRef: () => Promise.resolve(baseRef),
    changedFiles: async () => filesChangedSince(root, await findBase(root, baseRef)),
    mainLine: mainLineOf(root),
    keepUndo: (undo) => (leftInAirflow = undo),
    keepSide: (side) => (sideOnStaging = side),
  };
  try {
    return await run(settings, host, screen(flags.url === true));
  } catch (error) {
    host.signal.throwIfAborted();
    throw error;
  } finally {
    // A command that has come to its end has said so itself.
    leftInAirflow = [];
    sideOnStaging = 'change';
  }
}
