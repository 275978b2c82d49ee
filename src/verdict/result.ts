import { decidingCostOf } from '../model/comparison.js';
import { isNonEmpty } from '../model/lists.js';
import { type CheckResult, type DagResult, nearnessOf } from '../model/result.js';
import type { Evidence, Verdict } from '../model/verdict.js';
import { someOf } from '../model/wording.js';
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
  notes: Pick<CheckResult, 'warnings' | 'unclaimedFiles' | 'reading'>,
  nowMs: number,
  removedDagIds: readonly string[] = [],
): CheckResult {
  const rank = ({ verdict }: DagResult): number => WORST_FIRST.indexOf(verdict);
  const size = ({ comparison }: DagResult): number =>
    comparison ? Math.abs(decidingCostOf(comparison).changeSeconds) : 0;
  const dags = results.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a) || nearnessOf(b) - nearnessOf(a));
  if (isNonEmpty(dags)) {
    const { verdict, runs } = dags[0];
    // With no run, nothing has timed what an unclaimed file does.
    const isCovered = notes.unclaimedFiles.length === 0 || runs.length > 0;
    const passes = verdict === 'unchanged' || verdict === 'improvement';
    return { verdict: passes && !isCovered ? 'untimed' : verdict, dags: [...dags], nowMs, ...notes };
  }
  let reason = 'This change touches no DAG.';
  if (removedDagIds.length > 0) reason = `This change removes ${someOf(removedDagIds)}, and touches no other DAG.`;
  if (notes.unclaimedFiles.length > 0) reason = 'No DAG is known to use the files that changed.';
  const verdict = notes.reading && notes.unclaimedFiles.length > 0 ? 'untimed' : 'skipped';
  return { ...withoutDags('skipped', reason, nowMs), verdict, ...notes };
}

export function withoutDags(verdict: 'error' | 'skipped', reason: string, nowMs: number): CheckResult {
  return { verdict, reason, nowMs, dags: [], unclaimedFiles: [], warnings: [] };
}
