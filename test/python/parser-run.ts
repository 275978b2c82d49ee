import { execFile } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { folder } from '../support/programs.js';

export type Files = Record<string, string>;

export interface Task {
  task_id: string;
  fingerprint: string;
  files: string[];
}

export interface Line {
  side: 'head' | 'base';
  file: string;
  status: string;
  error: string | null;
  trace: string | null;
  seconds: number;
  files: string[];
  dags: { dag_id: string; max_active_tasks: number; tasks: Task[] }[];
}

/** The Airflows with which `plan`'s verdicts are tried. The parser itself is always tried with both. */
export const PLAN_MAJORS = (process.env.LONGPOLE_PLAN_MAJORS ?? '2 3').split(' ').map(Number);

export function pythonOf(major: number) {
  const python = process.env[`LONGPOLE_PYTHON_${major}`];
  if (!python) throw new Error('Run these tests with test/python/run.sh.');
  return python;
}

export function filesIn(root: string): Files {
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !/\/(__pycache__|target|logs)\//.test(path));
  return Object.fromEntries(paths.map((path) => [relative(root, path), readFileSync(path, 'utf8')]));
}

export function edited(files: Files, ...edits: [file: string, from: string, to: string][]): Files {
  const result = { ...files };
  for (const [file, from, to] of edits) {
    if (!result[file]?.includes(from)) throw new Error(`${file} does not contain ${from}`);
    result[file] = result[file].replace(from, () => to);
  }
  return result;
}

interface Options {
  changed?: string[];
  fileSeconds?: number;
  origin?: string;
  env?: Record<string, string>;
}

/** Runs the parser on two folders with these files. */
export async function parse(python: string, base: Files | null, head: Files, options: Options = {}) {
  const paths = Object.keys({ ...base, ...head });
  const home = folder();
  const request = {
    head: folder(head),
    base: base && folder(base),
    origin: options.origin ?? folder(),
    dags_folder: 'dags',
    changed: options.changed ?? paths.filter((path) => base?.[path] !== head[path]),
    untracked: [],
    started_in: home,
    prepare: null,
    variables: {},
    base_variables: {},
    variables_file: null,
    dbt_projects: {},
    withheld: [],
    file_seconds: options.fileSeconds ?? 60,
    output: join(home, 'out.ndjson'),
  };
  const requestFile = join(folder({ 'request.json': JSON.stringify(request) }), 'request.json');
  await promisify(execFile)(python, [resolve('src/checkout/python/parse.py'), requestFile], {
    env: { PATH: `${dirname(python)}:${process.env.PATH}`, HOME: home, ...options.env },
  });
  const written = readFileSync(request.output, 'utf8').trim().split('\n');
  const all = written.map((line) => JSON.parse(line));
  const lines: Line[] = all.filter((line) => line.side);
  const on = (side: Line['side']) => lines.filter((line) => line.side === side);
  return {
    request,
    last: all.at(-1),
    harmless: all.find((line) => line.harmless)?.harmless,
    head: on('head'),
    base: on('base'),
  };
}

/** Tasks by `dag.task`. */
export function tasksOf(lines: Line[]) {
  const dags = lines.flatMap((line) => line.dags);
  return new Map(dags.flatMap((dag) => dag.tasks.map((task) => [`${dag.dag_id}.${task.task_id}`, task] as const)));
}

/** Of the tasks that were parsed on both sides, those whose fingerprint differs. */
export function touched(result: { base: Line[]; head: Line[] }) {
  const before = tasksOf(result.base);
  return [...tasksOf(result.head)]
    .filter(([name, task]) => before.has(name) && before.get(name)?.fingerprint !== task.fingerprint)
    .map(([name]) => name)
    .sort();
}

export const failures = (lines: Line[]) => lines.filter((line) => line.status !== 'ok');
