import type { Edit } from './edit.js';
import type { InnerKind, InnerStep } from './inner.js';
import { dependencyOrder } from './order.js';

export const DBT_VERBS = ['build', 'run', 'test', 'seed', 'snapshot'] as const;
export type DbtVerb = (typeof DBT_VERBS)[number];

export interface DbtNode {
  /** dbt's `unique_id`. */
  id: string;
  /** A `source` is anything that others wait for and that no command runs. */
  kind: Exclude<InnerKind, 'start-up' | 'group'> | 'unit-test' | 'source';
  /** As a JSON log has it. */
  name: string;
  /** As a text log has it, after the schema. */
  alias: string;
  schema?: string;
  after: readonly string[];
  materialized?: string;
  /** Its batches may run side by side. */
  isMicrobatch?: boolean;
}

export interface DbtCommand {
  verb: DbtVerb;
  /** The ids of the nodes that it runs, hooks included. */
  selected: ReadonlySet<string>;
  /** Absent if only a run can tell. */
  threads?: number;
  /** Its command line sets them, so they hold whatever profile production has. */
  hasOwnThreads?: boolean;
}

/** What one task has dbt do: its commands one after another, on one project. */
export interface DbtGraph {
  nodes: ReadonlyMap<string, DbtNode>;
  commands: readonly DbtCommand[];
}

/** What decides a node's or a macro's work. */
export interface DbtSource {
  /** From the repository's root: its own file, and then the one with its properties. */
  files: readonly string[];
  text: string;
  config: string;
  /** Its meta, tags and columns. They count only for code that reads them. */
  labels?: string;
  /** The macros that dbt saw it call. Those behind a condition show only in its text. */
  calls: readonly string[];
}

/** A task's graph at one commit, with the code behind it. */
export interface DbtSide extends DbtGraph {
  /** By a node's id. */
  sources: ReadonlyMap<string, DbtSource>;
  /** A variable of the project counts as a macro named `var:name`. */
  macros: ReadonlyMap<string, DbtSource & { name: string; isBuiltIn?: boolean }>;
  /** For each file of settings, the part that bears on every node. */
  settings: ReadonlyMap<string, string>;
  /** The words of the task's other dbt commands, such as `run-operation`. */
  otherWords: readonly string[];
  /** What tests refer to and the project lacks. dbt only warns of that, and leaves the test out. */
  lostRefs: readonly { file: string; name: string }[];
}

/** What dbt reads of a repository. A folder ends in a slash. */
export interface DbtPaths {
  /** A manifest and the project's settings show all that these do. */
  projectPaths: readonly string[];
  packages: readonly string[];
}

/** Why a task that runs dbt has no graph. */
export type DbtProblem =
  | { kind: 'no-dbt'; program: string }
  | { kind: 'project' }
  | { kind: 'selection' }
  /** `side` is where the project does not parse. `file` is the one that dbt gave up on, and `name` what that refers to in vain. */
  | {
      kind: 'parse';
      folder: string;
      side: 'change' | 'base' | 'both';
      fault: DbtFault;
      said?: string;
      file?: string;
      name?: string;
    };

/** `paths` are those of its project, or of all that it may be. `base` is absent if the checkout has no base. */
export type DbtReading = { paths: DbtPaths } & (
  | { head: DbtSide; base?: DbtSide }
  | { problem: DbtProblem }
  /** It only installs packages or tries the connection. */
  | { onlySetsUp: true }
);

/** Each node's time in one run, by its id in the replay. */
export interface ModelTimes {
  seconds: ReadonlyMap<string, number>;
  /** From when a node had its upstreams and a thread until it started. dbt's own times leave that out. */
  gaps: ReadonlyMap<string, number>;
}

/** A task's recorded logs, read against today's graph. */
export interface ModelHistory {
  taskId: string;
  graph: DbtGraph;
  /** Each command's, as it is today. */
  threads: readonly number[];
  /** Where a node's time has lastingly changed, it has today's. */
  byLog: ReadonlyMap<readonly InnerStep[], ModelTimes>;
  /** The medians. They stand in for a log that was not read. */
  usual: ModelTimes;
}

/** A change inside a task. In one of time, `taskId` is the node's id in the replay. */
export type ModelEdit =
  | { kind: 'nodes'; nodes: readonly DbtNode[] }
  | { kind: 'select'; command: number; ids: readonly string[]; isSelected: boolean }
  | { kind: 'commands'; commands: readonly DbtCommand[] }
  | { kind: 'threads'; command: number; count: number }
  | TimeEdit;

export type TimeEdit = Extract<Edit, { kind: 'scale' | 'lengthen' | 'set-work' }>;

export function isTimeEdit(edit: ModelEdit | Edit): edit is TimeEdit {
  return edit.kind === 'scale' || edit.kind === 'lengthen' || edit.kind === 'set-work';
}

/** dbt's work in one run of a task, with some edits made. */
export interface Inside {
  graph: DbtGraph;
  threads: readonly number[];
  times: ModelTimes;
  /** For the nodes that `times` lacks. */
  usual: ModelTimes;
  timeEdits: readonly TimeEdit[];
}

/** A node that a task runs, and whose work a change may have altered. */
export interface ChangedNode {
  node: DbtNode;
  /** `moved` is as it was, and newly selected. `upstream` is a view, an ephemeral model or a source that it reads, and that the task does not build. */
  why: 'new' | 'moved' | 'sql' | 'config' | 'macro' | 'upstream';
  /** The macro or the upstream. Absent for a node that reads dbt's `graph`. */
  through?: string;
  /** It works out what it reads, so it may not read what changed. */
  isGuess?: boolean;
  /** Present if it was materialized otherwise. */
  was?: string;
  files: readonly string[];
}

/** What a change does to the dbt project of one task. */
export interface ModelChange {
  base: DbtGraph;
  head: DbtGraph;
  changed: readonly ChangedNode[];
  /** The ids of all that changed in the project, whichever task runs them. */
  changedIds: ReadonlySet<string>;
  /** Nothing else of the task has changed. */
  isAlone: boolean;
}

/** A changed node's usual time, and how much longer it can take before its task does. */
export interface NodeSlack {
  seconds?: number;
  slackSeconds: number;
}

/** The models of a task, in any DAG. */
export interface ModelsIn {
  /** Empty for the DAG that is priced. */
  key: string;
  history: ModelHistory;
}

export function isTest({ kind }: Pick<DbtNode, 'kind'>): boolean {
  return kind === 'test' || kind === 'unit-test';
}

export function isSelectedIn({ commands }: DbtGraph, id: string): boolean {
  return commands.some(({ selected }) => selected.has(id));
}

/** A node as its log and a report name it. */
export function stepOf({ kind, name }: DbtNode): Pick<InnerStep, 'kind' | 'name'> {
  return { kind: kind === 'unit-test' ? 'test' : kind === 'source' ? 'model' : kind, name };
}

/** The work of these is done by the models that read them. */
export function isInlined({ kind, materialized }: DbtNode): boolean {
  return kind === 'source' || materialized === 'view' || materialized === 'ephemeral';
}

const orders = new WeakMap<DbtGraph['nodes'], readonly DbtNode[]>();

export function nodesInOrder({ nodes }: Pick<DbtGraph, 'nodes'>): readonly DbtNode[] {
  const order =
    orders.get(nodes) ??
    dependencyOrder([...nodes.values()], ({ after }) => after.flatMap((id) => nodes.get(id) ?? []));
  orders.set(nodes, order);
  return order;
}

/** Why dbt gave no graph. */
export type DbtFault =
  'packages' | 'reference' | 'cycle' | 'code' | 'adapter' | 'profile' | 'manifest' | 'timeout' | 'other';

/** Why a task's logs cannot stand for its graph. `names` is other models, and `order` a replay of another length. */
export type Misfit = 'no-logs' | 'names' | 'order';

/** What dbt takes before its first node is a step of this name. */
export const START_UP = 'dbt start-up';
