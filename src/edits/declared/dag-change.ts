import type { DbtReading, ModelChange } from '../../model/dbt.js';
import {
  type DagChange,
  hasOtherWork,
  isSurelyOther,
  type ParsedDag,
  type ParsedFile,
  type ParsedTask,
} from '../../model/parse.js';
import { changedAmong } from '../../model/paths.js';
import { byId } from '../../model/workload.js';
import { findShape } from '../find-shape.js';
import { parseTimeWarning } from '../parse-time.js';
import { type DbtEffect, dbtEffectOn } from './dbt-change.js';
import { changedCode, changesBetween, poolChanges, tasksBefore } from './differences.js';

export interface Found {
  dag: ParsedDag;
  file: ParsedFile;
}

/** The changed files, by how they could reach one DAG. */
export interface Suspects {
  changed: readonly string[];
  /** No DAG file was seen to use these. A subprocess may have read them. */
  unseen: readonly string[];
  /** These say what the workers have installed. */
  environment: readonly string[];
  /** The config file gives these to the DAG. */
  listed: readonly string[];
  /** Only their comments or their layout have changed. */
  reformatted: readonly string[];
  poolsFile?: string;
  isBaseUnread: boolean;
  /** What dbt says of the DAG's tasks. */
  dbt?: ReadonlyMap<string, DbtReading>;
}

/** A DAG's change, before it is known what the other DAGs explain. */
export interface Effect {
  change: DagChange;
  /** The changed files that it loads, or that its tasks lead to. */
  used: string[];
  /** Those that account for a difference in it. */
  claimed: string[];
  /** Those whose only effect on it is on what people read. */
  relabelled: string[];
  /** Those of its dbt projects whose effect the graphs show, which may be none. */
  inGraphs: string[];
}

export function effectOn({ dag, file }: Found, old: Found | undefined, suspects: Suspects): Effect {
  const { changed, unseen, environment, listed } = suspects;
  const loaded = changedAmong([...file.files, ...(old?.file.files ?? [])], changed);
  const tasks = [...dag.tasks, ...(old?.dag.tasks ?? [])];
  const used = changedAmong([...loaded, ...tasks.flatMap(({ files }) => files)], changed);
  const causes = loaded.length > 0 ? loaded : used.length > 0 ? used : unseen;

  const dbt = dbtEffectsOn(old?.dag, dag, suspects);
  const bare = ({ tasks: dagTasks, ...rest }: ParsedDag, side: 0 | 1): ParsedDag => {
    const bareTasks = byId([...dbt.values()].flatMap(({ sides }) => sides?.[side] ?? []));
    return { ...rest, tasks: dagTasks.map((task) => bareTasks.get(task.id) ?? task) };
  };
  const [was, now] = dbt.size > 0 && old ? [bare(old.dag, 0), bare(dag, 1)] : [old?.dag, dag];
  const oldTasks = was ? tasksBefore(was, now) : new Map<string, ParsedTask>();
  const touched = new Map<string, string[]>();
  const suspectedIds = new Set<string>();
  const behind = new Map<string, readonly string[]>();
  for (const task of now.tasks) {
    const before = oldTasks.get(task.id);
    const taskFiles = before && !hasOtherWork(before, task) ? [] : filesBehind(task, before, changed, causes);
    behind.set(task.id, taskFiles);
    const { touchedBy, isSure } = dbt.get(task.id) ?? {};
    const reasons = new Set([...taskFiles, ...(touchedBy ?? []), ...environment, ...listed]);
    if (before && reasons.size === 0 && !touchedBy) continue;
    touched.set(task.id, [...reasons]);
    if (before ? !isSure && !isSurelyOther(before, task) : suspects.isBaseUnread) suspectedIds.add(task.id);
  }

  const claimed = new Set([...behind.values()].flat());
  const all = was ? changesBetween(was, now, behind) : [];
  const resized = was ? poolChanges(was, now) : [];
  const changes = all.filter(({ bearing }) => bearing !== 'label');
  const isReshaped = changes.some(({ bearing }) => bearing === 'shape') || (old && findShape(old.dag, dag).length > 0);
  const isRetimed = changes.some(({ bearing }) => bearing === 'timing');
  // A shape can pass, so it may not answer for a second file that changed with it.
  const nearest = loaded.includes(file.file) ? [file.file] : causes;
  for (const path of !old ? used : isRetimed ? [...causes, ...used] : isReshaped ? nearest : []) claimed.add(path);
  const hasOtherArguments = changes.some(({ bearing, name }) => bearing === 'work' && name !== 'code');
  for (const path of hasOtherArguments ? causes : []) claimed.add(path);

  const inModels = [...dbt.values()].flatMap((effect) => effect.changes);
  const claimedByDbt = [...dbt.values()].flatMap((effect) => effect.claimed);
  const byPools = resized.length > 0 && suspects.poolsFile !== undefined ? [suspects.poolsFile] : [];
  for (const path of [...claimedByDbt, ...byPools]) claimed.add(path);
  // A change that dbt shows, and that no file is seen to make, comes from one that a macro or a generator reads.
  const isTouchedByDbt = inModels.length > 0 || [...dbt.values()].some(({ touchedBy }) => touchedBy);
  for (const path of isTouchedByDbt && claimed.size === 0 ? [...causes, file.file] : []) claimed.add(path);
  const models = new Map<string, ModelChange>();
  for (const [taskId, effect] of dbt) {
    const isAlone = effect.models?.isAlone === true && environment.length + listed.length === 0;
    if (effect.models) models.set(taskId, { ...effect.models, isAlone });
  }

  const slowerParse = old && loaded.length > 0 && parseTimeWarning(file.file, file.seconds, old.file.seconds);
  const files = new Set([...claimed, ...listed, ...(slowerParse ? loaded : [])]);
  if (!old && files.size === 0) files.add(file.file);
  const change: DagChange = {
    head: dag,
    file: file.file,
    base: old?.dag,
    isBaseUnread: suspects.isBaseUnread,
    isEdited: files.has(file.file),
    touched,
    suspectedIds,
    changes: files.size > 0 ? [...resized, ...inModels, ...changes] : [],
    models,
    files: [...files, ...environment],
    isOnlyReinstalled: files.size === 0 && environment.length > 0,
    unexplained: [],
    untaken: [],
    inputs: file.inputs.filter(({ kind }) => kind !== 'credential'),
    warnings: [...(slowerParse ? [slowerParse] : []), ...[...dbt.values()].flatMap(({ warning }) => warning ?? [])],
  };
  return {
    change,
    used,
    claimed: [...claimed].filter((path) => [used, claimedByDbt, byPools].some((paths) => paths.includes(path))),
    inGraphs: [...dbt.values()].flatMap(({ known }) => known),
    relabelled: [...(all.length > changes.length ? loaded.filter(isDoc) : []), ...readWhole(dag, changed)],
  };
}

function dbtEffectsOn(old: ParsedDag | undefined, dag: ParsedDag, suspects: Suspects): Map<string, DbtEffect> {
  const effects = new Map<string, DbtEffect>();
  const oldTasks = old && suspects.dbt && tasksBefore(old, dag);
  for (const [taskId, reading] of suspects.dbt ?? []) {
    const [before, task] = [oldTasks?.get(taskId), dag.tasks.find(({ id }) => id === taskId)];
    const effect = before && task && dbtEffectOn(before, task, reading, suspects);
    if (effect) effects.set(taskId, effect);
  }
  return effects;
}

/** The files with the code that changed, or failing those all that could have given the task another value. */
function filesBehind(
  task: ParsedTask,
  before: ParsedTask | undefined,
  changed: readonly string[],
  causes: readonly string[],
): readonly string[] {
  const pieces = before ? changedCode(before, task) : [];
  const withCode = changed.filter((path) => pieces.some(({ file }) => file === path));
  const namedFiles = changedAmong([...task.files, ...(before?.files ?? [])], changed);
  if (withCode.length > 0 && pieces.every(({ file }) => changed.includes(file))) return withCode;
  return withCode.length > 0 || namedFiles.length === 0 ? [...new Set([...withCode, ...causes])] : namedFiles;
}

/** A fingerprint covers all of a dbt project's YAML but its descriptions. */
function readWhole({ tasks }: ParsedDag, changed: readonly string[]): string[] {
  const files = new Set(tasks.flatMap(({ code = [] }) => code.map(({ file }) => file)));
  return changed.filter((path) => files.has(path) && /\.ya?ml$/.test(path));
}

function isDoc(path: string): boolean {
  return /\.(md|rst)$/.test(path);
}
