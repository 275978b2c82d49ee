import type { Basis } from '../model/comparison.js';
import { editsOf, type Finding, type Supposition } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import { type Estate, type History, workloadsOf } from '../model/history.js';
import { isNonEmpty, type NonEmpty } from '../model/lists.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import type { Workload } from '../model/workload.js';
import { countAgainst, type Delay, onTheClock } from '../replay/deadlines.js';
import { downstreamOf } from '../replay/downstream.js';
import { changeIn, price, priceOf, typicalOf } from '../replay/price.js';
import { Replayer } from '../replay/replay.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { explain } from './causes.js';

export interface Question extends Supposition {
  rules: Rules;
  /** With it, deadlines are counted: the DAG's own, and those of the DAGs that wait for it. */
  estate?: Estate;
  /** In place of the tolerance that follows from the history's own length. */
  toleranceSeconds?: number;
}

/** Each cause costs a replay of every run, so past this many the typical run stands for all. */
const MOST_CAUSES_ON_ALL_RUNS = 8;

/** The one price of a change: its findings on each run of a history, with the waits and the late start that it had. */
export function forecastOf(history: History, question: Question): { forecast: Forecast; basis: Basis } {
  const { findings, bounds, rules, estate } = question;
  const replayer = new Replayer(rules.endTaskId);
  const edits = editsOf(findings);
  const firmEdits = editsOf(findings.filter(({ isTentative }) => !isTentative));
  const delays = history.runs.map((run): Delay => {
    const seconds = changeIn(run.workload, edits, replayer);
    const firmSeconds = firmEdits.length < edits.length ? changeIn(run.workload, firmEdits, replayer) : seconds;
    return { run, seconds, firmSeconds };
  });

  const workloads = workloadsOf(history);
  const likely = priceOf(delays.map(({ seconds }) => seconds));
  const all = [likely, ...bounds.map((own) => price(own, workloads, replayer))];
  const usualSeconds = toMillisecond(median(history.runs.map(({ seconds }) => seconds)));
  const { toleranceSeconds = toleranceOf(rules, usualSeconds) } = question;
  const basis = basisOf(findings, workloads, replayer);
  const forecast: Forecast = {
    environment: history.environment,
    runs: delays.length,
    usualSeconds,
    changeSeconds: toMillisecond(likely.seconds),
    toleranceSeconds,
    lowSeconds: toMillisecond(Math.min(...all.map(({ lowSeconds }) => lowSeconds))),
    highSeconds: toMillisecond(Math.max(...all.map(({ highSeconds }) => highSeconds))),
    isEstimate: bounds.length > 0,
    deadline:
      estate && rules.deadline
        ? countAgainst(history.key, rules.deadline, onTheClock(delays, edits, firmEdits, rules))
        : null,
    downstream: estate ? downstreamOf(history, edits, firmEdits, estate) : [],
    runsOverTolerance: delays.filter(({ seconds }) => seconds > toleranceSeconds).length,
    ...causesOn(basis, replayer),
  };

  const costly = delays.filter(({ seconds, firmSeconds }) => Math.min(seconds, firmSeconds) > toleranceSeconds);
  const costlyWorkloads = costly.map(({ run }) => run.workload);
  if (!isNonEmpty(costlyWorkloads)) return { forecast, basis };
  const isUsual = likely.seconds > toleranceSeconds;
  const onCostly = isUsual ? basis : basisOf(findings, costlyWorkloads, replayer);
  forecast.costly = {
    runs: costly.length,
    newestRuns: delays.length - 1 - delays.findLastIndex((delay) => !costly.includes(delay)),
    usualSeconds: toMillisecond(median(costly.map(({ run }) => run.seconds))),
    changeSeconds: toMillisecond(median(costly.map(({ seconds }) => seconds))),
    causes: isUsual ? forecast.causes : causesOn(onCostly, replayer).causes,
  };
  return { forecast, basis: onCostly };
}

function basisOf(findings: readonly Finding[], workloads: NonEmpty<Workload>, replayer: Replayer): Basis {
  return { findings, workloads, typical: typicalOf(workloads, replayer) };
}

function causesOn({ findings, workloads, typical }: Basis, replayer: Replayer): Pick<Forecast, 'causes' | 'costless'> {
  const priced = findings.length <= MOST_CAUSES_ON_ALL_RUNS ? workloads : [typical];
  const { causes, absorbed, costless } = explain(typical, findings, replayer, priced);
  return { causes: [...causes, ...absorbed], costless };
}
