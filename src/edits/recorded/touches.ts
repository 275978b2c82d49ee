import { isTest } from '../../model/dbt.js';
import type { Target } from '../../model/inquiry.js';
import type { Change, DagChange, Declared } from '../../model/parse.js';
import { byId } from '../../model/workload.js';
import { findShape } from '../find-shape.js';

/**
 * How a commit bears on a target, the closest first. `own` is the task's or the model's own code. `file` is a file that its DAG uses,
 * and `environment` what all workers have. `near` is none of those, and could not be cleared. `none` is cleared.
 */
export const TOUCHES = ['own', 'file', 'environment', 'near', 'none'] as const;
export type Touch = (typeof TOUCHES)[number];

export function closestOf(touches: readonly Touch[]): Touch {
  return TOUCHES.find((touch) => touches.includes(touch)) ?? 'none';
}

/** Without the schema that tells two relations apart. */
export function bareName(step: string): string {
  return step.slice(step.lastIndexOf('.') + 1);
}

/** By the DAGs as they load before and after a commit. Undefined if that does not tell. `touchOfFile` judges what no DAG is seen to use. */
export function touchByCode(
  declared: Declared,
  target: Target,
  touchOfFile: (path: string) => Touch,
): Touch | undefined {
  const { dagId, taskId } = target;
  const isLost =
    declared.removedDagIds.includes(dagId) ||
    declared.broken.some((file) => file.isBlamed && file.dagIds.includes(dagId));
  if (isLost) return 'own';
  const change = declared.dags.get(dagId);
  if (!change || change.unread || change.isBaseUnread) return undefined;
  const unseen = closestOf([...declared.unclaimed, ...change.unexplained].map(touchOfFile));
  // A file that a task opens as it runs shows in no load.
  const rest = change.unexplained.length > 0 ? closestOf([unseen, 'near']) : unseen;
  if (change.files.length === 0) return rest;
  if (change.isOnlyReinstalled || target.aspect === 'workers') {
    const touch = closestOf(change.files.map(touchOfFile).filter((each) => each === 'environment'));
    return closestOf([rest, target.shape ? 'near' : change.isOnlyReinstalled ? 'environment' : touch]);
  }
  // The task had another name then, or the job loads another DAG than production does.
  if (taskId !== null && ![change.head, change.base].some((dag) => byId(dag?.tasks ?? []).has(taskId)))
    return undefined;
  if (target.shape) return reshapes(change, target) ? 'own' : rest;
  if (target.aspect === 'behaviour' && changesBehaviour(change, target)) return 'own';
  const isTouched = changesWork(change, target);
  if (!isTouched) return isTouched === undefined ? undefined : rest;
  const isSure = taskId === null ? touchesMost(change) : !change.suspectedIds?.has(taskId);
  return isSure ? 'own' : taskId === null && target.aspect === 'work' ? 'near' : 'file';
}

function changesBehaviour({ base, changes, touched, suspectedIds }: DagChange, { taskId }: Target): boolean {
  if (!base || (taskId === null && touched.size > (suspectedIds?.size ?? 0))) return true;
  const isOfDag = (change: Change): boolean => change.taskId === null;
  return changes.some(
    (change) => taskId === null || isOfDag(change) || (change.taskId === taskId && change.bearing !== 'work'),
  );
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
  if (taskId === null) return touched.size + changes.length > 0;
  const ofTask = changes.filter((change) => change.taskId === taskId);
  const isTouched =
    touched.has(taskId) || ofTask.some(({ isOfDbtGraph, bearing }) => isOfDbtGraph || bearing === 'timing');
  const graph = models?.get(taskId);
  if (step === null || !isTouched) return isTouched;
  if (!graph) return undefined;
  const isNamed = ({ name, alias }: { name: string; alias: string }): boolean =>
    [name, alias].some((spelt) => spelt === step || spelt === bareName(step));
  const node = [...graph.head.nodes.values()].find(isNamed);
  if (!node) return true;
  // A test takes as long as its model makes it.
  const ids = [node.id, ...(isTest(node) ? node.after : [])];
  return (
    graph.changed.some((changed) => ids.includes(changed.node.id)) ||
    !graph.isAlone ||
    ofTask.some(({ name }) => name === 'threads')
  );
}

/** Whether a commit changed the DAG itself or most of its tasks, and so may have slowed them all alike. */
export function touchesMost({ changes, touched, head, isOnlyReinstalled }: DagChange): boolean {
  const isOfDag = changes.some(({ taskId, bearing }) => taskId === null || bearing === 'timing');
  return !isOnlyReinstalled && (isOfDag || touched.size > head.tasks.length / 2);
}
