import { decidingCostOf } from '../model/comparison.js';
import { isNonEmpty } from '../model/lists.js';
import type { CheckResult, DagResult } from '../model/result.js';
import type { Evidence, Verdict } from '../model/verdict.js';
import { decide } from './decide.js';

const WORST_FIRST: readonly Verdict[] = [
  'error',
  'failed',
  'regression',
  'inconclusive',
  'untimed',
  'no-baseline',
  'improvement',
  'unchanged',
];

/** A DAG's evidence with its verdict, for the rest of its result to be added to. */
export function decided(dagId: string, evidence: Evidence): DagResult {
  return { dagId, ...evidence, ...decide(evidence), runs: [], proof: 'none', warnings: [] };
}

/** A check's verdict is that of its worst DAG. */
export function resultOf(
  results: readonly DagResult[],
  notes: Pick<CheckResult, 'warnings' | 'unclaimedFiles'>,
  nowMs: number,
): CheckResult {
  const rank = ({ verdict }: DagResult): number => WORST_FIRST.indexOf(verdict);
  const size = ({ comparison }: DagResult): number =>
    comparison ? Math.abs(decidingCostOf(comparison).changeSeconds) : 0;
  const dags = results.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a));
  if (isNonEmpty(dags)) return { verdict: dags[0].verdict, dags: [...dags], nowMs, ...notes };
  const reason =
    notes.unclaimedFiles.length > 0 ? 'No DAG is known to use the files that changed.' : 'This change touches no DAG.';
  return { ...withoutDags('skipped', reason, nowMs), ...notes };
}

export function withoutDags(verdict: 'error' | 'skipped', reason: string, nowMs: number): CheckResult {
  return { verdict, reason, nowMs, dags: [], unclaimedFiles: [], warnings: [] };
}
