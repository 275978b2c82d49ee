import { type Comparison, type Cost, type Costs, decidingCostOf } from '../model/comparison.js';
import { deadlinesOf, type Downstream } from '../model/forecast.js';
import { toleranceOf } from '../model/rules.js';
import type { Evidence, Slowdown } from '../model/verdict.js';
import { LASTING_RUNS } from '../statistics/tuning.js';

/** One run alone may have been an odd one, so it fails no change. */
export const LEAST_RUNS = 2;
/** A change fails if it makes this share of the runs late. */
const LATE_SHARE = 0.1;
/** It also fails if it costs this share of them more than the tolerance, whatever the median says. */
const COSTLY_SHARE = 0.25;

/** Whether a comparison shows any of the slowdowns below. */
export function slowdownIn(comparison: Comparison, evidence: Pick<Evidence, 'rules'>): Slowdown | undefined {
  return overLimitIn(comparison) ?? isSlowerWhereProductionIsBlind(comparison) ?? doesMoreWork(comparison, evidence);
}

/** The limits that a price alone can be held to, before a merge or after it. */
export function overLimitIn(costs: Costs): Slowdown | undefined {
  return missesDeadline(costs) ?? isSlower(costs) ?? isSlowerOnManyRuns(costs) ?? delaysAnother(costs);
}

export function missesDeadline({ forecast }: Costs): Slowdown | undefined {
  const count = deadlinesOf(forecast).find(({ surelyLate, runs }) => isLateOften(surelyLate, runs));
  return count && { kind: 'deadline', count };
}

export function isLateOften(lateRuns: number, runs: number): boolean {
  return lateRuns >= leastLateRunsOf(runs);
}

/** How many of so many runs a change must make late to fail. */
export function leastLateRunsOf(runs: number): number {
  // A tenth of 30 comes out a hair over 3.
  return Math.max(LEAST_RUNS, Math.ceil(LATE_SHARE * runs - 1e-9));
}

export function isSlower(comparison: Costs): Slowdown | undefined {
  const { environment } = comparison.forecast;
  return isOverTolerance(decidingCostOf(comparison)) ? { kind: 'slower', environment } : undefined;
}

export function isSlowerOnManyRuns({ forecast: { costly, runs } }: Costs): Slowdown | undefined {
  if (!costly) return undefined;
  // What the newest runs all have in common, tonight's will have too.
  return isCostlyTo({ costlyRuns: costly.runs, runs }) || costly.newestRuns >= LASTING_RUNS
    ? { kind: 'some-runs', costly }
    : undefined;
}

export function delaysAnother({ forecast }: Costs): Slowdown | undefined {
  const other = forecast.downstream.find(isCostlyTo);
  return other && { kind: 'delays', other };
}

export function isCostlyTo({ costlyRuns, runs }: Pick<Downstream, 'costlyRuns' | 'runs'>): boolean {
  return costlyRuns >= LEAST_RUNS && costlyRuns >= COSTLY_SHARE * runs;
}

/** What production cannot price, it cannot excuse. */
export function isSlowerWhereProductionIsBlind({ staging, gaps }: Comparison): Slowdown | undefined {
  const isBlind = gaps.some(({ kind }) => kind === 'tasks' || kind === 'pools' || kind === 'skips');
  return isBlind && staging && isOverTolerance(staging) ? { kind: 'slower', environment: 'staging' } : undefined;
}

export function doesMoreWork(
  { difference: { work } }: Comparison,
  { rules }: Pick<Evidence, 'rules'>,
): Slowdown | undefined {
  const { workThresholdPercent: thresholdPercent } = rules;
  if (thresholdPercent === undefined) return undefined;
  const isOver = work.changeSeconds > toleranceOf({ ...rules, thresholdPercent }, work.usualSeconds);
  return isOver ? { kind: 'work', thresholdPercent } : undefined;
}

function isOverTolerance({ changeSeconds, toleranceSeconds }: Cost): boolean {
  return changeSeconds > toleranceSeconds;
}
