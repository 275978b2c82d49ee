import type { ChangedFile } from './git.js';
import type { Workload, WorkloadTask } from './workload.js';

/** A task as its code declares it. It has one instance that takes no time, as only a run can tell more. */
export interface ParsedTask extends WorkloadTask {
  triggerRule: string;
  fingerprint: string;
  /** What it depends on, from the repository's root. A folder ends in a slash. */
  files: string[];
}

export interface ParsedDag extends Pick<Workload, 'limits'> {
  dagId: string;
  /** As Airflow sums it up. */
  schedule: string;
  /** In dependency order. */
  tasks: ParsedTask[];
}

/** One DAG file, loaded at one commit. */
export interface ParsedFile {
  file: string;
  /** `unread` is a file that may be sound, but hung, ended the process or needed a server. */
  status: 'ok' | 'import-error' | 'unread';
  error: string | null;
  seconds: number;
  /** All that it imported or read while loading. */
  files: string[];
  dags: ParsedDag[];
}

export interface Parse {
  head: ParsedFile[];
  /** Undefined if the checkout has no base to be compared with. */
  base?: {
    commit: string;
    changed: ChangedFile[];
    /** Only the files that the change could have reached. */
    files: ParsedFile[];
  };
}

/** What a change does to one DAG. */
export interface DagChange {
  head: ParsedDag;
  file: string;
  /** Undefined if the DAG is new, or its file did not load at the base. */
  base?: ParsedDag;
  /** The tasks that are new or whose code changed, with the changed files that each depends on. */
  touched: Map<string, string[]>;
  /** The changed files that reach the DAG. Empty if it is as it was. */
  files: string[];
  warnings: string[];
}

/** A DAG file that did not load in the checkout, and that the change reaches. */
export interface BrokenFile {
  file: string;
  error: string;
  /** It cannot be imported now, and could at the base. */
  isBlamed: boolean;
  /** Its DAGs at the base. */
  dagIds: string[];
}

/** What a change does, going by the code alone. */
export interface Declared {
  /** Every DAG of the checkout. */
  dags: Map<string, DagChange>;
  removedDagIds: string[];
  broken: BrokenFile[];
  /** Changed files among the DAGs that nothing was seen to use. */
  unclaimed: string[];
  warnings: string[];
}
