import { min } from 'd3-array';
import type { Lineage } from '../model/git.js';
import type { Profile } from '../model/profile.js';

export interface Base {
  /** Oldest first. */
  runs: Profile[];
  /** The runs left out, whose commits the judged code lacks. */
  later: Profile[];
  /** Every run is of a commit that the judged code lacks, so they stand in for a base that is not known. */
  isAhead: boolean;
}

/** The shortest form in which a commit may be given. */
const SHORT_ID = 7;

/**
 * The runs of the code that a commit was built on, in the order of their commits. A run of an
 * unknown commit keeps its place by date. Without a lineage, dates decide for all.
 */
export function baseOf(history: readonly Profile[], lineage: Lineage | undefined): Base {
  const byDate = history.toSorted((a, b) => a.endMs - b.endMs);
  if (!lineage) return { runs: byDate, later: [], isAhead: false };
  const shortId = (commit: string | null): string => commit?.slice(0, SHORT_ID) ?? '';
  const distances = new Map(lineage.ancestors.map((commit, distance) => [shortId(commit), distance]));
  const lacked = new Set(lineage.lacked.map(shortId));
  const isAncestor = (run: Profile): boolean => distances.has(shortId(run.commit));
  const isLacked = (run: Profile): boolean => lacked.has(shortId(run.commit));

  const firstLackedMs = min(byDate.filter(isLacked), (run) => run.endMs) ?? Infinity;
  const firstAncestorMs = byDate.find(isAncestor)?.endMs ?? Infinity;
  const kept = byDate.filter((run) => {
    if (isAncestor(run)) return true;
    // A commit that is not listed is older than the list, or else on another branch.
    if (run.commit !== null && run.endMs > firstAncestorMs) return false;
    return run.endMs < firstLackedMs;
  });
  if (kept.length === 0) return { runs: byDate, later: [], isAhead: byDate.length > 0 };

  const distanceOf = (run: Profile): number => distances.get(shortId(run.commit))!;
  const farthestFirst = kept.filter(isAncestor).sort((a, b) => distanceOf(b) - distanceOf(a));
  const runs = kept.map((run) => (isAncestor(run) ? farthestFirst.shift()! : run));
  return { runs, later: byDate.filter((run) => !kept.includes(run)), isAhead: false };
}
