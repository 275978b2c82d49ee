import { deviation, sort } from 'd3-array';
import { editsBeside, modificationsOf } from '../edits/declared/other-dags.js';
import { totalWorkOf } from '../edits/total-work.js';
import { declaredGraphOf } from '../history/declared.js';
import { prepareHistory } from '../history/history.js';
import { withNamesOf } from '../history/renames.js';
import { ledgerWarnings } from '../history/staleness.js';
import { usualSecondsByTask } from '../history/timings.js';
import type { Cause } from '../model/cause.js';
import type { Basis, Comparison, Difference } from '../model/comparison.js';
import { type Edit, editsOf, type Modification } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { History, Production, Records } from '../model/history.js';
import { lastOf, mapEach } from '../model/lists.js';
import type { DagChange, ParsedDag } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { doesWork } from '../model/workload.js';
import { applyEdits } from '../replay/edits.js';
import { Pricing } from '../replay/pricing.js';
import { replay, Replayer } from '../replay/replay.js';
import { slackByTask } from '../replay/schedule.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { withRemainder } from './causes.js';
import { forecastOf, type Priced } from './forecast.js';
import { deadlineGaps, historyGaps, declaredGaps } from './gaps.js';
import { marginsOf } from './margins.js';
import { modelSlackOf, modelTrouble } from './models.js';
import { priceOn } from './on-history.js';

/** Prices the shape of a change on a history, with no run of the change. */
export function compareCode(
  change: DagChange,
  records: Records,
  rules: Rules,
  production?: Production,
): { comparison: Comparison; basis: Basis; history: History } {
  const { head } = change;
  // Where the base did not load, the history's newest run is the best that is known of it.
  const base = withNamesOf(head, change.base ?? declaredAs(lastOf(records.runs), head));
  const ledger = records.environment === 'production' ? production?.ledger : undefined;
  const isShared = change.base && ledger?.changes.get(records.key) === change && ledger.keptDays === undefined;
  const history =
    (isShared && ledger.historyOf(records.key)) ||
    prepareHistory(records, rules, { named: head, declared: declaredGraphOf(base, head) });
  const modifications = modificationsOf(change, base, history, rules, ledger);
  // A new DAG has no length of its own to exceed.
  const limit = change.isSupposed && { toleranceSeconds: Infinity };

  const { lengths, priced } =
    history.environment === 'production'
      ? {
          lengths: history.runs.map(({ seconds }) => seconds),
          priced: priceOn(history, { modifications, bounds: [], rules, ledger, ...limit }, change),
        }
      : onStaging(modifications, history, rules, change);
  const { forecast, basis, breaks } = priced;
  const modelSlack = modelSlackOf(change, history, editsOf(modifications));
  const byLengths = differenceFrom(lengths, forecast, basis, rules);
  const made = editsOf(modifications);
  const pricing = new Pricing(history, rules, ledger, made, editsBeside(history.key, ledger, made));
  const difference = { ...byLengths, ...roomOfTouched(change, modifications, byLengths.slack, pricing), modelSlack };
  const inModels = modelTrouble(change, history, false);
  const gaps = [
    ...priced.gaps,
    ...inModels.gaps,
    ...historyGaps(modifications, base.tasks, history, rules, { ...change, base }),
    ...declaredGaps(change, false),
    ...deadlineGaps(modifications, rules, production),
  ];
  const adjustedSeconds = toMillisecond(difference.baselineSeconds + forecast.finishSeconds - forecast.shiftSeconds);
  const staging = history.environment === 'staging' ? forecast : undefined;
  const warnings = ledger && editsOf(modifications).length > 0 ? ledgerWarnings(history, ledger) : [];
  warnings.push(...inModels.warnings);
  return {
    comparison: { adjustedSeconds, difference, staging, forecast, doubts: [], gaps, breaks, warnings },
    basis,
    history,
  };
}

/** Staging's sensors wait for other things than production's, so a change may neither hide behind them nor be sized by them. */
function onStaging(
  modifications: readonly Modification[],
  history: History,
  rules: Rules,
  change: DagChange,
): { lengths: number[]; priced: Priced } {
  const replayer = new Replayer(rules.endTaskId);
  const lengths = history.runs.map(({ quiet }) => replayer.secondsOf(quiet));
  const question = { modifications, bounds: [], rules, toleranceSeconds: toleranceOf(rules, median(lengths)) };
  const waited = priceOn(history, question, change);
  const hasWaits = history.runs.some(({ quiet, workload }) => quiet !== workload);
  const runs = mapEach(history.runs, (run) => ({ ...run, workload: run.quiet }));
  const quiet = hasWaits ? forecastOf({ ...history, runs }, question) : waited;

  const isOver = ({ forecast }: typeof waited): boolean => forecast.changeSeconds > forecast.toleranceSeconds;
  const { forecast, basis } = isOver(quiet) && !isOver(waited) ? quiet : waited;
  return { lengths, priced: { ...waited, forecast, basis } };
}

function differenceFrom(
  lengths: number[],
  forecast: Forecast,
  { modifications, typical }: Basis,
  rules: Rules,
): Difference {
  const { finishSeconds: seconds, causes, costly } = forecast;
  const baselineSeconds = toMillisecond(median(lengths));
  const isNamed = (cause: Cause): boolean =>
    causes.some(
      ({ kind, taskId, step }) => kind === cause.kind && taskId === cause.taskId && step?.name === cause.step?.name,
    );
  const inSomeRuns = (costly?.causes ?? [])
    .filter((cause) => !isNamed(cause))
    .map((cause) => ({ ...cause, seconds: 0 }));
  return {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(lengths) ?? 0,
    detectableSeconds: forecast.toleranceSeconds,
    causes: withRemainder([...causes, ...inSomeRuns], seconds),
    absorbed: [],
    costless: forecast.costless,
    work: totalWorkOf(typical, modifications, rules),
    slack: slackByTask(
      replay(applyEdits(typical, [...editsOf(modifications), ...placedAmong(modifications)]), rules.endTaskId),
    ),
    historySeconds: lengths,
    driftSeconds: null,
  };
}

/** A new task with no price runs only to show its room. */
function placedAmong(modifications: readonly Modification[]): Edit[] {
  return modifications.flatMap(({ cause }): Edit[] =>
    cause?.kind === 'new' && cause.taskId !== null && !cause.step && cause.to === undefined
      ? [{ kind: 'set-work', taskId: cause.taskId, workSeconds: [0] }]
      : [],
  );
}

/** What the touched tasks take, and how much they can grow. */
function roomOfTouched(
  { head, touched, suspectedIds, isOnlyReinstalled, isSupposed }: DagChange,
  modifications: readonly Modification[],
  slack: Difference['slack'],
  pricing: Pricing,
): Pick<Difference, 'usualByTask' | 'margins'> {
  const usualByTask = new Map(isSupposed ? [] : usualSecondsByTask(pricing.history, new Set(touched.keys())));
  for (const { cause } of modifications)
    if (cause?.timedBy && cause.taskId !== null && !cause.step) usualByTask.set(cause.taskId, cause.to ?? 0);
  const working = head.tasks.filter((task) => touched.has(task.id) && doesWork(task) && !isOnlyReinstalled);
  const taskIds = sort(
    working.map(({ id }) => id),
    (id) => Number(suspectedIds?.has(id) ?? false),
    (id) => slack.get(id) ?? Infinity,
  );
  return { usualByTask, margins: marginsOf(taskIds, pricing, placedAmong(modifications)) };
}

function declaredAs(run: Profile, { dagId }: ParsedDag): ParsedDag {
  const tasks = run.tasks.map((task) => ({ ...task, triggerRule: '', fingerprint: '', files: [] }));
  return { dagId, tasks, limits: run.limits };
}
