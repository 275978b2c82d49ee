import { waitingModifications } from '../edits/declared/waiting.js';
import { findShape } from '../edits/find-shape.js';
import { blindSpotsOf, mostHiddenIn } from '../edits/measured/blind-spots.js';
import { unsureDoubt } from '../edits/measured/doubts.js';
import { type Facts, measure, type MeasuredModels, type Measurement } from '../edits/measured/measure.js';
import { measureModels } from '../edits/measured/models.js';
import { normalise, type Sides } from '../edits/measured/normalise.js';
import { noticesOf } from '../edits/measured/notices.js';
import { scaleToProduction } from '../edits/scale-to-production.js';
import { declaredGraphOf } from '../history/declared.js';
import { prepareHistory } from '../history/history.js';
import { modelHistoryOf } from '../history/models.js';
import { withNamesOf } from '../history/renames.js';
import { ledgerWarnings } from '../history/staleness.js';
import type { CauseKind } from '../model/cause.js';
import type { Basis, Comparison, Cost } from '../model/comparison.js';
import type { LeftOpen } from '../model/control.js';
import { editsOf, type Modification, isTimed } from '../model/edit.js';
import type { History, Production, Records } from '../model/history.js';
import { lastOf, type NonEmpty } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { byId, withDownstreams, type Workload } from '../model/workload.js';
import { toMillisecond } from '../statistics/summary.js';
import { HIDDEN_TOLERANCES } from '../statistics/tuning.js';
import { withControl } from './control.js';
import { differenceOf } from './difference.js';
import type { Priced } from './forecast.js';
import { deadlineGaps, declaredGaps, historyGaps, taskGaps } from './gaps.js';
import { modelSlackOf, modelTrouble } from './models.js';
import { priceOn } from './on-history.js';

/** Runs of a change, and all that they are judged by but their baseline. */
export interface Trial extends Facts {
  runs: NonEmpty<Profile>;
  rules: Rules;
  production?: Production;
  declared?: DagChange;
  /** Tasks whose change the runs cannot show, though they ran. */
  untimedIds?: readonly string[];
  leftOpen?: LeftOpen;
}

export interface Compared {
  comparison: Comparison;
  /** The index of the run that speaks for all those judged. */
  speaker: number;
  /** What the verdict's price was worked out on. */
  basis: Basis;
  /** Staging's usual run. */
  usual: Workload;
  staging: History;
  production?: History;
}

/** Finds the edits that runs of the same code show beside their baseline, and prices them. */
export function compareRuns(trial: Trial, records: Records): Compared {
  const { runs, rules } = trial;
  const staging = prepareHistory(records, rules, { named: runs[0], judged: runs });
  const production = productionHistoryOf(trial, staging);
  const sides = normalise(runs, staging, rules);
  const models = measuredModels(trial, sides, staging, production);
  const measurement = measure(sides, rules, { ...trial, models });
  const { modifications, changeSeconds, toleranceSeconds } = measurement;
  const usual = measurement.usual.workload;
  const { difference, speaker, doubts } = differenceOf(measurement, trial, rules);
  difference.modelSlack = modelSlackOf(trial.declared, staging, editsOf(modifications));

  const { forecast, basis, gaps, breaks } = production
    ? onProduction(measurement, production, trial)
    : onStaging(measurement, staging, trial);
  const inProduction =
    production &&
    ((some: Modification[]) => onProduction({ ...measurement, modifications: some }, production, trial).forecast);
  const unsure =
    inProduction && unsureDoubt(measurement, (more) => costOverTolerance(inProduction([...modifications, ...more])));
  if (unsure) doubts.push(unsure);
  const hidden = mostHiddenIn(production ? basis.typical : usual, blindSpotsOf(measurement), rules.endTaskId);
  if (hidden && hidden.seconds > HIDDEN_TOLERANCES * forecast.toleranceSeconds) {
    doubts.push({ kind: 'noisy', ...hidden, environment: forecast.environment });
  }

  const inModels = [staging, ...(production ? [production] : [])].map((dagHistory) =>
    modelTrouble(trial.declared, dagHistory, true),
  );
  const alone: Comparison = {
    adjustedSeconds: toMillisecond(
      measurement.turned.length > 0 ? measurement.usualSeconds + changeSeconds : speaker.quietSeconds,
    ),
    difference,
    staging: { changeSeconds, toleranceSeconds },
    forecast,
    doubts,
    gaps: [
      ...gaps,
      ...(production && models.length > 0 ? (inModels[1]?.gaps ?? []) : []),
      ...declaredGaps(trial.declared, trial.control?.by !== 'local'),
      ...(trial.leftOpen?.changedResultIds.length
        ? [{ kind: 'results', taskIds: trial.leftOpen.changedResultIds } as const]
        : []),
      ...deadlineGaps(modifications, rules, trial.production),
    ],
    breaks,
    warnings: [
      ...new Set(inModels.flatMap(({ warnings }) => warnings)),
      ...noticesOf(speaker.run, measurement, difference, rules),
      ...(production && trial.production && basis.modifications.length > 0
        ? ledgerWarnings(production, trial.production.ledger)
        : []),
    ],
  };
  const comparison = trial.control ? withControl(alone, measurement, trial.control, rules, inProduction) : alone;
  return { comparison, speaker: speaker.index, basis, usual, staging, production };
}

/** The tasks in which only dbt's project has changed, and whose models both histories have. */
function measuredModels(
  { declared, touched, rules, control }: Trial,
  sides: Sides,
  staging: History,
  production: History | undefined,
): MeasuredModels[] {
  if (!declared?.models || !touched) return [];
  const alone = [...declared.models].filter(
    ([taskId, { isAlone }]) => isAlone && touched.has(taskId) && !rules.ignores?.(taskId),
  );
  // What follows other changed code may get other data in any of its models.
  const others = [...touched].filter((id) => !alone.some(([taskId]) => taskId === id));
  const fed = withDownstreams(others, declared.head.tasks);
  return alone.flatMap(([taskId, change]) => {
    const models = modelHistoryOf(staging, taskId, change.base);
    if (
      typeof models === 'string' ||
      (production && typeof modelHistoryOf(production, taskId, change.base) === 'string')
    )
      return [];
    return measureModels(sides, change, models, fed.has(taskId), rules, control) ?? [];
  });
}

function productionHistoryOf({ runs, rules, production, declared }: Trial, staging: History): History | undefined {
  if (!production?.records) return undefined;
  const [named] = runs;
  const base = declared?.base && withNamesOf(named, declared.base);
  const known = byId(base?.tasks ?? []);
  // A parse that lacks some of production's tasks is of another DAG than production runs.
  const isWhole = withNamesOf(named, lastOf(production.records.runs)).tasks.every(({ id }) => known.has(id));
  const graph = base && isWhole ? declaredGraphOf(base, declared.head) : undefined;
  return prepareHistory(production.records, rules, { named, declared: graph, sensedTasks: staging.sensedTasks });
}

/** A run in staging has another schedule and other neighbours, so the code says what these do. */
function declaredWaiting({ declared }: Trial): Modification[] {
  return declared?.base ? waitingModifications(withNamesOf(declared.head, declared.base), declared.head) : [];
}

function onProduction({ modifications, usual }: Measurement, history: History, trial: Trial): Priced {
  const { rules, production, declared } = trial;
  const waiting = declaredWaiting(trial);
  // A wait that the runs show may be the very one that the code declares.
  const isDeclared = ({ cause }: Modification): boolean =>
    waiting.some(({ cause: waitCause }) => {
      const isTriggersWait =
        waitCause?.kind === 'poke_interval' && (cause?.kind === 'slower' || cause?.kind === 'faster');
      return waitCause?.taskId === cause?.taskId && (cause?.kind === 'sensor_wait' || isTriggersWait);
    });
  const removed = (trial.leftOpen?.removedIds ?? []).map((taskId): Modification => ({
    edits: [{ kind: 'remove', taskId }],
    cause: { kind: 'removed', taskId },
  }));
  const measured = [
    ...removed,
    ...withDeclaredLimits(modifications, trial).filter((modification) => !isDeclared(modification)),
  ];
  const scaled = scaleToProduction(measured, usual.workload, history);
  const supposition = {
    modifications: [...scaled.modifications, ...waiting],
    bounds: scaled.bounds.map((edits) => [...edits, ...editsOf(waiting)]),
  };
  const priced = priceOn(history, { ...supposition, rules, ledger: production?.ledger }, declared);
  return {
    ...priced,
    gaps: [...priced.gaps, ...historyGaps(supposition.modifications, usual.workload.tasks, history, rules, declared)],
  };
}

const LIMIT_KINDS: readonly (CauseKind | undefined)[] = ['task_concurrency', 'concurrency', 'pool'];

/** Staging's few items may never reach a limit that production's will, so the code's word on limits counts over a run's. */
function withDeclaredLimits(modifications: readonly Modification[], { declared }: Trial): readonly Modification[] {
  if (!declared?.base) return modifications;
  const shape = findShape(withNamesOf(declared.head, declared.base), declared.head);
  const limits = shape.filter(({ cause }) => LIMIT_KINDS.includes(cause?.kind));
  const isDeclared = ({ cause }: Modification): boolean =>
    limits.some((limit) => limit.cause?.kind === cause?.kind && limit.cause?.taskId === cause?.taskId);
  return [...limits, ...modifications.filter((modification) => !isDeclared(modification))];
}

/** A slowdown that staging cannot pin on the change, and has the slack for, may still be one that production has none for. */
function costOverTolerance({ changeSeconds, toleranceSeconds }: Cost): number | undefined {
  return changeSeconds > toleranceSeconds ? changeSeconds : undefined;
}

/** The judged runs took one branch, with one night's waits. What a new shape does to the other runs is priced on those. */
function onStaging(measurement: Measurement, history: History, trial: Trial): Priced {
  const { rules, declared } = trial;
  const { modifications, usual, changeSeconds, toleranceSeconds } = measurement;
  // Measured work is a ratio to today's level, which an older run need not have had.
  const marked = [...modifications, ...declaredWaiting(trial)].map((modification) => ({
    ...modification,
    isTentative: modification.edits.some(isTimed),
  }));
  const hasNewShape = marked.some(({ isTentative }) => !isTentative);
  const priced = priceOn(
    history,
    { modifications: hasNewShape ? marked : [], bounds: [], rules, toleranceSeconds },
    declared,
  );
  const isForSomeRuns = priced.forecast.costly && changeSeconds <= toleranceSeconds;
  return {
    ...priced,
    basis: isForSomeRuns ? priced.basis : { modifications, workloads: usual.samples, typical: usual.workload },
    gaps: [...priced.gaps, ...taskGaps(editsOf(modifications), usual.workload.tasks, history, rules)],
  };
}
