import type { DbtReading, ModelChange } from './dbt.js';
import type { Deadline } from './deadline.js';
import type { ChangedFile } from './git.js';
import type { Harmless, Input, PackageChange, Problem, Reading, Unread } from './reading.js';
import type { Schedule } from './schedule.js';
import type { Warning } from './warning.js';
import type { Workload, WorkloadTask } from './workload.js';

/** What a setting bears on: a task's work, the shape that a replay prices, any other timing, or only what people read. */
export type Bearing = 'work' | 'shape' | 'timing' | 'label';

export interface Setting {
  bearing: Bearing;
  hash: string;
  /** With nothing in it from a Variable, a Connection or the environment. */
  text: string | null;
}

/** A function, a class or a constant, or with no name a whole file. */
export interface CodePiece {
  file: string;
  name: string;
  hash: string;
}

/** What an ExternalTaskSensor waits for. With no task and no group, that is the whole run. */
export interface Sensed {
  dagId: string;
  taskIds: readonly string[];
  groupId: string | null;
  /** How long before its own run's logical date each awaited run is dated. Null if that follows no fixed rule. */
  offsetsSeconds: readonly number[] | null;
}

/** What a task's code says of its waiting, and Airflow's API does not. */
export interface Waiting {
  sensed?: Sensed;
  triggers?: { dagId: string; waits: boolean };
  outlets?: readonly string[];
  pokeSeconds?: number;
  /** It waits for a span of time after its run was due, so its wait moves with the schedule. */
  followsRun?: boolean;
  retries?: number;
  /** Absent if the delay grows from try to try. */
  retryDelaySeconds?: number;
  executionTimeoutSeconds?: number;
  sensorTimeoutSeconds?: number;
}

/** The command lines of a task that may run dbt. They may hold secrets, so no report shows them. */
export interface DbtCall {
  /** Text for a shell, or a list of words. */
  scripts: readonly (string | readonly string[])[];
  folder: string;
  env: Readonly<Record<string, string>>;
  /** Its work's hash, without its project and its threads. */
  restHash?: string;
  /** The same for what it surely depends on. */
  sureHash?: string;
  /** The numbers that were left out of that. Some may be another program's. */
  threads?: readonly number[];
}

/** A task as its code declares it. It has one instance that takes no time, as only a run can tell more. */
export interface ParsedTask extends WorkloadTask {
  triggerRule: string;
  fingerprint: string;
  /** The same without the settings that a replay prices. */
  workHash?: string;
  /** The same without what it is only suspected of using. */
  sureHash?: string;
  /** The scripts that it names, by a hash of each name: the file if there is one, and whether that is where the name says. */
  scripts?: ReadonlyMap<string, { file: string | null; isExact: boolean }>;
  /** The template files that Airflow would not find. */
  missingTemplates?: readonly string[];
  /** The files and arguments that Jinja cannot read, each with the line. */
  badTemplates?: readonly (readonly [string, number])[];
  /** Its own end_date has passed, so it gets no instance. */
  hasEnded?: boolean;
  /** For a branch: the ids that each choice follows, or null where it works them out. */
  choices?: readonly (readonly string[] | null)[];
  /** For a mapped task whose code lists its items. */
  items?: number;
  waiting?: Waiting;
  dbt?: DbtCall;
  /** What it depends on, from the repository's root. A folder ends in a slash. */
  files: string[];
  /** Its arguments, without those that are at Airflow's defaults. */
  settings?: ReadonlyMap<string, Setting>;
  /** Only what the change could have reached. */
  code?: CodePiece[];
}

export interface ParsedDag extends Pick<Workload, 'limits'> {
  dagId: string;
  schedule?: Schedule;
  /** Its start_date and its end_date. */
  dates?: { startMs: number; endMs: number };
  /** Its start_date, if it has `catchup`. */
  catchesUpFromMs?: number;
  /** Present if its start_date moves with the clock, and stays less than one interval behind it. */
  movingStart?: { lagSeconds: number; intervalSeconds: number };
  /** The sizes in the pools-file. Infinity is no limit. */
  pools?: ReadonlyMap<string, number>;
  maxActiveRuns?: number;
  timeoutSeconds?: number;
  groupIds?: readonly string[];
  /** What a reader may see of each asset that it names. */
  assetNames?: ReadonlyMap<string, string>;
  /** From its Deadline Alerts. `unread` is one that does not count from the run's own dates. */
  deadline?: Deadline | 'unread';
  settings?: ReadonlyMap<string, Setting>;
  taskDefaults?: ReadonlyMap<string, Setting>;
  /** Behind its settings that are no task's work, such as callbacks. */
  code?: CodePiece[];
  /** In dependency order. */
  tasks: ParsedTask[];
}

/** One DAG file, loaded at one commit. */
export interface ParsedFile {
  file: string;
  /** `unread` is a file that may be sound, but hung, ended the process, or needed what only production has. */
  status: 'ok' | 'import-error' | 'unread';
  error: string | null;
  /** What stopped it, and then what will stop it next, if that is known. */
  problems: Omit<Problem, 'files' | 'error'>[];
  seconds: number;
  /** All that it imported or read while loading. If it failed, also what it would have gone on to. */
  files: string[];
  /** Those that both sides get from the real checkout, as they do what Git ignores. */
  shared: string[];
  inputs: Input[];
  /** Where it first logged a warning or an error. */
  logged: string | null;
  /** Of the branches that the change edits, each as `file:line arm`. A function's arm is `def:name`. */
  branches: { met: string[]; taken: string[] };
  dags: ParsedDag[];
}

/** What a file of Variables or of pools holds on each side. `file` is present if Git tracks it. */
export interface Sided<Value> {
  head: ReadonlyMap<string, Value>;
  base: ReadonlyMap<string, Value>;
  file?: string;
}

export interface Parse {
  head: ParsedFile[];
  variables?: Sided<string>;
  pools?: Sided<number>;
  /** The submodules that are not checked out. */
  emptySubmodules?: string[];
  /** By DAG and by task. It has only the tasks that the change may reach, or that were asked for. */
  dbt?: ReadonlyMap<string, ReadonlyMap<string, DbtReading>>;
  /** Where DAG files seem to be, if none gave a DAG. */
  likelyFolder?: string;
  /** Undefined if the checkout has no base to be compared with. */
  base?: {
    commit: string;
    changed: ChangedFile[];
    /** Only the files that the change could have reached. */
    files: ParsedFile[];
    harmless: ReadonlyMap<string, Harmless>;
    /** Those of them that are harmless only if no DAG comes out otherwise. */
    unproven: string[];
    /** The changed functions that nothing names, each as `file name`. */
    spareFunctions: string[];
    /** The files with an edit that no parse shows, such as one to the settings of the process. */
    withHiddenEdits: string[];
    packages: PackageChange[];
    /** The files that `prepare` made differently on the two sides, and the changed files that it read. */
    generated: string[];
    preparedFrom: string[];
  };
}

/** One thing that differs between a DAG's two parses. Null is a value that is absent. */
export interface Change {
  taskId: string | null;
  /** The dbt node that it is about. */
  step?: string;
  /** A replay of the task's dbt models prices it. */
  isOfDbtGraph?: boolean;
  /** For a new task: the removed one in whose place it stands. */
  replaces?: string;
  /** Airflow's or dbt's own, or `code`. */
  name: string;
  bearing: Bearing;
  from: string | null;
  to: string | null;
}

/** What a change does to one DAG. */
export interface DagChange {
  head: ParsedDag;
  file: string;
  /** Undefined if the DAG is new, or its file did not load at the base. */
  base?: ParsedDag;
  isBaseUnread?: boolean;
  /** It is new, and its `base` is the same DAG with nothing to do, so that it can be priced as any other. */
  isSupposed?: boolean;
  /** Its own file changed. */
  isEdited?: boolean;
  /** The tasks that are new or whose work may have changed, with the changed files that each depends on. */
  touched: Map<string, string[]>;
  /** Those of them that are only suspected. */
  suspectedIds?: ReadonlySet<string>;
  changes: Change[];
  /** For each task whose dbt graph was read on both sides. */
  models?: ReadonlyMap<string, ModelChange>;
  /** The changed files that reach the DAG. Empty if it is as it was. */
  files: string[];
  /** Only what the workers have installed has changed for it. */
  isOnlyReinstalled?: boolean;
  /** Files that it loads, and that have a change which no DAG shows. */
  unexplained: string[];
  /** Changed branches that its load came to and no load took, each as `file:line`. */
  untaken: string[];
  inputs: Input[];
  /** Why its parse cannot be believed. */
  unread?: Unread;
  warnings: Warning[];
}

/** A DAG file that did not load in the checkout as it should, and that the change reaches. */
export interface BrokenFile {
  file: string;
  error: string;
  /** Airflow cannot take it now, and could at the base. */
  isBlamed: boolean;
  /** Its DAGs at the base. */
  dagIds: string[];
  /** It loads, and no longer makes those DAGs. */
  unread?: Unread;
}

/** What a change does, going by the code alone. */
export interface Declared {
  /** Every DAG of the checkout. */
  dags: Map<string, DagChange>;
  removedDagIds: string[];
  /** The same DAGs, as the base has them. */
  removedDags: ParsedDag[];
  removedFiles: string[];
  /** What dbt says of the tasks that run it, by DAG and by task. */
  dbt?: Parse['dbt'];
  pools?: Sided<number>;
  broken: BrokenFile[];
  /** Changed files that are not known to be harmless, and that nothing was seen to use. */
  unclaimed: string[];
  reading: Reading;
  /** Why DAGs that are not among `dags` may have changed too. */
  unread?: Unread;
  warnings: Warning[];
}

/** Whether two versions of a task may do other work. */
export function hasOtherWork(task: ParsedTask, other: ParsedTask): boolean {
  return (task.workHash ?? task.fingerprint) !== (other.workHash ?? other.fingerprint);
}

/** Whether something that the task is known to use has changed. */
export function isSurelyOther(task: ParsedTask, other: ParsedTask): boolean {
  return hasOtherWork(task, other) && (task.sureHash === undefined || task.sureHash !== other.sureHash);
}

export type Producers = Map<string, { dagId: string; taskId: string }[]>;

/** For each asset, the tasks that have it as an outlet. */
export function producersIn(dags: Iterable<ParsedDag>): Producers {
  const producers: Producers = new Map();
  for (const { dagId, tasks } of dags) {
    for (const { id: taskId, waiting } of tasks) {
      for (const asset of waiting?.outlets ?? [])
        producers.set(asset, [...(producers.get(asset) ?? []), { dagId, taskId }]);
    }
  }
  return producers;
}

/** The ids among `tasks` that a sensor waits for. Empty if it waits for the whole run. */
export function sensedAmong({ taskIds, groupId }: Sensed, tasks: readonly { id: string }[]): string[] {
  const inGroup = groupId === null ? [] : tasks.filter(({ id }) => id.startsWith(`${groupId}.`));
  return [...taskIds, ...inGroup.map(({ id }) => id)];
}
