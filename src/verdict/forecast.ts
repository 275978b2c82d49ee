import { toleranceOf, type Comparison, type Rules } from '../model/comparison.js';
import { editsOf, type Edit, type Finding } from '../model/edit.js';
import { isAtRisk, type Forecast } from '../model/forecast.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { price } from '../replay/price.js';
import { explain } from './causes.js';
import { downstreamOf, type Estate } from '../replay/downstream.js';
import { countAgainst, realSecondsOf, typicalOf, type RecordedRun } from '../replay/recorded-run.js';

/** Findings to price, and the least and the most that they might come to where that is not sure. */
export interface Supposition {
  findings: Finding[];
  bounds: Edit[][];
}

/** Each cause costs a replay of every run, so past this many the typical run stands for all. */
const MOST_CAUSES_ON_ALL_RUNS = 8;

/** Prices findings on each run of a history, with the waits and the late start that it really had. */
export function forecastOf(
  dagId: string,
  { findings, bounds }: Supposition,
  nights: readonly RecordedRun[],
  rules: Rules,
  estate: Estate,
): Forecast {
  const { endTaskId, deadline } = rules;
  const plans = nights.map(({ workload }) => workload);
  const edits = editsOf(findings);
  const likely = price(edits, plans, endTaskId);
  const all = [likely, ...bounds.map((own) => price(own, plans, endTaskId))];

  const typical = typicalOf(plans, endTaskId);
  const { causes, absorbed } = explain(
    typical,
    findings,
    endTaskId,
    findings.length <= MOST_CAUSES_ON_ALL_RUNS ? plans : [typical],
  );
  return {
    runs: nights.length,
    usualSeconds: toMillisecond(median(nights.map((night) => realSecondsOf(night, endTaskId)))),
    changeSeconds: toMillisecond(likely.seconds),
    lowSeconds: toMillisecond(Math.min(...all.map(({ lowSeconds }) => lowSeconds))),
    highSeconds: toMillisecond(Math.max(...all.map(({ highSeconds }) => highSeconds))),
    isEstimate: bounds.length > 0,
    deadline: deadline ? countAgainst(deadline, nights, likely.changes, endTaskId) : null,
    downstream: downstreamOf(dagId, nights, edits, estate),
    causes: [...causes, ...absorbed],
  };
}

/** The forecast decides, except that it cannot lift a doubt about what was measured, nor a broken budget. */
export function withForecast(comparison: Comparison, forecast: Forecast, rules: Rules): Comparison {
  const limitSeconds = toleranceOf(rules, forecast.usualSeconds);
  const deadlines = [...(forecast.deadline ? [forecast.deadline] : []), ...forecast.downstream];
  if (comparison.overBudget || forecast.changeSeconds > limitSeconds || deadlines.some(isAtRisk)) {
    return { ...comparison, forecast, verdict: 'regression', doubt: undefined };
  }
  if (comparison.doubt || comparison.isUntimed) {
    return { ...comparison, forecast, verdict: comparison.doubt ? 'inconclusive' : 'untimed' };
  }
  return { ...comparison, forecast, verdict: forecast.changeSeconds < -limitSeconds ? 'improvement' : 'unchanged' };
}
