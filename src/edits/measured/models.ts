import { type ModelRun, modelRunsOf } from '../../history/models.js';
import type { Control } from '../../model/control.js';
import { isTimeEdit, type ModelChange, type ModelHistory, nodesInOrder, stepOf, START_UP } from '../../model/dbt.js';
import { type Edit, type Modification, modelsEdit } from '../../model/edit.js';
import { isNonEmpty, mapEach } from '../../model/lists.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import type { Rules } from '../../model/rules.js';
import { placesOf, startUpOf } from '../../replay/dbt-wiring.js';
import { insideOf, workloadIn } from '../../replay/inside.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';
import { graphModifications } from '../declared/dbt-modifications.js';
import { blindSpotsOf, mostHiddenIn } from './blind-spots.js';
import { atFaceValue } from './face-value.js';
import { measure, type MeasuredModels } from './measure.js';
import type { Sides } from './normalise.js';
import { unusualFactorOf } from './worker-load.js';

/**
 * Judges a task's dbt nodes as a DAG's tasks are judged. Undefined unless every judged run has a log that fits.
 * With `suspectsAll`, the change may have reached any node.
 */
export function measureModels(
  sides: Sides,
  change: ModelChange,
  models: ModelHistory,
  suspectsAll: boolean,
  rules: Rules,
  control?: Control,
): MeasuredModels | undefined {
  const { taskId } = models;
  const judged = modelRunsOf(sides.runs, taskId, change.head);
  const earlier = modelRunsOf(sides.history.slice(-RECENT_RUNS), taskId, change.base);
  if (!isNonEmpty(judged) || judged.length < sides.runs.length || !isNonEmpty(earlier)) return undefined;

  const places = placesOf(change.head);
  const { threads } = judged[0];
  const frame = workloadIn({ ...insideOf(models), graph: change.head, threads });
  const asDagRun = ({ run, seconds }: ModelRun): Profile => ({
    ...run,
    ...frame,
    launch: null,
    tasks: frame.tasks.map((task): ProfileTask => ({
      ...task,
      workSeconds: [seconds.get(task.id) ?? null],
      sensorSeconds: 0,
      retrySeconds: 0,
    })),
  });

  // Other threads put another load on the warehouse.
  const isAll = suspectsAll || String(threads) !== String(models.threads);
  const reached = reachedBy(change);
  const suspects = places.filter(
    ({ id, node, command, unitTests = [] }) =>
      isAll || id === startUpOf(command) || (node && [node, ...unitTests].some((dbtNode) => reached.has(dbtNode.id))),
  );
  const touched = new Set(suspects.map(({ id }) => id));
  const inner = { runs: mapEach(judged, asDagRun), history: mapEach(earlier, asDagRun) };
  const turns = (control?.taskIds.includes(taskId) ? control.turns : []).map((turn) => {
    const [logged] = modelRunsOf([turn.run], taskId, turn.side === 'base' ? change.base : change.head);
    return logged && { ...turn, run: asDagRun(logged) };
  });
  if (!turns.every((turn) => turn !== undefined)) return undefined;
  const facts = { touched, isWholeReach: true, control: control && { ...control, taskIds: [...touched], turns } };
  const measurement = measure(inner, { ...rules, endTaskId: undefined }, facts);

  const nodes = new Map(places.map(({ id, node }) => [id, node]));
  const lifted = (modifications: readonly Modification[]): Modification[] =>
    modifications.flatMap(({ edits, cause, isTentative }): Modification | [] => {
      const ofTouched = edits.filter(isTimeEdit).filter((edit) => touched.has(edit.taskId));
      if (ofTouched.length === 0 || !cause) return [];
      const node = nodes.get(cause.taskId ?? '');
      const step =
        cause.taskId === null ? undefined : node ? stepOf(node) : ({ kind: 'start-up', name: START_UP } as const);
      const steps = step && [{ ...step, fromSeconds: cause.from ?? null, toSeconds: cause.to ?? null }];
      const kind = cause.kind === 'newly_run' ? 'new' : cause.kind;
      return { edits: [modelsEdit(models, ofTouched)], cause: { ...cause, kind, taskId, step, steps }, isTentative };
    });
  const timed = lifted(measurement.modifications);
  const isSaid = ({ cause }: Modification): boolean => cause?.kind === 'new' || cause?.kind === 'new_test';
  const shape = graphModifications(change, models).map((modification) =>
    isSaid(modification) ? { edits: modification.edits } : modification,
  );

  const factor = Math.min(...measurement.loads.map(unusualFactorOf));
  const busy: Edit = modelsEdit(
    models,
    [...touched].map((id) => ({ kind: 'scale', taskId: id, factor })),
  );
  return {
    taskId,
    modifications: [...shape, ...timed],
    unsure: lifted(measurement.work.unsure),
    atFaceValue: lifted(atFaceValue(measurement)),
    busy: factor > 1 ? { factor, edits: [busy] } : undefined,
    hiddenSeconds: mostHiddenIn(measurement.usual.workload, blindSpotsOf(measurement))?.seconds ?? 0,
  };
}

/** The changed nodes of the whole project, their descendants and the hooks, which may look at any of them. */
function reachedBy({ head, changedIds }: ModelChange): Set<string> {
  const reached = new Set(changedIds);
  for (const node of nodesInOrder(head)) {
    const follows = node.after.some((id) => reached.has(id));
    if (follows || node.kind === 'hook') reached.add(node.id);
  }
  return reached;
}
