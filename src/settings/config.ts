import { resolve } from 'node:path';
import picomatch from 'picomatch';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { readText } from '../checkout/files.js';
import { CAPS } from '../model/caps.js';
import { zoneOf } from '../model/deadline.js';
import { LongpoleError } from '../model/errors.js';
import { nameMatcher } from '../model/paths.js';
import { dateOf } from '../model/period.js';
import type { Rules } from '../model/rules.js';
import { suggest } from '../model/suggest.js';
import type { Warning } from '../model/warning.js';
import { deadlineDays, deadlineWindow, ignoredRun } from './calendar.js';
import { deadline } from './pairs.js';
import type { Settings } from './schema.js';
import * as value from './values.js';

export const DEFAULT_PATHS = ['.github/longpole.yml', '.github/longpole.yaml'];

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be a single value').transform(String);
const items = z.union(
  [scalar.pipe(value.list), z.array(scalar.pipe(value.text).pipe(z.string().min(1)))],
  'must be a list',
);

const dbtCommand = scalar
  .transform((text) => text.replaceAll('\u00a0', ' '))
  .refine(
    (text) => /dbt\S*\s(.*\s)?(build|run|test|seed|snapshot)(\s|$)/s.test(text),
    'must be a command such as "dbt build"',
  );

/** A YAML mapping in which an empty value is the same as none, and an unknown key is an error. */
function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<Partial<z.infer<z.ZodObject<Shape>>>> {
  const keys = Object.keys(shape);
  const error = (issue: z.core.$ZodRawIssue): string => {
    if (issue.code !== 'unrecognized_keys') return 'must be a mapping of keys to values';
    return `has the unknown key "${issue.keys[0]}".${suggest(issue.keys[0]!, keys) || ` The keys are ${keys.join(', ')}`}`;
  };
  const withoutEmpty = (input: unknown): unknown => {
    const entries = value.confObject.safeParse(input ?? {}).data;
    return entries
      ? Object.fromEntries(Object.entries(entries).filter(([key, item]) => item !== null || !keys.includes(key)))
      : input;
  };
  return z.preprocess(withoutEmpty, z.strictObject(shape, { error }).partial()) as z.ZodType<
    Partial<z.infer<z.ZodObject<Shape>>>
  >;
}

const entrySchema = mapping({
  threshold: scalar.pipe(value.percent),
  'min-change': scalar.pipe(value.seconds),
  'work-threshold': scalar.pipe(value.percent),
  budget: scalar.pipe(value.positiveSeconds),
  deadline: scalar.pipe(deadline),
  'deadline-days': z.preprocess((input) => (Array.isArray(input) ? input.join() : input), scalar.pipe(deadlineDays)),
  'deadline-window': scalar.pipe(deadlineWindow),
  'ignore-runs': items.pipe(z.array(ignoredRun)),
  timeout: scalar.pipe(value.positiveSeconds),
  conf: z.preprocess(
    (input) => (typeof input === 'string' ? (value.conf.safeParse(input).data ?? input) : input),
    value.confObject,
  ),
  'end-task-id': scalar.pipe(value.text),
  'baseline-key': scalar.pipe(value.text),
  'ignore-tasks': items,
  'expected-times': z.record(z.string(), scalar.pipe(value.seconds), 'must map task ids to times, as in {load: 30m}'),
  paths: items,
  'dbt-project': scalar.pipe(value.folder),
  'dbt-commands': z.record(z.string(), dbtCommand, 'must map task ids to their dbt commands'),
});
const configSchema = mapping({
  dags: z.record(z.string().min(1), entrySchema, 'must map DAG ids or globs to their settings'),
});

export type Config = Record<string, z.infer<typeof entrySchema>>;

/** The settings that can differ from one DAG to the next. */
export interface DagSettings {
  rules: Rules;
  baselineKey: string;
  timeoutSeconds: number;
  conf?: Record<string, unknown>;
  paths: string[];
  dbtProject?: string;
  dbtCommands?: Record<string, string>;
}

/** A named file is found from the working folder, and the usual one there or else from the repository's root. */
export async function loadConfig({ config }: Settings, workspace: string, root = workspace): Promise<Config> {
  const read = (folder: string, name: string): Promise<string | undefined> =>
    readText(resolve(folder, name), 'config file', CAPS.configBytes);
  if (config !== undefined) {
    const text = await read(workspace, config);
    if (text !== undefined) return parseConfig(text, config);
    throw new LongpoleError(
      `The config file ${config} does not exist. Check the path, and check out the repository first.`,
    );
  }
  for (const folder of new Set([workspace, root])) {
    const texts = await Promise.all(DEFAULT_PATHS.map((name) => read(folder, name)));
    if (texts.every((text) => text !== undefined))
      throw new LongpoleError(`${DEFAULT_PATHS.join(' and ')} both exist. Keep one.`);
    const found = texts.findIndex((text) => text !== undefined);
    if (found >= 0) return parseConfig(texts[found]!, DEFAULT_PATHS[found]!);
  }
  return {};
}

/** A warning for each entry that matches no DAG, as its settings then do nothing. */
export function strayKeys(config: Config, dagIds: readonly string[]): Warning[] {
  return Object.keys(config)
    .filter((pattern) => !dagIds.some(nameMatcher([pattern])))
    .map((pattern) => ({ kind: 'stray-entry', pattern, dagIds }));
}

/** Text that is copied from a page may have no-break spaces as its indent, or after a key. */
const PASTED_SPACE = /\u00a0(?<=^[ \u00a0]*(?:[^\s:]+:)?\u00a0)/gm;

export function parseConfig(text: string, name: string): Config {
  const document = parseDocument(text.replace(PASTED_SPACE, ' '), { merge: true });
  // The parser's own messages quote the text, which may hold a secret in `conf`.
  const invalid = (where: string): LongpoleError =>
    new LongpoleError(
      `${name} is not valid YAML (${where}). Indent with spaces, and put quotes around a glob that starts with *.`,
    );
  const [problem] = document.errors;
  if (problem) throw invalid(`line ${problem.linePos?.[0].line}: ${problem.code.toLowerCase().replaceAll('_', ' ')}`);
  let json: unknown;
  try {
    json = document.toJS();
  } catch {
    throw invalid('bad alias');
  }
  const { data, error } = configSchema.safeParse(json);
  if (!error) return data.dags ?? {};
  const { path, message } = error.issues[0]!;
  throw new LongpoleError(
    `In ${name}, ${path.join('.') || 'the top level'} ${message}${message.endsWith('?') ? '' : '.'}`,
  );
}

export function isGlob(pattern: string): boolean {
  return picomatch.scan(pattern).isGlob || pattern.startsWith('!');
}

/** Entries override the inputs, later globs override earlier ones, and the DAG's own id overrides all. Lists add up. */
export function settingsFor(dagId: string, settings: Settings, config: Config): DagSettings {
  const entries = Object.entries(config)
    .filter(([pattern]) => picomatch.isMatch(dagId, pattern, { dot: true }))
    .sort(([a], [b]) => Number(a === dagId) - Number(b === dagId))
    .map(([, entry]) => entry);
  const merged = entries.reduce((all, entry) => ({ ...all, ...entry }), {});
  const ignored = entries.flatMap((entry) => entry['ignore-tasks'] ?? []);
  const incidents = new Set(entries.flatMap((entry) => entry['ignore-runs'] ?? []));
  const expected = entries.flatMap((entry) => Object.entries(entry['expected-times'] ?? {}));
  const expectedSecondsOf = (taskId: string): number | undefined =>
    (expected.findLast(([id]) => id === taskId) ?? expected.findLast(([id]) => nameMatcher([id])(taskId)))?.[1];
  const given = merged.deadline ?? settings.deadline;
  const deadline = given && { ...given, days: merged['deadline-days'], windowSeconds: merged['deadline-window'] };
  return {
    rules: {
      thresholdPercent: merged.threshold ?? settings.threshold,
      minChangeSeconds: merged['min-change'] ?? settings.minChange,
      workThresholdPercent: merged['work-threshold'] ?? settings.workThreshold,
      budgetSeconds: merged.budget,
      deadline,
      endTaskId: merged['end-task-id'] ?? settings.endTaskId,
      ignores: ignored.length > 0 ? nameMatcher(ignored) : undefined,
      expectedSecondsOf: expected.length > 0 ? expectedSecondsOf : undefined,
      ignoresRun:
        incidents.size > 0
          ? ({ runId = '', dueMs }) => incidents.has(runId) || incidents.has(dateOf(dueMs, zoneOf(deadline)))
          : undefined,
    },
    baselineKey: merged['baseline-key'] ?? settings.baselineKey ?? dagId,
    timeoutSeconds: merged.timeout ?? settings.timeout,
    conf: entries.reduce((all, entry) => ({ ...all, ...entry.conf }), settings.conf),
    paths: entries.flatMap((entry) => entry.paths ?? []),
    dbtProject: merged['dbt-project'],
    dbtCommands: Object.fromEntries(entries.flatMap((entry) => Object.entries(entry['dbt-commands'] ?? {}))),
  };
}

/** For the DAG that `trace` or `what-if` is asked about, a flag beats the config file. */
export function withFlagsFirst(config: Config, dagId: string, { deadline, endTaskId }: Settings): Config {
  const flags = { ...(deadline && { deadline }), ...(endTaskId !== undefined && { 'end-task-id': endTaskId }) };
  return Object.keys(flags).length > 0 ? { ...config, [dagId]: { ...config[dagId], ...flags } } : config;
}
