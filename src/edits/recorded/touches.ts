import type { DagChange, Declared } from '../../model/parse.js';
import { isWithin, nameParts } from '../../model/paths.js';
import type { Profile } from '../../model/profile.js';
import { byId } from '../../model/workload.js';
import { findShape } from '../find-shape.js';
import type { Candidate } from './candidate.js';

/**
 * How a commit bears on a step, the closest first. `own` is the task's or the model's own code. `file` is a file of its DAG,
 * and `environment` what all workers have installed. `near` is none of those, and may still be why.
 */
export const TOUCHES = ['own', 'file', 'environment', 'near', 'none'] as const;
export type Touch = (typeof TOUCHES)[number];

type Target = Pick<Candidate, 'taskId' | 'step' | 'shape' | 'since'>;

/** What is known of a DAG's files without loading it. */
export interface DagFiles {
  dagsFolder: string;
  isOwn: (path: string) => boolean;
}

/** Docs, tests and CI, which are not worth loading the DAGs for. */
export function isAside(path: string, dagsFolder: string): boolean {
  return /\.(md|rst)$/.test(path) || (/^(\.github|docs?|tests?)\//.test(path) && !isWithin(path, dagsFolder || '/'));
}

/** Whether a path in the repository is the file that Airflow knows by another. */
export function isServedAs(path: string, file: string): boolean {
  return `/${file}`.endsWith(`/${path}`) || `/${path}`.endsWith(`/${file}`);
}

/** By the names of a commit's files alone. dbt names a model after its file, and Cosmos a task after its model. */
export function touchByFiles(paths: readonly string[], target: Target, { dagsFolder, isOwn }: DagFiles): Touch {
  const { taskId, step, shape, since } = target;
  const modelFiles = paths.filter((path) => /(^|\/)(models|snapshots|seeds)\/.*\.(sql|py|csv)$/.test(path));
  const models = new Set(modelFiles.map((path) => nameParts(path).stem));
  const logged = modelsIn(since, taskId);
  const ofCosmos = /(?:^|\.)(\w+)[._](?:run|seed|snapshot)$/.exec(taskId ?? '')?.[1];
  const own = step !== null ? [bareName(step)] : [...logged, ofCosmos ?? ''];
  if (!shape && own.some((name) => models.has(name))) return 'own';
  if (paths.some(isOwn)) return 'file';
  return paths.every((path) => isAside(path, dagsFolder)) ? 'none' : 'near';
}

function modelsIn({ tasks }: Profile, taskId: string | null): string[] {
  const { steps = [] } = tasks.find(({ id }) => id === taskId) ?? {};
  return steps.filter(({ kind }) => kind !== 'group').map(({ name }) => bareName(name));
}

/** Without the schema that tells two relations apart. */
function bareName(step: string): string {
  return step.slice(step.lastIndexOf('.') + 1);
}

/** By the DAGs as they load before and after a commit. Undefined if that does not tell. */
export function touchByCode(declared: Declared, dagId: string, target: Target): Touch | undefined {
  const change = declared.dags.get(dagId);
  if (!change || change.unread || change.isBaseUnread) return undefined;
  const isKnown =
    target.taskId === null || [change.head, change.base].some((dag) => byId(dag?.tasks ?? []).has(target.taskId ?? ''));
  if (change.files.length === 0) return declared.unclaimed.length + change.unexplained.length > 0 ? 'near' : 'none';
  if (change.isOnlyReinstalled) return target.shape ? 'near' : 'environment';
  // The task had another name then, or the job loads another DAG than production does.
  if (!isKnown) return undefined;
  const isOwn = target.shape ? reshapes(change, target) : changesWork(change, target);
  return isOwn === undefined ? undefined : isOwn ? 'own' : 'near';
}

function reshapes({ base, head, changes, touched }: DagChange, { taskId, shape }: Target): boolean {
  if (!base) return true;
  // Any task before it may be the branch that decides.
  if (shape?.kind === 'newly_run' || shape?.kind === 'skipped') return touched.size + changes.length > 0;
  if (shape?.kind === 'pool_size') return false;
  const has = ({ tasks }: typeof head): boolean => tasks.some(({ id }) => id === taskId);
  return (
    has(base) !== has(head) ||
    findShape(base, head).some(({ cause }) => cause?.taskId === taskId && cause.kind !== 'priority') ||
    changes.some((change) => change.taskId === taskId && change.bearing === 'shape')
  );
}

/** Undefined for a model whose graph was not read. */
function changesWork({ touched, changes, models }: DagChange, { taskId, step }: Target): boolean | undefined {
  if (taskId === null) return true;
  const own = changes.filter((change) => change.taskId === taskId);
  const isTouched =
    touched.has(taskId) || own.some(({ isOfDbtGraph, bearing }) => isOfDbtGraph || bearing === 'timing');
  const graph = models?.get(taskId);
  if (step === null || !isTouched) return isTouched;
  if (!graph) return undefined;
  const isNamed = ({ name, alias }: { name: string; alias: string }): boolean =>
    [name, alias].some((spelt) => spelt === step || spelt === bareName(step));
  if (![...graph.head.nodes.values()].some(isNamed)) return true;
  return (
    graph.changed.some(({ node }) => isNamed(node)) || !graph.isAlone || own.some(({ name }) => name === 'threads')
  );
}

/** Whether a commit changed the DAG itself or most of its tasks, and so may have slowed them all alike. */
export function touchesMost(declared: Declared, dagId: string): boolean {
  const change = declared.dags.get(dagId);
  if (!change || change.isOnlyReinstalled) return false;
  const isOfDag = change.changes.some(({ taskId, bearing }) => taskId === null || bearing === 'timing');
  return isOfDag || change.touched.size > change.head.tasks.length / 2;
}
