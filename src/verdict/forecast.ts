import { sort } from 'd3-array';
import { DateTime } from 'luxon';
import type { Break } from '../model/breaks.js';
import { waitersOf } from '../model/chains.js';
import type { Basis, Gap } from '../model/comparison.js';
import { type Edit, type EditsByDag, editsOf, type Modification, type Supposition } from '../model/edit.js';
import type { Blame, Forecast } from '../model/forecast.js';
import { type History, type RecordedRun, usualSecondsOf } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { isNonEmpty, mapEach, type NonEmpty } from '../model/lists.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { timeOfCron } from '../model/schedule.js';
import { priceOf, typicalOf } from '../replay/price.js';
import { Pricing } from '../replay/pricing.js';
import type { Effect, Outcome } from '../replay/all-dags.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { explain } from './causes.js';
import { chainFor } from './chain.js';
import { deadlineCountOf, type OnTheClock } from './deadline-count.js';
import { downstreamOf } from './downstream.js';
import { LEAST_RUNS } from './slowdowns.js';

export interface Question extends Supposition {
  rules: Rules;
  /** With it, the DAG is replayed among the others, and deadlines are counted. */
  ledger?: Ledger;
  /** What the same change does to other DAGs. */
  others?: EditsByDag;
  /** Those have no report of their own, so this one names every delay. */
  speaksForOthers?: boolean;
  /** In place of the tolerance that follows from the history's own length. */
  toleranceSeconds?: number;
}

export interface Priced {
  forecast: Forecast;
  basis: Basis;
  /** What the replay itself has shown. */
  gaps: Gap[];
  breaks: Break[];
}

/** Each cause costs a replay of every run, so past this many the typical run stands for all. */
const MOST_CAUSES_ON_ALL_RUNS = 8;

/** The one price of a change: its modifications on each run of a history, with the waits and the late start that it had. */
export function forecastOf(history: History, question: Question): Priced {
  const { modifications, bounds, rules, ledger, others = new Map() } = question;
  const edits = editsOf(modifications);
  const pricing = new Pricing(history, rules, ledger, edits, others);
  const sureEdits = editsOf(modifications.filter(({ isTentative }) => !isTentative));
  const effectsOf = (dagEdits: readonly Edit[]): Effect[] => pricing.effectsOf(pricing.withOthers(dagEdits));
  const effects = effectsOf(edits);
  const sure = sureEdits.length < edits.length ? effectsOf(sureEdits) : effects;
  const sureCosts = new Map(sure.map(({ run, costSeconds }) => [run, costSeconds]));

  const [likely, ...extremes] = mapEach([effects, ...bounds.map(effectsOf)], (ofBound) =>
    priceOf(ofBound.map(({ finishSeconds }) => finishSeconds)),
  );
  const changeSeconds = toMillisecond(median(effects.map(({ costSeconds }) => costSeconds)));
  const usualSeconds = toMillisecond(usualSecondsOf(history));
  const { toleranceSeconds = toleranceOf(rules, usualSeconds) + allowedByOthers(pricing) } = question;
  const kept = effects.map(({ run }) => run);
  const usual = explained(modifications, isNonEmpty(kept) ? kept : history.runs, pricing);

  const changed = pricing.outcomeWith(edits);
  const clock = ledger && {
    ledger,
    allDags: () => pricing.allDags!,
    changed,
    sure: pricing.outcomeWith(sureEdits),
  };
  const answersFor = ({ culpritId }: Blame): boolean =>
    question.speaksForOthers === true || culpritId === history.key || (culpritId === undefined && edits.length > 0);
  const forecast: Forecast = {
    environment: history.environment,
    runs: effects.length || history.runs.length,
    usualSeconds,
    changeSeconds,
    finishSeconds: toMillisecond(likely.seconds),
    shiftSeconds: toMillisecond(median(effects.map(({ shiftSeconds }) => shiftSeconds))),
    usualEnd: edits.length > 0 ? usualEndOf(effects, pricing) : undefined,
    toleranceSeconds,
    lowSeconds: toMillisecond(Math.min(...[likely, ...extremes].map(({ lowSeconds }) => lowSeconds))),
    highSeconds: toMillisecond(Math.max(...[likely, ...extremes].map(({ highSeconds }) => highSeconds))),
    isEstimate: bounds.length > 0,
    deadline: clock ? deadlineCountOf(history, rules, clock) : null,
    downstream: clock ? downstreamOf(history, clock, answersFor) : [],
    runsOverTolerance: effects.filter(({ costSeconds }) => costSeconds > toleranceSeconds).length,
    causes: usual.causes,
    costless: usual.costless,
  };
  const shown =
    clock && changed && (edits.length > 0 || question.speaksForOthers)
      ? shownBy(changed, clock, history, forecast)
      : { gaps: [], breaks: [] };

  const costly = effects.filter(
    ({ run, costSeconds }) => Math.min(costSeconds, sureCosts.get(run) ?? 0) > toleranceSeconds,
  );
  const costlyRuns = costly.map(({ run }) => run);
  if (!isNonEmpty(costlyRuns)) return { forecast, basis: usual.basis, ...shown };
  const onCostly = changeSeconds > toleranceSeconds ? usual : explained(modifications, costlyRuns, pricing);
  forecast.costly = {
    runs: costly.length,
    newestRuns: effects.length - 1 - effects.findLastIndex((effect) => !costly.includes(effect)),
    usualSeconds: toMillisecond(median(costlyRuns.map(({ seconds }) => seconds))),
    changeSeconds: toMillisecond(median(costly.map(({ costSeconds }) => costSeconds))),
    causes: onCostly.causes,
  };
  return { forecast, basis: onCostly.basis, ...shown };
}

/** What the edits of other DAGs cost this one within their own limits. That is theirs to answer for. */
function allowedByOthers(pricing: Pricing): number {
  const { ledger, others, history } = pricing;
  const awaited = ledger ? [...others.keys()].filter((key) => waitersOf(key, ledger).has(history.key)) : [];
  if (!ledger || awaited.length === 0) return 0;
  const toleranceFor = (key: string): number =>
    toleranceOf(ledger.rulesOf(key), usualSecondsOf(ledger.historyOf(key) ?? { runs: [] }));
  const costSeconds = median(pricing.effectsOf(others).map((effect) => effect.costSeconds));
  return Math.max(0, Math.min(costSeconds, Math.max(...awaited.map(toleranceFor))));
}

/** On the clock of its schedule, for a DAG that runs once a day. */
function usualEndOf(effects: readonly Effect[], { ledger, history, allDags }: Pricing): string | undefined {
  const timetable = ledger?.changes.get(history.key)?.head.schedule?.timetable;
  const usual = sort(effects, ({ run, costSeconds }) => run.seconds + costSeconds)[Math.floor(effects.length / 2)];
  const today = usual && timetable?.kind === 'cron' && timeOfCron(timetable) && allDags?.todaysTimesOf(usual.run);
  if (!today) return undefined;
  const end = DateTime.fromMillis(today.finishMs + 1000 * usual.finishSeconds, { zone: timetable.zone });
  return `${end.toFormat('HH:mm')} ${timetable.zone}`;
}

function shownBy(
  { stall, untriedPeak, unknownKeys, effects }: Outcome,
  { ledger, allDags }: OnTheClock,
  { key, runs: ownRuns }: History,
  { downstream, isEstimate }: Forecast,
): Pick<Priced, 'gaps' | 'breaks'> {
  const gaps: Gap[] = [];
  const breaks: Break[] = stall ? [{ kind: 'deadlock', ...stall }] : [];
  for (const dagId of [key, ...downstream.map((other) => other.dagId)]) {
    const runs = dagId === key ? ownRuns : (ledger.historyOf(dagId)?.runs ?? []);
    const overruns = runs.flatMap((run) => effects.get(run)?.overrun ?? []);
    if (!isNonEmpty(overruns)) continue;
    const [{ taskId, setting, seconds }] = overruns;
    const usualSeconds = median(overruns.map(({ takenSeconds }) => takenSeconds));
    // An estimate of work is too rough to call a DAG broken.
    if (overruns.length > runs.length / 2 && overruns.length >= LEAST_RUNS && !isEstimate)
      breaks.push({ kind: 'timeout', dagId, taskId, setting, seconds, usualSeconds, isForecast: true });
    else gaps.push({ kind: 'timeout', dagId, taskId, setting, runs: overruns.length });
  }
  const tangled = [key, ...waitersOf(key, ledger)].filter((dagId) => allDags().tangledIds.has(dagId));
  if (tangled.length > 0) gaps.push({ kind: 'cycle', dagIds: tangled });
  if (unknownKeys) gaps.push({ kind: 'neighbours', dagIds: unknownKeys });
  if (untriedPeak !== undefined) gaps.push({ kind: 'parallelism', peak: untriedPeak });
  return { gaps, breaks };
}

/** The causes of a change on some runs. What it does to other DAGs comes first, as one cause. */
function explained(
  modifications: readonly Modification[],
  runs: NonEmpty<RecordedRun>,
  pricing: Pricing,
): Pick<Forecast, 'causes' | 'costless'> & { basis: Basis } {
  const { replayer, ledger, others, history } = pricing;
  const workloads = mapEach(runs, ({ workload }) => workload);
  const typical = typicalOf(workloads, replayer);
  const typicalRun = runs[workloads.indexOf(typical)] ?? runs[0];
  const isOnAll = modifications.length <= 1 || (modifications.length <= MOST_CAUSES_ON_ALL_RUNS && !pricing.isLarge);
  const priced = isOnAll ? runs : [typicalRun];
  const changesWith = (edits: EditsByDag): number[] => {
    const byRun = new Map(pricing.effectsOf(edits, priced).map(({ run, finishSeconds }) => [run, finishSeconds]));
    return priced.map((run) => byRun.get(run) ?? 0);
  };
  const { causes, absorbed, costless } = explain(typical, modifications, replayer, (edits) =>
    changesWith(pricing.withOthers(edits)),
  );

  const seconds = others.size > 0 ? toMillisecond(median(changesWith(others))) : 0;
  const otherIds = [...others.keys()].filter((key) => key !== history.key);
  const fromOthers = seconds === 0 ? [] : [{ kind: 'other_dag', taskId: null, others: otherIds, seconds } as const];
  const chain = ledger && chainFor(pricing, runs, typicalRun);
  return {
    causes: [...causes, ...fromOthers, ...absorbed],
    costless,
    basis: { modifications, workloads, typical, chain },
  };
}
