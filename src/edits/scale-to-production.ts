import { max } from 'd3-array';
import { modelHistoryOf } from '../history/models.js';
import { riseOf } from '../model/cause.js';
import { isTimeEdit, type ModelEdit } from '../model/dbt.js';
import {
  type Edit,
  editsOf,
  type Modification,
  isTimed,
  modelsEdit,
  type ModelsEdit,
  type Supposition,
} from '../model/edit.js';
import type { History } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import { byId, doesWork, hasRun, upstreamsOf, type Workload } from '../model/workload.js';
import { makespanUnder } from '../replay/makespan.js';
import { median } from '../statistics/summary.js';

/** Most real queries, slowed and timed on a part of their data, cost at most this many times what their ratio foretold. */
const MOST_GROWTH = 2.5;
/** A task's start-up varies by this much, and as a ratio of a short task that would grow into minutes. */
const LEAST_CARRIED_SECONDS = 0.5;

/**
 * What modifications from staging mean for production. Shape carries over exactly. Work carries over as a
 * ratio, and lies between staging's own extra seconds and several times what the ratio gives.
 */
export function scaleToProduction(
  modifications: readonly Modification[],
  staging: Workload,
  production: History,
): Supposition {
  const today = lastOf(production.runs).quiet;
  const known = byId(today.tasks);
  const [stagingSeconds, productionSeconds] = [secondsByTask(staging), secondsByTask(today)];
  const sizes = {
    stagingSeconds,
    productionSeconds,
    growth: dataGrowthOf(stagingSeconds, productionSeconds, editsOf(modifications)),
  };
  const isNews = (edit: Edit): boolean => {
    if (edit.kind === 'add') return !known.has(edit.task.id);
    if (edit.kind !== 'set-work') return true;
    return !production.timedIds.has(edit.taskId) || known.get(edit.taskId)?.mode === 'marker';
  };

  const likely: Modification[] = [];
  const low: Edit[] = [];
  const high: Edit[] = [];
  for (const modification of modifications.filter(carriesOver)) {
    const { cause } = modification;
    const edits: Edit[] = [];
    for (const edit of modification.edits.flatMap((dagEdit) => withItsPlace(dagEdit, staging, known)).filter(isNews)) {
      const range = edit.kind === 'models' ? rangeOfModels(edit, cause, production) : rangeIn(sizes, edit, cause);
      low.push(range.low);
      edits.push(range.likely);
      high.push(range.high);
    }
    likely.push({ ...modification, edits });
  }
  const isEstimate = editsOf(likely).some((edit) => isTimed(edit) && edit.kind !== 'launch');
  return { modifications: likely, bounds: isEstimate ? [low, high] : [] };
}

function carriesOver({ cause }: Modification): boolean {
  // Staging's pools are not production's.
  if (cause?.kind === 'pool_size') return false;
  return (cause?.kind !== 'slower' && cause?.kind !== 'faster') || Math.abs(riseOf(cause)) >= LEAST_CARRIED_SECONDS;
}

/** Airflow shows old runs on today's graph, so staging's base may hold a new task already, idle. Production does not. */
function withItsPlace(edit: Edit, staging: Workload, production: ReadonlyMap<string, unknown>): Edit[] {
  const task =
    edit.kind === 'set-work' && !production.has(edit.taskId) && staging.tasks.find(({ id }) => id === edit.taskId);
  if (!task) return [edit];
  const waiters = staging.tasks.filter((other) => upstreamsOf(other).includes(task.id));
  return [
    { kind: 'add', task },
    ...waiters.map(({ id }): Edit => ({ kind: 'add-dependency', taskId: id, upstreamId: task.id })),
    edit,
  ];
}

type Range = Record<'low' | 'likely' | 'high', Edit>;

/** The usual times on either side, of a DAG's tasks or of a task's dbt nodes. */
interface Sizes {
  stagingSeconds: ReadonlyMap<string, number>;
  productionSeconds: ReadonlyMap<string, number>;
  /** For what is new. */
  growth: number;
}

function rangeIn(
  { stagingSeconds, productionSeconds, growth }: Sizes,
  edit: Edit,
  cause: Modification['cause'],
): Range {
  return edit.kind === 'lengthen' && cause?.kind === 'slower'
    ? rangeOfShortTask(edit, cause.from ?? 0, productionSeconds.get(edit.taskId) ?? 0)
    : rangeOf(edit, stagingSeconds, growth);
}

/** Each node by its own times in production. A new one grows as those of its kind do. */
function rangeOfModels(edit: ModelsEdit, cause: Modification['cause'], history: History): Range {
  const { taskId, graph, usual } = edit.history;
  const models = modelHistoryOf(history, taskId, graph);
  if (typeof models === 'string') return { low: edit, likely: edit, high: edit };
  const built = new Map([...usual.seconds].filter(([id]) => graph.nodes.get(id)?.kind === cause?.step?.kind));
  const growth = cause?.kind === 'new' ? dataGrowthOf(built, models.usual.seconds, []) : 1;
  const sizes = { stagingSeconds: usual.seconds, productionSeconds: models.usual.seconds, growth };
  const endOf = (end: keyof Range): Edit =>
    modelsEdit(
      models,
      edit.edits.flatMap((modelEdit): ModelEdit[] =>
        isTimeEdit(modelEdit) ? [rangeIn(sizes, modelEdit, cause)[end]].filter(isTimeEdit) : [modelEdit],
      ),
    );
  const likely = endOf('likely');
  return isTimed(edit) ? { low: endOf('low'), likely, high: endOf('high') } : { low: likely, likely, high: likely };
}

/** Staging prices a task of under a second by its extra seconds. Production pays at least those, and more if its task is long. */
function rangeOfShortTask(edit: Edit & { kind: 'lengthen' }, fromSeconds: number, productionSeconds: number): Range {
  const divisor = Math.max(fromSeconds, LEAST_CARRIED_SECONDS);
  if (productionSeconds <= divisor)
    return { low: edit, likely: edit, high: { ...edit, seconds: MOST_GROWTH * edit.seconds } };
  const scaled = (growth: number): Edit => ({
    kind: 'scale',
    taskId: edit.taskId,
    factor: 1 + (growth * edit.seconds) / divisor,
  });
  return { low: edit, likely: scaled(1), high: scaled(MOST_GROWTH) };
}

/** The least, the likeliest and the most that an edit comes to. */
function rangeOf(edit: Edit, stagingSeconds: ReadonlyMap<string, number>, growth: number): Range {
  if (edit.kind === 'scale') {
    const { taskId, factor } = edit;
    const added: Edit = { kind: 'lengthen', taskId, seconds: (factor - 1) * (stagingSeconds.get(taskId) ?? 0) };
    const most = factor > 1 ? 1 + MOST_GROWTH * (factor - 1) : factor ** MOST_GROWTH;
    return { low: added, likely: edit, high: { ...edit, factor: most } };
  }
  if (edit.kind === 'set-work') {
    const times = (factor: number): Edit => ({
      ...edit,
      workSeconds: edit.workSeconds.map((seconds) => seconds && seconds * factor),
    });
    return { low: edit, likely: times(growth), high: times(MOST_GROWTH * growth) };
  }
  return { low: edit, likely: edit, high: edit };
}

function secondsByTask(workload: Workload): Map<string, number> {
  const makespanOf = makespanUnder(workload);
  return new Map(
    workload.tasks.filter((task) => hasRun(task) && doesWork(task)).map((task) => [task.id, makespanOf(task)]),
  );
}

/**
 * A new task has no ratio of its own, so it grows with the data as its DAG's tasks typically do. It may have taken
 * over the work of a task that is removed, so it grows at least as much as any of those.
 */
function dataGrowthOf(
  staging: ReadonlyMap<string, number>,
  production: ReadonlyMap<string, number>,
  edits: readonly Edit[],
): number {
  const ratios = new Map<string, number>();
  for (const [id, seconds] of staging) {
    const inProduction = production.get(id);
    if (seconds > 0 && inProduction !== undefined) ratios.set(id, inProduction / seconds);
  }
  const ofRemoved = max(edits, (edit) => (edit.kind === 'remove' ? ratios.get(edit.taskId) : undefined));
  return Math.max(1, median([...ratios.values()]), ofRemoved ?? 0);
}
