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
const OTHER_VERBS = [
  'run-operation',
  'source',
  'docs',
  'compile',
  'clone',
  'retry',
  'deps',
  'debug',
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

/** The dbt commands of a task that run nodes, in order, and the words of its other dbt commands. */
export function commandLinesOf({ scripts, folder, env }: DbtCall): { lines: CommandLine[]; otherWords: string[] } {
  const found = { lines: [] as CommandLine[], otherWords: [] as string[] };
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
    if (!verb) return void found.otherWords.push(...rest.slice(at));
    const flags = flagsOf([...rest.slice(0, at), '--', ...rest.slice(at + 1)]);
    const project = flags.get('project-dir')?.[0] ?? dbtSettingIn(shell.env, 'PROJECT_DIR') ?? '';
    found.lines.push({ verb, folder: within(shell.folder, project), flags, env: { ...shell.env } });
  };
  const readScript = (script: string): void => {
    // A variable is filled in as each command is read, since the one before it may have set it.
    for (const words of commandsIn(script)) read(words.flatMap((word) => filled(word, shell.env)));
  };

  for (const script of scripts) {
    if (typeof script === 'string') readScript(untemplated(script));
    else read(script.map(untemplated));
  }
  return { ...found, lines: found.lines.map((line) => ({ ...line, mayBeOneOfMore: hasRunner })) };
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
/** These depend on an earlier run. */
const STATEFUL = /(^|[\s,+@])(state|result|source_status):/;

/** The arguments with which `dbt ls` lists what a command runs. Undefined if only the task's run can tell. */
export function listingArgumentsOf({ flags, mayBeOneOfMore }: CommandLine): string[] | undefined {
  if (mayBeOneOfMore) return undefined;
  const listing: string[] = [];
  for (const [name, values] of flags) {
    const isSelecting = SELECTING.includes(name);
    // An unknown word where no value belongs may be more flags.
    const open = isSelecting || name === '' ? values : values.slice(1);
    if (open.some((value) => value.includes(UNKNOWN) || STATEFUL.test(value))) return undefined;
    const [value = UNKNOWN] = values;
    if (isSelecting && values.length > 0) listing.push(`--${name}`, ...values);
    // Most variables that a task passes are dates.
    if (name === 'vars' && !value.startsWith(UNKNOWN))
      listing.push('--vars', value.replace(/stand_in_\w*/g, '2000-01-01'));
    if ((name === 'target' || name === 'profile') && !value.includes(UNKNOWN)) listing.push(`--${name}`, value);
  }
  return listing;
}
