import type { Base } from '../history/ancestry.js';
import type { Comparison } from '../model/comparison.js';
import type { Profile } from '../model/profile.js';

/**
 * Judges runs against the base that their code was built on. Where the runs may instead have had
 * newer commits of the base branch, or nothing is known of their own base, a slowdown is only a doubt.
 */
export function compareWithBase(
  base: Base,
  isCommitKnown: boolean,
  compareWith: (history: readonly Profile[]) => Comparison,
): Comparison {
  const own = compareWith(base.runs);
  if (own.overBudget) return own;
  if (base.isAhead) {
    const warnings = [
      ...own.warnings,
      'Every baseline run is of a commit that this code lacks. Merge or rebase to be judged exactly.',
    ];
    return { ...(own.verdict === 'regression' ? doubted(own) : own), warnings };
  }
  if (isCommitKnown || base.later.length === 0) return own;

  const newest = compareWith([...base.runs, ...base.later]);
  const slower = [own, newest].filter(({ verdict }) => verdict === 'regression');
  if (slower.length === 1) return doubted(slower[0]!);
  return own.verdict === 'improvement' ? newest : own;
}

function doubted(comparison: Comparison): Comparison {
  return { ...comparison, verdict: 'inconclusive', doubt: { kind: 'behind', seconds: comparison.change!.seconds } };
}

/** A run that may have had the old code cannot clear a change. One that is slower can still convict it. */
export function withUnproven(comparison: Comparison, files: readonly string[]): Comparison {
  const { verdict, change } = comparison;
  if (files.length === 0 || !change || (verdict !== 'unchanged' && verdict !== 'improvement')) return comparison;
  return { ...comparison, verdict: 'inconclusive', doubt: { kind: 'unproven', seconds: change.seconds, files } };
}
