import { posix } from 'node:path';
import { parse } from 'shell-quote';
import { DBT_VERBS, type DbtVerb } from '../../model/dbt.js';
import type { DbtCall } from '../../model/parse.js';
import { dbtSettingIn } from './environment.js';

export interface CommandLine {
  verb: DbtVerb;
  /** Where it is run, or its `--project-dir`. */
  folder: string;
  /** The words after each flag, by the flag's long name. */
  flags: ReadonlyMap<string, readonly string[]>;
  env: Readonly<Record<string, string>>;
  /** Its task may run other dbt commands, which its code does not show. */
  mayBeOneOfMore?: boolean;
}

/** Stands for what is known only when the task runs. The DAG parser's own stand-ins start the same. */
export const UNKNOWN = 'stand_in_';

const PROGRAM = /(^|\/)(dbt(f|-ol|\.cli\.main)?|stand_in_\w*dbt\w*)$/i;
/** These run nothing of the project's own. */
const SETUP_VERBS = ['deps', 'debug', 'clean'];
const OTHER_VERBS = [
  ...SETUP_VERBS,
  'run-operation',
  'source',
  'docs',
  'compile',
  'clone',
  'retry',
  'parse',
  'ls',
  'list',
];
/** These run commands that a file of their own holds. */
const RUNNERS = ['make', 'just', 'invoke', 'task'];
const ONLY_PRINTS = ['echo', 'printf', 'curl', 'logger', 'pip', 'command', 'which'];
const LONG_NAMES: Partial<Record<string, string>> = {
  s: 'select',
  m: 'select',
  models: 'select',
  model: 'select',
  t: 'target',
};

export interface DbtCommands {
  /** Those that run nodes, in order. */
  lines: CommandLine[];
  /** The others, each as if it ran nodes, and their words. */
  others: CommandLine[];
  otherWords: string[];
  /** All that it does is to install packages or to try the connection. */
  onlySetsUp: boolean;
}

export function commandLinesOf({ scripts, folder, env }: DbtCall): DbtCommands {
  const found: DbtCommands = { lines: [], others: [], otherWords: [], onlySetsUp: true };
  const shell = {
    folder: untemplated(folder),
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, untemplated(value)])),
  };

  let hasRunner = false;
  const read = (words: readonly string[]): void => {
    for (const word of words) {
      const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(word) ?? [];
      if (name) shell.env[name] = value;
      else if (word !== 'export' && word !== 'env') break;
    }
    const [program = '', argument = ''] = words;
    if (program === 'cd' || program === 'pushd') shell.folder = within(shell.folder, argument);
    hasRunner ||= RUNNERS.includes(program);
    const inner = words.findIndex((word, index) => /^-[a-z]*c[a-z]*$/.test(word) && /sh$/.test(words[index - 1] ?? ''));
    if (inner >= 0) return readScript(words[inner + 1] ?? '');

    const rest = words.slice(words.findIndex((word) => PROGRAM.test(word)) + 1 || words.length);
    const at = rest.findIndex((word) => [...DBT_VERBS, ...OTHER_VERBS].includes(word));
    if (at < 0 || ONLY_PRINTS.includes(program)) return;
    const verb = DBT_VERBS.find((known) => known === rest[at]);
    if (!verb) found.otherWords.push(...rest.slice(at));
    found.onlySetsUp &&= SETUP_VERBS.includes(rest[at] ?? '');
    const flags = flagsOf([...rest.slice(0, at), '--', ...rest.slice(at + 1)]);
    const project = flags.get('project-dir')?.[0] ?? dbtSettingIn(shell.env, 'PROJECT_DIR') ?? '';
    const line = { verb: verb ?? 'run', folder: within(shell.folder, project), flags, env: { ...shell.env } };
    (verb ? found.lines : found.others).push(line);
  };
  const readScript = (script: string): void => {
    // A variable is filled in as each command is read, since the one before it may have set it.
    for (const words of commandsIn(script)) read(words.flatMap((word) => filled(word, shell.env)));
  };

  for (const script of scripts) {
    if (typeof script === 'string') readScript(untemplated(script));
    else read(script.map(untemplated));
  }
  const lines = found.lines.map((line) => ({ ...line, mayBeOneOfMore: hasRunner }));
  return { ...found, lines, onlySetsUp: found.onlySetsUp && !hasRunner };
}

/** `--full-refresh` changes no graph, and is what most conditions in a command are for. */
function untemplated(text: string): string {
  return text
    .replace(/\{%-? *if [^%]*%\} *--full-refresh *\{%-? *endif *-?%\}|\{\{[^}]*--full-refresh[^}]*\}\}/g, '')
    .replace(/\{\{.*?\}\}|\{%.*?%\}/gs, UNKNOWN);
}

function commandsIn(script: string): string[][] {
  const text = script
    .replace(/\\\r?\n/g, ' ')
    .replace(/(^|\s)#.*$/gm, '')
    .replace(/\$\([^()]*\)|`[^`]*`/g, UNKNOWN)
    .replace(/\d?>&\d|[\d&]?>>? *[^\s;|&]+/g, '')
    .replace(/\r?\n/g, ';\n');
  const commands: string[][] = [[]];
  for (const entry of parse(text, (name) => `\${${name}}`)) {
    if (typeof entry === 'string') commands.at(-1)?.push(entry.replaceAll(';\n', '\n'));
    else if ('pattern' in entry) commands.at(-1)?.push(entry.pattern);
    else commands.push([]);
  }
  return commands;
}

/** A variable that is a whole word may hold several. */
function filled(word: string, env: Readonly<Record<string, string>>): string[] {
  const text = word.replace(
    /\$\{(\w*)(?::?[-=]([^}]*))?\}/g,
    (_, name: string, fallback?: string) => env[name] ?? fallback ?? UNKNOWN + name,
  );
  return /^\$\{[^}]*\}$/.test(word) && !text.startsWith('{') ? text.split(/\s+/).filter(Boolean) : [text];
}

/** Words that follow no flag stand under the empty name. */
function flagsOf(words: readonly string[]): Map<string, string[]> {
  const flags = new Map<string, string[]>();
  let values: string[] = [];
  for (const word of words) {
    const [, name, value] = /^--?([a-z-]*)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) {
      values.push(word);
      continue;
    }
    const long = LONG_NAMES[name] ?? name;
    values = flags.get(long) ?? [];
    flags.set(long, values);
    if (value !== undefined) values.push(value);
  }
  return flags;
}

export function within(folder: string, path: string): string {
  return posix.isAbsolute(path) ? posix.normalize(path) : posix.join(folder, path);
}

const SELECTING = [
  'select',
  'exclude',
  'selector',
  'indirect-selection',
  'resource-type',
  'resource-types',
  'exclude-resource-type',
  'exclude-resource-types',
];

/** It is not if some of it is a template, or if the task may run other commands too. */
export function isSelectionKnown({ flags, mayBeOneOfMore }: CommandLine): boolean {
  for (const [name, values] of flags) {
    // An unknown word where no value belongs may be more flags.
    const open = SELECTING.includes(name) || name === '' ? values : values.slice(1);
    if (open.some((value) => value.includes(UNKNOWN))) return false;
  }
  return !mayBeOneOfMore;
}
