import type { Break } from './breaks.js';
import type { DbtProblem } from './dbt.js';
import type { Warning } from './warning.js';

/** Something that a DAG file asked for from outside the repository as it loaded. */
export interface Input {
  kind: 'Variable' | 'Connection' | 'environment variable' | 'credential' | 'server';
  name: string;
  /** `default` is the file's own. `withheld` is a variable that the job has, and whose name looks secret. */
  answer: 'given' | 'default' | 'missing' | 'stand-in' | 'withheld';
  place: string | null;
}

export const PROBLEM_KINDS = [
  'module',
  'library',
  'environment',
  'stand-in',
  'file',
  'network',
  'database',
  'hang',
  'exit',
  'syntax',
  'error',
  'description',
  'prepare',
  'manifest',
] as const;

/** One cause, with all the DAG files that it costs. */
export interface Problem {
  kind:
    | (typeof PROBLEM_KINDS)[number]
    | 'no-dags'
    | 'submodule'
    | 'dbt'
    | 'shared'
    | 'duplicate'
    | 'other-dag'
    | 'airflow'
    | 'history';
  /** `file:line`, or a file, or the setting at fault. */
  place: string;
  files: string[];
  error: string;
  /** What is lacking, the first of which stopped the file: modules, variables, Variables, tasks or paths. */
  names: string[];
  /** Where the repository has what is lacking. */
  foundAt: string | null;
  /** Those that are not checked out, and that may have it. */
  submodules?: string[];
  dbt?: DbtProblem;
}

export const HARMLESS_REASONS = [
  'layout',
  'spelling',
  'label',
  'unused',
  'moved',
  'doc',
  'test',
  'tooling',
  'untracked',
  'other-project',
  'unrun',
  'new-pools',
] as const;

/** `layout` is a file in which only comments or layout changed. `label` is one that changed only owners, tags or docs. */
export type Harmless = (typeof HARMLESS_REASONS)[number];

export interface PackageChange {
  file: string;
  name: string;
  from: string | null;
  to: string | null;
}

/** How much of the checkout was read, and what became of the changed files that reach no DAG. */
export interface Reading {
  dagsFolder: string;
  filesRead: number;
  filesUnread: string[];
  dagCount: number;
  problems: Problem[];
  standIns: Input[];
  harmless: ReadonlyMap<string, Harmless>;
  /** The changed files that say what the workers have installed. */
  environment: string[];
  packages: PackageChange[];
}

/** Why a parse cannot clear a change. */
export type Unread =
  | { kind: 'file'; file: string; error: string }
  /** Some DAG files were not read, and may use these changed files. */
  | { kind: 'files'; changed: string[]; reading: Reading }
  | { kind: 'no-dags'; reading: Reading }
  /** Both sides got the same copy of `shared`, which the changed files may be the source of. */
  | { kind: 'shared'; shared: string[]; changed: string[] }
  /** Its factory no longer makes it, though what it was made from is still there. */
  | { kind: 'dropped'; changed: string[]; logged: string | null }
  | { kind: 'duplicate'; files: string[] }
  /** The history runs tasks that the base's parse lacks. */
  | { kind: 'other-dag'; taskIds: string[]; inputs: Input[] };

export interface DoctorResult {
  reading: Reading;
  /** What was found in good order, besides the DAG files. */
  findings: string[];
  /** What stops a DAG as the checkout stands. */
  breaks: Break[];
  warnings: Warning[];
}
