import { Command as Program, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { findBase } from '../checkout/base.js';
import { checkedOutCommit, filesChangedSince, lineageInCheckout, rootOf } from '../checkout/git.js';
import { isDrawn, type Host } from '../commands/host.js';
import { LongpoleError } from '../model/errors.js';
import { interruption } from '../runs/interruption.js';
import {
  parseSettings,
  SETTINGS,
  type Setting,
  type SettingKey,
  type Settings,
  type Shell,
} from '../settings/schema.js';
import {
  checkCommand,
  flightpathCommand,
  planCommand,
  recordCommand,
  traceCommand,
  trendsCommand,
  whatIfCommand,
  type Command,
} from './commands.js';
import { logger, print, printError, screen } from './console.js';
import { demoCommand } from './demo.js';
import { readFlightpathConfig } from './flightpath.js';

type Flags = Partial<Record<string, string | true>>;

const COMMANDS: [name: Exclude<Shell, 'action'> | 'demo', run: Command, help: string][] = [
  ['trace', traceCommand, "Print one run's critical path, and what was unusual in it."],
  ['check', checkCommand, 'Compare a run with the baseline, and never change the baseline.'],
  ['plan', planCommand, "Price what the checkout changes on the DAGs' history, without running anything."],
  ['what-if', whatIfCommand, 'Price changes that you suppose or, with none, suggest some.'],
  ['record', recordCommand, 'Add runs to a baseline file.'],
  ['trends', trendsCommand, 'Show how often each task was on the path over the last runs.'],
  ['demo', demoCommand, 'Run check offline, with a forecast and a deadline, on runs recorded from a real Airflow.'],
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

  for (const [name, run, help] of COMMANDS) {
    const command = program.command(name).description(help);
    const keys = [...SETTINGS].filter(([key, { shells }]) =>
      name === 'demo' ? key === 'format' : shells.includes(name),
    );
    for (const [key, setting] of keys) command.addOption(optionOf(key, setting));
    if (name === 'trace') {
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

function optionOf(key: SettingKey, { name, help, isFlag, env, default: preset }: Setting): Option {
  const flags = `${SHORT[key] ? `${SHORT[key]}, ` : ''}--${name} ${isFlag ? '[value]' : '<value>'}`;
  const remark = env ? ` Or set ${env}.` : preset && !isFlag ? ` Default: ${preset}.` : '';
  const option = new Option(flags, help.replaceAll('`', '') + remark);
  return LISTS.includes(key)
    ? option.argParser((value, earlier?: string) => (earlier ? `${earlier}\n${value}` : value))
    : option;
}

function requireFormat(name: string, settings: Settings): void {
  const { format } = settings;
  if (!isDrawn(settings)) return;
  const commands = format === 'html' ? ['trace', 'check', 'plan', 'what-if', 'demo'] : ['trace'];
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
  const host: Host = {
    log: logger(flags.verbose === true),
    signal: settings.trigger || settings.python || name === 'plan' ? interruption() : new AbortController().signal,
    workspace,
    root,
    purpose: name === 'record' ? 'base' : 'review',
    commits: async () => [settings.commit ?? (await checkedOutCommit(workspace)) ?? []].flat(),
    lineage: (commit, others) => lineageInCheckout(workspace, commit, others),
    baseRef: () => Promise.resolve(baseRef),
    changedFiles: async () => filesChangedSince(root, await findBase(root, baseRef)),
  };
  return run(settings, host, screen(flags.url === true)).catch((error: unknown) => {
    host.signal.throwIfAborted();
    throw error;
  });
}
